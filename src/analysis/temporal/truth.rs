//! Known groups of actors, and how far communities are from them (section 5.3).

use std::hash::Hash;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;

use super::TemporalGraph;
use crate::analysis::Cover;
use crate::files::{columns_of, open_text};
use crate::model::Name;

/// What else the columns `node` and `group` may be called.
const OTHER_HEADINGS: [[&str; 2]; 3] =
    [["actor", "group"], ["actor", "community"], ["node", "community"]];

/// Each actor's true group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Truth(HashMap<Name, Name>);

impl Truth {
    /// From pairs of actor and group.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<Name>, impl Into<Name>)>) -> Self {
        Self(pairs.into_iter().map(|(actor, group)| (actor.into(), group.into())).collect())
    }

    /// Reads a table with the columns `node` and `group`.
    pub fn read(file: &Path) -> Result<Self> {
        let read = || {
            let mut text = String::new();
            open_text(file)?.read_to_string(&mut text)?;
            Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"))
        };
        read().with_context(|| format!("cannot read the truth in {}", file.display()))
    }

    /// An actor's group, if it is known.
    pub fn group(&self, actor: &str) -> Option<&Name> {
        self.0.get(actor)
    }

    fn parse(text: &str) -> Result<Self> {
        let other = || OTHER_HEADINGS.into_iter().find_map(|names| columns_of(text, names).ok());
        let rows = columns_of(text, ["node", "group"]).or_else(|error| other().ok_or(error))?;
        let mut truth = Self::default();
        for (line, [actor, group]) in rows.iter().filter(|row| !row.1.contains(&String::new())) {
            if let Some(other) = truth.0.insert(actor.into(), group.into())
                && other != group
            {
                bail!("line {line}: {actor:?} is in both {other:?} and {group:?}");
            }
        }
        ensure!(!truth.0.is_empty(), "no row has both a `node` and a `group`");
        Ok(truth)
    }
}

impl TemporalGraph<'_> {
    /// The share of pairs of nodes that are together in the communities and apart in the truth, or
    /// the reverse: one minus the Rand index. None if the truth covers fewer than two nodes.
    ///
    /// Nodes of actors with no true group are left out. A node in several communities counts in the
    /// largest, and a node in none stands alone.
    pub fn dissimilarity(&self, cover: &Cover, truth: &Truth) -> Option<f64> {
        let known = self.nodes.iter().zip(self.homes(cover)).filter_map(|(node, homes)| {
            Some((truth.group(self.name(node.actor))?, homes.first().copied()))
        });
        let known: Vec<_> = known.collect();
        let placed = || known.iter().filter(|(_, home)| home.is_some());
        let in_truth = pairs(known.iter().map(|(group, _)| group));
        let in_found = pairs(placed().map(|(_, home)| home));
        let all = pairs(known.iter().map(|_| ()));
        (all > 0).then(|| (in_truth + in_found - 2 * pairs(placed())) as f64 / all as f64)
    }
}

/// How many pairs of these are equal.
fn pairs<T: Hash + Eq>(values: impl Iterator<Item = T>) -> u64 {
    let mut counts = HashMap::<T, u64>::default();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.values().map(|count| count * (count - 1) / 2).sum()
}
