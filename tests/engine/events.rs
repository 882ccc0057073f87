//! Each kind of event: when it comes, who keeps which id, and what its evidence says.

use eddyline::engine::Settings;
use eddyline::model::{EventKind, Record, Span};
use eddyline::synth::{Change, Plan, Planted, Script};

use crate::harness::{Run, clique, day, mingled, play, story};

#[test]
fn a_merge_keeps_the_larger_id_and_shows_the_links_across() {
    let (run, truth) = play(story(40, &[(25, Change::Merge(0, 1))]));
    let event = run.only(EventKind::Merge);
    assert_eq!((event.time, event.evidence.began), (truth.start(27), truth.start(25)));
    assert_eq!(event.before.iter().map(|part| part.size).collect::<Vec<_>>(), [50, 30]);
    assert_eq!((event.after[0].community, event.after[0].size), (event.before[0].community, 80));
    assert!(!run.communities.contains_key(&event.before[1].community));

    let (before, after) = (event.evidence.before, event.evidence.after);
    assert_eq!((before.steps, after.steps), (19, 2));
    assert!(10 * before.between < before.inside && 2 * after.between > after.inside, "{event:?}");
    assert_eq!(event.evidence.carriers.len(), 10);
    assert!(event.evidence.carriers.iter().all(|name| event.after[0].members.contains(name)));
    assert!(event.confidence > 0.999);
}

#[test]
fn a_split_keeps_the_id_on_the_larger_part_and_stays_split() {
    let (run, truth) = play(story(45, &[(25, Change::Split(0))]));
    let event = run.only(EventKind::Split);
    assert!(event.time <= truth.start(29));
    assert_eq!(event.evidence.began, truth.start(25));
    assert_eq!(event.after[0].community, event.before[0].community);
    assert!(event.after[0].size >= event.after[1].size);
    let (before, after) = (event.evidence.before, event.evidence.after);
    assert!(2 * before.between > before.inside && 10 * after.between < after.inside, "{event:?}");
    let homes = [0, 1].map(|side| run.home(&truth.events[0].after[side]));
    assert!(event.after.iter().all(|part| homes.contains(&part.community)));
}

#[test]
fn groups_that_merge_can_split_again() {
    let (run, _) = play(story(50, &[(20, Change::Merge(0, 1)), (30, Change::Split(0))]));
    assert_eq!(run.kinds(), [EventKind::Merge, EventKind::Split]);
}

#[test]
fn a_small_group_that_joins_a_large_one_has_merged_and_not_dissolved() {
    let script =
        Script { groups: vec![150, 12, 60, 80, 100, 70], changes: vec![(20, Change::Merge(0, 1))] };
    let (run, _) = play(Planted::scripted(Plan { steps: 35, ..Plan::default() }, script).unwrap());
    run.only(EventKind::Merge);
}

#[test]
fn a_dissolve_ends_the_community_and_its_memberships() {
    let (run, truth) = play(story(28, &[(25, Change::Dissolve(1))]));
    let event = run.only(EventKind::Dissolve);
    assert_eq!(
        (event.time, event.before[0].size, event.evidence.after.inside),
        (truth.start(27), 30, 0)
    );
    assert!(event.before[0].members.iter().all(|name| !run.memberships.contains_key(name)));
}

#[test]
fn members_who_scatter_have_dissolved_and_merged_with_nobody() {
    let mut stream = story(40, &[]);
    let group: Vec<_> =
        stream.groups().nth(1).unwrap().iter().map(|actor| format!("a{actor}")).collect();
    let mut records = Vec::new();
    for (step, mut links) in stream.by_ref().enumerate() {
        let inside = |link: &Record| {
            [&link.source, &link.targets[0]]
                .iter()
                .all(|name| group.iter().any(|member| member == *name))
        };
        for (index, link) in
            links.iter_mut().enumerate().filter(|(_, link)| step >= 25 && inside(link))
        {
            link.targets[0] = format!("a{}", (index * 37 + step * 101) % 225).into();
        }
        records.extend(links);
    }
    let run = Run::of(records);
    assert_eq!(run.kinds()[0], EventKind::Dissolve);
    assert!(!run.kinds().contains(&EventKind::Merge));
}

#[test]
fn newcomers_form_a_community_but_the_first_groups_do_not() {
    let (run, truth) = play(story(35, &[(25, Change::Form(30))]));
    let event = run.only(EventKind::Form);
    assert_eq!((event.evidence.began, event.evidence.before.inside), (truth.start(25), 0));
    assert_eq!(event.after[0].community, run.home(&truth.events[0].after[0]));
}

