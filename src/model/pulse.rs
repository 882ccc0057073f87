//! How a step went: what the page and the digest show, and nobody is paged for.

use serde::{Deserialize, Serialize};

use super::{CommunityId, EventKind, Name, Timestamp, name_bytes};

/// One step of one feed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pulse {
    /// The feed, if it has a name.
    pub feed: Option<Name>,
    /// The start of the step.
    pub start: Timestamp,
    /// Its end.
    pub time: Timestamp,
    /// The contacts inside each community in this step, by id. One that had none is left out.
    pub activity: Vec<(CommunityId, u32)>,
    /// The whole watch list as it now stands, the furthest along first.
    pub watch: Vec<Watch>,
    /// Those who left for no community though they were seen within the window. Any others who
    /// left had long been silent.
    pub leavers: Vec<Name>,
    /// Regulars whose silence has just become long. They are still members.
    pub gone_quiet: Vec<Name>,
}

/// A change whose evidence is building, and is not yet enough for an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// The event that it would be: a merge, a split, a dissolve or a form.
    #[serde(rename = "type")]
    pub kind: EventKind,
    /// The community, or the two that would merge.
    pub communities: Vec<CommunityId>,
    /// When it seems to have begun.
    pub began: Timestamp,
    /// When it came on the list.
    pub since: Timestamp,
    /// Its score as a share of what an event needs, under 1.
    pub progress: f64,
    /// For a split, the most active of those who would leave.
    pub members: Vec<Name>,
}

impl Pulse {
    /// Roughly the bytes that it takes.
    pub fn bytes(&self) -> u64 {
        let lists = size_of::<Self>() + size_of_val(&*self.activity) + size_of_val(&*self.watch);
        let names =
            self.watch.iter().map(|watch| &watch.members).chain([&self.leavers, &self.gone_quiet]);
        lists as u64 + names.map(|names| name_bytes(names)).sum::<u64>()
    }
}
