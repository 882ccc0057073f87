//! Decides, from the whole census, who is who.

use std::cmp::Reverse;

use compact_str::format_compact;

use super::address::Address;
use super::aliases::Aliases;
use super::census::{Census, Id};
use super::name::{Words, pieces};
use super::namesakes::{self, Pair};
use super::naming::Naming;
use super::persons::{Persons, Reason};
use super::roles::{Conduct, Judge, Patterns, Role};
use super::spellings;
use crate::feeds::Outlet;
use crate::model::Name;

/// Every signature's role and actor, by id.
pub struct Decision {
    pub roles: Vec<Role>,
    pub actors: Vec<Option<Name>>,
    /// Each join that is new.
    pub joins: Vec<Join>,
    /// Persons whom the alias table would rename, each with the name that stays.
    pub unrenamed: Vec<(Name, Name)>,
    /// Namesakes, who may or may not have been joined.
    pub pairs: Vec<Pair>,
}

/// Two signatures that were found to be one person.
pub struct Join {
    /// The [label](Facts::label) of each.
    pub labels: [Name; 2],
    /// The second of them.
    pub joiner: Id,
    pub reason: Reason,
}

impl Decision {
    /// Gives each address a role, joins signatures into persons, and then names each person and
    /// judges their conduct as a whole.
    pub fn new(census: &Census, judge: &Judge, aliases: &Aliases, outlet: &Outlet<'_>) -> Self {
        let alias = |name: &str| {
            let printed = || aliases.person(&outlet.printed(name));
            (!aliases.is_empty()).then(|| aliases.person(name).or_else(printed))?
        };
        let words: Vec<_> = census.ids().map(|id| Words::of(census.name(id))).collect();
        let roles = judge.roles(census, &words, |name| alias(name).is_some(), &outlet.ledger);
        let facts = Facts { census, words: &words, roles: &roles, alias: &alias };
        let people: Vec<_> = census.ids().filter(|&id| facts.is_someone(id)).collect();
        let (mut persons, pairs) = facts.join(&people);

        let mut sets = persons.sets(&people);
        sets.sort_by_cached_key(|set| Reverse(census.activity(set)));
        let (mut naming, everyone) = (Naming::new(&facts), Conduct::of(census, &people));
        let (mut verdicts, mut actors) = (roles.clone(), vec![None; census.len()]);
        for set in &sets {
            let alias = persons.alias(set[0]);
            let actor = naming.choose(set, alias);
            let is_in = |patterns: &Patterns| {
                patterns.has(&actor) || set.iter().any(|&id| patterns.has(census.address(id)))
            };
            let is_robot = alias.is_none() && Conduct::of(census, set).is_robots(everyone);
            let verdict = is_in(&judge.leave_out).then_some(Role::LeftOut);
            let verdict =
                verdict.or(is_robot.then_some(Role::Robot)).filter(|_| !is_in(&judge.keep));
            for &id in set {
                match verdict {
                    Some(role) => verdicts[id as usize] = role,
                    None => actors[id as usize] = Some(actor.clone()),
                }
            }
        }
        let joins = persons.joins.into_iter().filter_map(|(a, b, reason)| {
            let were_one = facts.sent_as(a).is_some() && facts.sent_as(a) == facts.sent_as(b);
            let labels = [a, b].map(|id| facts.label(id));
            (!were_one && labels[0] != labels[1]).then_some(Join { labels, joiner: b, reason })
        });
        let joins = joins.collect();
        Self { roles: verdicts, actors, joins, unrenamed: naming.unrenamed, pairs }
    }
}

/// What is known of each signature before any are joined.
pub struct Facts<'f> {
    pub census: &'f Census,
    words: &'f [Words],
    roles: &'f [Role],
    /// The person that the alias table gives an address or an actor.
    pub alias: &'f dyn Fn(&str) -> Option<&'f str>,
}

impl<'f> Facts<'f> {
    /// Whether the address is the signer's own.
    pub fn has_address(&self, id: Id) -> bool {
        self.roles[id as usize] == Role::Person
    }

    /// Whether it has an address, or has written from a shared one under a name of its own.
    fn is_someone(&self, id: Id) -> bool {
        self.has_address(id)
            || matches!(self.roles[id as usize], Role::Shared | Role::List)
                && self.census[id].wrote > 0
                && !["", self.local(id)].contains(&self.census.name(id))
    }

    fn local(&self, id: Id) -> &str {
        Address::of(self.census.address(id)).local
    }

    /// Its address, or for a member of a shared one, a name such as `ana ruiz via dev`.
    pub fn label(&self, id: Id) -> Name {
        if self.has_address(id) {
            self.census.address(id).into()
        } else {
            format_compact!("{} via {}", self.census.name(id), self.local(id))
        }
    }

    pub fn sent_as(&self, id: Id) -> Option<&'f str> {
        self.census[id].actor.as_deref()
    }

    /// Joins `people`, by the strongest evidence first.
    fn join(&self, people: &[Id]) -> (Persons<'f>, Vec<Pair>) {
        let Self { census, words, .. } = *self;
        let alias = |id| (self.alias)(&self.label(id)).or_else(|| (self.alias)(self.sent_as(id)?));
        let mut persons = Persons::new(census, alias);
        persons.join_by(people, alias, Reason::Alias);
        persons.join_by(people, |id| self.sent_as(id), Reason::Remembered);

        let (owners, members): (Vec<Id>, Vec<Id>) =
            people.iter().partition(|&&id| self.has_address(id));
        let signed = |id| {
            let mut name: Vec<_> = pieces(census.name(id)).collect();
            name.sort_unstable();
            Some((census.address(id), name))
        };
        persons.join_by(&members, signed, Reason::Mailbox);
        persons.join_by(&members, |id| Some(self.label(id)), Reason::Mailbox);
        spellings::join(&mut persons, census, words, &owners);

        let pairs =
            namesakes::pairs(&mut persons, census, words, people, |id| self.has_address(id));
        for pair in &pairs {
            if let Some(clue) = pair.proof() {
                persons.join(pair.ids[0], pair.ids[1], Reason::Namesake(clue));
            }
        }
        (persons, pairs)
    }
}
