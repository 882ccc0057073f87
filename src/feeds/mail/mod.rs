//! Mail as input records: one item for each mail, from its headers alone.

mod aliases;
mod headers;
pub mod imap;
mod maildir;
mod mbox;
mod message;

use std::io::Read;
use std::path::Path;

use anyhow::Context;

use self::aliases::Aliases;
use self::headers::Headers;
use self::message::{Arrival, Message, is_robot};
use super::key::Key;
use super::ledger::Ledger;
use super::outlet::{Outlet, Skip};
use super::queue::Queue;
use crate::config::feeds::Mail;
use crate::files::open_text;
use crate::model::{Record, Text};

/// What list software adds to a list's name, for the addresses that run it.
#[rustfmt::skip]
const LIST_SERVICES: [&str; 9] = [
    "-request", "-bounces", "-owner", "-admin", "-join", "-leave", "-subscribe", "-unsubscribe",
    "-help",
];

/// Gathers mail from any number of sources, and sends it a round at a time.
///
/// A whole round is read before any of it is sent. So it goes in time order, a reply finds a parent
/// that comes later in the file, and a list is known by any one mail that it marked.
pub struct Mailroom<'o, 's> {
    outlet: &'o mut Outlet<'s>,
    aliases: Aliases,
    max_recipients: usize,
    round: Queue,
    bytes: Vec<u8>,
}

impl<'o, 's> Mailroom<'o, 's> {
    /// Reads the alias table, if the settings name one.
    pub fn new(settings: &Mail, outlet: &'o mut Outlet<'s>) -> anyhow::Result<Self> {
        for list in &settings.lists {
            let address = headers::address(list);
            let address =
                address.with_context(|| format!("the list {list:?} is not an address"))?;
            outlet.ledger.claim(list_key(&address));
        }
        let aliases = settings.aliases.as_deref().map(Aliases::load).transpose()?;
        Ok(Self {
            outlet,
            aliases: aliases.unwrap_or_default(),
            max_recipients: settings.max_recipients,
            round: Queue::default(),
            bytes: Vec::new(),
        })
    }

    /// Adds a Maildir or an mbox to the round. The mbox may be gzipped, and `-` is standard input.
    pub fn read_path(&mut self, path: &Path) -> anyhow::Result<()> {
        let read = if path.is_dir() {
            maildir::read(path, |headers, arrived| self.add(headers, arrived))
        } else {
            open_text(path).map_err(Into::into).and_then(|input| self.read_mbox(input))
        };
        read.with_context(|| format!("cannot read the mail in {}", path.display()))
    }

    /// Adds an mbox to the round.
    pub fn read_mbox(&mut self, input: impl Read) -> anyhow::Result<()> {
        mbox::read(input, |headers, arrived| self.add(headers, arrived))
    }

    fn add(&mut self, headers: &Headers<'_>, arrived: Arrival<'_>) {
        match Message::read(headers, arrived).and_then(|mail| self.admit(mail)) {
            Ok(mail) => {
                self.bytes.clear();
                postcard::to_io(&mail, &mut self.bytes).expect("a vector takes any bytes");
                self.round.push(mail.time, &self.bytes);
            }
            Err(why) => self.outlet.skip(why),
        }
    }

    fn admit(&mut self, mut mail: Message) -> Result<Message, Skip> {
        let ledger = &mut self.outlet.ledger;
        let on_a_list = !mail.lists.is_empty();
        for key in mail.lists.drain(..).map(|list| list_key(&list)) {
            if ledger.claim(key) {
                ledger.keep(key);
            }
        }
        if mail.bulk && !on_a_list && !mail.recipients.iter().any(|to| is_list(ledger, to)) {
            return Err(Skip::Automatic);
        }
        // Digests, reminders and notices of moderation.
        if mail.authors.first().is_some_and(|author| is_list_service(ledger, author)) {
            return Err(Skip::Automatic);
        }
        if ledger.claim(mail_key(&mail.id)) { Ok(mail) } else { Err(Skip::Seen) }
    }

    /// Sends what was gathered, oldest first, and waits for its delivery.
    pub fn send(&mut self) -> anyhow::Result<()> {
        std::mem::take(&mut self.round).drain(|bytes| {
            let mail: Message = postcard::from_bytes(bytes)?;
            match record(&mail, &self.outlet.ledger, &self.aliases, self.max_recipients) {
                Some(record) => self.outlet.send(record, &[mail_key(&mail.id)])?,
                None => self.outlet.skip(Skip::NoAuthor),
            }
            Ok(())
        })?;
        self.outlet.end_round()
    }
}

fn record<'m>(
    mail: &'m Message,
    ledger: &Ledger,
    aliases: &'m Aliases,
    max_recipients: usize,
) -> Option<Record<'m>> {
    let people = |addresses: &'m [String]| {
        let personal = |address: &&String| {
            !(is_robot(address) || is_list(ledger, address) || is_list_service(ledger, address))
        };
        addresses.iter().filter(personal).map(|address| aliases.person(address))
    };
    let author = people(&mail.authors).next()?;
    let mut record = Record::new(author, mail.time);
    record.id = Some(mail.id.as_str().into());
    for person in people(&mail.recipients).filter(|&person| person != author).map(Text::from) {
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
    Some(record)
}

fn mail_key(id: &str) -> Key {
    Key::of(["mail", id])
}

fn list_key(address: &str) -> Key {
    Key::of(["list", address])
}

fn is_list(ledger: &Ledger, address: &str) -> bool {
    ledger.has(list_key(address))
}

/// Whether this is an address such as `dev-request@`, `owner-dev@` or `dev+help@`, for a list `dev@`.
fn is_list_service(ledger: &Ledger, address: &str) -> bool {
    let Some((local, domain)) = address.rsplit_once('@') else { return false };
    let name = local.split_once('+').map_or(local, |(name, _)| name);
    let name = LIST_SERVICES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let name = name.strip_prefix("owner-").unwrap_or(name);
    name != local && is_list(ledger, &format!("{name}@{domain}"))
}
