//! Everyone who has written or been written to, how they behave, and what was decided of them.

use std::io;
use std::ops::Index;

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::roles::{LIST_WRITERS, Role};
use crate::feeds::key::Key;
use crate::feeds::{Ledger, Outlet};
use crate::model::{Name, Timestamp};

/// How many of the threads that a signature has opened are remembered, for the answers that they
/// draw in a later run. People mostly get their answer before they ask again.
const LATEST_THREADS: usize = 2;

/// How many profiles go into one commit, which is held in memory twice.
const SAVED_AT_ONCE: usize = 10_000;

/// A signature's place in the census, for as long as the process runs.
pub type Id = u32;

/// An address under one name. A person has any number, and a relay has one for each member.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub address: Name,
    pub name: Name,
}

/// What is known of a signature.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// Mails that it wrote.
    pub wrote: u32,
    /// Of those, the ones that started a thread.
    pub opened: u32,
    /// Of those, the ones that answered someone else.
    pub answered: u32,
    /// Answers that its mails drew from others.
    pub drew: u32,
    /// Mails that have it in To or Cc.
    pub received: u32,
    /// Digests of the first few addresses that wrote to it.
    pub writers: SmallVec<u32, LIST_WRITERS>,
    /// Digests of the ids of the last mails that it opened threads with.
    pub threads: [u64; LATEST_THREADS],
    /// The times of the first and last of its mails that were counted, in seconds. A mail between
    /// those is not counted by a later round, which may well be reading it again.
    counted: Option<(i64, i64)>,
    /// The same with this round's mails.
    #[serde(skip)]
    counting: Option<(i64, i64)>,
    /// Whether it has read like `Ana via Dev`.
    pub relayed: bool,
    pub role: Option<Role>,
    /// The name that it is sent under.
    pub actor: Option<Name>,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Debug, Default)]
pub struct Census(IndexMap<Signature, Profile, FixedState>);

impl Census {
    /// Takes in what the ledger has: all at first, and later what another process has decided.
    pub fn recall(&mut self, ledger: &mut Ledger) -> io::Result<()> {
        let dossiers = ledger
            .take_dossiers()?
            .flat_map(|json| serde_json::from_str::<(Signature, Profile)>(&json));
        for (signature, stored) in dossiers {
            match self.0.entry(signature) {
                Entry::Vacant(entry) => _ = entry.insert(stored),
                Entry::Occupied(entry) => {
                    let profile = entry.into_mut();
                    profile.actor = profile.actor.take().or(stored.actor);
                }
            }
        }
        Ok(())
    }

    /// Commits what has changed to the outlet's ledger.
    pub fn save(&mut self, outlet: &mut Outlet<'_>) -> anyhow::Result<()> {
        let unsaved = self.0.iter_mut().filter(|(_, profile)| profile.unsaved);
        for (count, (signature, profile)) in (1_usize..).zip(unsaved) {
            (profile.counted, profile.unsaved) = (profile.counting.or(profile.counted), false);
            outlet.ledger.put_dossier(|| {
                let json = serde_json::to_string(&(signature, profile)).expect("it is plain data");
                (Key::of([&signature.address, &signature.name]), json)
            });
            if count.is_multiple_of(SAVED_AT_ONCE) {
                outlet.commit()?;
            }
        }
        outlet.commit()
    }

    /// Whether anything has been counted since it was saved.
    pub fn has_changed(&self) -> bool {
        self.0.values().any(|profile| profile.unsaved)
    }

    pub fn enter(&mut self, signature: Signature) -> Id {
        let entry = self.0.entry(signature);
        let id = entry.index() as Id;
        entry.or_insert_with(|| Profile { unsaved: true, ..Profile::default() });
        id
    }

    /// A profile to change, which the next [`save`](Self::save) then stores.
    pub fn edit(&mut self, id: Id) -> &mut Profile {
        let profile = &mut self.0[id as usize];
        profile.unsaved = true;
        profile
    }

    /// Whether a mail that `author` wrote at `time` is to be counted. If so, it takes note.
    pub fn admits(&mut self, author: Id, time: Timestamp) -> bool {
        let (time, Profile { counted, counting, .. }) = (time.seconds(), &self[author]);
        let is_new = counted.is_none_or(|(first, last)| !(first..=last).contains(&time));
        if is_new {
            let (first, last) = counting.or(*counted).unwrap_or((time, time));
            self.edit(author).counting = Some((first.min(time), last.max(time)));
        }
        is_new
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn ids(&self) -> std::ops::Range<Id> {
        0..self.len() as Id
    }

    pub fn address(&self, id: Id) -> &str {
        &self.signature(id).address
    }

    pub fn name(&self, id: Id) -> &str {
        &self.signature(id).name
    }

    fn signature(&self, id: Id) -> &Signature {
        self.0.get_index(id as usize).expect("ids come from `enter`").0
    }

    /// The sum of one count over some signatures.
    pub fn total(&self, ids: &[Id], count: impl Fn(&Profile) -> u32) -> u64 {
        ids.iter().map(|&id| u64::from(count(&self[id]))).sum()
    }

    /// How many mails some signatures have written, and how many they have had.
    pub fn activity(&self, ids: &[Id]) -> (u64, u64) {
        (self.total(ids, |profile| profile.wrote), self.total(ids, |profile| profile.received))
    }

    /// Notes that `writer` wrote to `recipient`.
    pub fn add_writer(&mut self, recipient: Id, writer: Id) {
        if self[recipient].writers.len() < LIST_WRITERS {
            let digest = xxh3_64(self.address(writer).as_bytes()) as u32;
            if !self[recipient].writers.contains(&digest) {
                self.edit(recipient).writers.push(digest);
            }
        }
    }
}

impl Index<Id> for Census {
    type Output = Profile;

    fn index(&self, id: Id) -> &Profile {
        &self.0[id as usize]
    }
}

/// The ids that have each key, in the order in which the keys first come.
pub fn group<K: Eq + std::hash::Hash>(
    keyed: impl IntoIterator<Item = (K, Id)>,
) -> IndexMap<K, SmallVec<Id, 4>, FixedState> {
    let mut groups = IndexMap::<K, SmallVec<_, _>, _>::default();
    keyed.into_iter().for_each(|(key, id)| groups.entry(key).or_default().push(id));
    groups
}
