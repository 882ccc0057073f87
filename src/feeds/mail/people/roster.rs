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
const SPELLINGS: usize = 1 << 15;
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
    senders: HashMap<Box<[u8]>, Option<(Entry, Name)>>,
    recipients: HashMap<(Name, Name), Option<Entry>>,
    recent: Recent,
}

/// The authors of recent mails, by the digests of their ids. A mail takes the place of an older one.
#[derive(Debug)]
struct Recent(Vec<(u32, Id)>);

impl Recent {
    fn author(&self, digest: u64) -> Option<Id> {
        let (check, author) = self.0[digest as usize % RECENT];
        (check == (digest >> 32) as u32).then_some(author)
    }

    fn add(&mut self, digest: u64, author: Id) {
        self.0[digest as usize % RECENT] = ((digest >> 32) as u32, author);
    }
}

impl Roster {
    pub fn new(census: Census) -> Self {
        let (senders, recipients) = Default::default();
        let mut recent = Recent(vec![(0, 0); RECENT]);
        for id in census.ids() {
            census[id]
                .threads
                .iter()
                .filter(|&&digest| digest != 0)
                .for_each(|&digest| recent.add(digest, id));
        }
        Self { census, senders, recipients, recent }
    }

    /// What From says, and its name as written.
    pub fn sender(&mut self, headers: &Headers<'_>) -> Option<(Entry, Name)> {
        let written = headers.all("from").next()?;
        if let Some(known) = self.senders.get(written) {
            return known.clone();
        }
        let entry = Mailbox::read(&lossy(written)).map(|mut mailbox| {
            let shown = std::mem::take(&mut mailbox.shown);
            (enter(&mut self.census, mailbox), shown)
        });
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
        is_go_between: impl Fn(&str) -> bool,
    ) -> Id {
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
                if from.relayed && !self.census[from.id].relayed {
                    self.census.edit(from.id).relayed = true;
                }
                from.id
            }
        }
    }

    /// Counts a mail, unless it has been counted. One that is not new to the ledger may have been
    /// sent by a release that kept no census.
    pub fn count(&mut self, mail: &Message, headers: &Headers<'_>, is_new: bool) {
        let digest = xxh3_64(mail.id.as_bytes());
        let is_copy = !is_new && self.recent.author(digest).is_some();
        self.recent.add(digest, mail.author);
        if is_copy || !self.census.admits(mail.author, mail.time) {
            return;
        }
        let parent = mail.ancestors.first().map(|id| self.recent.author(xxh3_64(id.as_bytes())));
        let (opens, answers) = match parent {
            Some(Some(author)) if author == mail.author => (false, false),
            Some(author) => {
                author.into_iter().for_each(|author| self.census.edit(author).drew += 1);
                (false, true)
            }
            // Some mail programs mark an answer in the subject alone.
            None if is_answer(&headers.text("subject")) => (false, true),
            None => (true, false),
        };
        let author = self.census.edit(mail.author);
        author.wrote += 1;
        author.answered += u32::from(answers);
        if opens {
            author.opened += 1;
            author.threads.rotate_right(1);
            author.threads[0] = digest;
        }
        // Newsletters do not make a list of their reader.
        for &recipient in mail.recipients.iter().filter(|_| !mail.bulk) {
            self.census.edit(recipient).received += 1;
            self.census.add_writer(recipient, mail.author);
        }
    }
}

fn enter(census: &mut Census, Mailbox { address, name, relayed, quoted, .. }: Mailbox) -> Entry {
    let quoted = quoted.map(|address| census.enter(Signature { address, name: name.clone() }));
    Entry { id: census.enter(Signature { address, name }), relayed, quoted }
}

fn remember<K: Eq + std::hash::Hash, V: Clone>(
    spellings: &mut HashMap<K, V>,
    written: K,
    entry: V,
) -> V {
    if spellings.len() == SPELLINGS {
        spellings.clear();
    }
    spellings.insert(written, entry.clone());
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
