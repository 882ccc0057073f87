//! Tells a new post from one that was seen before, trusting no single field.
//!
//! Engines renumber guids, add noise to links, and move dates on every edit; some give all their
//! posts one guid or one link. So a post is the same as an earlier one when any two of its guid,
//! address, title and time agree. Two fields that several posts of one feed share prove nothing.

use std::collections::{HashMap, HashSet};

use super::document::Entry;
use crate::feeds::key::Key;
use crate::model::Timestamp;

/// Digests of the fields of one post that can identify it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Traits {
    guid: Option<Key>,
    address: Option<Key>,
    /// Its title, or its text if it has none.
    label: Option<Key>,
    time: Key,
    text: Option<Key>,
}

/// How one post is recognised.
pub struct Identity {
    /// If any of these is known, so is the post.
    pub marks: Vec<Key>,
    /// Its id, if its address will not do.
    pub key: Key,
    /// Whether its address is its alone, and likely to be the same on the next fetch.
    pub by_address: bool,
}

impl Traits {
    /// `address` is the post's own, normalised.
    pub fn new(blog: &str, entry: &Entry, address: Option<&str>, time: Timestamp) -> Self {
        let digest = |kind: &str, value: &[u8]| Key::of([kind.as_bytes(), blog.as_bytes(), value]);
        // A guid that is a URL changes its scheme when the blog does.
        let guid = entry.guid.as_deref().map(|g| g.split_once("://").map_or(g, |(_, rest)| rest));
        let text = entry.text.map(|text| digest("text", &text.bytes()));
        Self {
            guid: guid.map(|guid| digest("guid", guid.as_bytes())),
            address: address.map(|address| digest("address", address.as_bytes())),
            label: entry.title.as_ref().map(|title| digest("title", title.as_bytes())).or(text),
            time: digest("time", &time.micros().to_be_bytes()),
            text,
        }
    }

    fn whole(&self) -> Key {
        join([self.guid, self.address, self.label, Some(self.time), self.text])
    }

    fn pairs(&self) -> Vec<Key> {
        let Self { guid, address, label, text, .. } = *self;
        let time = Some(self.time);
        let pairs = [
            [guid, address],
            [guid, label],
            [guid, time],
            [address, label],
            [address, time],
            [label, time],
            [address, text],
            // A blog may well publish the same words again, and then it gives them a new guid.
            [label.filter(|_| guid.is_none() && label != text), text],
        ];
        pairs.into_iter().filter(|pair| pair.iter().all(Option::is_some)).map(join).collect()
    }
}

fn join<const N: usize>(keys: [Option<Key>; N]) -> Key {
    Key::of(keys.into_iter().flatten().map(Key::bytes))
}

/// The identities of all the posts in one feed.
pub fn identify(posts: &[Traits]) -> Vec<Identity> {
    let mut uses = HashMap::<Key, u32>::new();
    for post in posts.iter().collect::<HashSet<_>>() {
        for key in post.pairs().into_iter().chain(post.guid).chain(post.address) {
            *uses.entry(key).or_default() += 1;
        }
    }
    let unique = |key: &Key| uses.get(key) == Some(&1);
    let identity = |post: &Traits| {
        let guid = post.guid.filter(unique);
        // A key takes in the time, so that a guid which a later post reuses does not hide that post.
        let dated = |field: Option<Key>| Some(join([field, Some(post.time)])).filter(unique);
        let key = dated(guid).or(dated(post.label)).or(dated(post.address));
        Identity {
            marks: post.pairs().into_iter().filter(unique).chain([post.whole()]).collect(),
            key: key.unwrap_or(post.whole()),
            by_address: guid.is_some() && post.address.as_ref().is_some_and(unique),
        }
    };
    posts.iter().map(identity).collect()
}
