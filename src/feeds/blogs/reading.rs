//! A feed as it was read in one round.

use std::fmt;

use url::{Position, Url};

use super::document::Feed;
use crate::model::Timestamp;

/// A feed, and where it came from.
pub struct Reading {
    pub feed: Feed,
    pub origin: Origin,
}

pub enum Origin {
    File(String),
    /// `found` is where the redirects from `listed` led. Posts dated after `due` are not sent yet,
    /// as the service would reject them for good.
    Web {
        listed: Url,
        found: Url,
        due: Timestamp,
    },
}

impl Reading {
    /// Warns of the dates that could not be read, with one of them.
    pub fn warn_of_dates(&self) {
        let undated = self.feed.entries.iter().filter(|entry| entry.time().is_none());
        let mut unclear = undated.filter_map(|entry| entry.unclear.as_ref());
        if let Some(fault) = self.feed.fault().filter(|_| self.feed.is_undated()) {
            tracing::warn!("{}: {fault}", self.origin);
        } else if let Some(first) = unclear.next() {
            let (count, all) = (1 + unclear.count(), self.feed.entries.len());
            tracing::warn!("{}: {count} of {all} posts are left out: {first}", self.origin);
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File(path) => path,
            Self::Web { listed, .. } => shown(listed),
        })
    }
}

/// A URL for the log: without its user, password and query.
pub fn shown(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPath]
}
