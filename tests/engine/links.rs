//! The three forms of record.

use eddyline::engine::Settings;
use eddyline::model::{Record, Timestamp};

use crate::harness::{Run, clique, day, story};

fn item(id: &str, source: &'static str, time: Timestamp, cites: &[&str]) -> Record<'static> {
    let cites = cites.iter().map(|&id| id.to_owned().into()).collect();
    Record { id: Some(id.to_owned().into()), cites, ..Record::new(source, time) }
}

#[test]
fn items_give_what_their_links_would() {
    let links: Vec<_> =
        story(15, &[]).flatten().map(|link| Record { target_time: None, ..link }).collect();
    let items = links.iter().enumerate().flat_map(|(index, link)| {
        let id = || format!("post-{index}").into();
        let cited = Record { id: Some(id()), ..Record::new(link.targets[0].clone(), link.time) };
        let citing = Record { cites: vec![id()], ..Record::new(link.source.clone(), link.time) };
        // Every other citation comes before its item.
        if index % 2 == 0 { [cited, citing] } else { [citing, cited] }
    });
    assert_eq!(Run::of(items).outputs, Run::of(links.clone()).outputs);
}

#[test]
fn a_repeated_id_is_dropped_and_counted() {
    let reply = item("2", "bo", day(1), &["1"]);
    let stats = Run::of([item("1", "ana", day(0), &[]), reply.clone(), reply]).engine.stats();
    assert_eq!((stats.records, stats.links, stats.duplicates), (2, 1, 1));
}

#[test]
fn an_item_is_citable_for_32_steps_and_then_counted_as_unresolved() {
    for (age, links, unresolved) in [(32, 1, 0), (40, 0, 1)] {
        let filler = (0..=age).map(|step| Record::link("x", day(step), "y"));
        let records = [item("1", "ana", day(0), &[])].into_iter().chain(filler).chain([item(
            "2",
            "bo",
            day(age),
            &["1"],
        )]);
        let stats = Run::of(records).engine.stats();
        assert_eq!((stats.links - age as u64 - 1, stats.unresolved), (links, unresolved));
    }
}

#[test]
fn an_appearance_links_to_the_latest_five_others() {
    let appear = |actor| Record {
        resource: Some("thread".into()),
        ..Record::new(format!("a{actor}"), day(0))
    };
    let run = Run::of([0, 0, 1, 2, 3, 4, 5, 6, 7].map(appear));
    assert_eq!(run.engine.stats().links, 1 + 2 + 3 + 4 + 5 + 5 + 5);
}

#[test]
fn measures_follow_the_temporal_nodes() {
    // Five actors, each with a node in both steps. Of 22 links, a0 sends 2, both to itself.
    let mut records = [clique("a", 5, day(0)), clique("a", 5, day(1))].concat();
    for cited in [day(0), day(1)] {
        records.push(Record { target_time: Some(cited), ..Record::link("a0", day(1), "a0") });
    }
    let run = Run::of(records);
    let measures = run.communities.values().next().unwrap().measures;
    assert_eq!((measures.na, measures.sc), (0.5, Some(2.0 / 22.0)));
    let squares = f64::from(2 * 2 + 2 * 2 + 4 * 4 + 6 * 6 + 8 * 8);
    assert!((measures.hi.unwrap() - (22.0 * 22.0 / squares - 1.0) / 4.0).abs() < 1e-12);
    assert_eq!(run.engine.stats().nodes, 10);
}

#[test]
fn a_heavy_link_outweighs_two_light_ones() {
    let mut run = Run::new(Settings::default());
    run.push((-3..=0).flat_map(|at| [clique("a", 8, day(at)), clique("b", 8, day(at))].concat()));
    run.push([Record::link("z", day(0), "a0"), Record::link("z", day(0), "a1")]);
    run.push([Record { weight: 100.0, ..Record::link("z", day(0), "b0") }]);
    run.finish();
    assert_eq!(run.memberships["z"], run.memberships["b0"]);
}
