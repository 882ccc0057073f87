//! Weighs whether two addresses that write under one name are one person.
//!
//! The question is how likely two different people would be to look so alike. How common a name, a
//! host or a habit is comes from the mail itself, so a small archive proves little.

use std::fmt;

use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::address::{Address, skeleton};
use super::census::{Census, Id, group};
use super::name::Words;
use super::persons::Persons;

/// Two are joined if strangers would look so alike less often than this. It is a tenth of the
/// error that is bearable, since the parts of a name, a host and a handle are not independent.
const CHANCE: f64 = 0.001;
/// A host, or so much mail, is a clue only if no more than this share of people have it.
const RARE: f64 = 0.02;
/// How often namesakes make the same handle of their name: there are a few usual ways.
const SAME_HANDLE: f64 = 0.25;
/// A name that more persons than this have is common, whatever its words.
const MAX_NAMESAKES: usize = 16;
/// A name is a person's if at least one in this many of their mails has it.
const USUAL_ONE_IN: u64 = 10;

/// Two persons of one name.
#[derive(Debug)]
pub struct Pair {
    /// The busier first.
    pub ids: [Id; 2],
    /// How likely it is that someone else has this name.
    namesakes: f64,
    /// A clue besides the name, and how likely a namesake would be to look so alike.
    clue: Option<(&'static str, f64)>,
    /// Whether either has answered or been answered. Programs of one make share a name too.
    converses: bool,
}

impl Pair {
    /// How likely two strangers would be to look so alike.
    pub fn chance(&self) -> f64 {
        self.namesakes * self.clue.map_or(1.0, |(_, chance)| chance)
    }

    /// The clue, if it shows that they are one person.
    pub fn proof(&self) -> Option<&'static str> {
        let (clue, _) = self.clue?;
        (self.converses && self.chance() <= CHANCE).then_some(clue)
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.namesakes <= RARE { "rare name" } else { "name, which may be common" };
        match self.clue {
            Some((clue, _)) => write!(f, "the same {kind}, and {clue}"),
            None => write!(f, "only the same {kind}"),
        }
    }
}

type Digests = SmallVec<u64, 2>;

/// Stands for a handle or a host, scrambled or not.
fn digest(text: &str) -> u64 {
    xxh3_64(skeleton(text).as_bytes())
}

/// A person who has written.
struct Writer {
    mails: u64,
    converses: bool,
    handles: Digests,
    /// Its hosts and the domains above them, short of the last label.
    hosts: Digests,
}

/// How many writers have each trait.
#[derive(Default)]
struct Population {
    writers: Vec<Writer>,
    /// Every writer's count of mails, in order.
    mails: Vec<u64>,
    handles: HashMap<u64, u32>,
    hosts: HashMap<u64, u32>,
}

/// Every pair of persons among `ids` who write under the same full name. `has_address` is false
/// of a signature on a shared address.
pub fn pairs(
    persons: &mut Persons<'_>,
    census: &Census,
    words: &[Words],
    ids: &[Id],
    has_address: impl Fn(Id) -> bool,
) -> Vec<Pair> {
    let wrote: Vec<_> = ids.iter().copied().filter(|&id| census[id].wrote > 0).collect();
    let (mut population, mut named) = (Population::default(), Vec::new());
    let mut writer_of = HashMap::new();
    for set in persons.sets(&wrote) {
        let mails = census.total(&set, |profile| profile.wrote);
        let full = set.iter().filter(|&&id| words[id as usize].is_full());
        for (name, ids) in group(full.map(|&id| (words[id as usize].sorted(), id))) {
            if census.total(&ids, |profile| profile.wrote) * USUAL_ONE_IN >= mails {
                writer_of.insert(ids[0], population.writers.len());
                named.push((name, ids[0]));
            }
        }
        let own = set.iter().filter(|&&id| has_address(id));
        let converses = census.total(&set, |profile| profile.answered + profile.drew) > 0;
        population.add(mails, converses, own.map(|&id| Address::of(census.address(id))));
    }
    population.mails.sort_unstable();

    let names = group(named);
    let mut names_with = HashMap::<&str, u32>::new();
    names.keys().flat_map(Words::iter).for_each(|word| *names_with.entry(word).or_default() += 1);
    let mut pairs = Vec::new();
    for (name, ids) in names.iter().filter(|(_, ids)| (2..=MAX_NAMESAKES).contains(&ids.len())) {
        let mut counts: Vec<_> = name.iter().map(|word| f64::from(names_with[word])).collect();
        counts.sort_by(f64::total_cmp);
        let namesakes = (counts[0] * counts[1] / names.len() as f64).min(1.0);
        let writer = |id: Id| &population.writers[writer_of[&id]];
        let mut ids = ids.clone();
        ids.sort_by_key(|&id| std::cmp::Reverse(writer(id).mails));
        for (place, &second) in ids.iter().enumerate() {
            pairs.extend(ids[..place].iter().map(|&first| {
                let own_handle = !name.spells(Address::of(census.address(first)));
                let clue = population.clue(writer(first), writer(second), own_handle);
                let converses = writer(first).converses || writer(second).converses;
                Pair { ids: [first, second], namesakes, clue, converses }
            }));
        }
    }
    pairs
}

impl Population {
    fn add<'a>(
        &mut self,
        mails: u64,
        converses: bool,
        addresses: impl Iterator<Item = Address<'a>>,
    ) {
        let mut writer =
            Writer { mails, converses, handles: Digests::new(), hosts: Digests::new() };
        for Address { local, host, .. } in addresses {
            let above = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]);
            writer.hosts.extend(above.filter(|host| host.contains('.')).chain([host]).map(digest));
            writer.handles.push(digest(local));
        }
        for (own, counts) in
            [(&mut writer.handles, &mut self.handles), (&mut writer.hosts, &mut self.hosts)]
        {
            own.sort_unstable();
            own.dedup();
            own.iter().for_each(|&digest| *counts.entry(digest).or_default() += 1);
        }
        self.mails.push(mails);
        self.writers.push(writer);
    }

    fn clue(&self, a: &Writer, b: &Writer, own_handle: bool) -> Option<(&'static str, f64)> {
        let share = |count: usize| count as f64 / self.writers.len() as f64;
        let rarest = |ours: &[u64], theirs: &[u64], counts: &HashMap<u64, u32>| {
            let both = ours.iter().filter(|text| theirs.binary_search(text).is_ok());
            both.map(|text| counts[text] as usize).min().map(share)
        };
        let handle = rarest(&a.handles, &b.handles, &self.handles);
        let handle = handle.map(|share| if own_handle { share } else { SAME_HANDLE });
        let host = rarest(&a.hosts, &b.hosts, &self.hosts).unwrap_or(1.0);
        let less_busy = self.mails.partition_point(|&mails| mails < a.mails.min(b.mails));
        let busy = share(self.mails.len() - less_busy);
        let clues = [
            ("the same handle", handle.is_some()),
            ("the same host", host <= RARE),
            ("much mail from both", busy <= RARE),
            // Here the name is all that there can be.
            ("no other address", a.hosts.is_empty() || b.hosts.is_empty()),
        ];
        let (clue, _) = clues.into_iter().find(|&(_, holds)| holds)?;
        Some((clue, handle.unwrap_or(1.0) * host * busy))
    }
}
