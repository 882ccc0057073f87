//! The aliases that are likely, and that the evidence does not settle.

use foldhash::HashMap;

use super::aliases::{Aliases, Suggestion};
use super::census::Census;
use super::decision::Decision;
use super::namesakes::Pair;
use crate::model::Name;

/// For each actor who has a busier namesake, the likeliest; the surest first.
pub fn list(decision: &Decision, census: &Census, aliases: &Aliases) -> Vec<Suggestion> {
    let mut pairs: Vec<_> = decision.pairs.iter().collect();
    pairs.sort_by(|a, b| a.chance().total_cmp(&b.chance()));
    // Each actor is given one person, who never leads back to it.
    let mut given = HashMap::<&Name, &Name>::default();
    let suggest = |pair: &Pair| {
        let [person, actor] = pair.ids.map(|id| decision.actors[id as usize].as_ref());
        let person = std::iter::successors(person, |name| given.get(name).copied()).last()?;
        let actor = actor.filter(|&actor| actor != person && aliases.person(actor).is_none())?;
        if given.contains_key(actor) {
            return None;
        }
        given.insert(actor, person);
        let (name, reason) = (census.name(pair.ids[1]).into(), pair.to_string());
        Some(Suggestion { actor: actor.clone(), person: person.clone(), name, reason })
    };
    pairs.into_iter().filter_map(suggest).collect()
}
