//! The history of the watch list, as a file.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{CommunityId, EventKind, Name, Pulse, Timestamp, Watch};

/// The name of the file.
pub const WATCH_FILE: &str = "watch.jsonl";

#[derive(Serialize)]
struct Line<'p> {
    #[serde(skip_serializing_if = "Option::is_none")]
    feed: &'p Option<Name>,
    time: Timestamp,
    watch: &'p [Watch],
}

/// What was last on each feed's list.
#[derive(Default)]
pub struct WatchLog(BTreeMap<Option<Name>, Vec<(EventKind, Vec<CommunityId>)>>);

impl WatchLog {
    /// Appends a line to `out` if anything has come on the list or left it.
    pub fn note(&mut self, pulse: &Pulse, out: &mut Vec<u8>) -> serde_json::Result<()> {
        let Pulse { feed, time, watch, .. } = pulse;
        let mut entries: Vec<_> =
            watch.iter().map(|of| (of.kind, of.communities.clone())).collect();
        entries.sort_unstable();
        if self.0.get(feed).map_or(&[][..], Vec::as_slice) != entries {
            serde_json::to_writer(&mut *out, &Line { feed, time: *time, watch })?;
            out.push(b'\n');
            self.0.insert(feed.clone(), entries);
        }
        Ok(())
    }
}
