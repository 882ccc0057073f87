//! The first paper's measures of a temporal community (section 5.2).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How recurrent, self-citing and balanced a community is. Each lies between 0 and 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measures {
    /// Node activity: 1 − actors / temporal nodes.
    pub na: f64,
    /// The share of self-citations among the links inside; null without such links.
    pub sc: Option<f64>,
    /// How evenly the members send the links inside; null without such links.
    pub hi: Option<f64>,
}

impl Measures {
    /// `sent` has one entry for each actor: the links inside the community that it is the source
    /// of, self-citations included.
    pub fn new(
        temporal_nodes: u64,
        self_citations: u64,
        sent: impl IntoIterator<Item = u64>,
    ) -> Self {
        let (mut actors, mut links, mut squares) = (0.0, 0.0, 0.0);
        for count in sent {
            actors += 1.0;
            links += count as f64;
            squares += (count as f64).powi(2);
        }
        let balance =
            if actors > 1.0 { (links * links / squares - 1.0) / (actors - 1.0) } else { 1.0 };
        Self {
            na: if temporal_nodes > 0 { 1.0 - actors / temporal_nodes as f64 } else { 0.0 },
            sc: (links > 0.0).then(|| self_citations as f64 / links),
            hi: (links > 0.0).then_some(balance),
        }
    }
}
