//! What a machine has said and done since the last commit.

use crate::model::Output;
use crate::wire::{Message, Rejected};

/// Kafka takes records of about a million bytes by default.
const MAX_VALUE_BYTES: usize = 900_000;

/// The contents of the next transaction.
#[derive(Debug, Default)]
pub struct Said {
    pub outputs: Vec<Output>,
    pub rejected: Vec<Rejected>,
    /// What [`Machine::replay`](super::machine::Machine::replay) needs to do the same again.
    pub journal: Vec<u8>,
}

impl Said {
    /// The records for the output topics.
    pub fn messages(&self) -> Vec<Message> {
        let rejected = self.rejected.iter().map(Message::rejected);
        self.outputs.iter().filter_map(message).chain(rejected).collect()
    }
}

/// A record that Kafka refused would stop its shard for good, so long names get shorter lists.
fn message(output: &Output) -> Option<Message> {
    let message = Message::of(output)?;
    if message.value.as_ref().is_none_or(|value| value.len() <= MAX_VALUE_BYTES) {
        return Some(message);
    }
    let mut shorter = output.clone();
    let lists = match &mut shorter {
        Output::Event(event) => {
            event.before.iter_mut().chain(&mut event.after).map(|part| &mut part.members).collect()
        }
        Output::Community(community) => vec![&mut community.members],
        _ => Vec::new(),
    };
    let longest = lists.iter().map(|members| members.len()).max().unwrap_or(0);
    lists.into_iter().for_each(|members| members.truncate(longest / 2));
    if longest == 0 { Some(message) } else { self::message(&shorter) }
}
