//! What has been published: which cluster is which community, and who was said to be where.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::rest::{Rest, Rhythm};
use super::subgraph::Pulse;
use crate::engine::graph::{ActorId, ClusterId, Graph};
use crate::engine::window::MEMORY;
use crate::model::{CommunityId, EventKind, Measures, Name, Timestamp};

/// For how many slabs the tests undo a move.
const HINDSIGHT: u64 = 4;

/// A published community.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: CommunityId,
    pub since: Timestamp,
    /// The slab in which it was first published.
    pub born: u64,
    /// The slab in which its last event began, if it has had one. Earlier links describe something else.
    pub epoch: Option<u64>,
    /// The slab in which its last event was announced.
    pub announced: Option<u64>,
    /// That event's kind.
    pub last: Option<EventKind>,
    /// Whether it has taken in another community since it last split.
    pub merged: bool,
    /// The community that it split from, or the first such in a run of splits.
    pub parent: Option<CommunityId>,
    /// Its silence, while that is given time, and its habit of pausing.
    pub rest: Option<Box<Rest>>,
    pub rhythm: Option<Rhythm>,
    /// Its cluster's volume when the open step began.
    pub mark: u64,
    /// Its size and measures as last published.
    pub size: usize,
    pub measures: Measures,
    /// Whether its members have changed since.
    pub stale: bool,
    /// How many members it has gained or lost since it was last regrouped.
    pub churn: usize,
    /// Its contacts over the window, when it was last regrouped.
    pub usual: Pulse,
    /// Its members at an earlier time, to tell a grow or a shrink by.
    pub roster: Option<Roster>,
}

/// A community's members, most active first, at the close of one slab.
#[derive(Debug, Serialize, Deserialize)]
pub struct Roster {
    pub slab: u64,
    pub members: Vec<Name>,
    /// The share of the feed's contacts that lay among them.
    pub presence: f64,
}

/// A dissolved community that may yet resume.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dormant {
    pub since: Timestamp,
    /// The slabs in which it fell silent, and in which that was announced.
    pub silent: u64,
    pub dissolved: u64,
    /// The share of the feed's contacts that lay inside it.
    pub presence: f64,
    pub rhythm: Option<Rhythm>,
    pub members: Vec<ActorId>,
}

/// One feed's communities, living and dormant.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Register {
    /// By cluster.
    entries: Vec<Option<Box<Entry>>>,
    clusters: HashMap<CommunityId, ClusterId>,
    /// By actor: the id last published, or 0.
    labels: Vec<u64>,
    /// Who has lately left which community, and in which slab; oldest first.
    departures: VecDeque<(ActorId, CommunityId, u64)>,
    dormant: BTreeMap<CommunityId, Dormant>,
    former: BTreeMap<ActorId, CommunityId>,
    /// How many ids have been given out.
    pub ids: u64,
    /// How many events have been announced.
    pub events: u64,
}

impl Register {
    /// How many communities there are.
    pub fn len(&self) -> usize {
        self.clusters.len()
    }

    /// Notes each community's volume, as a step opens.
    pub fn mark(&mut self, graph: &Graph) {
        for &cluster in self.clusters.values() {
            self.entries[cluster.index()]
                .iter_mut()
                .for_each(|entry| entry.mark = graph.partition[cluster].volume);
        }
    }

    /// Whether half of the communities or more have had a fair part of their usual traffic since the mark.
    pub fn carries_on(&self, graph: &Graph) -> bool {
        let slabs = graph.window.history().min(graph.window.length()) as u64;
        let is_busy = |&&cluster: &&ClusterId| {
            self.get(cluster).is_some_and(|entry| {
                2 * slabs * graph.partition[cluster].volume.saturating_sub(entry.mark) > entry.mark
            })
        };
        2 * self.clusters.values().filter(is_busy).count() >= self.len().max(1)
    }

