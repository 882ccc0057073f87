//! What can be asked of a feed's history.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::iter;
use std::sync::Arc;

use super::{History, Life, Move};
use crate::model::{CommunityId, Event, Name, Timestamp};

impl History {
    /// The ends of the closed steps, oldest first.
    pub fn steps(&self) -> &VecDeque<Timestamp> {
        &self.steps
    }

    /// The communities that exist or ended within the history, by id.
    pub fn communities(&self) -> impl Iterator<Item = (CommunityId, &Life)> {
        self.communities.iter().map(|(&id, life)| (id, life))
    }

    /// One of [`communities`](Self::communities).
    pub fn community(&self, id: CommunityId) -> Option<&Life> {
        self.communities.get(&id)
    }

    /// Each actor that has been in a community, with its moves, oldest first.
    pub fn actors(&self) -> impl Iterator<Item = (&Name, &[Move])> {
        let actors = self.actors.iter().map(|(name, moves)| (name, moves.as_slice()));
        actors.filter(|(_, moves)| !moves.is_empty())
    }

    /// An actor's moves, oldest first. An unknown actor has none.
    pub fn moves(&self, actor: &str) -> &[Move] {
        self.actors.get(actor).map_or(&[], |moves| moves)
    }

    /// How many actors are in a community now.
    pub fn members(&self) -> usize {
        self.members
    }

    /// The events, oldest first.
    pub fn events(&self) -> &VecDeque<Arc<Event>> {
        &self.events
    }

    /// The events that follow number `seq`, oldest first.
    pub fn events_after(&self, seq: u64) -> impl Iterator<Item = &Arc<Event>> {
        self.events.range(self.events.partition_point(|event| event.seq <= seq)..)
    }

    /// The number of the latest event held, or 0.
    pub fn last_seq(&self) -> u64 {
        self.events.back().map_or(0, |event| event.seq)
    }

    /// The number of the latest event that came with a snapshot rather than as news, or 0.
    pub fn restored_seq(&self) -> u64 {
        self.restored_seq
    }

    /// Up to `count` communities that tell the feed's story. Up to half are those of the latest
    /// merges, splits and dissolutions, and the rest are the largest.
    pub fn notable(&self, count: usize) -> Vec<(CommunityId, &Life)> {
        use crate::model::EventKind::{Dissolve, Merge, Split};
        let changed = (self.events.iter().rev())
            .filter(|event| matches!(event.kind, Merge | Split | Dissolve))
            .flat_map(|event| event.before.iter().chain(&event.after))
            .map(|part| part.community);
        let mut largest: BinaryHeap<_> =
            self.communities().map(|(id, life)| (life.peak, Reverse(id))).collect();

        let mut chosen = Vec::new();
        let mut fill = |ids: &mut dyn Iterator<Item = CommunityId>, limit: usize| {
            while chosen.len() < limit
                && let Some(id) = ids.next()
            {
                if chosen.iter().all(|&(other, _)| other != id) {
                    chosen.extend(self.community(id).map(|life| (id, life)));
                }
            }
        };
        fill(&mut { changed }, count / 2);
        fill(&mut iter::from_fn(|| largest.pop().map(|(_, Reverse(id))| id)), count);
        chosen
    }
}
