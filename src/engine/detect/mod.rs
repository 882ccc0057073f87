//! Detectors read the evidence and make proposals. They change nothing.
//!
//! Two kinds of change look alike. If earlier contacts show that things used to be different, it is
//! an *event*. If they show that the clusters were wrong all along, it is a *correction*, and only
//! updates records.

mod candidate;
mod dissolve;
mod dwindle;
mod form;
mod holiday;
mod merge;
mod resize;
mod split;
mod ties;

use std::cell::LazyCell;

use super::Settings;
use super::cluster::{Bisector, ClusterId, Network};
use super::communities::{Community, Register};
use super::evidence::{Evidence, Ledger};
use super::graph::{ActorId, Step, Timeline};
use super::modularity::Tally;
use super::parameters::{FIRST_STEPS, LOOK_DAYS, OVERWHELMING, WATCH};
use super::statistics::{Finding, Period, Scale};
use crate::model::{CommunityId, EventKind};

/// The most progress that is shown of a change which has the score, and fails another check.
const NEARLY: f64 = 0.99;

/// What should be done to a cluster.
#[derive(Debug)]
pub enum Proposal {
    /// It is borne out, and becomes a community.
    Promote,
    /// It becomes part of another: by a merge if there is a finding, or else by a correction.
    Join { into: ClusterId, finding: Option<Finding> },
    /// Some members become a community: by a split if there is a finding, or else by a correction.
    Cut { leavers: Vec<ActorId>, finding: Option<Finding> },
    /// Its members, who are these, have stopped meeting.
    Dissolve { members: Vec<ActorId>, finding: Finding },
    /// It was a passing project within another, its heir, and has been `silent` since this step.
    Subside { into: ClusterId, silent: Step },
    /// It is silent, as is its habit.
    Pause,
    /// It is a group that was not there before.
    Form { identity: Identity, finding: Finding },
    /// It has grown or shrunk.
    Resize { kind: EventKind, finding: Finding },
    /// It was never borne out, and is a community no longer.
    Lapse,
}

/// Which id a group that has formed should have.
#[derive(Clone, Copy, Debug)]
pub enum Identity {
    /// The one that its cluster has.
    Kept,
    /// A new one, because it has swamped the community that was in its cluster.
    New,
    /// That of a dormant community, which resumes.
    Dormant(CommunityId),
}

/// A change whose evidence is building, and is not yet enough.
#[derive(Debug)]
pub struct Sign {
    pub kind: EventKind,
    pub community: CommunityId,
    /// The community that it would merge with.
    pub other: Option<CommunityId>,
    pub began: Step,
    /// Its score as a share of the bar.
    pub progress: f64,
    /// Those who would split off.
    pub leavers: Vec<ActorId>,
}

/// All that a detector may read.
#[derive(Clone, Copy)]
pub struct Detectors<'a> {
    pub network: &'a Network,
    pub evidence: &'a Evidence,
    pub register: &'a Register,
    pub settings: &'a Settings,
    pub scale: Scale,
}

/// Memory that the detectors use again and again. It carries nothing from one to the next.
#[derive(Debug, Default)]
pub struct Scratch {
    bisector: Bisector,
    tally: Tally,
    /// What they have noticed on the way, until the watch list takes it.
    pub signs: Vec<Sign>,
}