    /// How many (actor, step) nodes they had when each was last measured.
    pub fn nodes(&self) -> u64 {
        let nodes = |entry: &Entry| (entry.size as f64 / (1.0 - entry.measures.na)).round() as u64;
        self.entries.iter().flatten().map(|entry| nodes(entry)).sum()
    }

    /// Their clusters, oldest id first.
    pub fn clusters(&self) -> Vec<ClusterId> {
        let mut clusters: Vec<_> =
            self.clusters.iter().map(|(&id, &cluster)| (id, cluster)).collect();
        clusters.sort_unstable();
        clusters.into_iter().map(|(_, cluster)| cluster).collect()
    }

    pub fn cluster_of(&self, id: CommunityId) -> Option<ClusterId> {
        self.clusters.get(&id).copied()
    }

    #[inline]
    pub fn get(&self, cluster: ClusterId) -> Option<&Entry> {
        self.entries.get(cluster.index())?.as_deref()
    }

    pub fn get_mut(&mut self, cluster: ClusterId) -> Option<&mut Entry> {
        self.entries.get_mut(cluster.index())?.as_deref_mut()
    }

    /// Notes that this many members have come or gone, if the cluster is a community.
    pub fn stir(&mut self, cluster: ClusterId, members: usize) {
        self.get_mut(cluster).into_iter().for_each(|entry| entry.churn += members);
    }

    /// Makes a cluster a community, under a new id.
    pub fn found(&mut self, cluster: ClusterId, since: Timestamp, slab: u64) {
        self.ids += 1;
        self.insert(cluster, Entry::new(CommunityId(self.ids), since, slab));
    }

    /// Makes a cluster, which must be no community, this one.
    pub fn insert(&mut self, cluster: ClusterId, entry: Entry) {
        if self.entries.len() <= cluster.index() {
            self.entries.resize_with(cluster.index() + 1, || None);
        }
        self.clusters.insert(entry.id, cluster);
        self.entries[cluster.index()] = Some(Box::new(entry));
    }

    /// Hands a cluster's community, if it has one, to a cluster that has none.
    pub fn hand_over(&mut self, from: ClusterId, to: ClusterId) {
        if let Some(entry) = self.remove(from) {
            self.insert(to, entry);
        }
    }

    pub fn remove(&mut self, cluster: ClusterId) -> Option<Entry> {
        let entry = self.entries.get_mut(cluster.index())?.take()?;
        self.clusters.remove(&entry.id);
        Some(*entry)
    }

    /// The community that an actor was last said to be in.
    #[inline]
    pub fn label(&self, actor: ActorId) -> Option<CommunityId> {
        self.labels.get(actor.index()).filter(|&&id| id != 0).map(|&id| CommunityId(id))
    }

    /// Records that an actor is now said to be in `community`, and marks those that it left and joined.
    pub fn relabel(&mut self, actor: ActorId, community: Option<CommunityId>, slab: u64) {
        self.departures.extend(self.label(actor).map(|id| (actor, id, slab)));
        for id in [self.label(actor), community].into_iter().flatten() {
            if let Some(entry) = self.cluster_of(id).and_then(|cluster| self.get_mut(cluster)) {
                entry.stale = true;
                entry.churn += 1;
            }
        }
        if self.labels.len() <= actor.index() {
            self.labels.resize(actor.index() + 1, 0);
        }
        self.labels[actor.index()] = community.map_or(0, |id| id.0);
    }

    /// Who has lately left which community, oldest first. An event wipes a community's slate.
    pub fn departures(&self) -> impl Iterator<Item = (ActorId, CommunityId)> {
        let counts = |id, slab| {
            self.cluster_of(id)
                .and_then(|c| self.get(c))
                .is_some_and(|entry| entry.announced < Some(slab))
        };
        self.departures
            .iter()
            .filter(move |&&(_, id, slab)| counts(id, slab))
            .map(|&(actor, id, _)| (actor, id))
    }

