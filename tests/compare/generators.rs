//! The generators and the scorer.

use std::collections::{BTreeMap, BTreeSet};

use eddyline::model::{EventKind, Record, Timestamp};
use eddyline::synth::{
    Change, Citations, Claim, JUDGED, Names, Plan, Planted, PlantedEvent, Script, Truth, story,
};

fn number(name: &str) -> u32 {
    name[1..].parse().unwrap()
}

fn small() -> Plan {
    Plan { groups: 12, sizes: (6, 30), steps: 70, change: 0.08, ..Plan::default() }
}

fn truth_of(mut stream: Planted) -> Truth {
    stream.by_ref().for_each(drop);
    stream.truth().clone()
}

#[test]
fn a_seed_fixes_the_stream_which_is_in_time_order() {
    let records =
        |seed| Vec::from_iter(Planted::random(Plan { seed, ..small() }).unwrap().flatten());
    let first = records(1);
    assert_eq!(first, records(1));
    assert_ne!(first, records(2));
    assert!(first.is_sorted_by_key(|record| record.time));
    assert!(
        first.iter().all(|record| record.target_time.is_some_and(|cited| cited <= record.time))
    );
    let mut messages = Planted::random(Plan { messages: true, ..small() }).unwrap().flatten();
    assert!(messages.all(|record| record.target_time.is_none()));
}

#[test]
fn links_follow_the_rate_and_the_inside_share() {
    let plan = Plan { rate: 4.0, inside: 0.7, steps: 5, turnover: 0.0, ..Plan::default() };
    let mut stream = Planted::random(plan).unwrap();
    let records: Vec<Record> = stream.by_ref().flatten().collect();
    let groups = stream.groups().enumerate();
    let group: BTreeMap<_, _> =
        groups.flat_map(|(g, all)| all.iter().map(move |&a| (a, g))).collect();
    let inside =
        records.iter().filter(|r| group[&number(&r.source)] == group[&number(&r.targets[0])]);
    // About one in thirty of the links to anyone lands inside by chance.
    assert!((inside.count() as f64 / records.len() as f64 - 0.71).abs() < 0.015);
    assert!((records.len() as f64 / (5 * group.len()) as f64 - 4.0).abs() < 0.25);
}

#[test]
fn random_events_are_of_every_kind_and_leave_changed_groups_to_settle() {
    let truth = truth_of(Planted::random(Plan { turnover: 0.0, ..small() }).unwrap());
    assert_eq!(BTreeSet::from_iter(truth.events.iter().map(|event| event.kind)), JUDGED.into());
    let mut changed_at = BTreeMap::new();
    for event in &truth.events {
        assert!((20..50).contains(&event.step));
        for actor in BTreeSet::from_iter(event.before.iter().chain(&event.after).flatten()) {
            assert!(
                changed_at.insert(actor, event.step).is_none_or(|last| event.step >= last + 20)
            );
        }
    }
    assert!(truth.groups_at.keys().eq(&[9, 19, 29, 39, 49, 59, 69]));
}

#[test]
fn a_paused_group_is_silent_until_it_returns() {
    let changes = vec![(2, Change::Pause(0)), (4, Change::Return(0))];
    let plan = Plan { steps: 6, turnover: 0.0, ..Plan::default() };
    let mut stream = Planted::scripted(plan, Script { groups: vec![10, 10], changes }).unwrap();
    let heard =
        |day: Vec<Record>| day.iter().any(|r| number(&r.source).min(number(&r.targets[0])) < 10);
    assert!(stream.by_ref().map(heard).eq([true, true, false, false, true, true]));
    let Truth { events, resumes, .. } = stream.truth();
    assert_eq!((events[0].kind, events[0].step, resumes[0].step), (EventKind::Dissolve, 2, 4));
}

