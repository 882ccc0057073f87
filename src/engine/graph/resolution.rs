//! Estimates the resolution of modularity from the data.
//!
//! Newman (2016) gives the resolution at which modularity is the likelihood
//! of a block model, from the density of links within groups and between them. A partition always
//! flatters the links that it was fitted to, so we count each link as it arrives, before any move.

use serde::{Deserialize, Serialize};

use super::UNIT;

/// The full estimate shatters real communities; this share of it does not.
const SHARE: f64 = 0.65;
/// Below this, two groups that barely touch could stay in one cluster.
const LEAST: f64 = 0.5;

/// How well the partition has foretold new links. Each slab counts half as much as the next.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Forecast {
    inside: u64,
    between: u64,
}

impl Forecast {
    /// Counts a new link between two actors that both had a cluster.
    #[inline]
    pub fn score(&mut self, inside: bool, weight: u64) {
        self.inside += weight * u64::from(inside);
        self.between += weight * u64::from(!inside);
    }

    /// Closes a slab and gives the resolution. `chance` is the share of links that would fall inside
    /// clusters if they were drawn at random.
    pub fn close(&mut self, chance: f64) -> f64 {
        // One more link on each side keeps both densities above zero.
        let [inside, between] =
            [self.inside, self.between].map(|weight| weight as f64 / f64::from(UNIT));
        let all = inside + between;
        let (within, across) =
            ((inside + 1.0) / (chance * all + 1.0), (between + 1.0) / ((1.0 - chance) * all + 1.0));
        (self.inside, self.between) = (self.inside / 2, self.between / 2);
        let natural = if within > across * 1.001 {
            (within - across) / libm::log(within / across)
        } else {
            1.0
        };
        (SHARE * natural).max(LEAST)
    }
}
