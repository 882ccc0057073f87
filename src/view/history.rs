//! One feed's recent past, folded from its outputs.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::HISTORY_STEPS;
use crate::model::{
    Community, CommunityId, Event, Measures, Membership, Name, Output, Timestamp, name_bytes,
    spilled,
};

/// What one feed has published over its last [`HISTORY_STEPS`] steps, and what still holds from
/// before them. Every collection keeps an order that depends on the outputs alone.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The ends of the closed steps, oldest first.
    pub(super) steps: VecDeque<Timestamp>,
    pub(super) communities: BTreeMap<CommunityId, Life>,
    pub(super) actors: IndexMap<Name, Moves, RandomState>,
    /// In the order of `seq`.
    #[serde(with = "super::snapshot::events")]
    pub(super) events: VecDeque<Arc<Event>>,
    /// How many actors are in a community.
    pub(super) members: usize,
    /// The last `seq` that came with a snapshot: events up to it are not news.
    #[serde(skip)]
    pub(super) restored_seq: u64,
}

/// A community that exists, or ended within the history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Life {
    /// When it was first published.
    pub since: Timestamp,
    /// Its members when it was last described, most active first.
    pub members: Vec<Name>,
    /// Each holds until the next. There is at least one, and at most one for each step.
    pub samples: Vec<Sample>,
    /// The community that took in most of its members, if it has ended and one did.
    pub heir: Option<CommunityId>,
    /// Its size now, which is zero once it has ended. Lists scan this without reading `samples`.
    pub size: u32,
    /// Its largest size within the history.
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

/// An actor's arrival in a community, or in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// When.
    pub time: Timestamp,
    /// Where to.
    pub community: Option<CommunityId>,
}

/// An actor's moves, oldest first: at most one for each step, and each to somewhere else.
pub(super) type Moves = SmallVec<Move, 1>;

impl Life {
    /// When it ended, unless it exists.
    pub fn ended(&self) -> Option<Timestamp> {
        self.samples.last().filter(|last| last.size == 0).map(|last| last.time)
    }

    fn record(&mut self, sample: Sample, closed: Option<Timestamp>) {
        self.samples.pop_if(|last| Some(last.time) > closed);
        self.samples.push(sample);
        (self.size, self.peak) = (sample.size, self.peak.max(sample.size));
    }
}

impl History {
    /// Takes the feed's next output.
    pub(super) fn apply(&mut self, output: Output) {
        match output {
            Output::Event(event) => self.events.push_back(event.into()),
            Output::Community(community) => self.describe(*community),
            Output::Ended { community, time, end, .. } => self.end(community, time, end.heir()),
            Output::Pulse(_) => {}
            Output::Membership(membership) => self.relocate(membership),
            Output::StepClosed { time, .. } => self.close_step(time),
            Output::Dropped { .. } => *self = Self::default(),
        }
    }

    /// The end of the last closed step. Anything later belongs to the open step.
    pub(super) fn closed(&self) -> Option<Timestamp> {
        self.steps.back().copied()
    }

    fn describe(&mut self, community: Community) {
        let Community { community, time, size, members, since, measures, .. } = community;
        let closed = self.closed();
        let life = self.communities.entry(community).or_default();
        (life.since, life.members, life.heir) = (since, members, None);
        life.record(Sample { time, size, measures }, closed);
    }

    fn end(&mut self, community: CommunityId, time: Timestamp, heir: Option<CommunityId>) {
        let closed = self.closed();
        if let Some(life) = self.communities.get_mut(&community).filter(|life| life.size > 0) {
            life.heir = heir;
            life.record(Sample { time, ..Sample::default() }, closed);
        }
    }

    fn relocate(&mut self, Membership { actor, community, time, .. }: Membership) {
        let closed = self.closed();
        let moves = self.actors.entry(actor).or_default();
        let place = |moves: &Moves| moves.last().and_then(|last| last.community);
        self.members += usize::from(community.is_some());
        self.members -= usize::from(place(moves).is_some());
        if moves.last().is_some_and(|last| Some(last.time) > closed) {
            moves.pop();
        }
        if place(moves) != community {
            moves.push(Move { time, community });
        }
    }

    fn close_step(&mut self, end: Timestamp) {
        if Some(end) > self.closed() {
            self.steps.push_back(end);
        }
        if self.steps.len() > HISTORY_STEPS
            && let Some(horizon) = self.steps.pop_front()
        {
            self.forget(horizon);
        }
    }

    /// Roughly the bytes of what no longer holds. The rest is weighed with the feed's engine.
    pub(super) fn past_bytes(&self) -> u64 {
        let events = self.events.iter().map(|event| event.bytes());
        let communities = self.communities.values().map(|life| {
            let ended =
                life.ended().map_or(0, |_| size_of::<Life>() as u64 + name_bytes(&life.members));
            ended + size_of_val(life.samples.get(1..).unwrap_or_default()) as u64
        });
        let actors = self.actors.iter().map(|(name, moves)| match moves.split_last() {
            Some((last, earlier)) if last.community.is_some() => size_of_val(earlier) as u64,
            _ => (size_of::<(Name, Moves)>() + size_of_val(&**moves)) as u64 + spilled(name),
        });
        events.chain(communities).chain(actors).sum()
    }

    /// Forgets the older half of its steps. Returns whether it had more than one.
    pub(super) fn halve(&mut self) -> bool {
        let horizon = self.steps.drain(..self.steps.len() / 2).next_back();
        horizon.map(|horizon| self.forget(horizon)).is_some()
    }

    /// Drops all that happened up to `horizon`, except what still held after it.
    fn forget(&mut self, horizon: Timestamp) {
        while self.events.pop_front_if(|event| event.time <= horizon).is_some() {}
        self.communities.retain(|_, life| {
            let past = life.samples.partition_point(|sample| sample.time <= horizon);
            let holds = past > 0 && life.samples[past - 1].size > 0;
            life.samples.drain(..past - usize::from(holds));
            life.peak = life.samples.iter().map(|sample| sample.size).max().unwrap_or(0);
            !life.samples.is_empty()
        });
        self.actors.retain(|_, moves| {
            let past = moves.partition_point(|step| step.time <= horizon);
            let holds = past > 0 && moves[past - 1].community.is_some();
            moves.drain(..past - usize::from(holds));
            !moves.is_empty()
        });
        self.actors.shrink_to(2 * self.actors.len());
    }
}
