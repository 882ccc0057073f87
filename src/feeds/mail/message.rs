//! What one mail's headers say: who wrote it, when, to whom, and in reply to what.

use serde::{Deserialize, Serialize};

use super::about::Description;
use super::headers::{Headers, entries};
use super::people::{Id, Parties};
use crate::feeds::key::Key;
use crate::model::Timestamp;

/// How many of a mail's nearest ancestors are looked for.
const MAX_ANCESTORS: usize = 100;

/// One mail, before it is known who its parties are and which ancestors exist.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub time: Timestamp,
    pub author: Id,
    /// To and Cc.
    pub recipients: Vec<Id>,
    /// The ids of the mails that it answers, nearest first.
    pub ancestors: Vec<String>,
    /// Whether it is marked as sent to many, and not as a list's.
    pub bulk: bool,
    pub description: Description,
}

impl Message {
    /// `stated` is the time that the headers give, and `time` the one that is believed.
    pub fn new(
        headers: &Headers<'_>,
        parties: Parties,
        stated: Timestamp,
        time: Timestamp,
    ) -> Self {
        let id = headers.ids("message-id").into_iter().next();
        let id = id.unwrap_or_else(|| made_up_id(headers, &parties.sender, stated));
        let mut ancestors = headers.references("in-reply-to");
        ancestors.extend(headers.references("references").into_iter().rev());
        ancestors.retain(|ancestor| *ancestor != id);
        ancestors.truncate(MAX_ANCESTORS);
        let marked = headers.text("precedence").eq_ignore_ascii_case("bulk")
            || headers.has("list-unsubscribe");
        let Parties { author, recipients, shown, list, .. } = parties;
        let bulk = marked && list.is_none() && (ancestors.is_empty() || !headers.has("list-id"));
        let description = Description::new(headers, shown, list.as_deref(), &id);
        Self { id, time, author, recipients, ancestors, bulk, description }
    }
}

/// Whether the headers say that no person wrote the mail, or that it is spam.
pub fn is_automatic(headers: &Headers<'_>) -> bool {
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

/// An id for a mail that has none. Ledgers hold these, so the recipe must never change. That is why
/// it takes the sender nearly as written, and `sender` only if that is no address.
fn made_up_id(headers: &Headers<'_>, sender: &str, time: Timestamp) -> String {
    let as_written = |(address, name): (crate::model::Name, crate::model::Name)| {
        let written = if address.is_empty() { name.split(" (").next()? } else { &address };
        let written = written.trim().trim_matches(['<', '>', '\'']);
        let text = written.strip_suffix(".INVALID").unwrap_or(written).to_lowercase();
        let text = if text.contains('@') { text } else { text.replacen(" at ", "@", 1) };
        let (local, host) = text.rsplit_once('@')?;
        (!local.is_empty() && !host.is_empty()).then_some(text)
    };
    let written = headers.all("from").flat_map(entries).find_map(as_written);
    let fields = ["date", "subject", "to", "cc", "in-reply-to"].map(|field| headers.text(field));
    let words = fields.iter().flat_map(|field| field.split_whitespace());
    format!(
        "mail:{}",
        Key::of(words.chain([written.as_deref().unwrap_or(sender), &time.to_string()]))
    )
}
