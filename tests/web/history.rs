//! What the view remembers, forgets and restores.

use eddyline::model::{CommunityId, Name};
use eddyline::view::{HISTORY_STEPS, RestoreError, View};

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
fn the_past_is_forgotten_after_100_steps_but_not_what_still_holds() {
    let view = View::new();
    let mut story = Story::of_three(&view, None);
    story.merge(1, 2);
    story.dissolve(3);
    story.wait(HISTORY_STEPS as i64);
    let feed = view.feed(None).unwrap();
    assert_eq!(feed.read().events().len(), 2);
    assert_eq!(places(&view, "bo0"), [Some(2), Some(1)]);

    story.wait(1);
    assert_eq!((places(&view, "bo0"), places(&view, "cy0")), (vec![Some(1)], vec![]));
    let history = feed.read();
    assert_eq!((history.steps().len(), history.events().len()), (HISTORY_STEPS, 0));
    let left: Vec<_> = history.communities().map(|(id, life)| (id, life.size)).collect();
    assert_eq!(left, [(CommunityId(1), 20)]);
}

#[test]
fn its_size_does_not_follow_the_age_of_the_stream() {
    let view = View::new();
    let mut story = Story::new(&view, None);
    let mut sizes = Vec::new();
    for id in 1_000..2_000 {
        story.form(id, names(&format!("guest{id}-"), 5));
        story.wait(1);
        story.dissolve(id);
        if id % 200 == 0 {
            sizes.push(view.export(None).len());
        }
    }
    assert!(sizes[4] <= sizes[1] + sizes[1] / 100, "{sizes:?}");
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
