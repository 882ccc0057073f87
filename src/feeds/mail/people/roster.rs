//! Finds the author and the recipients of each mail, and counts what they do.

use foldhash::HashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::census::{Census, Id, Signature};
use super::mailbox::Mailbox;
use super::rules::{AUTHOR_FIELDS, Look, REPLY_MARKS, look};
use crate::feeds::mail::headers::{Headers, entries, lossy};
use crate::feeds::mail::message::Message;
use crate::model::Name;

/// How many spellings are remembered, to spare reading each again. They take some 100 bytes each.
const SPELLINGS: usize = 1 << 16;
/// Of about how many of the latest mails the author is at hand. Nearly all answers come sooner.
const RECENT: usize = 1 << 17;

/// An entry of an address field.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub id: Id,
    pub relayed: bool,
    /// The address within the name.
    quoted: Option<Id>,
}

#[derive(Debug)]
pub struct Roster {
    pub census: Census,
    senders: HashMap<Box<[u8]>, Option<Entry>>,
    recipients: HashMap<(Name, Name), Option<Entry>>,
    /// Digests of mails' ids, each with its author, at a place that the digest gives.
    recent: Vec<(u32, Id)>,
}

impl Roster {
    pub fn new(census: Census) -> Self {
        let (senders, recipients) = Default::default();
        Self { census, senders, recipients, recent: vec![(0, 0); RECENT] }
    }

    /// What From says.
    pub fn sender(&mut self, headers: &Headers<'_>) -> Option<Entry> {
        let written = headers.all("from").next()?;
        if let Some(&known) = self.senders.get(written) {
            return known;
        }
        let entry = Mailbox::read(&lossy(written)).map(|mailbox| enter(&mut self.census, mailbox));
        remember(&mut self.senders, written.into(), entry)
    }

    /// The entries of all the fields of this name.
    pub fn field(&mut self, headers: &Headers<'_>, name: &str) -> SmallVec<Id, 4> {
        let written = headers.all(name).flat_map(entries);
        let entries = written.filter_map(|written| {
            if let Some(&known) = self.recipients.get(&written) {
                return known;
            }
            let mailbox = Mailbox::new(&written.0, &written.1).or_else(|| {
                Mailbox::read(if written.0.is_empty() { &written.1 } else { &written.0 })
            });
            let entry = mailbox.map(|mailbox| enter(&mut self.census, mailbox));
            remember(&mut self.recipients, written, entry)
        });
        entries.map(|entry| entry.id).collect()
    }

    /// Who wrote a mail. If a list has put its own address in From, it has mostly kept the author's
    /// elsewhere. Failing that, it is `from`, whose name may tell the list's members apart.
    pub fn author(
        &mut self,
        headers: &Headers<'_>,
        from: Entry,
        is_list: impl Fn(&str) -> bool,
    ) -> Id {
        let is_go_between = |address: &str| {
            is_list(address) || matches!(look(address), Some(Look::Relay | Look::ListHost))
        };
        let may_be_elsewhere =
            || from.quoted.is_some() || AUTHOR_FIELDS.iter().any(|field| headers.has(field));
        if !(from.relayed || may_be_elsewhere() && is_go_between(self.census.address(from.id))) {
            return from.id;
        }
        let [original, sender, reply_to, envelope] =
            AUTHOR_FIELDS.map(|field| self.field(headers, field));
        // Mailman moves the author to Cc when Reply-To must name the list.
        let mut copied = self.field(headers, "cc");
        let census = &self.census;
        let name = census.name(from.id);
        copied.retain(|id| from.relayed && !name.is_empty() && census.name(*id) == name);
        let kept =
            [original, sender, from.quoted.into_iter().collect(), reply_to, copied, envelope];
        let address = kept.iter().flatten().map(|&id| census.address(id)).find(|&address| {
            address != census.address(from.id)
                && !is_go_between(address)
                && !matches!(look(address), Some(Look::Robot | Look::Disposable))
        });
        match address.map(|address| Signature { address: address.into(), name: name.into() }) {
            Some(signature) => self.census.enter(signature),
            None => {
                self.census[from.id].relayed |= from.relayed;
                from.id
            }
        }
    }

    /// Counts a mail that has not been counted before.
    pub fn count(&mut self, mail: &Message, headers: &Headers<'_>) {
        let place = |id: &str| {
            let digest = xxh3_64(id.as_bytes());
            (digest as usize % RECENT, (digest >> 32) as u32)
        };
        let author_of = |parent: &String| {
            let (at, digest) = place(parent);
            Some(self.recent[at]).filter(|recent| recent.0 == digest).map(|recent| recent.1)
        };
        let (opens, answers) = match mail.ancestors.first().map(author_of) {
            Some(Some(author)) if author == mail.author => (false, false),
            Some(author) => {
                author.into_iter().for_each(|author| self.census[author].drew += 1);
                (false, true)
            }
            // Some mail programs mark an answer in the subject alone.
            None if is_answer(&headers.text("subject")) => (false, true),
            None => (true, false),
        };
        let (at, digest) = place(&mail.id);
        self.recent[at] = (digest, mail.author);
        let author = &mut self.census[mail.author];
        author.wrote += 1;
        author.opened += u32::from(opens);
        author.answered += u32::from(answers);
        for &recipient in &mail.recipients {
            self.census[recipient].received += 1;
            if opens || mail.recipients.len() == 1 {
                self.census.add_writer(recipient, mail.author);
            }
        }
    }
}

fn enter(census: &mut Census, Mailbox { address, name, relayed, quoted }: Mailbox) -> Entry {
    let quoted = quoted.map(|address| census.enter(Signature { address, name: name.clone() }));
    Entry { id: census.enter(Signature { address, name }), relayed, quoted }
}

fn remember<K: Eq + std::hash::Hash>(
    spellings: &mut HashMap<K, Option<Entry>>,
    written: K,
    entry: Option<Entry>,
) -> Option<Entry> {
    if spellings.len() == SPELLINGS {
        spellings.clear();
    }
    spellings.insert(written, entry);
    entry
}

/// Whether a subject starts like an answer's, before or after a list's tag.
fn is_answer(subject: &str) -> bool {
    let untagged = subject.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let start = untagged.map_or(subject, |(_, rest)| rest).trim_start();
    REPLY_MARKS
        .iter()
        .any(|mark| start.get(..mark.len()).is_some_and(|s| s.eq_ignore_ascii_case(mark)))
}
