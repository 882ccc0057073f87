//! A feed's history as bytes.

use super::{History, v1};

/// Changes when the stored form of a [`History`] differs from the last release's.
const VERSION: u8 = 2;

/// Bytes that [`View::restore`](super::View::restore) cannot use.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// They were written in another format.
    #[error("the page's saved history is not in a format from 1 to {VERSION}")]
    Version,
    /// They are damaged.
    #[error("the page's saved history is damaged: {0}")]
    Damaged(#[from] postcard::DeserializerError<postcard::UnexpectedEnd, std::convert::Infallible>),
}

pub(super) fn encode(history: &History) -> Vec<u8> {
    let mut bytes = vec![VERSION];
    postcard::to_extend(history, &mut bytes).expect("every part of a history has a known length");
    bytes
}

pub(super) fn decode(bytes: &[u8]) -> Result<History, RestoreError> {
    let mut history: History = match bytes.split_first() {
        Some((&VERSION, bytes)) => postcard::from_bytes(bytes)?,
        Some((1, bytes)) => postcard::from_bytes::<v1::History>(bytes)?.into(),
        _ => return Err(RestoreError::Version),
    };
    history.restored_seq = history.last_seq();
    Ok(history)
}

/// Events as JSON. They leave out absent fields, which postcard cannot read back.
pub(super) mod events {
    use std::collections::VecDeque;
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer, de};

    use crate::model::Event;

    type Events = VecDeque<Arc<Event>>;

    pub fn serialize<S: Serializer>(events: &Events, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(
            events.iter().map(|event| serde_json::to_string(event).expect("it is plain data")),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Events, D::Error> {
        let texts = Vec::<String>::deserialize(from)?;
        texts.iter().map(|json| serde_json::from_str(json).map_err(de::Error::custom)).collect()
    }
}
