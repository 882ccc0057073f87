//! `eddyline replay`, as a user runs it.

use std::fs::{self, File};
use std::path::Path;

use eddyline::model::{EventKind, Reason};
use eddyline::wire::Origin;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::harness::{DAY, Link, Replay, START, csv, json_lines, story};
use crate::support::gzip;

const FILES: [&str; 8] = [
    "events.jsonl",
    "communities.jsonl",
    "memberships.jsonl",
    "rejected.jsonl",
    "summary.json",
    "report.html",
    "digest.md",
    "digest.csv",
];

#[test]
fn every_run_and_every_form_gives_the_same_bytes() {
    let links = story(1);
    let first = Replay::daily(json_lines(&links));
    let summary = first.summary();
    assert_eq!((summary.records, summary.links, summary.rejected), (7_200, 7_200, 0));
    assert_eq!(
        (summary.steps, summary.peak_actors, summary.events[&EventKind::Merge]),
        (30, 72, 1)
    );
    assert!(first.stdout().contains("7,200") && first.stdout().contains("1 merge"));
    assert_eq!(first.stderr(), "", "a progress bar belongs on a terminal only");

    for content in [json_lines(&links).into(), csv(&links).into(), gzip(csv(&links).as_bytes())] {
        let again = Replay::daily(content);
        FILES.iter().for_each(|name| assert!(again.file(name) == first.file(name), "{name}"));
    }
}

#[test]
fn any_row_order_gives_the_result_of_the_stably_sorted_file() {
    type Disorder = fn(&mut Vec<Link>);
    let disorders: [Disorder; 8] = [
        |links| links.shuffle(&mut Pcg64::seed_from_u64(2)),
        |links| links.reverse(),
        |links| links.rotate_left(3_600),
        |links| links.rotate_left(1),
        |links| links.rotate_right(1),
        |links| links.swap(2, 3),
        |links| links.swap(4_001, 4_002),
        |links| links[100..5_000].rotate_right(1),
    ];
    for disorder in disorders {
        let mut links = story(2);
        disorder(&mut links);
        let disordered = Replay::daily(csv(&links));
        assert!(disordered.stdout().contains("sorted by time"));
        links.sort_by_key(|link| link.time);
        disordered.assert_agrees_with(&Replay::daily(csv(&links)));
        assert_eq!(disordered.reasons(), []);
    }
}

#[test]
fn standard_input_is_sorted_too() {
    let mut links = story(3);
    let clean = Replay::daily(csv(&links));
    links.rotate_left(3_600);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, gzip(csv(&links).as_bytes())).unwrap();
    let stdin = File::open(&file).unwrap().into();
    Replay::of_file(Path::new("-"), &["--step", "1d"], stdin)
        .succeeded()
        .assert_agrees_with(&clean);
}

