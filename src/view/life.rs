//! A community's past.

use serde::{Deserialize, Serialize};

use super::Period;
use crate::model::{CommunityId, End, Measures, Name, Origin, Theme, Timestamp, name_bytes};

/// A community that exists, or has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Life {
    /// When it was first published.
    pub since: Timestamp,
    /// How it began. That is unknown if it began before the history that release 0.1.0 kept.
    pub origin: Option<Origin>,
    /// The community that it forked from, if it did.
    pub parent: Option<CommunityId>,
    /// What became of it, once it has ended.
    pub end: Option<End>,
    /// What it was about when it was last described, if that is known.
    pub label: Option<String>,
    /// What the label is made from.
    pub about: Option<Box<Theme>>,
    /// Its members when it was last described, most active first.
    pub members: Vec<Name>,
    /// Each holds until the next. There is at least one, and at most one for each step.
    pub samples: Vec<Sample>,
    /// The end of the last step in which its members had contact, if that is known.
    pub active: Option<Timestamp>,
    /// Its size now, which is zero once it has ended. Lists scan this without reading `samples`.
    pub size: u32,
    /// Its largest size among the samples.
    pub peak: u32,
}

/// A community at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// From when this holds.
    pub time: Timestamp,
    /// How many members it had. Zero marks its end.
    pub size: u32,
    /// Its NA, SC and HI.
    pub measures: Measures,
}

impl Life {
    /// When it ended, unless it exists.
    pub fn ended(&self) -> Option<Timestamp> {
        self.samples.last().filter(|last| last.size == 0).map(|last| last.time)
    }

    /// The community that took in most of its members, if it has ended and one did.
    pub fn heir(&self) -> Option<CommunityId> {
        self.end.and_then(End::heir)
    }

    /// How many members it had at `time`, once all that was decided then had taken effect.
    pub fn size_at(&self, time: Timestamp) -> u32 {
        self.samples[..self.count_until(time)].last().map_or(0, |sample| sample.size)
    }

    /// The samples that held at some time in `period`.
    pub fn during(&self, period: Period) -> &[Sample] {
        let end = self.count_until(period.to);
        &self.samples[self.count_until(period.from).saturating_sub(1).min(end)..end]
    }

    /// Its largest size in `period`.
    pub fn peak_in(&self, period: Period) -> u32 {
        if period == Period::ALL {
            return self.peak;
        }
        self.during(period).iter().map(|sample| sample.size).max().unwrap_or(0)
    }

    /// Of some `samples`, the last before each of `ends`, and those at which a community began
    /// or ended. So one that came and went between two ends is still there.
    pub fn thin<'a>(
        samples: &'a [Sample],
        ends: &'a [Timestamp],
    ) -> impl Iterator<Item = &'a Sample> {
        let column = |sample: &Sample| ends.partition_point(|&end| end < sample.time);
        samples.iter().enumerate().filter_map(move |(at, sample)| {
            let is_edge = at == 0 || sample.size == 0 || samples[at - 1].size == 0;
            let is_last = |next: &Sample| next.size == 0 || column(next) > column(sample);
            (is_edge || samples.get(at + 1).is_none_or(is_last)).then_some(sample)
        })
    }

    fn count_until(&self, time: Timestamp) -> usize {
        self.samples.partition_point(|sample| sample.time <= time)
    }

    /// Adds a sample. It replaces one from after `closed`, which is of the same step.
    pub(super) fn record(&mut self, sample: Sample, closed: Option<Timestamp>) {
        self.samples.pop_if(|last| Some(last.time) > closed);
        self.samples.push(sample);
        (self.size, self.peak) = (sample.size, self.peak.max(sample.size));
    }

    /// Keeps only these samples.
    pub(super) fn keep(&mut self, samples: Vec<Sample>) {
        self.peak = samples.iter().map(|sample| sample.size).max().unwrap_or(0);
        self.samples = samples;
    }

    /// Roughly the bytes of what no longer holds.
    pub(super) fn past_bytes(&self) -> u64 {
        let earlier = size_of_val(self.samples.get(1..).unwrap_or_default()) as u64;
        if self.size > 0 {
            return earlier;
        }
        let label = self.label.as_ref().map_or(0, String::len);
        let about = self.about.iter().map(|of| name_bytes(&of.channels) + name_bytes(&of.words));
        earlier
            + (size_of::<Self>() + label) as u64
            + name_bytes(&self.members)
            + about.sum::<u64>()
    }
}
