//! Turns a machine into a snapshot, and a snapshot and its journal back into the machine.

use anyhow::Result;

use super::frame::{put_bytes, take_bytes};
use super::machine::{Layout, Machine};
use super::ports::StateLog;
use super::publish::Said;
use super::state::{self, FORMAT, Loaded, Saved};
use super::{Halt, upgrade};
use crate::engine::{Settings, Stats};
use crate::model::Name;
use crate::view::View;

/// The machine, and after it each of its feeds' history in the view.
/// `likely` is a guess at its size.
pub fn snapshot(machine: &Machine, view: &View, likely: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(likely);
    postcard::to_io(machine, &mut bytes).expect("a vector takes any bytes");
    for (feed, _) in machine.feeds() {
        put_bytes(&view.export(feed), &mut bytes);
    }
    bytes
}

/// Rebuilds the machine as it was at the last commit. `view` changes only if that succeeds.
pub fn restore(saved: &Saved, log: &mut impl StateLog, view: &View) -> Result<Machine> {
    let (mut machine, mut rest) = postcard::take_from_bytes::<Machine>(&saved.snapshot)
        .map_err(|error| Halt::corrupt(format!("its snapshot cannot be read ({error})")))?;
    machine.check()?;
    let histories: Vec<_> = machine
        .feeds()
        .map(|(feed, _)| Ok((feed.cloned(), take_bytes(&mut rest).map_err(Halt::corrupt)?)))
        .collect::<Result<_, Halt>>()?;

    let outputs = if saved.format < FORMAT && !saved.journal.is_empty() {
        upgrade::catch_up(&mut machine, saved, log)?
    } else {
        let mut said = Said::default();
        machine.replay(&saved.journal, &mut said).map_err(Halt::corrupt)?;
        if machine.totals() != saved.manifest.totals {
            return Err(Halt::Diverged(saved.manifest.writer.escape_debug().to_string()).into());
        }
        said.outputs
    };

    for (feed, history) in histories {
        if let Err(error) = view.restore(feed.as_ref(), history) {
            tracing::warn!(%error, "the page's history of a feed is lost");
        }
    }
    view.apply(outputs);
    Ok(machine)
}

/// What a shard's saved state holds.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The version of eddyline that wrote it.
    pub writer: String,
    /// Its format.
    pub format: u16,
    /// The size of its snapshot.
    pub snapshot_bytes: usize,
    /// The size of its journal, which is 0 after a clean stop.
    pub journal_bytes: usize,
    /// What it reads.
    pub layout: Layout,
    /// The settings in force.
    pub settings: Settings,
    /// Each input partition, and the next offset to read there.
    pub positions: Vec<(i32, i64)>,
    /// How many records wait for later ones.
    pub held: usize,
    /// Every feed and its figures.
    pub feeds: Vec<(Option<Name>, Stats)>,
}

/// Restores a shard's state with every check, only to describe it. There may be none.
pub fn inspect(log: &mut impl StateLog) -> Result<Option<Summary>> {
    let Loaded::Saved(saved) = state::load(log, |_| ())? else { return Ok(None) };
    let machine = restore(&saved, log, &View::new())?;
    Ok(Some(Summary {
        writer: saved.manifest.writer,
        format: saved.format,
        snapshot_bytes: saved.snapshot.len(),
        journal_bytes: saved.journal.len(),
        layout: machine.layout().clone(),
        settings: machine.settings().clone(),
        positions: machine.positions().into(),
        held: machine.held(),
        feeds: machine.feeds().map(|(feed, stats)| (feed.cloned(), stats)).collect(),
    }))
}
