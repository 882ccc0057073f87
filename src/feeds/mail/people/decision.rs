//! Decides, from the whole census, who is who.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::address::Address;
use super::aliases::{Aliases, Suggestion};
use super::census::{Census, Id, group};
use super::name::Words;
use super::namesakes::{self, Pair};
use super::persons::{Persons, Reason};
use super::roles::{Conduct, Judge, Patterns, Role};
use super::spellings;
use crate::feeds::Outlet;
use crate::model::Name;

/// Every signature's role and actor, by id.
pub struct Decision {
    pub roles: Vec<Role>,
    pub actors: Vec<Option<Name>>,
    /// Each join that is new, and why.
    pub joins: Vec<(Id, Id, Reason)>,
    /// Persons whom the alias table would rename, each with the name that stays.
    pub unrenamed: Vec<(Name, Name)>,
    /// Namesakes who may or may not have been joined.
    pairs: Vec<Pair>,
}

impl Decision {
    pub fn new(census: &Census, judge: &Judge, aliases: &Aliases, outlet: &Outlet<'_>) -> Self {
        let words: Vec<_> = census.ids().map(|id| Words::of(census.name(id))).collect();
        let alias = |name: &str| {
            let printed = || aliases.person(&outlet.printed(name));
            (!aliases.is_empty()).then(|| aliases.person(name).or_else(printed))?
        };
        let mut roles = judge.roles(census, &words, |name| alias(name).is_some(), &outlet.ledger);
        let has_address = |id: Id| roles[id as usize] == Role::Person;
        let label = |id| if has_address(id) { census.address(id).into() } else { via(census, id) };
        let is_member = |id: Id| {
            matches!(roles[id as usize], Role::Shared | Role::List)
                && census[id].wrote > 0
                && !["", Address::of(census.address(id)).local].contains(&census.name(id))
        };
        let people: Vec<_> = census.ids().filter(|&id| has_address(id) || is_member(id)).collect();
        let (owners, members): (Vec<Id>, Vec<Id>) = people.iter().partition(|&&id| has_address(id));

        let sent_as = |id: Id| census[id].actor.as_deref();
        let own_alias = |id| alias(&label(id)).or_else(|| alias(sent_as(id)?));
        let mut persons = Persons::new(census, own_alias);
        persons.join_by(people.iter().filter_map(|&id| Some((own_alias(id)?, id))), Reason::Alias);
        let remembered = people.iter().filter_map(|&id| Some((sent_as(id)?, id)));
        persons.join_by(remembered, Reason::Remembered);
        let signed = |id: Id| {
            let name = words[id as usize].sorted();
            (census.address(id), name.is_empty().then(|| census.name(id)), name)
        };
        persons.join_by(members.iter().map(|&id| (signed(id), id)), Reason::Mailbox);
        persons.join_by(members.iter().map(|&id| (label(id), id)), Reason::Mailbox);
        spellings::join(&mut persons, census, &words, &owners);
        let pairs = namesakes::pairs(&mut persons, census, &words, &people, has_address);
        for pair in pairs.iter().filter(|pair| pair.is_one_person()) {
            let clue = pair.clue.unwrap_or_default().0;
            persons.join(pair.ids[0], pair.ids[1], Reason::Namesake(clue));
        }

        let mut sets = persons.sets(&people);
        sets.sort_by_cached_key(|set| Reverse(activity(census, set)));
        let (mut naming, everyone) = (Naming::new(census, &people), Conduct::of(census, &people));
        let (mut actors, mut overruled) = (vec![None; census.len()], Vec::new());
        for set in &sets {
            let alias = persons.alias(set[0]);
            let actor = naming.choose(set, alias, label, has_address);
            let named = |patterns: &Patterns| {
                patterns.has(&actor) || set.iter().any(|&id| patterns.has(census.address(id)))
            };
            let is_robot = Conduct::of(census, set).is_robots(everyone);
            if named(&judge.leave_out) && !named(&judge.keep) {
                overruled.push((set, Role::LeftOut));
            } else if is_robot && alias.is_none() && !named(&judge.keep) {
                overruled.push((set, Role::Robot));
            }
            set.iter().for_each(|&id| actors[id as usize] = Some(actor.clone()));
        }
        let mut joins = std::mem::take(&mut persons.joins);
        joins.retain(|&(a, b, _)| {
            label(a) != label(b) && (sent_as(a).is_none() || sent_as(a) != sent_as(b))
        });
        for (set, role) in overruled {
            set.iter().for_each(|&id| roles[id as usize] = role);
        }
        Self { roles, actors, joins, unrenamed: naming.unrenamed, pairs }
    }