impl Detectors<'_> {
    /// At most one proposal for each cluster: candidates first, and then communities by id. It
    /// looks at those that have been `reshaped` in this step, or at first at all that are due.
    pub fn propose(
        &self,
        reshaped: Option<&[ClusterId]>,
        scratch: &mut Scratch,
    ) -> Vec<(ClusterId, Proposal)> {
        let is_due = |&id: &ClusterId| self.register.get(id).is_some() || self.is_due(id);
        let mut clusters: Vec<_> = match reshaped {
            Some(clusters) => clusters.iter().copied().filter(is_due).collect(),
            None => self.network.partition.ids().filter(is_due).collect(),
        };
        // Any change can leave a community with too few members.
        let is_small = |&id: &ClusterId| self.network.members(id).len() < self.least_size();
        clusters.extend(self.register.clusters().filter(is_small));
        clusters.sort_by_cached_key(|&id| (self.register.proven(id).map(|of| of.id), id));
        clusters.dedup();

        let (mut proposals, reshaped) = (Vec::new(), reshaped.is_some());
        let leavers = LazyCell::new(|| self.leavers());
        for (index, &cluster) in clusters.iter().enumerate() {
            if let Some(next) = clusters.get(index + 1).map(|&next| &self.evidence[next]) {
                next.inside.prefetch(96);
                next.outside.prefetch(48);
            }
            let proposal = match self.register.proven(cluster) {
                None => self.candidate(cluster, &mut scratch.tally),
                Some(community) if is_small(&cluster) => self
                    .ending(cluster, community, &self.periods(cluster), scratch)
                    // Nothing may keep one that is empty.
                    .filter(|of| !matches!(of, Proposal::Pause) || !self.is_empty(cluster))
                    .or_else(|| Some(self.dwindle(cluster, community, &leavers))),
                Some(community) => self.review(cluster, community, reshaped, scratch),
            };
            proposals.extend(proposal.map(|proposal| (cluster, proposal)));
        }
        self.wait_for_holidays(&mut proposals, &mut scratch.signs);
        proposals
    }

    /// The first of a community's tests that finds anything.
    fn review(
        &self,
        cluster: ClusterId,
        community: &Community,
        reshaped: bool,
        scratch: &mut Scratch,
    ) -> Option<Proposal> {
        let periods = self.periods(cluster);
        self.ending(cluster, community, &periods, scratch)
            .or_else(|| self.split(cluster, community, reshaped, scratch))
            .or_else(|| self.form(cluster, community, &periods, &mut scratch.signs))
            .or_else(|| self.resize(cluster, community, &periods))
    }

    /// A merge, or else a dissolve, or else a join that is a correction.
    fn ending(
        &self,
        cluster: ClusterId,
        community: &Community,
        periods: &[Period],
        scratch: &mut Scratch,
    ) -> Option<Proposal> {
        match self.merge(cluster, community, scratch) {
            // Its contacts inside fall in a merge too.
            Some(merge @ Proposal::Join { finding: Some(finding), .. }) => {
                self.is_event(&finding).then_some(merge)
            }
            // A silent group meets only its visitors, which must not pass for having no border.
            correction => {
                self.dissolve(cluster, community, periods, &mut scratch.signs).or(correction)
            }
        }
    }

    fn periods(&self, cluster: ClusterId) -> Vec<Period> {
        self.evidence[cluster].periods(self.timeline())
    }

    fn is_empty(&self, cluster: ClusterId) -> bool {
        self.network.members(cluster).is_empty()
    }

    /// The ledger of some actors, who must be in order, since step `from`.
    fn links_of(&self, actors: &[ActorId], from: Step) -> Ledger {
        Ledger::gather_among(
            self.network,
            actors,
            |actor| actors.binary_search(&actor).is_ok(),
            from,
        )
    }

    fn timeline(&self) -> &Timeline {
        &self.network.graph.timeline
    }

    fn now(&self) -> Step {
        self.timeline().now()
    }

    /// The step in which a change began.
    fn began(&self, finding: &Finding) -> Step {
        self.now() + 1 - finding.steps
    }

    /// Whether a finding clears the bar, against steps that show how things were.
    fn is_event(&self, finding: &Finding) -> bool {
        let is_one_day = f64::from(finding.steps) * self.scale.days <= 1.0;
        let bar = self.scale.bar() * if is_one_day { OVERWHELMING } else { 1.0 };
        finding.score > bar && self.began(finding) >= FIRST_STEPS
    }

    /// Whether this is a step in which to look for what falls short of an event.
    fn is_watching(&self) -> bool {
        self.now().is_multiple_of(self.settings.stride(LOOK_DAYS))
    }

    /// Whether a finding is worth watching, or more.
    fn is_building(&self, finding: &Finding) -> bool {
        finding.score > WATCH * self.scale.bar() && self.began(finding) >= FIRST_STEPS
    }

    fn sign(&self, kind: EventKind, community: &Community, finding: &Finding) -> Sign {
        let (began, progress) =
            (self.began(finding), (finding.score / self.scale.bar()).min(NEARLY));
        Sign { kind, community: community.id, other: None, began, progress, leavers: Vec::new() }
    }

    fn min_size(&self) -> usize {
        self.settings.min_size as usize
    }

    /// A community lives on down to this size, so that it does not come and go with one member.
    fn least_size(&self) -> usize {
        self.min_size() / 2 + 1
    }

    /// The mixing under which modularity itself keeps apart two groups with this volume together.
    fn modular_mixing(&self, volume: u64) -> f64 {
        self.settings.resolution() * volume as f64 / self.network.partition.volume.max(1) as f64
    }
}
