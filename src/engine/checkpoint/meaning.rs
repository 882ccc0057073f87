//! Names, posts and labels in format 2, and the labels in the settings.

use serde::{Deserialize, Serialize};

use crate::engine::Naming;
use crate::engine::links::Key;
use crate::engine::meaning::{Choice, Label, Meaning, Post, Profile, Profiles, Vocabulary};
use crate::model::{CommunityId, Name, Theme, Timestamp};

/// A source's key, name and last step, and the time, channel, title and URL of each post.
type StoredProfile<Text> = ((u64, u64), Text, Timestamp, Vec<(Timestamp, [Text; 3])>);

/// Its text is borrowed to be written.
#[derive(Serialize, Deserialize)]
pub struct Stored<Text = Name> {
    profiles: Vec<StoredProfile<Text>>,
    labels: Vec<StoredLabel>,
}

#[derive(Serialize, Deserialize)]
struct StoredLabel {
    community: u64,
    channels: Vec<Name>,
    words: Vec<Name>,
    named: usize,
    vocabulary: (Vec<(u32, u32)>, u32),
    given: Option<String>,
    /// The step of its last reading, the wait, and its size then.
    schedule: [u32; 3],
}

/// A label in the settings, with its feed, community and members.
pub type StoredNaming = (String, Name, Option<u64>, Vec<Name>);

impl From<&Naming> for StoredNaming {
    fn from(naming: &Naming) -> Self {
        let Naming { label, feed, community, members } = naming.clone();
        (label, feed, community.map(|id| id.0), members)
    }
}

impl From<StoredNaming> for Naming {
    fn from((label, feed, community, members): StoredNaming) -> Self {
        Self { label, feed, community: community.map(CommunityId), members }
    }
}

impl<'m> From<&'m Meaning> for Stored<&'m Name> {
    fn from(meaning: &'m Meaning) -> Self {
        let post = |of: &'m Post| (of.time, [&of.channel, &of.title, &of.url]);
        let profiles = meaning.profiles.iter().map(|(key, of)| {
            ((key.0, key.1), &of.name, of.seen, of.posts.iter().map(post).collect())
        });
        let labels = meaning.labels.iter().map(|(id, label)| {
            let Label { choice, vocabulary, given, read, wait, size } = label.clone();
            let Choice { theme: Theme { channels, words }, named } = choice;
            let (vocabulary, schedule) =
                ((vocabulary.words, vocabulary.threads), [read, wait, size]);
            StoredLabel { community: id.0, channels, words, named, vocabulary, given, schedule }
        });
        Self { profiles: profiles.collect(), labels: labels.collect() }
    }
}

impl From<Stored> for Meaning {
    fn from(stored: Stored) -> Self {
        let post =
            |(time, texts): (_, [Name; 3])| Post::new(time, texts.each_ref().map(Name::as_str));
        let profiles = stored.profiles.into_iter().map(|((low, high), name, seen, posts)| {
            (Key(low, high), Profile { name, seen, posts: posts.into_iter().map(post).collect() })
        });
        let labels = stored.labels.into_iter().map(|of| {
            let StoredLabel { channels, words, named, given, schedule: [read, wait, size], .. } =
                of;
            let choice = Choice { theme: Theme { channels, words }, named };
            let vocabulary = Vocabulary { words: of.vocabulary.0, threads: of.vocabulary.1 };
            (CommunityId(of.community), Label { choice, vocabulary, given, read, wait, size })
        });
        Self { profiles: Profiles::new(profiles.collect()), labels: labels.collect() }
    }
}
