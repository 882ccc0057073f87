//! The watch list, and each step's activity.

use std::collections::BTreeSet;

use eddyline::engine::Settings;
use eddyline::model::{EventKind, Output, Pulse, Record};
use eddyline::synth::{Change, Names};

use crate::harness::{DAY, Run, story};

fn pulses(run: &Run) -> impl Iterator<Item = &Pulse> {
    run.outputs.iter().filter_map(|output| match output {
        Output::Pulse(pulse) => Some(&**pulse),
        _ => None,
    })
}

#[test]
fn a_change_is_watched_before_it_is_an_event_and_not_after() {
    for (change, kind) in [
        (Change::Merge(0, 1), EventKind::Merge),
        (Change::Split(0), EventKind::Split),
        (Change::Dissolve(1), EventKind::Dissolve),
    ] {
        // Evidence must take some steps to build.
        let mut run = Run::new(Settings { sensitivity: 0.5, ..Settings::default() });
        run.push(story(40, &[(20, change)]).flatten());
        run.finish();
        let event = run.only(kind);
        let watched =
            pulses(&run).flat_map(|pulse| pulse.watch.iter().map(|watch| (pulse.time, watch)));
        let watched: Vec<_> = watched.collect();
        assert!(!watched.is_empty(), "{kind}");
        for (time, watch) in watched {
            assert!(event.evidence.began < time && time < event.time, "{watch:?}");
            assert_eq!((watch.kind, watch.communities.len()), (kind, event.before.len()));
            assert!(event.before.iter().all(|part| watch.communities.contains(&part.community)));
            assert_eq!(watch.members.is_empty(), kind != EventKind::Split);
        }
    }
}

#[test]
fn activity_follows_a_communitys_contacts() {
    let run = Run::of(story(30, &[(20, Change::Dissolve(1))]).flatten());
    let gone = run.only(EventKind::Dissolve).before[0].community;
    let is_active =
        |pulse: &Pulse| pulse.activity.iter().any(|&(id, contacts)| id == gone && contacts > 5);
    let active: Vec<_> = pulses(&run).map(is_active).collect();
    assert_eq!(active[10..], [[true; 10], [false; 10]].concat());
}

#[test]
fn only_those_who_leave_while_active_are_leavers() {
    let mut run = Run::new(Settings::default());
    for (step, mut records) in story(60, &[]).enumerate() {
        let (time, host) = (records.last().unwrap().time, Names::Numbered.of(0).to_string());
        let mut link =
            |a: &str, b: &str| records.push(Record::link(a.to_owned(), time, b.to_owned()));
        match step {
            10..14 => ["silent", "one", "other"].iter().for_each(|guest| link(guest, &host)),
            14.. => link("one", "other"),
            _ => {}
        }
        run.push(records);
    }
    assert!(
        ["silent", "one", "other"]
            .iter()
            .all(|&guest| { run.also.contains_key(guest) && !run.memberships.contains_key(guest) }),
        "each has come and gone"
    );
    let leavers: BTreeSet<_> = pulses(&run).flat_map(|pulse| &pulse.leavers).collect();
    assert_eq!(Vec::from_iter(leavers), ["one", "other"]);
    assert!(pulses(&run).all(|pulse| pulse.time.seconds() - pulse.start.seconds() == DAY));
}