    /// For each actor who has a busier namesake, the likeliest; the surest first.
    pub fn suggestions(&self, census: &Census, aliases: &Aliases) -> Vec<Suggestion> {
        let chance = |pair: &Pair| pair.namesakes * pair.clue.map_or(1.0, |clue| clue.1);
        let mut pairs: Vec<_> = self.pairs.iter().collect();
        pairs.sort_by(|a, b| chance(a).total_cmp(&chance(b)));
        // Each actor is given one person, who never leads back to it.
        let mut given = HashMap::<&Name, &Name>::default();
        let suggest = |pair: &&Pair| {
            let [person, actor] = pair.ids.map(|id| self.actors[id as usize].as_ref());
            let (person, actor) = (person?, actor?);
            let person =
                std::iter::successors(Some(person), |name| given.get(name).copied()).last()?;
            if person == actor || given.contains_key(actor) || aliases.person(actor).is_some() {
                return None;
            }
            given.insert(actor, person);
            let name = census.name(pair.ids[1]).into();
            Some(Suggestion {
                actor: actor.clone(),
                person: person.clone(),
                name,
                reason: pair.to_string(),
            })
        };
        pairs.iter().filter_map(suggest).collect()
    }
}

/// How a member of a shared address is known: `ana ruiz via dev`.
pub fn via(census: &Census, id: Id) -> Name {
    compact_str::format_compact!(
        "{} via {}",
        census.name(id),
        Address::of(census.address(id)).local
    )
}

fn activity(census: &Census, ids: &[Id]) -> (u64, u64) {
    (census.total(ids, |profile| profile.wrote), census.total(ids, |profile| profile.received))
}

/// Gives each person an actor that no other has.
struct Naming<'c> {
    census: &'c Census,
    sent: HashSet<&'c str>,
    /// Those of them that are a person's address. If the person is parted, it goes with that.
    addresses: HashSet<&'c str>,
    taken: HashSet<Name>,
    unrenamed: Vec<(Name, Name)>,
}

impl<'c> Naming<'c> {
    fn new(census: &'c Census, people: &[Id]) -> Self {
        let sent = census.ids().filter_map(|id| census[id].actor.as_deref()).collect();
        let is_own = |&&id: &&Id| census[id].actor.as_deref() == Some(census.address(id));
        let addresses = people.iter().filter(is_own).map(|&id| census.address(id)).collect();
        Self { census, sent, addresses, taken: HashSet::default(), unrenamed: Vec::new() }
    }

    /// A name that was sent stays, since to the service a new one is a newcomer. Failing that, it
    /// is the alias table's, or else the person's most readable and busiest address.
    fn choose(
        &mut self,
        set: &[Id],
        alias: Option<&str>,
        label: impl Fn(Id) -> Name,
        has_address: impl Fn(Id) -> bool,
    ) -> Name {
        let census = self.census;
        let sent = group(set.iter().filter_map(|&id| Some((census[id].actor.as_ref()?, id))));
        let free = sent.iter().filter(|(name, ids)| {
            let is_ours = || ids.iter().any(|&id| census.address(id) == name.as_str());
            !self.taken.contains(**name) && (!self.addresses.contains(name.as_str()) || is_ours())
        });
        let kept = free.rev().max_by_key(|(_, ids)| activity(census, ids)).map(|(name, _)| *name);
        let actor = kept.cloned().unwrap_or_else(|| {
            let addresses = group(set.iter().map(|&id| (label(id), id)));
            let best = addresses.into_iter().rev().max_by_key(|(name, ids)| {
                (has_address(ids[0]), !Address::of(name).is_scrambled(), activity(census, ids))
            });
            let (address, ids) = best.expect("no set is empty");
            // Two people's addresses may be scrambled alike.
            let signed = compact_str::format_compact!("{} via {address}", census.name(ids[0]));
            let is_free = |name: &Name| !self.taken.contains(name) && !self.sent.contains(&**name);
            alias.map(Name::from).into_iter().chain([address]).find(is_free).unwrap_or(signed)
        });
        if let Some(alias) = alias.filter(|&alias| alias != actor) {
            self.unrenamed.push((alias.into(), actor.clone()));
        }
        self.taken.insert(actor.clone());
        actor
    }
}
