//! Takes over what an older version has published, as it stands.

use std::collections::BTreeMap;

use crate::engine::cluster::ClusterId;
use crate::engine::communities::{Community, Dormant, Record, Rhythm};
use crate::engine::evidence::Evidence;
use crate::engine::graph::Step;
use crate::engine::parameters::INHERITED_REUNIONS;
use crate::engine::{Engine, describe};
use crate::model::{self, CommunityId, Event, EventKind, Name};

/// What was published of one feed by the time that its journal ended.
#[derive(Debug, Default)]
pub struct Published {
    /// The last record of each community, or none if it has ended.
    pub communities: BTreeMap<CommunityId, Option<model::Community>>,
    /// The last word on each actor.
    pub memberships: BTreeMap<Name, Option<CommunityId>>,
    /// The events since the snapshot, in order.
    pub events: Vec<Event>,
    /// The last community id given out.
    pub last_id: u64,
    /// The last event's number.
    pub last_seq: u64,
}

impl Engine {
    /// From now until [`adopt`](Self::adopt), it takes in links and closes steps, but decides
    /// nothing. That is for records whose outputs another version has published.
    pub fn catch_up(&mut self) {
        self.is_catching_up = true;
    }

    /// Goes on from what was `published`. If a topic has nothing of the feed, the engine's own word
    /// stands.
    pub fn adopt(&mut self, published: Published) {
        self.is_catching_up = false;
        if self.open.is_none() {
            return;
        }
        let (register, graph) = (&mut self.register, &self.network.graph);
        let clusters: Vec<_> = register.clusters().collect();
        let living = clusters.into_iter().filter_map(|cluster| register.remove(cluster));
        let mut living: BTreeMap<_, _> = living.map(|of| (of.id, of)).collect();
        let labelled = |id| Some((graph.actors[id].name.clone(), Some(register.label(id)?)));
        let mut memberships = published.memberships;
        if memberships.is_empty() {
            memberships.extend(graph.actors.ids().filter_map(labelled));
        }

        published.events.iter().for_each(|event| self.follow(event, &mut living));
        let now = self.network.graph.timeline.now();
        if !published.communities.is_empty() {
            // Compaction drops a tombstone too, in time.
            living.retain(|id, _| published.communities.contains_key(id));
        }
        for (id, record) in published.communities {
            let Some(model::Community { size, since, measures, .. }) = record else {
                living.remove(&id);
                continue;
            };
            self.register.wake(id);
            let community = living.entry(id).or_insert_with(|| Community::new(id, since, now));
            (community.since, community.stale) = (since, false);
            community.record = Some(Record { size, measures, measured: 0 });
        }
        let last_living = living.keys().chain(self.register.dormant.keys()).map(|id| id.0).max();
        self.register.ids = published.last_id.max(last_living.unwrap_or(0));
        self.register.events = published.last_seq;
        let memberships = memberships.into_iter().filter_map(|(actor, id)| Some((actor, id?)));
        self.seat(living.into_values().collect(), memberships);
    }

    /// Notes what an event did to its communities, so that it is not announced again.
    fn follow(&mut self, event: &Event, living: &mut BTreeMap<CommunityId, Community>) {
        let timeline = &self.network.graph.timeline;
        let now = timeline.now();
        let began: Step =
            timeline.step_from(self.settings.step.index(event.evidence.began)).min(now);
        for part in event.before.iter().filter(|_| event.kind == EventKind::Dissolve) {
            if let Some(Community { since, .. }) = living.remove(&part.community) {
                let members = part.members.iter().map(|name| (name.clone(), 1)).collect();
                let dormant = Dormant { since, parent: None, silent: began };
                self.register.lay_to_rest(part.community, dormant, members);
            }
        }
        for id in event.after.iter().map(|part| part.community) {
            let community = living.entry(id).or_insert_with(|| Community::new(id, event.time, now));
            community.epoch = began;
            if let Some(dormant) = self.register.wake(id) {
                community.rhythm = Some(Rhythm::after(&dormant, began));
            }
        }
    }

    /// Puts these actors in these communities, and everyone else on their own.
    pub(super) fn seat(
        &mut self,
        communities: Vec<Community>,
        memberships: impl Iterator<Item = (Name, CommunityId)>,
    ) {
        let Self { network, register, .. } = self;
        let timeline = &network.graph.timeline;
        let (now, oldest) = (timeline.now(), timeline.before(timeline.horizon).links);
        for community in communities {
            register.insert(network.partition.found(oldest), community);
        }
        register.labels.clear();
        for (name, id) in
            memberships.filter(|(_, id)| register.cluster_of(*id).is_some()).collect::<Vec<_>>()
        {
            let actor = network.graph.actors.intern(&name);
            network.graph.actors[actor].seen = now;
            register.set_label(actor, Some(id));
        }
        network.partition.grow(network.graph.actors.slots());
        for id in network.graph.actors.ids() {
            let strength = network.graph.actors[id].strength;
            let to = match register.label(id).and_then(|id| register.cluster_of(id)) {
                Some(cluster) => cluster,
                None if strength == 0 => ClusterId::NOWHERE,
                None => {
                    network.frontier.push(id.0);
                    network.partition.found(oldest)
                }
            };
            network.partition.reseat(id, strength, to, now);
        }
        // A group cannot be shown to be new against links that were not kept.
        register.taken_over = now;
        self.rebuild_evidence();
        self.vet_communities();
        self.count_actors();
        self.count_communities();
    }

    /// Makes every ledger anew from the links.
    pub(super) fn rebuild_evidence(&mut self) {
        self.evidence = Evidence::default();
        for cluster in self.register.clusters() {
            self.evidence.rebuild(&self.network, cluster, 0);
        }
    }

    /// Format 1 also took threads for communities. They keep their ids, and raise no event unless
    /// new contacts bear them out.
    fn vet_communities(&mut self) {
        for cluster in self.register.clusters().collect::<Vec<_>>() {
            let ledger = &self.evidence[cluster];
            let Some(community) = self.register.get_mut(cluster) else { continue };
            let reunions = ledger.reunions().filter(|&(_, is_reunion)| is_reunion).count();
            community.proven = reunions as f64 > INHERITED_REUNIONS * ledger.inside.len() as f64;
            community.watched = community.epoch.max(ledger.from);
            community.baseline = describe::baseline(&self.network, ledger, cluster);
            if !community.proven {
                self.evidence.clear(cluster);
            }
        }
    }
}
