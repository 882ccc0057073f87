//! Fits a cut to some contacts: spectral bisection, and then single moves.
//!
//! Trees are peeled off first. Any cut fits a tree, so only the cycles are evidence.

use crate::engine::parameters::{FIT_CYCLES, FIT_REGULARISER, FIT_REPEATS, FIT_ROUNDS};
use crate::engine::statistics::{Border, naming_cost};

/// A side with fewer nodes than this has no cycle of its own.
const LEAST_SIDE: usize = 3;
const UNSEEN: u32 = u32::MAX;

/// A cut, and how well it fits.
#[derive(Debug)]
pub struct Bisection {
    /// Each node that a cycle leads to, and its side.
    pub sides: Vec<(u32, bool)>,
    /// The contacts on cycles, which it was fitted to.
    pub border: Border,
    /// What it costs to say which of their nodes is on which side, as a log-likelihood.
    pub cost: f64,
}

/// Scratch space that is used again and again. Nodes are numbered here in order of appearance.
#[derive(Debug, Default)]
pub struct Bisector {
    numbers: Vec<u32>,
    names: Vec<u32>,
    edges: Vec<[u32; 2]>,
    /// Node n's neighbours are `degrees[n]` entries of `neighbours`, from `starts[n]`.
    starts: Vec<u32>,
    degrees: Vec<u32>,
    neighbours: Vec<u32>,
    repeats: Vec<u8>,
    /// Each peeled node and the node that it hung on, outermost first.
    peeled: Vec<[u32; 2]>,
    core: Vec<u32>,
    values: Vec<f32>,
    sides: Vec<bool>,
}

impl Bisector {
    /// The best cut that it finds of `edges`, among nodes below `nodes`, if their mixing across it
    /// is under `most_mixing`. Takes time in the edges.
    pub fn bisect(
        &mut self,
        edges: impl Iterator<Item = [u32; 2]>,
        nodes: usize,
        most_mixing: f64,
        seed: u64,
    ) -> Option<Bisection> {
        self.load(edges, nodes);
        self.peel();
        let volume: u32 = self.core.iter().map(|&node| self.degrees[node as usize]).sum();
        if (volume / 2) < (self.core.len() + FIT_CYCLES) as u32 {
            return None;
        }
        self.iterate(volume, seed);
        let (border, size) = self.sweep(volume, most_mixing)?;
        let (border, size) = self.refine(border, size);

        let mut known = vec![false; self.names.len()];
        self.core.iter().for_each(|&node| known[node as usize] = true);
        for &[leaf, stem] in self.peeled.iter().rev() {
            known[leaf as usize] = known[stem as usize];
            self.sides[leaf as usize] = self.sides[stem as usize];
        }
        let nodes = (0..self.names.len()).filter(|&node| known[node]);
        let sides = nodes.map(|node| (self.names[node], self.sides[node])).collect();
        Some(Bisection { sides, border, cost: naming_cost(size, self.core.len()) })
    }

    fn neighbours(&self, node: u32) -> &[u32] {
        &self.neighbours[self.starts[node as usize] as usize..][..self.degrees[node as usize] as _]
    }

    fn load(&mut self, edges: impl Iterator<Item = [u32; 2]>, nodes: usize) {
        let Self { numbers, names, degrees, starts, neighbours, repeats, .. } = self;
        names.drain(..).for_each(|name| numbers[name as usize] = UNSEEN);
        numbers.resize(numbers.len().max(nodes), UNSEEN);
        degrees.clear();
        self.edges.clear();
        self.edges.extend(edges.map(|edge| {
            edge.map(|name| {
                let number = &mut numbers[name as usize];
                if *number == UNSEEN {
                    *number = names.len() as u32;
                    names.push(name);
                    degrees.push(0);
                }
                degrees[*number as usize] += 1;
                *number
            })
        }));

        starts.clear();
        starts.extend(degrees.iter().scan(0, |end, degree| {
            *end += degree;
            Some(*end)
        }));
        neighbours.resize(2 * self.edges.len(), 0);
        for (node, peer) in self.edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            starts[node as usize] -= 1;
            neighbours[starts[node as usize] as usize] = peer;
        }

