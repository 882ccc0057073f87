//! Actors who take part in several communities.

use eddyline::model::{Output, Record};
use eddyline::synth::{Change, Names};

use crate::harness::{Run, day, story};

/// Six groups, of which the first has a member who also writes to the second, twice a step until
/// step `until`.
fn visited(steps: u32, until: usize, changes: &[(u32, Change)]) -> Run {
    let stream = story(steps, changes).enumerate().flat_map(|(step, mut records)| {
        let time = records.last().map_or(day(0), |record| record.time);
        let link = |peer: usize| {
            Record::link("visitor", time, Names::Numbered.of(peer as u32).to_string())
        };
        records.extend((0..4).map(|turn| link((4 * step + turn) % 50)));
        records
            .extend((0..2).filter(|_| step < until).map(|turn| link(50 + (2 * step + turn) % 30)));
        records
    });
    Run::of(stream)
}

#[test]
fn a_regular_visitor_has_a_share_and_its_hosts_seldom_have() {
    let run = visited(20, 20, &[]);
    let homes = [run.home(&[0, 1, 2]), run.home(&[50, 51, 52])];
    let also = &run.also["visitor"];
    assert_eq!([run.memberships["visitor"], also[0].community], homes);
    assert!(also.len() == 1 && (also[0].share - 1.0 / 3.0).abs() < 0.1, "{also:?}");
    let hosts = (50..80).filter_map(|host| run.also.get(&Names::Numbered.of(host)));
    let in_turn = hosts.flatten().filter(|share| share.community == homes[0]).count();
    assert!(in_turn <= 3, "{in_turn} of 30, where chance visits give one or two");
}

#[test]
fn a_share_goes_when_the_visits_stop_or_the_communities_merge() {
    for run in [visited(60, 10, &[]), visited(30, 30, &[(20, Change::Merge(0, 1))])] {
        let had = |output: &_| matches!(output, Output::Membership(of) if of.actor == "visitor" && !of.also.is_empty());
        assert!(run.outputs.iter().any(had) && run.also["visitor"].is_empty());
    }
}