    /// The actors whose cluster is not the community that they were last said to be in.
    pub fn movers(&self, graph: &Graph) -> Vec<ActorId> {
        let mut ids = vec![0; graph.partition.slots()];
        self.clusters.iter().for_each(|(id, cluster)| ids[cluster.index()] = id.0);
        let labels = self.labels.iter().copied().chain(std::iter::repeat(0));
        let moved =
            |&(actor, label): &(ActorId, u64)| label != ids[graph.partition.of(actor).index()];
        graph.actors.ids().zip(labels).filter(moved).map(|(actor, _)| actor).collect()
    }

    /// Keeps a dissolved community in mind.
    pub fn lay_to_rest(&mut self, id: CommunityId, dormant: Dormant) {
        self.former.extend(dormant.members.iter().map(|&actor| (actor, id)));
        self.dormant.insert(id, dormant);
    }

    /// The dormant community that most of these actors were in, if they are a fair part of it too.
    pub fn returning(&self, actors: &[ActorId]) -> Option<(CommunityId, &Dormant)> {
        let mut counts = BTreeMap::<_, usize>::new();
        actors
            .iter()
            .filter_map(|actor| self.former.get(actor))
            .for_each(|&id| *counts.entry(id).or_default() += 1);
        let (id, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        let dormant = self.dormant.get(&id)?;
        (2 * count >= actors.len() && 3 * count >= dormant.members.len()).then_some((id, dormant))
    }

    /// Stops keeping a dissolved community in mind.
    pub fn wake(&mut self, id: CommunityId) {
        for actor in self.dormant.remove(&id).into_iter().flat_map(|dormant| dormant.members) {
            if self.former.get(&actor) == Some(&id) {
                self.former.remove(&actor);
            }
        }
    }

    /// Forgets old departures, and the communities that have been dormant for too long.
    pub fn forget(&mut self, slab: u64) {
        self.departures.retain(|&(_, _, left)| slab - left < HINDSIGHT);
        let lost =
            self.dormant.iter().filter(|(_, dormant)| slab - dormant.dissolved > MEMORY as u64);
        lost.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.wake(id));
    }

    /// Whether an actor must keep its slot, though it has no links.
    pub fn needs(&self, actor: ActorId) -> bool {
        self.former.contains_key(&actor) || self.label(actor).is_some()
    }

    /// Whether all that it refers to exists in this graph.
    pub fn is_sound(&self, graph: &Graph) -> bool {
        let now = graph.window.number();
        let listed = |(&id, &cluster): (&CommunityId, &ClusterId)| {
            let dated = |entry: &Entry| {
                let (roster, rest) = (
                    entry.roster.as_ref().map(|roster| roster.slab),
                    entry.rest.as_ref().map(|rest| rest.began),
                );
                [Some(entry.born), entry.epoch, roster, rest]
                    .into_iter()
                    .flatten()
                    .all(|slab| slab <= now)
            };
            let entry = self.get(cluster).filter(|entry| entry.id == id && dated(entry));
            entry.is_some()
                && id.0 <= self.ids
                && (1..graph.partition.slots()).contains(&cluster.index())
        };
        self.clusters.iter().all(listed)
            && self.entries.iter().flatten().count() == self.clusters.len()
            && self
                .departures
                .iter()
                .all(|&(actor, _, slab)| actor.index() < graph.actors.slots() && slab <= now)
            && self.dormant.values().all(|dormant| dormant.silent.max(dormant.dissolved) <= now)
    }
}

impl Entry {
    /// A community that is about to be published.
    pub fn new(id: CommunityId, since: Timestamp, born: u64) -> Self {
        let measures = Measures::default();
        Self {
            id,
            since,
            born,
            epoch: None,
            announced: None,
            last: None,
            merged: false,
            parent: None,
            rest: None,
            rhythm: None,
            mark: 0,
            size: 0,
            measures,
            stale: true,
            churn: 0,
            usual: Pulse::default(),
            roster: None,
        }
    }
}
