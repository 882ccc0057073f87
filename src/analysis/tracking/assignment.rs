//! The heaviest one-to-one matching of a sparse bipartite graph.
//!
//! This is the Hungarian method with shortest augmenting paths. Each search stays near its row,
//! where a dense solver would spend the cube of a snapshot's communities.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashMap;

use super::Id;

/// What a row can be given: a real column, or its own way of staying unmatched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Column {
    Real(Id),
    Nothing(Id),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    column: Column,
    row: Id,
    weight: i128,
}

/// Takes (row, column, weight) edges, and returns the chosen (row, column) pairs in order.
pub fn heaviest_matching(edges: impl IntoIterator<Item = (Id, Id, i128)>) -> Vec<(Id, Id)> {
    let mut rows: BTreeMap<Id, Vec<Edge>> = BTreeMap::new();
    for (row, column, weight) in edges {
        let unmatched = || vec![Edge { column: Column::Nothing(row), row, weight: 0 }];
        let edge = Edge { column: Column::Real(column), row, weight };
        rows.entry(row).or_insert_with(unmatched).push(edge);
    }
    let mut prices: HashMap<Column, i128> = HashMap::default();
    let mut owners: BTreeMap<Column, Edge> = BTreeMap::new();
    for options in rows.values() {
        let profit = |edge: &Edge| edge.weight - prices.get(&edge.column).unwrap_or(&0);
        // The least loss at which each column can be reached, and the column left to reach it.
        let mut reached: BTreeMap<Column, (i128, Edge, Option<Column>)> = BTreeMap::new();
        let mut queue: BinaryHeap<_> =
            options.iter().map(|edge| Reverse((-profit(edge), *edge, None))).collect();
        let (total, free) = loop {
            let Reverse((loss, edge, left)) = queue.pop().expect("a row can stay unmatched");
            if reached.contains_key(&edge.column) {
                continue;
            }
            reached.insert(edge.column, (loss, edge, left));
            let Some(owner) = owners.get(&edge.column) else { break (loss, edge.column) };
            let evict =
                |next: &Edge| (loss + profit(owner) - profit(next), *next, Some(edge.column));
            queue.extend(rows[&owner.row].iter().map(evict).map(Reverse));
        };
        for column in std::iter::successors(Some(free), |column| reached[column].2) {
            owners.insert(column, reached[&column].1);
        }
        for (column, (loss, ..)) in reached {
            *prices.entry(column).or_default() += total - loss;
        }
    }
    let pair = |edge: Edge| match edge.column {
        Column::Real(column) => Some((edge.row, column)),
        Column::Nothing(_) => None,
    };
    let mut pairs: Vec<_> = owners.into_values().filter_map(pair).collect();
    pairs.sort_unstable();
    pairs
}
