//! The maximal cliques of a graph: Bron and Kerbosch's search with pivots, on bit sets.

use smallvec::SmallVec;

use super::TooLarge;
use crate::analysis::{Graph, Progress};

/// The most nodes that all maximal cliques may list together.
const MAX_MEMBERS: usize = 30_000_000;
/// The most words of bit sets that the search may read: some seconds' worth.
const MAX_WORK: usize = 2_000_000_000;

/// Lists of nodes, end to end.
pub struct Cliques {
    starts: Vec<usize>,
    members: Vec<u32>,
}

impl Cliques {
    /// The maximal cliques with at least `least` nodes.
    pub fn find(graph: &Graph, least: usize, progress: &Progress) -> Result<Self, TooLarge> {
        // Each clique is found from its node of lowest degree, which leaves few candidates.
        let rank = |node: u32| (graph.neighbours(node).len(), node);
        let later = |node: u32| -> Vec<u32> {
            let neighbours = graph.neighbours(node).iter().map(|next| next.node);
            neighbours.filter(|&next| rank(next) > rank(node)).collect()
        };
        let later: Vec<Vec<u32>> = graph.nodes().map(later).collect();
        let found = Self { starts: vec![0], members: Vec::new() };
        let mut search = Search { least, found, clique: Vec::new(), work: 0 };
        let mut around = Neighbourhood { places: vec![None; graph.len()], ..Default::default() };
        for node in graph.nodes().filter(|&node| later[node as usize].len() + 1 >= least) {
            if node % 256 == 0 {
                progress.set(node as usize, 2 * graph.len());
            }
            let earlier = graph.neighbours(node).iter().map(|next| next.node);
            if around.load(&later, node, earlier.filter(|&next| rank(next) < rank(node))) {
                let mut candidates: Bits = smallvec::from_elem(0, around.words);
                (0..around.nodes.len()).for_each(|place| flip(&mut candidates, place));
                let excluded = (around.nodes.len()..around.rows.len() / around.words).collect();
                search.clique = vec![node];
                search.extend(&around, candidates, excluded)?;
            }
        }
        Ok(search.found)
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, clique: u32) -> &[u32] {
        &self.members[self.starts[clique as usize]..self.starts[clique as usize + 1]]
    }
}

type Bits = SmallVec<u64, 2>;

fn flip(bits: &mut [u64], place: usize) {
    bits[place / 64] ^= 1 << (place % 64);
}

fn places(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(word, &bits)| {
        let rest = |bits: u64| (bits != 0).then_some(bits);
        let ones = std::iter::successors(rest(bits), move |bits| rest(bits & (bits - 1)));
        ones.map(move |bits| word * 64 + bits.trailing_zeros() as usize)
    })
}

/// One node's later neighbours, and which of them each of its neighbours is joined to.
#[derive(Default)]
struct Neighbourhood {
    nodes: Vec<u32>,
    /// Where each node of the graph is in `nodes`.
    places: Vec<Option<u32>>,
    /// A bit set of `words` words for each of `nodes`, then one for each earlier neighbour.
    rows: Vec<u64>,
    words: usize,
}

impl Neighbourhood {
    /// False if an earlier neighbour is joined to all the later ones, so that no clique is new.
    fn load(&mut self, later: &[Vec<u32>], node: u32, earlier: impl Iterator<Item = u32>) -> bool {
        self.nodes.iter().for_each(|&old| self.places[old as usize] = None);
        self.nodes.clone_from(&later[node as usize]);
        (0..).zip(&self.nodes).for_each(|(place, &new)| self.places[new as usize] = Some(place));
        let (words, places) = (self.nodes.len().div_ceil(64), &self.places);
        let joined = |node: u32| later[node as usize].iter().filter_map(|&to| places[to as usize]);
        self.words = words;
        self.rows.clear();
        self.rows.resize(self.nodes.len() * words, 0);

        for other in earlier {
            let start = self.rows.len();
            self.rows.resize(start + words, 0);
            match joined(other).map(|to| flip(&mut self.rows[start..], to as usize)).count() {
                0 => self.rows.truncate(start),
                all if all == self.nodes.len() => return false,
                _ => {}
            }
        }
        for (from, &other) in self.nodes.iter().enumerate() {
            for to in joined(other).map(|to| to as usize) {
                flip(&mut self.rows[from * words..], to);
                flip(&mut self.rows[to * words..], from);
            }
        }
        true
    }

    fn row(&self, place: usize) -> &[u64] {
        &self.rows[place * self.words..][..self.words]
    }
}

struct Search {
    least: usize,
    found: Cliques,
    clique: Vec<u32>,
    work: usize,
}

impl Search {
    /// Finds each way to complete the clique from `candidates` that no `excluded` node extends.
    fn extend(
        &mut self,
        around: &Neighbourhood,
        mut candidates: Bits,
        mut excluded: Vec<usize>,
    ) -> Result<(), TooLarge> {
        let count = places(&candidates).count();
        self.work += (1 + count + excluded.len()) * around.words;
        if self.work > MAX_WORK || self.found.members.len() > MAX_MEMBERS {
            let found = self.found.len();
            return Err(TooLarge(format!("it is too dense, with {found} maximal cliques so far")));
        }
        if self.clique.len() + count < self.least {
            return Ok(());
        }

        let reach = |place: usize| {
            let both = around.row(place).iter().zip(&candidates);
            (both.map(|(a, b)| (a & b).count_ones() as usize).sum::<usize>(), place)
        };
        let outer = excluded.iter().map(|&place| reach(place)).max();
        if outer.is_some_and(|(reach, _)| reach == count) {
            return Ok(());
        }
        let (mut pivot, mut complete) = (outer.unwrap_or_default(), true);
        for inner in places(&candidates).map(reach) {
            complete &= inner.0 + 1 == count;
            pivot = pivot.max(inner);
        }
        if complete {
            self.found.members.extend(&self.clique);
            self.found.members.extend(places(&candidates).map(|place| around.nodes[place]));
            self.found.starts.push(self.found.members.len());
            return Ok(());
        }

        let branches: Bits =
            candidates.iter().zip(around.row(pivot.1)).map(|(a, b)| a & !b).collect();
        for place in places(&branches) {
            let inner = candidates.iter().zip(around.row(place)).map(|(a, b)| a & b).collect();
            let joined = |&other: &usize| around.row(other)[place / 64] >> (place % 64) & 1 == 1;
            self.clique.push(around.nodes[place]);
            self.extend(around, inner, excluded.iter().copied().filter(joined).collect())?;
            self.clique.pop();
            flip(&mut candidates, place);
            excluded.push(place);
        }
        Ok(())
    }
}