#[test]
fn a_script_that_cannot_be_followed_is_refused() {
    for changes in [
        vec![(1, Change::Merge(0, 0))],
        vec![(1, Change::Split(2))],
        vec![(1, Change::Return(0))],
        vec![(1, Change::Dissolve(0)), (2, Change::Split(0))],
        vec![(2, Change::Form(5)), (1, Change::Form(5))],
        vec![(120, Change::Form(5))],
    ] {
        let script = Script { groups: vec![10, 10], changes };
        assert!(Planted::scripted(Plan::default(), script.clone()).is_err(), "{script:?}");
    }
}

#[test]
fn the_story_has_one_event_of_each_kind_and_no_two_actors_share_a_name() {
    assert!(truth_of(story()).events.iter().map(|event| event.kind).eq(JUDGED));
    assert_eq!(BTreeSet::from_iter((0..5000).map(|actor| Names::Human.of(actor))).len(), 5000);
}

#[test]
fn a_claim_must_be_timely_of_the_right_kind_and_about_the_right_actors() {
    let dissolve = |actors: std::ops::Range<u32>| PlantedEvent {
        kind: EventKind::Dissolve,
        step: 30,
        before: vec![actors.collect()],
        after: vec![],
    };
    let calm = Planted::random(Plan::default()).unwrap().truth().clone();
    assert_eq!(calm.score_claims([]).f1, None);
    let truth = Truth { events: vec![dissolve(0..10), dissolve(10..20)], ..calm };
    // Made as the step closes.
    let claim = |kind, step: u32, actors: std::ops::Range<u32>| Claim {
        kind,
        time: truth.start(step + 1),
        actors: actors.map(|actor| Names::Numbered.of(actor)).collect(),
    };
    let judge = |claim: Claim| {
        let score = truth.score_claims([claim]);
        (score.found, score.false_alerts)
    };
    assert_eq!(judge(claim(EventKind::Dissolve, 30, 0..5)), (1, 0));
    assert_eq!(judge(claim(EventKind::Dissolve, 45, 0..10)), (1, 0));
    assert_eq!(judge(claim(EventKind::Dissolve, 46, 0..10)), (0, 1));
    assert_eq!(judge(claim(EventKind::Dissolve, 29, 0..10)), (0, 1));
    assert_eq!(judge(claim(EventKind::Dissolve, 30, 0..4)), (0, 1));
    assert_eq!(judge(claim(EventKind::Split, 30, 0..10)), (0, 1));
    assert_eq!(judge(claim(EventKind::Split, 19, 0..10)), (0, 0));
    assert_eq!(judge(claim(EventKind::Grow, 30, 0..10)), (0, 0));

    let claims = [(31, 0..10), (32, 0..10), (34, 10..20)];
    let score = truth.score_claims(claims.map(|(step, who)| claim(EventKind::Dissolve, step, who)));
    assert_eq!((score.f1, score.found, score.false_alerts), (Some(0.8), 2, 1));
    assert_eq!(score.median_delay, [(EventKind::Dissolve, 2.5)].into());
}

#[test]
fn the_papers_citations_keep_to_its_constraints() {
    let model = Citations { steps: 200, ..Citations::default() };
    let records: Vec<Record> = model.records(0.85, 1).unwrap().collect();
    let days: Vec<_> = records.chunk_by(|a, b| a.time == b.time).map(<[_]>::len).collect();
    assert_eq!(days, [60; 200]);
    let age =
        |r: &Record| (r.time.seconds() - r.target_time.map_or(0, Timestamp::seconds)) / 86_400;
    assert!(BTreeSet::from_iter(records.iter().map(age)).into_iter().eq(0..=10));
    let own: Vec<_> = records.iter().filter(|r| r.source == r.targets[0]).collect();
    assert!(!own.is_empty() && own.iter().all(|record| age(record) > 0));
    let inside = records.iter().filter(|r| number(&r.source) / 5 == number(&r.targets[0]) / 5);
    assert!((inside.count() as f64 / records.len() as f64 - 0.85).abs() < 0.01);

    assert!(Citations { members: 1, ..model }.records(1.0, 1).is_err());
    assert!(Citations { groups: 1, ..model }.records(0.9, 1).is_err());
    assert!(Citations { groups: 1, ..model }.records(1.0, 1).is_ok());
}
