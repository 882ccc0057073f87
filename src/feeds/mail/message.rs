//! What one mail's headers say: who wrote it, when, to whom, and in reply to what.

use serde::{Deserialize, Serialize};

use super::headers::{Headers, Mailbox, address};
use crate::feeds::key::Key;
use crate::feeds::{Skip, date};
use crate::model::Timestamp;

/// How many of a mail's nearest ancestors are looked for.
const MAX_ANCESTORS: usize = 100;

/// A date before this, in 1970, comes from a clock that was never set.
const UNSET_CLOCK: i64 = 365 * 86_400;
/// How long after its delivery a mail may be dated, in seconds, before its date is doubted.
const FAST_CLOCK: i64 = 3_600;

/// What comes before the `@` of an address that no person reads.
#[rustfmt::skip]
const ROBOTS: [&str; 9] = [
    "mailer-daemon", "postmaster", "noreply", "no-reply", "no_reply", "donotreply", "do-not-reply",
    "notifications", "mailman-owner",
];

/// When the mailbox says that a mail came. Few mails need it, so it is worked out on demand.
pub type Arrival<'a> = &'a dyn Fn() -> Option<Timestamp>;

/// One mail, before it is known which of its addresses are lists and which ancestors exist.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub time: Timestamp,
    /// Who may have written it, likeliest first. The first that is no list did.
    pub authors: Vec<String>,
    /// To and Cc.
    pub recipients: Vec<String>,
    /// The ids of the mails that it answers, nearest first.
    pub ancestors: Vec<String>,
    /// The addresses of the lists that carried it.
    pub lists: Vec<String>,
    /// Whether it is marked as sent to many. Mail on a list that members post to often is, too.
    pub bulk: bool,
}

impl Message {
    pub fn read(headers: &Headers<'_>, arrived: Arrival<'_>) -> Result<Self, Skip> {
        let from = headers.mailboxes("from").into_iter().next();
        if is_automatic(headers) || from.as_ref().is_some_and(|from| is_robot(&from.address)) {
            return Err(Skip::Automatic);
        }
        let from = from.ok_or(Skip::NoAuthor)?;
        let time = time(headers, arrived).ok_or(Skip::NoDate)?;
        let id = headers.ids("message-id").into_iter().next().unwrap_or_else(|| {
            let fields = ["date", "subject", "to", "cc", "in-reply-to"].map(|f| headers.text(f));
            let words = fields.iter().flat_map(|field| field.split_whitespace());
            format!("mail:{}", Key::of(words.chain([&*from.address, &time.to_string()])))
        });
        let mut ancestors = headers.ids("in-reply-to");
        ancestors.extend(headers.ids("references").into_iter().rev());
        ancestors.retain(|ancestor| *ancestor != id);
        ancestors.truncate(MAX_ANCESTORS);
        let recipients = ["to", "cc"].into_iter().flat_map(|field| headers.mailboxes(field));
        let recipients: Vec<_> = recipients.map(|mailbox| mailbox.address).collect();
        let marked = headers.text("precedence").eq_ignore_ascii_case("bulk")
            || headers.has("list-unsubscribe");
        Ok(Self {
            bulk: marked && (ancestors.is_empty() || !headers.has("list-id")),
            lists: lists(headers, &from, &recipients),
            authors: authors(headers, from),
            id,
            time,
            recipients,
            ancestors,
        })
    }
}

/// Whether no person is behind this address.
pub fn is_robot(address: &str) -> bool {
    address.split(['@', '+']).next().is_some_and(|local| ROBOTS.contains(&local))
}

fn is_automatic(headers: &Headers<'_>) -> bool {
    let starts = |field, word: &str| {
        headers.text(field).get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    starts("auto-submitted", "auto")
        || starts("precedence", "junk")
        || starts("precedence", "auto_reply")
        || starts("content-type", "multipart/report")
        || starts("x-spam-flag", "yes")
        || starts("return-path", "<>")
        || headers.has("x-autoreply")
        || headers.has("x-autorespond")
}

/// The sender's date where it can be believed; else the last server's; else the mailbox's.
fn time(headers: &Headers<'_>, arrived: Arrival<'_>) -> Option<Timestamp> {
    let received = headers.text("received").rsplit_once(';').and_then(|(_, at)| date::parse(at));
    let written = date::parse(&headers.text("date"));
    let credible = written.filter(|written| {
        written.seconds() > UNSET_CLOCK
            && received.is_none_or(|received| written.seconds() <= received.seconds() + FAST_CLOCK)
    });
    credible.or(received).or_else(arrived).or(written)
}

/// A list that puts its own address in From writes the name as `Ana via Dev`, and most keep the
/// author's address in another field. Failing that, the name tells its senders apart.
fn authors(headers: &Headers<'_>, from: Mailbox) -> Vec<String> {
    let via = before_via(&from);
    let name = via.unwrap_or(&from.name).trim_matches(['\'', '"', ' ']);
    let fields = ["x-original-from", "x-original-sender", "x-mailfrom", "reply-to"];
    let kept = fields.into_iter().flat_map(|field| headers.mailboxes(field));
    // Mailman moves the author to Cc when Reply-To must name the list.
    let copied = via.iter().flat_map(|_| headers.mailboxes("cc")).filter(|cc| cc.name == name);
    let others =
        kept.chain(copied).map(|other| other.address).filter(|other| *other != from.address);
    let list = from.address.split('@').next().unwrap_or_default();
    let named =
        Some(name.to_lowercase()).filter(|name| !["", list, &from.address].contains(&&**name));
    let named = named.map(|name| name + " via " + list);
    via.is_none().then(|| from.address.clone()).into_iter().chain(others).chain(named).collect()
}

fn before_via(from: &Mailbox) -> Option<&str> {
    // Testing is far cheaper than splitting, and it rarely passes.
    from.name.contains(" via ").then(|| Some(from.name.rsplit_once(" via ")?.0))?
}

fn lists(headers: &Headers<'_>, from: &Mailbox, recipients: &[String]) -> Vec<String> {
    let mut lists = Vec::new();
    for url in headers.ids("list-post") {
        lists.extend(url.strip_prefix("<mailto:").and_then(|to| address(to.split('?').next()?)));
    }
    for field in ["x-beenthere", "x-mailing-list", "mailing-list"] {
        let text = headers.text(field);
        let named = text.strip_prefix("list ").unwrap_or(&text).split([' ', ';']).next();
        lists.extend(named.filter(|named| !named.is_empty()).and_then(address));
    }
    for sender in headers.mailboxes("sender") {
        let list = sender.address.split_once("-bounces@");
        lists.extend(list.map(|(name, domain)| format!("{name}@{domain}")));
    }
    // An id such as `dev.lists.example.org` is no address, but mostly mirrors one.
    let id = headers.ids("list-id").pop().unwrap_or_default().to_lowercase();
    let mirrored = |address: &&String| {
        let Some((name, domain)) = address.split_once('@') else { return false };
        let rest = id.trim_matches(['<', '>']).strip_prefix(name).and_then(|r| r.strip_prefix('.'));
        rest.is_some_and(|rest| rest.ends_with(domain) || domain.ends_with(rest))
    };
    lists.extend(recipients.iter().filter(mirrored).cloned());
    if before_via(from).is_some() && recipients.contains(&from.address) {
        lists.push(from.address.clone());
    }
    lists
}
