//! Cuts a small graph in two: a few rounds of the power method, then a few of majority vote.

/// Added to every degree, as a share of the mean, so that a dangling chain does not draw the cut.
const REGULARITY: f32 = 0.3;
/// The power method runs this many rounds, and one more for each doubling of the graph.
const ROUNDS: u32 = 3;
const VOTES: usize = 4;

/// A graph and its cut. Its buffers are used again and again.
#[derive(Debug, Default)]
pub struct Bisection {
    edges: Vec<(u32, u32, f32)>,
    degrees: Vec<f32>,
    volume: f32,
    /// The sign gives a node's side.
    values: Vec<f32>,
    previous: Vec<f32>,
    pulls: Vec<f32>,
}

/// The weights on each side of a cut, and across it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub within: [f64; 2],
    pub across: f64,
}

impl Cut {
    pub fn total(&self) -> f64 {
        self.within[0] + self.within[1] + self.across
    }

    /// The share of the weight that would cross if links ignored the sides.
    pub fn expected(&self) -> f64 {
        let side = (self.within[0] + self.across / 2.0) / self.total().max(1.0);
        2.0 * side * (1.0 - side)
    }

    /// The weight across as a share of what is expected: 0 for two groups, and 1 for one.
    pub fn mixing(&self) -> f64 {
        if self.expected() > 0.0 { self.across / (self.expected() * self.total()) } else { 1.0 }
    }

    /// Adds a link between nodes on these sides.
    pub fn add(&mut self, sides: [bool; 2], weight: f64) {
        if sides[0] == sides[1] {
            self.within[usize::from(sides[0])] += weight
        } else {
            self.across += weight
        }
    }
}

impl Bisection {
    /// Takes another graph. If it has as many nodes as the last, they keep their sides.
    pub fn load(&mut self, nodes: usize, edges: impl Iterator<Item = (u32, u32, f32)>) {
        self.edges.clear();
        self.edges.extend(edges);
        self.degrees.clear();
        self.degrees.resize(nodes, 0.0);
        self.values.resize(nodes, 0.0);
        self.pulls.resize(nodes, 0.0);
        for &(a, b, weight) in &self.edges {
            self.degrees[a as usize] += weight;
            self.degrees[b as usize] += weight;
        }
        self.volume = self.degrees.iter().sum::<f32>() + f32::EPSILON;
    }

    /// Finds a sparse cut from a random start.
    pub fn search(&mut self, seed: u64) {
        let mut random = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
        for value in &mut self.values {
            random = random.wrapping_mul(0xD134_2543_DE82_EF95);
            *value = ((random >> 32) as i32) as f32;
        }
        let nodes = self.degrees.len();
        self.previous.clear();
        self.previous.resize(nodes, 0.0);
        let extra = REGULARITY * self.volume / nodes as f32 + f32::EPSILON;
        // Momentum damps all that a random graph of this density would show, and so leaves a real
        // cut standing in far fewer rounds.
        let links = 2.0 * self.edges.len() as f32 / nodes as f32;
        let momentum = links / ((links + 1.0) * (1.0 + REGULARITY)).powi(2);
        let rounds = ROUNDS + nodes.ilog2();
        for round in 1..=rounds {
            let mean = self.pull();
            // The last round adds the value before it, which cancels what flips its sign each round.
            let (keep, momentum) =
                if round == rounds { (1.0 / (1.0 + REGULARITY), 0.0) } else { (0.0, momentum) };
            let nodes = self
                .values
                .iter_mut()
                .zip(&mut self.previous)
                .zip(self.pulls.iter().zip(&self.degrees));
            for ((value, previous), (&pull, &degree)) in nodes {
                let next = (pull - degree * mean) / (degree + extra) + keep * *value
                    - momentum * *previous;
                *previous = std::mem::replace(value, next);
            }
        }
    }

    /// Moves nodes to the side that pulls them harder.
    pub fn polish(&mut self) {
        self.values.iter_mut().for_each(|value| *value = 1.0_f32.copysign(*value));
        for round in 0..VOTES {
            let mean = self.pull();
            // Half of them at a time, or two neighbours would swap sides for ever.
            for node in (round % 2..self.values.len()).step_by(2) {
                let pull = self.pulls[node] - self.degrees[node] * mean;
                self.values[node] =
                    1.0_f32.copysign(pull + 0.01 * self.degrees[node] * self.values[node]);
            }
        }
    }

    /// Sums each node's neighbours' values, and returns the mean value, weighted by degree.
    fn pull(&mut self) -> f32 {
        let (values, pulls) = (&self.values[..], &mut self.pulls[..self.values.len()]);
        pulls.fill(0.0);
        // A node's edges lie together. Taking them from two places keeps its sum from waiting on itself.
        let (front, back) = self.edges.split_at(self.edges.len() / 2);
        let mut add = |&(a, b, weight): &(u32, u32, f32)| {
            pulls[a as usize] += weight * values[b as usize];
            pulls[b as usize] += weight * values[a as usize];
        };
        for (first, second) in front.iter().zip(back) {
            add(first);
            add(second);
        }
        back[front.len()..].iter().for_each(add);
        pulls.iter().sum::<f32>() / self.volume
    }

    /// A node's side, unless it has no links.
    pub fn side(&self, node: u32) -> Option<bool> {
        (self.degrees[node as usize] > 0.0).then(|| self.values[node as usize] > 0.0)
    }

    /// How many nodes each side has.
    pub fn sizes(&self) -> [usize; 2] {
        let mut sizes = [0; 2];
        (0..self.degrees.len() as u32)
            .filter_map(|node| self.side(node))
            .for_each(|side| sizes[usize::from(side)] += 1);
        sizes
    }

    /// The cut as it stands.
    pub fn cut(&self) -> Cut {
        let (mut positive, mut across) = (0.0, 0.0);
        for &(a, b, weight) in &self.edges {
            let [a, b] = [a, b].map(|node| self.values[node as usize] > 0.0);
            positive += f64::from(weight) * f64::from(u8::from(a & b));
            across += f64::from(weight) * f64::from(u8::from(a ^ b));
        }
        Cut {
            within: [(f64::from(self.volume) / 2.0 - positive - across).max(0.0), positive],
            across,
        }
    }
}
