//! The first paper's generator of citations among fixed groups (section 4.1).

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::plan::MAX_SCALE;
use super::planted::{DAY, EPOCH};
use super::{Actor, Names, PlanError};
use crate::model::{Name, Record, Timestamp};

/// The generator's parameters. The defaults are the paper's, and a step is a day.
#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
#[group(skip)]
pub struct Citations {
    /// How many groups there are (n_c)
    #[arg(long, default_value_t = Self::default().groups)]
    pub groups: u32,
    /// How many members each has (m)
    #[arg(long, default_value_t = Self::default().members)]
    pub members: u32,
    /// How many steps there are (t_max)
    #[arg(long, default_value_t = Self::default().steps)]
    pub steps: u32,
    /// How many steps back a citation may reach (w)
    #[arg(long, default_value_t = Self::default().window)]
    pub window: u32,
    /// Links for each actor and step (d)
    #[arg(long, default_value_t = Self::default().degree)]
    pub degree: f64,
}

impl Default for Citations {
    fn default() -> Self {
        Self { groups: 4, members: 5, steps: 20, window: 10, degree: 3.0 }
    }
}

impl Citations {
    /// The links in time order, each kept inside its source's group with the chance `inside` (p).
    pub fn records(
        self,
        inside: f64,
        seed: u64,
    ) -> Result<impl Iterator<Item = Record<'static>>, PlanError> {
        let actors = f64::from(self.groups) * f64::from(self.members);
        let links = (actors * self.degree).round();
        PlanError::unless(&[
            ((0.0..=1.0).contains(&inside), "`inside` must be from 0 to 1"),
            (self.members >= 2, "`members` must be at least 2"),
            (self.groups >= 2 || inside == 1.0, "links between groups need at least 2 `groups`"),
            ((1..=1_000_000).contains(&self.steps), "`steps` must be from 1 to 1000000"),
            (links >= 1.0, "`groups` times `members` times `degree` must be at least 1"),
            (
                actors.max(links) <= MAX_SCALE,
                "`groups` times `members` times `degree` must not pass 10 million",
            ),
        ])?;
        let mut rng = Pcg64::seed_from_u64(seed);
        let steps = (0..self.steps).flat_map(move |step| std::iter::repeat_n(step, links as usize));
        Ok(steps.map(move |step| self.draw(&mut rng, step, inside)))
    }

    /// Each actor's name, and its group.
    pub fn truth(self) -> impl Iterator<Item = (Name, u32)> {
        (0..self.actors()).map(move |actor| (Names::Numbered.of(actor), actor / self.members))
    }

    fn actors(self) -> Actor {
        self.groups * self.members
    }

    fn draw(self, rng: &mut Pcg64, step: u32, inside: f64) -> Record<'static> {
        let source = rng.random_range(0..self.actors());
        let cited = rng.random_range(step.saturating_sub(self.window)..=step);
        let first = source - source % self.members;
        let target = if rng.random_bool(inside) {
            // An actor may cite its own past, but not the very node that cites.
            let place = rng.random_range(u32::from(cited == step)..self.members);
            first + (source + place) % self.members
        } else {
            (first + rng.random_range(self.members..self.actors())) % self.actors()
        };
        let name = |actor| String::from(Names::Numbered.of(actor));
        let time = |step| Timestamp::from_seconds(EPOCH + i64::from(step) * i64::from(DAY.get()));
        Record {
            target_time: Some(time(cited)),
            ..Record::link(name(source), time(step), name(target))
        }
    }
}
