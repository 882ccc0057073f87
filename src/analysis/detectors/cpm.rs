//! Clique percolation (Palla et al. 2005): k-cliques chained through k − 1 shared nodes.
//!
//! All the k-cliques inside one maximal clique are chained, so it is enough to chain those.

use super::TooLarge;
use super::cliques::Cliques;
use crate::analysis::{Cover, Graph, Progress};

/// The most pairs of cliques that may be compared: some seconds' worth.
const MAX_COMPARISONS: usize = 1_000_000_000;

pub fn detect(graph: &Graph, k: usize, progress: &Progress) -> Result<Cover, TooLarge> {
    let cliques = Cliques::find(graph, k, progress)?;
    // For each node, its cliques that no chain has reached. The lists shrink as chains grow.
    let mut waiting = vec![Vec::new(); graph.len()];
    for clique in 0..cliques.len() as u32 {
        cliques.get(clique).iter().for_each(|&node| waiting[node as usize].push(clique));
    }
    let mut reached = vec![false; cliques.len()];
    // The clique that was last opened with each node in it, and the chain that it last joined.
    let (mut opened, mut joined) = (vec![u32::MAX; graph.len()], vec![u32::MAX; graph.len()]);
    let (mut communities, mut stack, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
    let (mut done, mut comparisons) = (0, 0);

    for first in 0..cliques.len() as u32 {
        if std::mem::replace(&mut reached[first as usize], true) {
            continue;
        }
        let mut community = Vec::new();
        stack.push(first);
        while let Some(clique) = stack.pop() {
            cliques.get(clique).clone_into(&mut nodes);
            for &node in &nodes {
                opened[node as usize] = clique;
                if std::mem::replace(&mut joined[node as usize], first) != first {
                    community.push(node);
                }
            }
            // Any k − 1 shared nodes include one that is not among the k − 2 busiest.
            nodes.sort_unstable_by_key(|&node| waiting[node as usize].len());
            for &node in &nodes[..nodes.len() - (k - 2)] {
                comparisons += waiting[node as usize].len();
                waiting[node as usize].retain(|&other| {
                    let shared =
                        cliques.get(other).iter().filter(|&&n| opened[n as usize] == clique);
                    if !reached[other as usize] && shared.count() >= k - 1 {
                        reached[other as usize] = true;
                        stack.push(other);
                    }
                    !reached[other as usize]
                });
            }
            if comparisons > MAX_COMPARISONS {
                let count = cliques.len();
                return Err(TooLarge(format!("its {count} maximal cliques overlap too much")));
            }
            done += 1;
            if done % 1024 == 0 {
                progress.set(cliques.len() + done, 2 * cliques.len());
            }
        }
        communities.push(community);
    }
    Ok(Cover::new(communities))
}
