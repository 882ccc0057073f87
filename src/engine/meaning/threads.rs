//! Picks the threads that show an event.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::profiles::{Post, Profiles};
use crate::model::{Event, EventKind, Name, Thread, Timestamp};

/// How many are shown: two for each side of a split.
const SHOWN: usize = 4;

/// What is remembered of one thread.
struct Talk<'p> {
    /// The earliest post, of those with a URL if any has one.
    first: &'p Post,
    last: Timestamp,
    /// How many of each side wrote in it.
    writers: [u32; 2],
    /// How many of the event's carriers did.
    carriers: u32,
}

/// The most telling first.
pub fn threads(event: &Event, profiles: &Profiles) -> Vec<Thread> {
    let talks = talks(event, profiles);
    let all = |talk: &Talk<'_>| talk.writers[0] + talk.writers[1];
    let chosen = match event.kind {
        // Where the two sides met. A blog's post has one writer, and shows it by being a carrier's.
        EventKind::Merge => best(&talks, |of| {
            let both = of.writers[0].min(of.writers[1]);
            (both + of.carriers > 0).then_some((both, of.carriers, all(of)))
        }),
        // What each side now has to itself.
        EventKind::Split => {
            let own = |side: usize| best(&talks, |of| (of.writers[1 - side] == 0).then(|| all(of)));
            let sides = [own(0), own(1)];
            let by_turns = (0..SHOWN).flat_map(|at| sides.iter().filter_map(move |of| of.get(at)));
            by_turns.copied().collect()
        }
        // What brought the carriers together, or had kept them so.
        _ => best(&talks, |of| Some((of.carriers, all(of)))),
    };
    let text = |text: &Name| (!text.is_empty()).then(|| text.to_string());
    let thread = |post: &Post| Thread { title: text(&post.title), url: text(&post.url) };
    chosen.into_iter().take(SHOWN).map(thread).collect()
}

/// The threads of an event's members. Unless it is a loss, those are since it began.
fn talks<'p>(event: &Event, profiles: &'p Profiles) -> Vec<Talk<'p>> {
    let (parts, since) = match event.kind {
        EventKind::Dissolve | EventKind::Shrink => (&event.before, Timestamp::MIN),
        EventKind::Merge => (&event.before, event.evidence.began),
        _ => (&event.after, event.evidence.began),
    };
    let mut talks = IndexMap::<u64, Talk<'_>, RandomState>::default();
    for (side, part) in parts.iter().take(2).enumerate() {
        for member in &part.members {
            let is_carrier = event.evidence.carriers.contains(member);
            for post in profiles.posts(member).iter().filter(|post| post.time >= since) {
                let Some(thread) = post.thread else { continue };
                let talk = talks.entry(thread).or_insert(Talk {
                    first: post,
                    last: post.time,
                    writers: [0; 2],
                    carriers: 0,
                });
                talk.first =
                    std::cmp::min_by_key(talk.first, post, |of| (of.url.is_empty(), of.time));
                talk.last = talk.last.max(post.time);
                talk.writers[side] += 1;
                talk.carriers += u32::from(is_carrier);
            }
        }
    }
    talks.into_values().collect()
}

/// The threads that have a `merit`, by that and then the latest first.
fn best<'p, M: Ord>(talks: &[Talk<'p>], merit: impl Fn(&Talk<'_>) -> Option<M>) -> Vec<&'p Post> {
    let mut ranked: Vec<_> =
        talks.iter().filter_map(|of| Some((Reverse((merit(of)?, of.last)), of.first))).collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    ranked.into_iter().map(|(_, post)| post).collect()
}
