//! The flow chart's answer, which is bounded however long the history. `assets/archive-flow.js`
//! does the same for a report.

use std::cmp::Reverse;

use serde::Serialize;

use super::answers::{Brief, LEADERS, Lineage, Names, first, names};
use crate::model::{CommunityId, Event, EventKind, Name, Part, Timestamp};
use crate::view::{History, Life, Period};

/// How many communities the chart has.
const BANDS: usize = 24;
/// How many columns: about one for every four pixels.
const COLUMNS: u64 = 200;
/// How many events it marks.
const MARKS: usize = 120;

/// A feed's notable communities in some period, and their events.
#[derive(Default, Serialize)]
pub(super) struct Flow<'a> {
    /// The end of each column.
    steps: Vec<Timestamp>,
    /// How many steps a column stands for.
    stride: u64,
    /// The first and last step of the whole history.
    extent: Option<(Timestamp, Timestamp)>,
    /// How many communities the bands were chosen from.
    total: usize,
    bands: Vec<Band<'a>>,
    events: Vec<Brief<'a>>,
    /// How many more events the bands had.
    unmarked: usize,
    names: Names<'a>,
}

#[derive(Serialize)]
struct Band<'a> {
    community: CommunityId,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    members: &'a [Name],
    #[serde(flatten)]
    lineage: Lineage,
    sizes: Vec<(Timestamp, u32)>,
}

impl<'a> Flow<'a> {
    pub fn new(history: &'a History, period: Period) -> Self {
        let all = history.steps();
        // Events outlast the steps that are forgotten, and have no column there.
        let from =
            history.retention().forgotten_until.map_or(period.from, |of| of.max(period.from));
        let period = Period { from, ..period };
        let (stride, steps) = columns(history, period);

        let band = |(community, life): (CommunityId, &'a Life)| {
            let samples = Life::thin(life.during(period), &steps);
            let mut sizes = Vec::from_iter(samples.map(|sample| (sample.time, sample.size)));
            sizes.dedup_by_key(|&mut (_, size)| size);
            let (label, members) = (life.label.as_deref(), first(&life.members, LEADERS));
            Band { community, label, members, lineage: Lineage::new(life), sizes }
        };
        let bands = Vec::from_iter(history.notable(period, BANDS).into_iter().map(band));

        let is_drawn = |part: &Part| bands.iter().any(|band| band.community == part.community);
        let events = history.events_in(period).map(AsRef::as_ref);
        let mut events: Vec<&Event> =
            events.filter(|of: &&Event| of.before.iter().chain(&of.after).any(is_drawn)).collect();
        let unmarked = events.len().saturating_sub(MARKS);
        events.sort_unstable_by_key(|event| (is_minor(event.kind), Reverse(event.seq)));
        events.truncate(MARKS);
        events.sort_unstable_by_key(|event| event.seq);

        Self {
            extent: all.front().copied().zip(all.back().copied()),
            total: history.communities().filter(|(_, life)| life.peak_in(period) > 0).count(),
            events: events.into_iter().map(Brief::new).collect(),
            names: names(history, bands.iter().flat_map(|band| band.members)),
            steps,
            stride,
            bands,
            unmarked,
        }
    }
}

/// How many steps each column stands for, and the columns' ends. It is no fewer than where the
/// history is coarsest, or old years would be drawn narrower than new ones.
fn columns(history: &History, period: Period) -> (u64, Vec<Timestamp>) {
    let numbers = history.numbers_in(period).copied();
    let shown = Vec::from_iter(numbers.zip(history.steps_in(period).copied()));
    let Some((&(first, _), &(last, _))) = shown.first().zip(shown.last()) else {
        return (1, Vec::new());
    };
    let grain = shown.array_windows().map(|[a, b]| b.0 - a.0).max().unwrap_or(1);
    let stride = (last - first + 1).div_ceil(COLUMNS).next_multiple_of(grain);
    let columns = shown.chunk_by(|a, b| (a.0 - first) / stride == (b.0 - first) / stride);
    (stride, columns.filter_map(<[_]>::last).map(|&(_, end)| end).collect())
}

/// Whether the band's own shape already shows such an event.
fn is_minor(kind: EventKind) -> bool {
    matches!(kind, EventKind::Form | EventKind::Grow | EventKind::Shrink)
}