#[test]
fn bad_records_are_rejected_with_a_reason_and_change_nothing() {
    let links = story(4);
    let clean = Replay::daily(json_lines(&links));
    let dated = |time| Link::new("a1", time, "a70").json();
    let bad = [
        (r#"{"source":"a1","source_ti"#.into(), Reason::Malformed),
        ("[".repeat(100_000), Reason::TooLarge),
        (format!(r#"{{"source_time":{START},"target":"a2"}}"#), Reason::MissingField),
        (dated(START).replace('}', r#","weight":-1}"#), Reason::BadField),
        (dated(4_070_908_800), Reason::Future),
        (dated(START + 730 * DAY), Reason::Jump),
        (dated(0), Reason::Late),
    ];
    for place in [0, 1, 3_000, links.len() - 1, links.len()] {
        // In first place, an early date is simply in order.
        let bad = &bad[..bad.len() - usize::from(place == 0)];
        let mut lines: Vec<_> = links.iter().map(Link::json).collect();
        lines.splice(place..place, bad.iter().map(|(line, _)| line.clone()));
        let dirty = Replay::daily(lines.join("\n"));
        dirty.assert_agrees_with(&clean);
        assert!(!dirty.stdout().contains("sorted by time"), "lone wild dates are not disorder");

        let mut rejected = dirty.rejected();
        rejected.sort_by_key(|rejected| rejected.origin);
        assert_eq!(rejected.len(), bad.len());
        for ((line, (text, reason)), rejected) in (place as u64 + 1..).zip(bad).zip(rejected) {
            assert_eq!((rejected.reason, rejected.origin), (*reason, Origin::Line(line)));
            assert!(!rejected.record.is_empty() && text.starts_with(&rejected.record));
        }
    }
}

#[test]
fn a_wrong_date_is_rejected_in_a_shuffled_file_too() {
    let mut links = story(5);
    links.push(Link::new("a1", START + 730 * DAY, "a70"));
    links.shuffle(&mut Pcg64::seed_from_u64(5));
    assert_eq!(Replay::daily(csv(&links)).reasons(), [Reason::Jump]);
}

#[test]
fn an_outage_of_200_days_loses_nothing() {
    let mut links = story(6);
    links[2_400..].iter_mut().for_each(|link| link.time += 200 * DAY);
    let summary = Replay::daily(csv(&links)).summary();
    assert_eq!((summary.links, summary.rejected, summary.steps), (7_200, 0, 30));
    assert_eq!(summary.events[&EventKind::Dissolve], 0);
}

#[test]
fn one_feed_never_sways_another() {
    let in_feed =
        |feed: &str, link: &Link| link.json().replace('}', &format!(r#","feed":"{feed}"}}"#));
    let ours: Vec<_> = story(7).iter().map(|link| in_feed("ours", link)).collect();
    let alone = Replay::daily(ours.join("\n"));
    assert!(alone.findings().lines().all(|line| line.contains(r#""feed":"ours""#)));

    // The other feed has the same actors, bad records, and a clock that is right or a year ahead.
    for error in [0, 365 * DAY] {
        let theirs = story(8).into_iter().enumerate().map(|(n, link)| {
            let line = in_feed("theirs", &Link { time: link.time + error, ..link });
            if n % 50 == 0 { line.replace("source_time", "when") } else { line }
        });
        let mixed: Vec<_> = ours.iter().cloned().zip(theirs).flat_map(<[_; 2]>::from).collect();
        let together = Replay::daily(mixed.join("\n"));
        let findings = together.findings();
        let about_ours = findings.lines().filter(|line| line.contains(r#""feed":"ours""#));
        assert!(about_ours.eq(alone.findings().lines()));
        assert!(together.rejected().iter().all(|bad| bad.feed.as_deref() == Some("theirs")));
    }
}

#[test]
fn a_file_with_nothing_usable_fails_and_says_why() {
    let replay = Replay::of(r#"{"from":"a","source_time":1,"target":"b"}"#, &[]);
    assert!(!replay.process.status.success());
    assert!(replay.stderr().contains("line 1: it has no `source`"), "{}", replay.stderr());
    assert_eq!(Replay::daily("").summary().records, 0);
}

#[test]
fn watermarks_in_a_file_close_steps_whatever_the_order_of_its_rows() {
    let links = story(1);
    let watermark =
        |day: i64| format!("{{\"watermark\":{},\"producer\":\"p\"}}\n", START + day * DAY);
    let days = links.chunks(240).enumerate();
    let days = days.map(|(day, links)| json_lines(links) + &watermark(day as i64 + 1));
    let marked = Replay::daily(days.clone().collect::<String>());
    assert_eq!(marked.rejected(), []);
    assert_eq!(marked.file("events.jsonl"), Replay::daily(json_lines(&links)).file("events.jsonl"));

    let silent = Replay::daily(days.clone().collect::<String>() + &watermark(70));
    assert_eq!(silent.summary().events[&EventKind::Dissolve], 5);
    Replay::daily(watermark(70) + &days.rev().collect::<String>()).assert_agrees_with(&silent);
}

#[test]
fn the_digest_of_chosen_dates_accounts_for_every_member() {
    let dates = |from, to| ["--step", "1d", "--digest-from", from, "--digest-to", to];
    let replay = Replay::of(csv(&story(1)), &dates("2023-11-25", "2023-12-14")).succeeded();
    let markdown = replay.file("digest.md");
    assert!(markdown.starts_with("# Digest, 2023-11-25 to 2023-12-14\n"), "{markdown}");
    assert!(
        markdown.contains(" merged into ") && markdown.contains("(<report.html#/events/merge-")
    );

    let table = replay.file("digest.csv");
    let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize();
    let rows: Vec<std::collections::HashMap<String, String>> = rows.map(Result::unwrap).collect();
    let sum = |row: usize, columns: &str| -> u32 {
        columns.split(' ').map(|column| rows[row][column].parse::<u32>().unwrap()).sum()
    };
    assert_eq!((rows.len(), sum(0, "size"), sum(0, "moved_in")), (6, 24, 12));
    assert_eq!(rows[0]["usual"], "", "what has merged has no past to compare with");
    for row in 0..rows.len() {
        let came = sum(row, "size_before newcomers returners moved_in");
        assert_eq!(came, sum(row, "size moved_out leavers forgotten"));
    }
    let wrong = Replay::of("", &dates("2023-11-25", "soon"));
    assert!(!wrong.process.status.success() && wrong.stderr().contains("`soon` is not a date"));
}
