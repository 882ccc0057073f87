//! Joins the spellings of one mailbox.

use std::cmp::Reverse;

use super::address::{self, Address, skeleton};
use super::census::{Census, Id, group};
use super::name::Words;
use super::persons::{Persons, Reason};

/// How many signatures of one mailbox are compared, the busiest first. Only a forged one has more.
const MAX_COMPARED: usize = 64;

/// How well a name suits a person.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Contradicts,
    Possible,
    Agrees,
}

/// Joins signatures that reach the same mailbox, or would if they were unscrambled, unless their
/// names say otherwise. One that could be either of two persons joins neither.
pub fn join(persons: &mut Persons<'_>, census: &Census, words: &[Words], ids: &[Id]) {
    let address = |id| Address::of(census.address(id));
    let (scrambled, plain): (Vec<Id>, Vec<Id>) =
        ids.iter().partition(|&&id| address(id).is_scrambled());
    persons.join_by(&plain, |id| Some(census.address(id)), Reason::Mailbox);

    let mut join_alike = |mut alike: smallvec::SmallVec<Id, 4>, reason| {
        // Each looks for its person among those before it, so the best known come first.
        alike.sort_by_key(|&id| {
            (address(id).is_scrambled(), words[id as usize].is_empty(), Reverse(census[id].wrote))
        });
        for (place, &id) in alike.iter().enumerate().skip(1) {
            if reason == Reason::Scrambled && !address(id).is_scrambled() {
                continue;
            }
            let before = alike[..place.min(MAX_COMPARED)].iter().copied();
            let possible =
                |&other: &Id| reason != Reason::Scrambled || address(id).could_be(address(other));
            if let Some(other) = best_fit(persons, words, id, before.filter(possible)) {
                persons.join(other, id, reason);
            }
        }
    };
    let mailboxes = group(plain.iter().map(|&id| (address::mailbox(census.address(id)), id)));
    mailboxes.into_values().for_each(|alike| join_alike(alike, Reason::Mailbox));
    if !scrambled.is_empty() {
        let blurred = |id| [address(id).local, address(id).host].map(skeleton);
        let skeletons = group(ids.iter().map(|&id| (blurred(id), id)));
        skeletons.into_values().for_each(|alike| join_alike(alike, Reason::Scrambled));
    }
}

/// A signature of the one person among `others` that suits `id` best, unless `id` is one of them
/// already.
fn best_fit(
    persons: &mut Persons<'_>,
    words: &[Words],
    id: Id,
    others: impl Iterator<Item = Id>,
) -> Option<Id> {
    let (name, candidates) = (&words[id as usize], group(others.map(|id| (persons.root(id), id))));
    if candidates.contains_key(&persons.root(id)) {
        return None;
    }
    let fit = |other: &Words| match other {
        _ if name.agrees_with(other) => Fit::Agrees,
        _ if name.contradicts(other) => Fit::Contradicts,
        _ => Fit::Possible,
    };
    let fits = candidates.values().map(|ids| {
        let names = ids.iter().map(|&id| &words[id as usize]).filter(|name| !name.is_empty());
        (names.map(fit).max().unwrap_or(Fit::Possible), ids[0])
    });
    let fits: Vec<_> = fits.collect();
    let &(best, other) = fits.iter().max()?;
    let alone = fits.iter().filter(|fit| fit.0 == best).count() == 1;
    (alone && best != Fit::Contradicts).then_some(other)
}
