//! Says how a step went: each community's activity, and the watch list.

use std::collections::BTreeMap;

use super::detect::Sign;
use super::graph::Step;
use super::parameters::{LOOK_DAYS, WATCH_DAYS};
use super::{Engine, describe};
use crate::model::{CommunityId, EventKind, Output, Pulse, Timestamp, Watch};

/// How many of those who would split off are named.
const LEAVERS: usize = 5;

/// Changes whose evidence is building, by kind and communities. Each has the last step in which it
/// was seen.
pub type WatchList = BTreeMap<(EventKind, Vec<CommunityId>), (Watch, Step)>;

impl Engine {
    /// `decided` is what the step's close has said so far.
    pub(super) fn pulse(&mut self, time: Timestamp, decided: &[Output]) -> Output {
        for sign in std::mem::take(&mut self.scratch.signs) {
            self.watch(sign, time);
        }
        self.prune_watch_list(decided);
        let now = self.network.graph.timeline.now();
        let activity = self.register.clusters().filter_map(|cluster| {
            let contacts = self.evidence[cluster].inside.since(now).len() as u32;
            (contacts > 0).then_some((self.register.get(cluster)?.id, contacts))
        });
        let mut watch: Vec<_> = self.watch_list.values().map(|(watch, _)| watch.clone()).collect();
        watch.sort_by(|a, b| b.progress.total_cmp(&a.progress));
        let (feed, activity) = (self.feed.clone(), activity.collect());
        let start = self.settings.step.start(self.network.graph.timeline.period(now));
        let (leavers, gone_quiet) = (self.leavers(), self.gone_quiet());
        Output::Pulse(Box::new(Pulse { feed, start, time, activity, watch, leavers, gone_quiet }))
    }

    fn watch(&mut self, sign: Sign, time: Timestamp) {
        let graph = &self.network.graph;
        let now = graph.timeline.now();
        let mut communities: Vec<_> = sign.other.into_iter().chain([sign.community]).collect();
        communities.sort_unstable();
        let key = (sign.kind, communities.clone());
        let earlier = self.watch_list.get(&key);
        // Several cuts may be tested in one step.
        if earlier.is_some_and(|(watch, seen)| *seen == now && watch.progress >= sign.progress) {
            return;
        }
        let watch = Watch {
            kind: sign.kind,
            communities,
            began: self.settings.step.start(graph.timeline.period(sign.began)),
            since: earlier.map_or(time, |(watch, _)| watch.since),
            progress: (sign.progress * 100.0).floor() / 100.0,
            members: describe::names(graph, &sign.leavers, LEAVERS),
        };
        self.watch_list.insert(key, (watch, now));
    }

    /// Drops what has happened, what concerns a community that has ended, and what has gone stale.
    fn prune_watch_list(&mut self, decided: &[Output]) {
        let Self { watch_list, register, settings, network, .. } = self;
        for output in decided {
            if let Output::Event(event) = output {
                let parts = if event.before.is_empty() { &event.after } else { &event.before };
                let kind =
                    if event.kind == EventKind::Resume { EventKind::Form } else { event.kind };
                watch_list.remove(&(kind, parts.iter().map(|part| part.community).collect()));
            }
        }
        let (now, patience) = (network.graph.timeline.now(), settings.steps_in(WATCH_DAYS) as Step);
        watch_list.retain(|(kind, communities), (_, seen)| {
            // A dissolve is tested at every look, since it needs no contacts.
            let is_dissolve = *kind == EventKind::Dissolve;
            let patience = if is_dissolve { settings.stride(LOOK_DAYS) - 1 } else { patience };
            now - *seen <= patience
                && communities.iter().all(|&id| register.cluster_of(id).is_some())
        });
    }
}
