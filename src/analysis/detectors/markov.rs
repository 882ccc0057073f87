//! Markov clustering (van Dongen 2000): square the matrix of a random walk, raise its entries to a
//! power, and repeat until each node's flow has settled on a few attractors.

use rayon::prelude::*;

use super::TooLarge;
use crate::analysis::{Graph, Partition, Progress};

/// Entries below this are dropped, so a column keeps at most a thousand.
const PRUNE_BELOW: f64 = 1e-3;
const MAX_ROUNDS: usize = 100;
/// The most products in one squaring: about a minute's worth.
const MAX_PRODUCTS: f64 = 3e10;

/// Where one node's flow goes, by rising node.
type Column = Vec<(u32, f64)>;

pub fn detect(graph: &Graph, inflation: f64, progress: &Progress) -> Result<Partition, TooLarge> {
    // Loops keep the walk from alternating. They weigh as much as the lightest edge.
    let lightest = graph.edges().map(|edge| edge.2).min().unwrap_or(1);
    let column = |node: u32| {
        let total = (graph.strength(node) + u64::from(lightest)) as f64;
        let edges = graph.neighbours(node).iter().map(|next| (next.node, next.weight));
        edges
            .chain([(node, lightest)])
            .map(|(to, weight)| (to, f64::from(weight) / total))
            .collect()
    };
    let mut flow: Vec<Column> = graph.nodes().map(column).collect();

    for _ in 0..MAX_ROUNDS {
        let products: usize = flow.iter().flatten().map(|&(via, _)| flow[via as usize].len()).sum();
        if products as f64 > MAX_PRODUCTS {
            return Err(TooLarge(format!(
                "one round would take {products:.1e} products, over the limit of {MAX_PRODUCTS:.0e}"
            )));
        }
        let scratch = || (vec![0.0; flow.len()], vec![0; flow.len() + 1]);
        let columns = flow.par_iter().with_min_len(flow.len().div_ceil(64).max(256));
        let next = columns.map_init(scratch, |(sums, rows), column| {
            inflate(expand(&flow, column, sums, rows), inflation)
        });
        let next: Vec<Column> = next.collect();
        let settled = flow.iter().zip(&next).filter(|(old, new)| is_close(old, new)).count();
        progress.set(settled, flow.len());
        flow = next;
        if settled == flow.len() {
            break;
        }
    }

    // Attractors that share flow are one cluster. Any other node follows most of its own.
    let ties = graph.nodes().zip(&flow).flat_map(|(node, column)| {
        let (attracts, most) = (column.iter().any(|entry| entry.0 == node), heaviest(column).0);
        column
            .iter()
            .filter(move |entry| attracts || entry.0 == most)
            .map(move |entry| (node, entry.0))
    });
    Ok(Partition::joining(graph.len(), ties))
}

/// One column of the square. `sums` is all zeros before and after.
fn expand(flow: &[Column], column: &Column, sums: &mut [f64], rows: &mut [u32]) -> Column {
    let mut count = 0;
    for &(via, share) in column {
        for &(row, value) in &flow[via as usize] {
            rows[count] = row;
            count += usize::from(sums[row as usize] == 0.0);
            sums[row as usize] += share * value;
        }
    }
    rows[..count].iter().map(|&row| (row, std::mem::take(&mut sums[row as usize]))).collect()
}

/// Raises the entries to a power, scales them to sum to 1, and drops the small ones.
fn inflate(mut column: Column, power: f64) -> Column {
    // Measured against the largest, no power can turn all the entries to zero.
    let (keep, largest) = heaviest(&column);
    let raise = |x: f64| if power == 2.0 { x * x } else { libm::pow(x, power) };
    column.iter_mut().for_each(|entry| entry.1 = raise(entry.1 / largest));
    let total: f64 = column.iter().map(|entry| entry.1).sum();
    column.retain(|&(row, value)| value >= PRUNE_BELOW * total || row == keep);
    column.sort_unstable_by_key(|entry| entry.0);
    column.iter().map(|&(row, value)| (row, value / total)).collect()
}

/// The largest entry, or the first of several.
fn heaviest(column: &Column) -> (u32, f64) {
    let order = |a: &(u32, f64), b: &(u32, f64)| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0));
    column.iter().copied().max_by(order).expect("a column keeps its largest entry")
}

fn is_close(old: &Column, new: &Column) -> bool {
    let close = |(a, b): (&(u32, f64), &(u32, f64))| a.0 == b.0 && (a.1 - b.1).abs() <= 1e-5 * b.1;
    old.len() == new.len() && old.iter().zip(new).all(close)
}
