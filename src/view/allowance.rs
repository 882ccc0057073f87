//! Holds the past of all feeds to some number of bytes.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering};

use super::View;

/// The feeds are weighed whenever outputs of one part in this many of the allowance have come.
const WEIGH_EVERY: u64 = 4;

#[derive(Debug)]
pub(super) struct Allowance {
    bytes: AtomicU64,
    /// What has come since the feeds were last weighed.
    unweighed: AtomicU64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { bytes: u64::MAX.into(), unweighed: 0.into() }
    }
}

impl View {
    /// Keeps about this many `bytes` of the past from now on. The largest feeds then give up some
    /// of theirs, as their [`Retention`](super::Retention) says.
    pub fn allow(&self, bytes: u64) {
        self.allowance.bytes.store(bytes, Ordering::Relaxed);
    }

    /// Notes that outputs of so many bytes have been `added`.
    pub(super) fn make_room(&self, added: u64) {
        let Allowance { bytes, unweighed } = &*self.allowance;
        let allowed = bytes.load(Ordering::Relaxed);
        if unweighed.fetch_add(added, Ordering::Relaxed) + added < allowed / WEIGH_EVERY {
            return;
        }
        unweighed.store(0, Ordering::Relaxed);
        let feeds = self.feeds();
        let mut largest: BinaryHeap<_> =
            feeds.iter().map(|feed| feed.read().past_bytes()).zip(0..).collect();
        let mut total: u64 = largest.iter().map(|&(bytes, _)| bytes).sum();
        while total > allowed
            && let Some((bytes, place)) = largest.pop()
        {
            let mut history = feeds[place].write();
            if history.shed() {
                let left = history.past_bytes();
                total = total - bytes + left;
                largest.push((left, place));
            }
        }
    }
}
