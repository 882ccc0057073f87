//! Mail as input records: one item for each mail, from its headers alone.

mod about;
mod headers;
pub mod imap;
mod lists;
mod maildir;
mod mbox;
mod message;
mod people;
mod time;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use self::headers::Headers;
use self::message::{Message, is_automatic};
use self::people::People;
use self::time::{Arrival, Clock};
use super::key::Key;
use super::ledger::Ledger;
use super::outlet::{Outlet, Skip};
use super::queue::Queue;
use crate::config::feeds::Mail;
use crate::files::open_text;
use crate::model::{Record, Text};

/// Gathers mail from any number of sources, and sends it a round at a time.
///
/// A whole round is read before any of it is sent. So it goes in time order, a reply finds a parent
/// that comes later in the file, and all of it tells who is who.
pub struct Mailroom<'o, 's> {
    outlet: &'o mut Outlet<'s>,
    people: People,
    clock: Clock,
    max_recipients: usize,
    private_subjects: bool,
    round: Queue,
    bytes: Vec<u8>,
    count: Count,
    /// Whether the ledger holds what earlier runs have sent.
    resumed: bool,
    /// The files that held mail, of which none could be read.
    unreadable: Vec<String>,
}

/// Mails since the start.
#[derive(Clone, Copy, Default)]
struct Count {
    met: u64,
    /// Those that have an author and a date, or say that they are automatic.
    readable: u64,
    /// Those that have been sent, now or before.
    used: u64,
}

impl<'o, 's> Mailroom<'o, 's> {
    /// Reads the alias table, if the settings name one.
    pub fn new(settings: &Mail, outlet: &'o mut Outlet<'s>) -> anyhow::Result<Self> {
        Ok(Self {
            people: People::new(settings, outlet)?,
            resumed: !outlet.ledger.is_empty(),
            outlet,
            clock: Clock::default(),
            max_recipients: settings.max_recipients,
            private_subjects: settings.private_subjects,
            round: Queue::default(),
            bytes: Vec::new(),
            count: Count::default(),
            unreadable: Vec::new(),
        })
    }

    /// Adds a Maildir or an mbox to the round. The mbox may be gzipped, and `-` is standard input.
    pub fn read_path(&mut self, path: &Path) -> anyhow::Result<()> {
        let before = self.count;
        let read = if path.is_dir() {
            maildir::read(path, |headers, arrived| self.add(headers, arrived))
        } else {
            open_text(path).map_err(Into::into).and_then(|input| self.read_mbox(input))
        };
        if self.count.met > before.met && self.count.readable == before.readable {
            self.unreadable.push(path.display().to_string());
        }
        read.with_context(|| format!("cannot read the mail in {}", path.display()))
    }

    /// Adds an mbox to the round.
    pub fn read_mbox(&mut self, input: impl Read) -> anyhow::Result<()> {
        mbox::read(input, |headers, arrived| self.add(headers, arrived))
    }

    fn add(&mut self, headers: &Headers<'_>, arrived: Arrival<'_>) {
        let admitted = self.admit(headers, arrived);
        self.count.met += 1;
        self.count.readable += u64::from(!matches!(admitted, Err(Skip::NoAuthor | Skip::NoDate)));
        match admitted {
            Ok(mail) => {
                self.bytes.clear();
                postcard::to_extend(&mail, &mut self.bytes).expect("a vector takes any bytes");
                self.round.push(mail.time, &self.bytes);
            }
            Err(why) => self.outlet.skip(why),
        }
    }

    fn admit(&mut self, headers: &Headers<'_>, arrived: Arrival<'_>) -> Result<Message, Skip> {
        let kept = self.people.keeps(headers);
        if is_automatic(headers) && !kept {
            return Err(Skip::Automatic);
        }
        let parties = self.people.enter(headers, &mut self.outlet.ledger).ok_or(Skip::NoAuthor)?;
        let stated = time::stated(headers, arrived).ok_or(Skip::NoDate)?;
        let time = self.clock.correct(stated, headers, arrived);
        let mut mail = Message::new(headers, parties, stated, time);
        mail.bulk &= !kept;
        let is_new = self.outlet.ledger.claim(mail_key(&mail.id));
        self.people.observe(&mail, headers, is_new);
        self.count.used += u64::from(!is_new && self.resumed);
        if is_new { Ok(mail) } else { Err(Skip::Seen) }
    }

    /// Sends what was gathered, oldest first, and waits for its delivery.
    pub fn send(&mut self) -> anyhow::Result<()> {
        // Who is who is on disk first, so that what a crash makes go again goes the same.
        self.people.decide(self.outlet)?;
        std::mem::take(&mut self.round).drain(|bytes| {
            let mail: Message = postcard::from_bytes(bytes)?;
            let key = mail_key(&mail.id);
            match record(&mail, &self.people, &self.outlet.ledger, self.max_recipients) {
                Ok(mut record) => {
                    let list = self.people.list_among(&mail.recipients);
                    mail.description.fill(&mut record, list, self.private_subjects);
                    self.count.used += 1;
                    self.outlet.send(record, &[key])?;
                }
                Err(why) => {
                    self.outlet.ledger.release(key);
                    self.outlet.skip(why);
                }
            }
            Ok(())
        })?;
        self.outlet.end_round()
    }

    /// Fails if a file held mail of which none could be read.
    pub fn check_files(&self) -> anyhow::Result<()> {
        let files = self.unreadable.join(", ");
        ensure!(
            files.is_empty(),
            "nothing in {files} could be used: no mail there has an author and a date"
        );
        Ok(())
    }

    /// Fails if there was mail, and none of it has ever been sent.
    pub fn check_use(&self) -> anyhow::Result<()> {
        match self.count {
            Count { met: met @ 1.., used: 0, .. } => {
                bail!("all {met} mails were left out; --keep ADDRESS keeps a sender's")
            }
            _ => Ok(()),
        }
    }
}

fn record<'m>(
    mail: &'m Message,
    people: &'m People,
    ledger: &Ledger,
    max_recipients: usize,
) -> Result<Record<'m>, Skip> {
    let author = people.author(mail, ledger)?;
    let mut record = Record::new(author, mail.time);
    record.id = Some(mail.id.as_str().into());
    let recipients = mail.recipients.iter().filter_map(|&id| people.recipient(id));
    for person in recipients.filter(|&person| person != author).map(Text::from) {
        if record.targets.contains(&person) {
            continue;
        }
        if record.targets.len() == max_recipients {
            record.targets.clear();
            break;
        }
        record.targets.push(person);
    }
    // With no ancestor known, the parent may yet come, and the engine keeps a citation waiting.
    let known = mail.ancestors.iter().find(|id| ledger.has(mail_key(id)));
    record.cites.extend(known.or(mail.ancestors.first()).map(|id| id.as_str().into()));
    Ok(record)
}

fn mail_key(id: &str) -> Key {
    Key::of(["mail", id])
}