#[test]
fn a_group_that_pauses_resumes_with_its_id() {
    for pause in [3, 12, 30] {
        let (run, truth) =
            play(story(32 + pause, &[(20, Change::Pause(1)), (20 + pause, Change::Return(1))]));
        assert_eq!(run.kinds(), [EventKind::Dissolve, EventKind::Resume], "after {pause} steps");
        let events: Vec<_> = run.events().collect();
        assert_eq!(events[1].after[0].community, events[0].before[0].community);
        assert_eq!(events[1].evidence.began, truth.start(20 + pause));
        assert!(run.communities[&events[1].after[0].community].since < truth.start(10));
    }
}

#[test]
fn a_group_that_is_gone_for_over_two_years_forms_anew() {
    let mut run = Run::new(Settings::with_step(Span::Months(1)));
    run.push((0..50).flat_map(|month| {
        let groups = [("a", 12), ("b", if (10..45).contains(&month) { 0 } else { 10 })];
        mingled(groups.map(|(name, size)| clique(name, size, day(31 * month))).concat())
    }));
    assert_eq!(run.kinds(), [EventKind::Dissolve, EventKind::Form]);
    let events: Vec<_> = run.events().collect();
    assert_ne!(events[1].after[0].community, events[0].before[0].community);
}

#[test]
fn a_community_outlives_all_of_its_members() {
    let plan = Plan {
        groups: 8,
        sizes: (20, 40),
        steps: 300,
        change: 0.0,
        turnover: 0.03,
        ..Plan::default()
    };
    let (mut stream, mut run) = (Planted::random(plan).unwrap(), Run::new(Settings::default()));
    run.push(stream.by_ref().take(20).flatten());
    let founders: Vec<_> = stream.groups().map(|group| (group.to_vec(), run.home(group))).collect();
    run.push(stream.by_ref().flatten());
    run.finish();
    for (group, (founders, id)) in stream.groups().zip(founders) {
        assert!(group.iter().all(|actor| !founders.contains(actor)));
        assert_eq!(run.home(group), id);
    }
    assert_eq!(run.kinds(), []);
}

#[test]
fn a_community_grows_and_shrinks() {
    let size = |step| if (20..45).contains(&step) { 16 } else { 8 };
    let groups = |step| {
        [clique("a", size(step), day(step)), clique("b", 14, day(step)), clique("c", 20, day(step))]
    };
    let run = Run::of((0..80).flat_map(|step| mingled(groups(step).concat())));
    let sizes = |parts: &[eddyline::model::Part]| (parts[0].community, parts[0].size);
    let changes: Vec<_> =
        run.events().map(|event| (event.kind, sizes(&event.before), sizes(&event.after))).collect();
    let id = run.memberships["a0"];
    assert_eq!(
        changes,
        [(EventKind::Grow, (id, 8), (id, 16)), (EventKind::Shrink, (id, 16), (id, 8))]
    );
    let newcomer = |name: &eddyline::model::Name| name[1..].parse::<u32>().unwrap() >= 8;
    assert!(run.events().all(|event| event.evidence.carriers.iter().all(newcomer)));
}

#[test]
fn two_small_cliques_alone_merge_split_and_dissolve() {
    let links = |step| match step {
        10..20 => clique("a", 14, day(step)),
        _ => {
            let number = |name: &str| name[1..].parse::<u32>().unwrap();
            let kept = |link: &Record| {
                let [a, b] = [&link.source, &link.targets[0]].map(|name| number(name) < 8);
                a == b && (a || step < 32)
            };
            clique("a", 14, day(step)).into_iter().filter(kept).collect()
        }
    };
    let run = Run::of((0..40).map(links).flat_map(mingled));
    assert_eq!(run.kinds(), [EventKind::Merge, EventKind::Split, EventKind::Dissolve]);
}

#[test]
fn a_higher_sensitivity_reports_sooner() {
    let delay = |sensitivity| {
        let plan = Plan { rate: 0.5, steps: 45, ..Plan::default() };
        let script = Script { groups: vec![30; 8], changes: vec![(25, Change::Split(0))] };
        let mut run = Run::new(Settings { sensitivity, ..Settings::default() });
        run.push(Planted::scripted(plan, script).unwrap().flatten());
        run.events().find(|event| event.kind == EventKind::Split).unwrap().time
    };
    assert!(delay(3.0) < delay(0.4));
}
