//! Who writes on one half of a list.

use rand::RngExt;
use rand_pcg::Pcg64;

/// How many helpers there are. The nth answers in proportion to 1/n.
const HELPERS: u32 = 25;
/// The mean number of days for which one stays.
const TENURE: u32 = 1_000;
/// The chance that a question comes from somebody new.
const NEWCOMER: f64 = 0.6;
/// Otherwise it comes from one of this many latest newcomers.
const RETURNING: u32 = 100;

pub struct People {
    prefix: String,
    /// By rank, how many helpers have held it before.
    helpers: [u32; HELPERS as usize],
    askers: u32,
}

impl People {
    pub fn new(list: u32, half: u32) -> Self {
        Self { prefix: format!("list{list}-{half}"), helpers: [0; _], askers: 0 }
    }

    /// The list and the half that a name belongs to.
    pub fn home(name: &str) -> Option<(u32, u32)> {
        let mut numbers = name.strip_prefix("list")?.split('-').map(|number| number.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    /// Lets a day pass.
    pub fn turn_over(&mut self, rng: &mut Pcg64) {
        self.helpers
            .iter_mut()
            .for_each(|before| *before += u32::from(rng.random_ratio(1, TENURE)));
    }

    pub fn helper(&mut self, rng: &mut Pcg64) -> String {
        let rank = libm::pow(f64::from(HELPERS + 1), rng.random()) as usize - 1;
        format!("{}-helper{rank}.{}", self.prefix, self.helpers[rank])
    }

    pub fn asker(&mut self, rng: &mut Pcg64) -> String {
        let number = if self.askers == 0 || rng.random_bool(NEWCOMER) {
            self.askers += 1;
            self.askers
        } else {
            self.askers - rng.random_range(0..RETURNING.min(self.askers))
        };
        format!("{}-asker{number}", self.prefix)
    }
}
