//! The watch list, and each step's activity.

use eddyline::engine::Settings;
use eddyline::model::{EventKind, Output, Pulse, Record};
use eddyline::synth::Change;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::harness::{DAY, Run, clique, day, mingled, story};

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
    let guests = |number| match number {
        8..10 => vec![["y", "x"]],
        10..12 => vec![["y", "x"], ["silent", "a0"], ["active", "a0"]],
        12.. => vec![["y", "x"], ["active", "x"], ["active", "y"]],
        _ => Vec::new(),
    };
    let run = Run::of((0..30).flat_map(|number| {
        let groups = ["a", "b"].into_iter().flat_map(|name| clique(name, 20, day(number)));
        let guests = guests(number).into_iter().map(|[a, b]| Record::link(a, day(number), b));
        mingled(groups.chain(guests))
    }));
    for guest in ["silent", "active"] {
        assert!(run.also.contains_key(guest) && !run.memberships.contains_key(guest), "{guest}");
    }
    assert_eq!(Vec::from_iter(pulses(&run).flat_map(|pulse| &pulse.leavers)), ["active"]);
    assert!(pulses(&run).all(|pulse| pulse.time.seconds() - pulse.start.seconds() == DAY));
}

#[test]
fn a_regular_who_goes_quiet_is_told_of_once_and_a_visitor_never() {
    // A link a day is so few that the community remembers them all.
    let mut run = Run::new(Settings::default());
    let mut rng = Pcg64::seed_from_u64(1);
    for number in 0..400 {
        let mut link = |source: String, group: &str| {
            Record::link(source, day(number), format!("{group}{}", rng.random_range(0..10)))
        };
        let mut records =
            Vec::from(["a", "b"].map(|group| link(format!("{group}{}", number % 10), group)));
        let guests = [
            ("regular", number <= 240 && number % 10 == 0),
            ("visitor", (225..=240).contains(&number)),
        ];
        records
            .extend(guests.iter().filter(|guest| guest.1).map(|guest| link(guest.0.into(), "a")));
        run.push(records);
    }
    assert!(run.memberships.contains_key("visitor"));
    let told = pulses(&run).filter(|pulse| !pulse.gone_quiet.is_empty());
    let [pulse] = told.collect::<Vec<_>>()[..] else { panic!("it is not told once") };
    assert_eq!(pulse.gone_quiet, ["regular"]);
    assert!((day(330)..day(340)).contains(&pulse.time));
}
