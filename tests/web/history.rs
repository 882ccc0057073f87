//! What the view remembers, forgets and restores.

use eddyline::model::{CommunityId, Name, Timestamp};
use eddyline::view::{FINE_STEPS, MOST_STEPS, Move, Period, RestoreError, Retention, View};

use crate::server::Served;
use crate::story::{Story, names};

fn places(view: &View, actor: &str) -> Vec<Option<u64>> {
    let feed = view.feed(None).unwrap();
    feed.read().moves(actor).iter().map(|step| step.community.map(|id| id.0)).collect()
}

#[test]
fn an_actor_has_at_most_one_move_in_a_step() {
    let view = View::new();
    let mut story = Story::of_three(&view, None);
    [Some(2), None, Some(3)].into_iter().for_each(|place| story.place("ana0", place));
    [Some(2), Some(1)].into_iter().for_each(|place| story.place("ana1", place));
    [Some(2), None].into_iter().for_each(|place| story.place("visitor", place));
    story.wait(1);
    story.place("ana0", None);

    assert_eq!(places(&view, "ana0"), [Some(1), Some(3), None]);
    assert_eq!(places(&view, "ana1"), [Some(1)]);
    assert_eq!(places(&view, "visitor"), []);
    assert_eq!(view.feed(None).unwrap().read().members(), 25);
}

#[test]
fn age_thins_old_steps_evenly_and_loses_no_event_actor_or_community() {
    let view = View::new();
    let mut story = Story::of_three(&view, None);
    let merged = story.merge(1, 2).time;
    story.wait(1);
    story.form(9, names("brief", 5));
    story.wait(1);
    story.dissolve(9);
    let mut sizes = Vec::new();
    for day in 0..3 * MOST_STEPS {
        story.describe(3, |record| record.size = 6 + day as u32 % 50);
        sizes.push((story.now(), 6 + day as u32 % 50));
        story.wait(1);
    }
    let feed = view.feed(None).unwrap();
    let history = feed.read();
    let Retention { coarse_until: Some(until), .. } = history.retention() else { panic!() };
    assert_eq!(history.retention().loss(), None);
    assert_eq!(history.events().len(), 6);
    assert_eq!(Move::place_before(history.moves("bo0"), merged), Some(CommunityId(2)));
    assert_eq!(Move::place_at(history.moves("bo0"), merged), Some(CommunityId(1)));
    assert_eq!(places(&view, "brief0"), [Some(9), None]);
    assert_eq!(history.community(CommunityId(9)).unwrap().peak, 5);

    let steps = Vec::from_iter(history.steps_in(Period::ALL).copied());
    let gaps =
        Vec::from_iter(steps.windows(2).map(|of| (of[1].seconds() - of[0].seconds()) / 86_400));
    let coarse = steps.partition_point(|&end| end < until) - 1;
    assert!(steps.len() <= MOST_STEPS && gaps.len() - coarse >= FINE_STEPS);
    assert!(gaps[..coarse].iter().all(|&gap| gap == gaps[0] && gap > 1), "{gaps:?}");
    assert!(gaps[coarse + 1..].iter().all(|&gap| gap == 1));
    let life = history.community(CommunityId(3)).unwrap();
    assert!(life.samples.len() <= steps.len() + 1);
    for (time, size) in sizes.into_iter().filter(|(time, _)| steps.binary_search(time).is_ok()) {
        assert_eq!(life.size_at(time), size);
    }
}

#[test]
fn the_flow_chart_draws_thinned_years_as_wide_as_recent_ones() {
    let view = View::new();
    let mut story = Story::of_three(&view, None);
    for _ in 0..3 * MOST_STEPS {
        story.wait(1);
    }
    let flow = Served::new(&view).get("api/flow");
    let stride = flow["stride"].as_i64().unwrap();
    let ends: Vec<Timestamp> = serde_json::from_value(flow["steps"].clone()).unwrap();
    let days = ends.array_windows().map(|[a, b]| (b.seconds() - a.seconds()) / 86_400);
    let days = Vec::from_iter(days);
    // The last column is still filling, and one straddles the end of the thinned steps.
    let even = days.iter().filter(|&&days| days == stride).count();
    assert!(days.len() > 100 && even + 2 >= days.len(), "{stride}: {days:?}");
}

#[test]
fn a_short_allowance_costs_events_last_and_says_what_it_has_cost() {
    const ALLOWED: usize = 400_000;
    let view = View::new();
    view.allow(ALLOWED as u64);
    let mut story = Story::of_three(&view, None);
    let feed = view.feed(None).unwrap();
    let mut losses = Vec::new();
    for id in 1_000..1_400 {
        story.form(id, names(&format!("guest{id}-"), 100));
        story.wait(1);
        let last = story.dissolve(id).seq;
        let history = feed.read();
        let Retention { abridged_until, forgotten_until, events_forgotten_until, .. } =
            history.retention();
        losses
            .push([abridged_until, forgotten_until, events_forgotten_until].map(|of| of.is_some()));
        assert_eq!(history.events().len() as u64 == last, events_forgotten_until.is_none());
        assert_eq!(history.moves("guest1000-0").is_empty(), forgotten_until.is_some());
    }
    losses.dedup();
    let (no, yes) = (false, true);
    assert_eq!(losses, [[no, no, no], [yes, no, no], [yes, yes, no], [yes, yes, yes]]);
    assert!(view.export(None).len() < 2 * ALLOWED);
    assert_eq!(places(&view, "bo0"), [Some(2)], "what still holds is never forgotten");
    assert!(feed.read().retention().loss().unwrap().starts_with("events up to 202"));
}

#[test]
fn a_restored_feed_goes_on_as_the_original_does() {
    for name in [None, Some("mail")] {
        let feed = name.map(Name::from);
        let (original, restarted) = (View::new(), View::new());
        let mut stories = [&original, &restarted].map(|view| Story::of_three(view, name));
        let saved = restarted.export(feed.as_ref());
        restarted.remove(feed.as_ref());
        assert!(restarted.feeds().is_empty());
        restarted.restore(feed.as_ref(), &saved).unwrap();
        for story in &mut stories {
            story.split(1, 4, 5);
            story.wait(1);
        }
        assert_eq!(restarted.export(feed.as_ref()), original.export(feed.as_ref()));
        assert_eq!(restarted.feed(feed.as_ref()).unwrap().read().events()[0].feed, feed);
    }
}

#[test]
fn bytes_that_cannot_be_restored_change_nothing() {
    let view = View::new();
    Story::of_three(&view, None);
    let saved = view.export(None);
    assert!(matches!(view.restore(None, &saved[..saved.len() / 2]), Err(RestoreError::Damaged(_))));
    assert!(matches!(view.restore(None, &[255]), Err(RestoreError::Version)));
    assert_eq!(view.export(None), saved);
}
