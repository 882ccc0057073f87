//! Gives each person an actor that no other has.

use compact_str::format_compact;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::address::Address;
use super::census::{Id, group};
use super::decision::Facts;
use crate::model::Name;

pub struct Naming<'f> {
    facts: &'f Facts<'f>,
    sent: HashSet<&'f str>,
    /// The digests of the names that have been chosen.
    taken: HashSet<u64>,
    /// Persons whom the alias table would rename, each with the name that stays.
    pub unrenamed: Vec<(Name, Name)>,
}

impl<'f> Naming<'f> {
    pub fn new(facts: &'f Facts<'f>) -> Self {
        let sent = facts.census.ids().filter_map(|id| facts.sent_as(id)).collect();
        Self { facts, sent, taken: HashSet::default(), unrenamed: Vec::new() }
    }

    /// A name that was sent stays, since to the service a new one is a newcomer. Call this for
    /// the busiest person first.
    pub fn choose(&mut self, set: &[Id], alias: Option<&str>) -> Name {
        let actor = self.kept(set, alias).map_or_else(|| self.fresh(set, alias), Name::from);
        if let Some(alias) = alias.filter(|&alias| alias != actor) {
            self.unrenamed.push((alias.into(), actor.clone()));
        }
        self.taken.insert(xxh3_64(actor.as_bytes()));
        actor
    }

    fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(&xxh3_64(name.as_bytes()))
    }

    /// The busiest name that the person was sent under, unless it is now someone else's.
    fn kept(&self, set: &[Id], alias: Option<&str>) -> Option<&'f str> {
        let facts = self.facts;
        let sent = group(set.iter().filter_map(|&id| Some((facts.sent_as(id)?, id))));
        let is_ours = |name| {
            !self.is_taken(name) && (facts.alias)(name).is_none_or(|person| Some(person) == alias)
        };
        let ours = sent.into_iter().rev().filter(|&(name, _)| is_ours(name));
        ours.max_by_key(|(_, ids)| facts.census.activity(ids)).map(|(name, _)| name)
    }

    /// The alias table's name, or else the person's most readable and busiest address.
    fn fresh(&self, set: &[Id], alias: Option<&str>) -> Name {
        let facts = self.facts;
        let labels = group(set.iter().map(|&id| (facts.label(id), id)));
        let best = labels.into_iter().rev().max_by_key(|(label, ids)| {
            let is_readable = !Address::of(label).is_scrambled();
            (facts.has_address(ids[0]), is_readable, facts.census.activity(ids))
        });
        let (label, ids) = best.expect("no set is empty");
        // Two people's addresses may be scrambled alike.
        let name = Some(facts.census.name(ids[0])).filter(|name| !name.is_empty());
        let signed = format_compact!("{} via {label}", name.unwrap_or("someone"));
        let is_free = |name: &Name| !self.is_taken(name) && !self.sent.contains(&**name);
        alias.map(Name::from).into_iter().chain([label]).find(is_free).unwrap_or(signed)
    }
}