        repeats.clear();
        repeats.resize(names.len(), 0);
        for (&start, degree) in starts.iter().zip(degrees) {
            let (peers, mut kept) = (&mut neighbours[start as usize..][..*degree as usize], 0);
            for index in 0..peers.len() {
                let seen = &mut repeats[peers[index] as usize];
                peers[kept] = peers[index];
                kept += usize::from(*seen < FIT_REPEATS);
                *seen = seen.saturating_add(1);
            }
            peers[..kept].iter().for_each(|&peer| repeats[peer as usize] = 0);
            *degree = kept as u32;
        }
    }

    fn peel(&mut self) {
        self.peeled.clear();
        // A hub is told of its lost leaves once, at the end, or each would cost it a search.
        let mut left = self.degrees.clone();
        for mut leaf in 0..self.names.len() as u32 {
            while left[leaf as usize] == 1 {
                let mut stems = self.neighbours(leaf).iter();
                let Some(&stem) = stems.find(|&&node| left[node as usize] > 0) else {
                    break;
                };
                left[leaf as usize] = 0;
                left[stem as usize] -= 1;
                self.peeled.push([leaf, stem]);
                leaf = stem;
            }
        }
        self.core.clear();
        self.core.extend((0..self.names.len() as u32).filter(|&node| left[node as usize] > 0));
        for node in self.core.iter().map(|&node| node as usize) {
            if left[node] < self.degrees[node] {
                let start = self.starts[node] as usize;
                let peers = &mut self.neighbours[start..][..self.degrees[node] as usize];
                peers.sort_by_key(|&peer| left[peer as usize] == 0);
                self.degrees[node] = left[node];
            }
        }
    }

    /// The power method, in place, for the second eigenvector of the random walk.
    fn iterate(&mut self, volume: u32, seed: u64) {
        let mut values = std::mem::take(&mut self.values);
        let noise = |node: u64| {
            let mixed = (seed ^ node << 32 ^ node).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32
        };
        values.clear();
        values.extend((0..self.names.len() as u64).map(noise));
        let extra = FIT_REGULARISER * volume as f32 / self.core.len() as f32;
        for _ in 0..FIT_ROUNDS {
            // Only differences matter. Without centring, the walk would even them out.
            let weighted = |&node: &u32| values[node as usize] * self.degrees[node as usize] as f32;
            let mean = self.core.iter().map(weighted).sum::<f32>() / volume as f32;
            values.iter_mut().for_each(|value| *value -= mean);
            for &node in &self.core {
                let peers = self.neighbours(node);
                let around: f32 = peers.iter().map(|&peer| values[peer as usize]).sum();
                values[node as usize] = around / (peers.len() as f32 + extra);
            }
        }
        self.values = values;
    }

    /// Puts the nodes with the lowest values on the first side, as many as fit best.
    fn sweep(&mut self, volume: u32, most_mixing: f64) -> Option<(Border, usize)> {
        let values = &self.values;
        self.core.sort_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
        self.sides.clear();
        self.sides.resize(self.names.len(), true);
        let mut border = Border { inside: [0.0, f64::from(volume / 2)], across: 0.0 };
        let mut best: Option<(f64, Border, usize)> = None;
        for size in 1..=self.core.len().saturating_sub(LEAST_SIDE) {
            let node = self.core[size - 1];
            border = self.with_flipped(border, node);
            self.sides[node as usize] = false;
            if size >= LEAST_SIDE && border.mixes_under(most_mixing) {
                let fit = self.fit(border, size);
                best = best.filter(|best| best.0 >= fit).or(Some((fit, border, size)));
            }
        }
        let (_, border, size) = best?;
        self.core[size..].iter().for_each(|&node| self.sides[node as usize] = true);
        Some((border, size))
    }

    /// Moves single nodes across while that improves the fit.
    fn refine(&mut self, mut border: Border, mut size: usize) -> (Border, usize) {
        const PASSES: usize = 3;
        let mut best = self.fit(border, size);
        for _ in 0..PASSES {
            let before = best;
            for &node in &self.core {
                let flipped = self.with_flipped(border, node);
                let resized = if self.sides[node as usize] { size + 1 } else { size - 1 };
                let is_allowed = resized.min(self.core.len() - resized) >= LEAST_SIDE;
                if is_allowed && flipped.across <= border.across {
                    let fit = self.fit(flipped, resized);
                    if fit > best {
                        (best, border, size) = (fit, flipped, resized);
                        self.sides[node as usize] ^= true;
                    }
                }
            }
            if best == before {
                break;
            }
        }
        (border, size)
    }

    fn fit(&self, border: Border, size: usize) -> f64 {
        border.evidence(1.0) - naming_cost(size, self.core.len())
    }

    /// The border as it would be with a node on its other side.
    fn with_flipped(&self, mut border: Border, node: u32) -> Border {
        let (peers, side) = (self.neighbours(node), self.sides[node as usize]);
        let with = peers.iter().filter(|&&peer| self.sides[peer as usize] == side).count();
        let (with, against) = (with as f64, (peers.len() - with) as f64);
        border.inside[usize::from(side)] -= with;
        border.inside[usize::from(!side)] += against;
        border.across += with - against;
        border
    }
}
