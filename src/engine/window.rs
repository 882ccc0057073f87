//! The sliding window, as a ring of slabs.
//!
//! A slab is one step with ordinary traffic, together with any thin steps just before it. The window
//! moves one slab at a time, so a night, a weekend or an outage does not empty it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// How many slabs older than the window are kept as evidence of how things were.
const EVIDENCE: usize = 8;
/// For how many slabs an item stays citable and a dissolved community can resume.
pub const MEMORY: usize = 32;
/// A step with less than this share of the usual traffic is thin.
const THIN: f64 = 0.25;
/// It takes this many slabs to know what is usual.
const LEAST_SLABS: usize = 3;
/// The most steps with traffic that one slab takes in.
const MOST_STEPS: u32 = 32;

/// What is known of a slab as a whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slab {
    /// Its first step with traffic.
    pub first_step: i64,
    /// How many steps with traffic it has.
    pub steps: u32,
    /// Its distinct temporal links.
    pub links: u64,
    /// Its contacts: the pairs of actors linked in each of its steps, hubs' excess aside.
    pub contacts: u64,
    /// Whether all of its steps were thin. Who is silent in such a slab proves nothing.
    pub thin: bool,
}

/// The slabs, by age: the open one is 0.
#[derive(Debug, Serialize, Deserialize)]
pub struct Window {
    length: usize,
    slabs: VecDeque<Slab>,
    /// The open slab's number. The first is 0.
    number: u64,
    /// The open step, and the slab's contacts when that began.
    step: i64,
    contacts_before_step: u64,
    /// The oldest step that is not late.
    floor: i64,
}

impl Window {
    /// A window of `length` slabs, with no step open yet.
    pub fn new(length: u32) -> Self {
        let slabs = VecDeque::from([Slab::default()]);
        Self {
            length: length as usize,
            slabs,
            number: 0,
            step: 0,
            contacts_before_step: 0,
            floor: i64::MIN,
        }
    }

    /// How many slabs the graph holds.
    pub fn length(&self) -> usize {
        self.length
    }

    /// How many slabs the tests can look back on.
    pub fn history(&self) -> usize {
        self.slabs.len().min(self.length + EVIDENCE)
    }

    /// The open slab's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The open step.
    pub fn step(&self) -> i64 {
        self.step
    }

    /// The oldest step that is not late.
    pub fn floor(&self) -> i64 {
        self.floor
    }

    /// The oldest step that is still remembered.
    pub fn horizon(&self) -> i64 {
        if self.slabs.len() < self.capacity() {
            i64::MIN
        } else {
            self.slabs[self.capacity() - 1].first_step
        }
    }

    fn capacity(&self) -> usize {
        (MEMORY + 1).max(self.length + EVIDENCE)
    }

    /// The slabs that the tests can look back on, newest first.
    pub fn slabs(&self) -> impl Iterator<Item = &Slab> {
        self.slabs.iter().take(self.history())
    }

    /// The slab of this age, which must be within the history.
    pub fn slab(&self, age: usize) -> &Slab {
        &self.slabs[age]
    }

    /// As [`slab`](Self::slab), to count a link in it.
    #[inline]
    pub fn slab_mut(&mut self, age: usize) -> &mut Slab {
        &mut self.slabs[age]
    }

    /// The distinct temporal links in the window.
    pub fn links(&self) -> u64 {
        self.slabs.iter().take(self.length).map(|slab| slab.links).sum()
    }

    /// The age of the slab that holds `step`, unless that has left the window.
    #[inline]
    pub fn age_of(&self, step: i64) -> Option<usize> {
        let oldest = self.slabs.len().min(self.length) - 1;
        let holds = |age: usize| self.slabs[age].first_step <= step;
        (step >= self.floor).then(|| (0..oldest).find(|&age| holds(age)).unwrap_or(oldest))
    }

    /// Closes the open step, and says whether the slab has enough traffic to close with it. A step
    /// is not thin if most communities `carry_on`, for then it is one large one that has stopped.
    pub fn close_step(&mut self, carry_on: bool) -> bool {
        let mut rates: Vec<u64> =
            self.slabs().skip(1).map(|s| s.contacts / u64::from(s.steps.max(1))).collect();
        rates.sort_unstable();
        let usual = if rates.len() < LEAST_SLABS { 0 } else { rates[(rates.len() - 1) / 2] };
        let open = &mut self.slabs[0];
        open.thin =
            !carry_on && ((open.contacts - self.contacts_before_step) as f64) < THIN * usual as f64;
        !open.thin || open.contacts >= usual || open.steps >= MOST_STEPS
    }

    /// Opens a later step in the open slab.
    pub fn open_step(&mut self, step: i64) {
        let open = &mut self.slabs[0];
        if open.steps == 0 {
            open.first_step = step;
        }
        open.steps += 1;
        self.contacts_before_step = open.contacts;
        self.step = step;
        self.floor = match self.slabs.get(self.length - 1) {
            Some(oldest) => oldest.first_step,
            None => self.slabs[self.slabs.len() - 1].first_step.min(step + 1 - self.length as i64),
        };
    }

    /// Makes every step so far late, because the stream has ended.
    pub fn seal(&mut self) {
        self.floor = self.step + 1;
    }

    /// Opens a new slab. A step must be opened next.
    pub fn open_slab(&mut self) {
        self.slabs.truncate(self.capacity() - 1);
        self.slabs.push_front(Slab::default());
        self.number += 1;
        self.contacts_before_step = 0;
    }

    /// Whether it could have come from these methods.
    pub fn is_sound(&self, length: u32) -> bool {
        self.length == length as usize
            && self.slabs.len() as u64 == self.number.saturating_add(1).min(self.capacity() as u64)
            && self.contacts_before_step <= self.slabs[0].contacts
    }
}
