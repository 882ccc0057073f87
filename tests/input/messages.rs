//! Several rows under one id.

use std::collections::BTreeSet;

use eddyline::analysis::Links;
use eddyline::model::Span;
use serde_json::json;

use crate::files::open_with;
use crate::harness::{Replay, story};

#[test]
fn a_row_for_each_recipient_gives_the_result_of_one_record() {
    let (mut whole, mut table) = (String::new(), String::from("id,source,source_time,target\n"));
    // The three mails of each instant have their rows interleaved.
    for (instant, links) in story(1).chunks(3).enumerate().take(600) {
        let mails = (3 * instant..).zip(links);
        for (id, link) in mails.clone() {
            let targets = [link.target.clone(), format!("{}'s aide", link.source)];
            let mail = json!({"id": id, "source": link.source, "source_time": link.time, "target": targets});
            whole += &format!("{mail}\n");
            table += &format!("{id},{},{},{}\n", link.source, link.time, link.target);
        }
        for (id, link) in mails {
            table += &format!("{id},{0},{1},{0}'s aide\n", link.source, link.time);
        }
    }
    Replay::daily(table).assert_agrees_with(&Replay::daily(whole));
}

#[test]
fn a_true_repeat_is_still_dropped() {
    let row = |source, day, target| {
        let time = format!("2026-03-0{day}");
        json!({"id": "m1", "source": source, "source_time": time, "target": target}).to_string()
            + "\n"
    };
    let mail = row("ana", 2, "bo") + &row("ana", 2, "cy");
    for (repeat, dropped) in [
        (mail.clone(), 2),
        (row("ana", 3, "cy") + &row("ana", 3, "bo"), 1),
        (row("eve", 2, "di") + &row("eve", 2, "flo"), 1),
    ] {
        let file = mail.clone() + &repeat;
        let summary = Replay::daily(&file).summary();
        assert_eq!((summary.links, summary.duplicates), (2, dropped), "{repeat}");
        let analyzed = Links::load(open_with("", file).unwrap(), Span::DAY, None).unwrap();
        assert_eq!((analyzed.links.len(), analyzed.duplicates), (2, dropped), "{repeat}");
    }
}

#[test]
fn rows_keep_their_own_weights_and_times_and_no_record_passes_the_limit() {
    let table = "id,source,source_time,target,target_time,weight\n\
                 p,a,2026-03-02,b,2026-03-01,\np,a,2026-03-02,c,2026-02-01,\n\
                 p,a,2026-03-02,d,2026-03-01,3\np,a,2026-03-02,e,2026-03-01,\n\
                 p,a,2026-03-02,f,2026-03-01,\np,a,2026-03-02,b,2026-01-01,\n";
    let file = open_with("max_targets = 2", table).unwrap();
    let rows = crate::files::collect(|each| file.sorted(each));
    let records: Vec<_> = rows.into_iter().map(|(_, record)| record.unwrap()).collect();
    let parts: Vec<_> = records.iter().map(|of| (of.targets.concat(), of.weight)).collect();
    let expected = [("be", 1.0), ("c", 1.0), ("d", 3.0), ("f", 1.0), ("b", 1.0)];
    assert_eq!(parts, expected.map(|(targets, weight)| (targets.to_owned(), weight)));
    assert_eq!(records.iter().map(|of| &of.id).collect::<BTreeSet<_>>().len(), 5);
}
