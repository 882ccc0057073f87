//! What a detector finds: disjoint clusters, or communities that may overlap.

/// One cluster for each node. Clusters are numbered from 0, in the order of their lowest node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    labels: Vec<u32>,
    count: usize,
}

impl Partition {
    /// Nodes with the same label share a cluster. Takes time and space in the highest label.
    pub fn new(mut labels: Vec<u32>) -> Self {
        let mut numbers = vec![None; labels.iter().max().map_or(0, |&top| top as usize + 1)];
        let mut count = 0;
        for label in &mut labels {
            *label = *numbers[*label as usize].get_or_insert_with(|| {
                count += 1;
                count as u32 - 1
            });
        }
        Self { labels, count }
    }

    /// Every node alone.
    pub fn singletons(nodes: usize) -> Self {
        Self { labels: (0..nodes as u32).collect(), count: nodes }
    }

    /// The clusters that result when each of these pairs is joined.
    pub fn joining(nodes: usize, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut parents: Vec<u32> = (0..nodes as u32).collect();
        let root = |parents: &mut [u32], mut node: u32| {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        };
        for (a, b) in pairs {
            let (a, b) = (root(&mut parents, a), root(&mut parents, b));
            parents[a.max(b) as usize] = a.min(b);
        }
        Self::new((0..nodes as u32).map(|node| root(&mut parents, node)).collect())
    }

    /// How many clusters it has.
    pub fn count(&self) -> usize {
        self.count
    }

    /// A node's cluster.
    #[inline]
    pub fn of(&self, node: u32) -> u32 {
        self.labels[node as usize]
    }

    /// Each node's cluster.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// Each cluster's nodes, in rising order.
    pub fn members(&self) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.count];
        (0..).zip(&self.labels).for_each(|(node, &label)| members[label as usize].push(node));
        members
    }

    /// The partition of the same nodes that results when `coarse` groups these clusters.
    pub fn grouped_by(&self, coarse: &Self) -> Self {
        Self::new(self.labels.iter().map(|&cluster| coarse.of(cluster)).collect())
    }

    /// This partition, over the clusters of one that subdivides it.
    pub fn over(&self, finer: &Self) -> Self {
        let mut labels = vec![0; finer.count];
        finer.labels.iter().zip(&self.labels).for_each(|(&part, &to)| labels[part as usize] = to);
        Self::new(labels)
    }
}

/// Communities that may overlap and need not hold every node.
///
/// Each lists its nodes in rising order. The largest comes first, and ties go to the lowest nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cover(Vec<Vec<u32>>);

impl Cover {
    /// Puts the communities in order, and drops empty ones.
    pub fn new(mut communities: Vec<Vec<u32>>) -> Self {
        communities.retain(|members| !members.is_empty());
        for members in &mut communities {
            members.sort_unstable();
            members.dedup();
        }
        communities.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        Self(communities)
    }

    /// Its communities.
    pub fn communities(&self) -> &[Vec<u32>] {
        &self.0
    }

    /// Its communities, to keep.
    pub fn into_communities(self) -> Vec<Vec<u32>> {
        self.0
    }

    /// The same communities as a partition, if each of `nodes` nodes is in exactly one.
    pub fn partition(&self, nodes: usize) -> Option<Partition> {
        let mut labels = vec![None; nodes];
        for (community, members) in (0..).zip(&self.0) {
            for &node in members {
                if labels[node as usize].replace(community).is_some() {
                    return None;
                }
            }
        }
        labels.into_iter().collect::<Option<_>>().map(Partition::new)
    }
}

impl From<Partition> for Cover {
    fn from(partition: Partition) -> Self {
        Self::new(partition.members())
    }
}
