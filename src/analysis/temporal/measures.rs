//! The measures of communities (section 5.2) and of actors (section 6).

use smallvec::SmallVec;

use super::TemporalGraph;
use crate::analysis::Cover;
use crate::model::Measures;

/// A temporal community, measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    /// How many actors it has.
    pub z: usize,
    /// How many temporal nodes.
    pub temporal_nodes: usize,
    /// NA, SC and HI.
    pub measures: Measures,
}

/// How one actor moves among communities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Career {
    /// Who.
    pub actor: u32,
    /// The steps in which it cites or is cited.
    pub lifetime: usize,
    /// The communities that it is ever in.
    pub membership: usize,
    /// Membership over lifetime.
    pub multiplicity: f64,
    /// The share of its moves from one active step to the next that keep none of its communities.
    /// None where labels stand in place of time, since they have no order.
    pub toggle: Option<f64>,
}

/// The communities of one node, in rising order.
pub(super) type Homes = SmallVec<u32, 2>;

impl TemporalGraph<'_> {
    /// Measures each community, in order.
    pub fn profiles(&self, cover: &Cover) -> Vec<Profile> {
        let mut cited = vec![&self.links[..0]; self.nodes.len()];
        self.links.chunk_by(|a, b| a.0 == b.0).for_each(|links| cited[links[0].0 as usize] = links);
        let mut marks = vec![usize::MAX; self.nodes.len()];
        let profile = |(community, members): (usize, &Vec<u32>)| {
            members.iter().for_each(|&node| marks[node as usize] = community);
            let (mut sent, mut self_citations) = (Vec::new(), 0);
            for nodes in self.by_actor(members) {
                let links = nodes.iter().flat_map(|&node| cited[node as usize]);
                let inside = links.filter(|link| marks[link.1 as usize] == community);
                let own = |&&(a, b): &&(u32, u32)| {
                    self_citations += u64::from(self.actor(a) == self.actor(b))
                };
                sent.push(inside.inspect(own).count() as u64);
            }
            let (z, temporal_nodes) = (sent.len(), members.len());
            Profile {
                z,
                temporal_nodes,
                measures: Measures::new(temporal_nodes as u64, self_citations, sent),
            }
        };
        cover.communities().iter().enumerate().map(profile).collect()
    }

    /// Measures each actor that has a node, in order.
    pub fn careers(&self, cover: &Cover) -> Vec<Career> {
        let (homes, nodes) = (self.homes(cover), Vec::from_iter(self.graph.nodes()));
        let career = |nodes: &[u32]| {
            let homes = &homes[nodes[0] as usize..][..nodes.len()];
            let mut communities: Vec<u32> = homes.iter().flatten().copied().collect();
            communities.sort_unstable();
            communities.dedup();
            let stays =
                |pair: &&[Homes]| pair[0] == pair[1] || pair[0].iter().any(|c| pair[1].contains(c));
            let changes = homes.windows(2).filter(|pair| !stays(pair)).count();
            let (lifetime, membership) = (nodes.len(), communities.len());
            Career {
                actor: self.actor(nodes[0]),
                lifetime,
                membership,
                multiplicity: membership as f64 / lifetime as f64,
                toggle: self
                    .source
                    .labels
                    .is_none()
                    .then(|| changes as f64 / (lifetime - 1).max(1) as f64),
            }
        };
        self.by_actor(&nodes).map(career).collect()
    }

    pub(super) fn homes(&self, cover: &Cover) -> Vec<Homes> {
        let mut homes = vec![Homes::new(); self.nodes.len()];
        for (community, members) in (0..).zip(cover.communities()) {
            members.iter().for_each(|&node| homes[node as usize].push(community));
        }
        homes
    }
}
