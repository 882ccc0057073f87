//! Known groups of actors, and how far communities are from them (section 5.3).

use std::hash::Hash;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use foldhash::HashMap;

use super::TemporalGraph;
use crate::analysis::Cover;
use crate::model::Name;

const ACTOR_HEADINGS: [&str; 4] = ["node", "actor", "id", "name"];
const GROUP_HEADINGS: [&str; 4] = ["group", "community", "class", "label"];

/// Each actor's true group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Truth(HashMap<Name, Name>);

impl Truth {
    /// From pairs of actor and group.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<Name>, impl Into<Name>)>) -> Self {
        Self(pairs.into_iter().map(|(actor, group)| (actor.into(), group.into())).collect())
    }

    /// Reads a table with the columns `node` and `group`. If it has no others, it needs no header.
    pub fn read(file: &Path) -> Result<Self> {
        let read = || {
            let mut text = String::new();
            encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(file)?)
                .read_to_string(&mut text)?;
            Self::parse(&text)
        };
        read().with_context(|| format!("cannot read the truth in {}", file.display()))
    }

    /// An actor's group, if it is known.
    pub fn group(&self, actor: &str) -> Option<&Name> {
        self.0.get(actor)
    }

    fn parse(text: &str) -> Result<Self> {
        let mut tables = Vec::new();
        for separator in *b" |\t;," {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
            tables.push(
                reader.from_reader(text.as_bytes()).records().collect::<Result<Vec<_>, _>>()?,
            );
        }
        let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
        let fit = |rows: &Vec<StringRecord>| {
            (
                rows.iter().any(|row| header(row).is_some()),
                rows.iter().filter(|row| filled(row) == 2).count(),
            )
        };
        let rows = tables.into_iter().max_by_key(fit).unwrap_or_default();
        let named = rows.iter().enumerate().find_map(|(at, row)| Some((at + 1, header(row)?)));
        let (first, (actor, group)) = named.unwrap_or((0, (0, 1)));

        let mut truth = Self::default();
        for row in &rows[first..] {
            let line = row.position().map_or(0, csv::Position::line);
            ensure!(
                named.is_some() || filled(row) <= 2,
                "line {line} has more than two values, and no header names `node` and `group`"
            );
            let cell = |column| row.get(column).filter(|cell| !cell.is_empty());
            if let (Some(actor), Some(group)) = (cell(actor), cell(group))
                && let Some(other) = truth.0.insert(actor.into(), group.into())
                && other != group
            {
                bail!("line {line}: {actor:?} is in both {other:?} and {group:?}");
            }
        }
        ensure!(!truth.0.is_empty(), "no row has both a `node` and a `group`");
        Ok(truth)
    }
}

/// The columns of the actor and the group, if this row names them.
fn header(row: &StringRecord) -> Option<(usize, usize)> {
    let find = |name: &&str| row.iter().position(|cell| cell.eq_ignore_ascii_case(name));
    Some((ACTOR_HEADINGS.iter().find_map(find)?, GROUP_HEADINGS.iter().find_map(find)?))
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
