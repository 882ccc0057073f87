//! What a link weighs, given those that joined the same pair earlier in its step.
//!
//! A pair's links weigh 1 + ln(count) in all, or one chatty pair would be a community.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::actors::{ActorId, End};

/// The weight of one link.
pub const UNIT: u32 = 256;
/// A repeat is stored only once this much weight has built up, so a million take little room.
const LEAST_TOP_UP: u16 = UNIT as u16 / 4;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Pair {
    count: f32,
    /// The weight stored so far.
    stored: u16,
    /// The directions and lags seen so far, a bit for each. Lags 8 steps apart share one.
    shapes: u16,
}

impl Pair {
    /// The pair after one more link, and that link's [`End::bits`].
    #[inline]
    fn add(self, shape: u16, is_loop: bool, repeats: f32) -> (Self, u16) {
        let distinct = if self.shapes & shape == 0 { End::DISTINCT } else { 0 };
        let (shapes, count) = (self.shapes | shape, self.count + repeats);
        if is_loop {
            return (Self { shapes, ..self }, distinct);
        }
        let flags = distinct | if self.count == 0.0 { End::CONTACT } else { 0 };
        let total = if count <= 1.0 { count } else { 1.0 + libm::logf(count) };
        let owed = ((total * UNIT as f32) as u16).clamp(1, End::WEIGHT).saturating_sub(self.stored);
        let paid = if flags == 0 && owed < LEAST_TOP_UP { 0 } else { owed };
        (Self { count, stored: self.stored + paid, shapes }, flags | paid)
    }
}

/// The pairs seen during the open step, by the age of their slab: late links are counted apart.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Repeats(Vec<HashMap<u64, Pair>>);

impl Repeats {
    /// Counts a link that cites `lag` steps back, and returns its [`End::bits`]: zero if there is
    /// nothing to store.
    #[inline]
    pub fn count(
        &mut self,
        source: ActorId,
        target: ActorId,
        age: usize,
        lag: u64,
        repeats: f32,
    ) -> u16 {
        let key = u64::from(source.min(target).0) << 32 | u64::from(source.max(target).0);
        let shape = 1 << (2 * (lag % 8) + u64::from(source < target));
        if self.0.len() <= age {
            self.0.resize_with(age + 1, HashMap::default);
        }
        // A new pair is worked out before it is stored, so nothing waits for that memory.
        match self.0[age].entry(key) {
            Entry::Vacant(slot) => {
                let (pair, bits) = Pair::default().add(shape, source == target, repeats);
                slot.insert(pair);
                bits
            }
            Entry::Occupied(mut slot) => {
                let (pair, bits) = slot.get().add(shape, source == target, repeats);
                slot.insert(pair);
                bits
            }
        }
    }

    /// How many pairs it holds.
    pub fn len(&self) -> usize {
        self.0.iter().map(HashMap::len).sum()
    }

    /// Starts afresh, for a new step.
    pub fn clear(&mut self) {
        for pairs in &mut self.0 {
            let used = pairs.len();
            pairs.clear();
            pairs.shrink_to(2 * used);
        }
    }
}
