//! The test for a split: the newest links fall into two parts, which the earlier ones joined.

use super::bisect::{Bisection, Cut};
use super::series::{Appetite, Finding, PERSISTENCE, Scope, Series, Share};
use super::subgraph::{Edge, Pulse};
use crate::engine::window::Window;

/// The parts are apart when no more than this share of the expected contacts crosses.
const APART: f64 = 0.25;
/// A cut that is crossed more freely than this is not worth polishing.
const PROMISING: f64 = 0.45;
/// They were together when at least this share did.
const TOGETHER: f64 = 0.6;

/// The fewest newest slabs in which a community usually has enough contacts to prove a cut.
pub fn reach(window: &Window, members: usize, usual: Pulse) -> Option<usize> {
    // With none across, each contact scores ln 2, and each member costs as much.
    let enough = 1.5 * members as f64 + 12.0;
    let mut expected = 0.0;
    let oldest = window.slabs().take(window.length()).position(|slab| {
        expected += usual.presence() * slab.contacts as f64;
        expected >= enough
    });
    oldest.map(|age| PERSISTENCE.max(age + 1))
}

/// Looks for a cut in the newest `slabs`, and says whether it is worth a [`test`].
pub fn screen(
    bisection: &mut Bisection,
    members: usize,
    inner: &[Edge],
    slabs: usize,
    seed: u64,
) -> bool {
    load(bisection, members, inner, slabs);
    bisection.search(seed);
    if bisection.cut().mixing() > PROMISING {
        return false;
    }
    bisection.polish();
    let cut = bisection.cut();
    let surprise = Share { hits: cut.across, trials: cut.total() }.surprise(cut.expected());
    cut.mixing() <= 1.5 * APART && surprise >= 0.9 * cost(bisection.sizes())
}

/// The logarithm of the number of cuts of these sizes, or a little more.
fn cost(sizes: [usize; 2]) -> f64 {
    let all = (sizes[0] + sizes[1]) as f64;
    sizes
        .into_iter()
        .filter(|&size| size > 0)
        .map(|size| size as f64 * libm::log(all / size as f64))
        .sum()
}

/// Tests the cut that `bisection` holds against all of `inner`, which fills the scope. On a
/// finding, `bisection` holds the parts.
pub fn test(
    bisection: &mut Bisection,
    members: usize,
    inner: &[Edge],
    scope: Scope,
    appetite: Appetite,
    min_size: usize,
) -> Option<Finding> {
    let crossing = |bisection: &Bisection| {
        let mut series = Series::new(scope.depth);
        contacts(bisection, inner)
            .for_each(|(edge, sides)| series.count(edge.age.into(), sides[0] != sides[1]));
        series
    };
    let series = crossing(bisection);
    let falls =
        series.shifts(scope.least_before).filter(|shift| shift.after.rate() < shift.before.rate());
    let slabs = falls
        .filter(|shift| shift.lasts())
        .max_by(|a, b| a.surprise().total_cmp(&b.surprise()))?
        .slabs;
    load(bisection, members, inner, slabs);
    bisection.polish();
    let series = crossing(bisection);
    let shift = series.shift(slabs);

    // A pair that keeps in touch says much the same in every slab, so it counts 1 + ln(slabs).
    let (newer, older): (Vec<_>, Vec<_>) =
        contacts(bisection, inner).partition(|(edge, _)| usize::from(edge.age) < slabs);
    let (after, before) = (cut_of_pairs(newer), cut_of(&older));
    let sizes = bisection.sizes();
    let whole = |side: usize| sizes[side] >= min_size && after.within[side] >= sizes[side] as f64;
    let parted = match appetite {
        Appetite::Low => after.mixing() <= APART && before.mixing() >= TOGETHER,
        Appetite::High => 2.0 * after.mixing() <= before.mixing(),
    };
    if !(shift.lasts() && whole(0) && whole(1) && parted) {
        return None;
    }
    // The earlier links had no say in the cut, so they give a fair rate for it. The later ones chose
    // it from all the cuts of its size, and pay for that.
    let rate = shift.before.rate();
    let doubt = (shift.dispersion() * rate * (1.0 - rate) / shift.before.trials).sqrt();
    let usual = after.expected().min(rate - doubt);
    let now = Share { hits: after.across, trials: after.total() };
    let score = (now.surprise(usual) - cost(sizes)) / shift.dispersion();
    (now.rate() < usual).then_some(Finding { slabs, depth: scope.depth, score })
}

fn load(bisection: &mut Bisection, members: usize, inner: &[Edge], slabs: usize) {
    let newest = inner.iter().filter(|edge| edge.is_contact_within(slabs));
    bisection.load(members, newest.map(|edge| (edge.from, edge.to, 1.0)));
}

/// The contacts whose ends both have a side.
fn contacts<'a>(
    bisection: &Bisection,
    inner: &'a [Edge],
) -> impl Iterator<Item = (&'a Edge, [bool; 2])> {
    let sides =
        |edge: &'a Edge| Some((edge, [bisection.side(edge.from)?, bisection.side(edge.to)?]));
    inner.iter().filter(|edge| edge.contact).filter_map(sides)
}

fn cut_of(contacts: &[(&Edge, [bool; 2])]) -> Cut {
    let mut cut = Cut::default();
    contacts.iter().for_each(|&(_, sides)| cut.add(sides, 1.0));
    cut
}

fn cut_of_pairs(mut contacts: Vec<(&Edge, [bool; 2])>) -> Cut {
    contacts.sort_unstable_by_key(|(edge, _)| (edge.from, edge.to));
    let mut cut = Cut::default();
    for pair in contacts.chunk_by(|(a, _), (b, _)| (a.from, a.to) == (b.from, b.to)) {
        cut.add(pair[0].1, 1.0 + libm::log(pair.len() as f64));
    }
    cut
}
