//! Tells people from lists, relays and robots.

use anyhow::ensure;
use foldhash::HashSet;
use regex::RegexSet;
use serde::{Deserialize, Serialize};

use super::address::{self, Address};
use super::census::{Census, Id, group};
use super::name::Words;
use super::rules::{LIST_SERVICE, LIST_WORDS, Look, ROBOT_ENDINGS, look};
use crate::config::feeds::Mail;
use crate::feeds::Ledger;
use crate::feeds::key::Key;

/// How many people must write to a silent address to make it a list. The smallest working group
/// has this many.
pub const LIST_WRITERS: usize = 4;
/// How many lists must have a word in their addresses for it to be a word for lists, as `linux` is
/// among the kernel's. Two may share one by chance.
const LISTS_WITH_A_WORD: usize = 3;
/// A silent address is a person's if one mail in this many gives it a person's name. Mail programs
/// add names from the address book, but tools that send patches do not.
const NAMED_ONE_IN: u64 = 5;
/// How many threads a sender must start to be judged by its conduct.
const ROBOT_THREADS: u64 = 20;
/// A robot answers less than once for this many threads. It may seem to, when it follows up a mail
/// of its own that is no longer at hand.
const THREADS_PER_ANSWER: u64 = 20;
/// So many threads are tireless: years of a busy person's questions.
const TIRELESS_THREADS: u64 = 100;
/// One mail in this many is a flood. People who never answer have been seen to write 1 in 100.
const FLOOD_ONE_IN: u64 = 50;
/// Answers to fewer than one mail in this many are few. On a list, every other mail is an answer.
const FEW_ONE_IN: u64 = 4;
/// Under one mail in this many may be forged. Spam borrows the address of a list's regular, but
/// seldom.
const FORGED_ONE_IN: u64 = 10;

/// What a signature is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The address is one person's.
    Person,
    /// Several people write from the address, and their names tell them apart.
    Shared,
    /// As `Shared`, but mail to the address goes to a list.
    List,
    Robot,
    /// The settings leave it out.
    LeftOut,
}

/// Addresses in which `*` stands for any text.
#[derive(Debug)]
pub struct Patterns(RegexSet);

impl Patterns {
    fn new(setting: &str, patterns: &[String]) -> anyhow::Result<Self> {
        let compile = |pattern: &String| {
            let text = address::read(pattern).map_or_else(|| pattern.to_lowercase(), Into::into);
            ensure!(
                text.contains(['@', '*']) || text.contains(" via "),
                "{pattern:?} in `{setting}` is not an address, nor a pattern such as *@example.org"
            );
            Ok(format!("^{}$", regex::escape(text.trim()).replace(r"\*", ".*")))
        };
        Ok(Self(RegexSet::new(patterns.iter().map(compile).collect::<Result<Vec<_>, _>>()?)?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, address: &str) -> bool {
        !self.is_empty() && self.0.is_match(address)
    }
}

/// Gives addresses their roles. The user's patterns overrule all else.
#[derive(Debug)]
pub struct Judge {
    lists: Patterns,
    pub leave_out: Patterns,
    pub keep: Patterns,
}

impl Judge {
    pub fn new(settings: &Mail) -> anyhow::Result<Self> {
        Ok(Self {
            lists: Patterns::new("lists", &settings.lists)?,
            leave_out: Patterns::new("leave_out", &settings.leave_out)?,
            keep: Patterns::new("keep", &settings.keep)?,
        })
    }

    /// Whether the settings or a mail's headers have named this list.
    fn is_named_list(&self, address: &str, ledger: &Ledger) -> bool {
        (self.lists.has(address) || ledger.has(list_key(address))) && !self.keep.has(address)
    }

    /// Whether an address is a list or a relay, by more than its conduct.
    pub fn is_go_between(&self, address: &str, ledger: &Ledger) -> bool {
        matches!(look(address), Some(Look::Relay | Look::ListHost))
            || self.is_named_list(address, ledger)
    }

    /// Whether this is an address such as `dev-request@` or `dev+help@`, for a list `dev@`.
    fn runs_a_list(&self, address: &str, ledger: &Ledger) -> bool {
        Address::of(address).local.contains(['-', '+']) && {
            let list = LIST_SERVICE.replace(address, "$1$2");
            list != address && self.is_named_list(&list, ledger)
        }
    }

    /// Every signature's role, by id. `has_alias` says whether the user gave an address a person.
    pub fn roles(
        &self,
        census: &Census,
        words: &[Words],
        has_alias: impl Fn(&str) -> bool,
        ledger: &Ledger,
    ) -> Vec<Role> {
        let addresses = group(census.ids().map(|id| (census.address(id), id)));
        let is_vouched_for = |address| self.keep.has(address) || has_alias(address);
        let accounts = addresses.values().map(|ids| Account { census, words, ids });
        let role = |account: Account<'_>| match account.address() {
            address if self.keep.has(address) => Role::Person,
            address if self.runs_a_list(address, ledger) => Role::Robot,
            address if self.is_named_list(address, ledger) => Role::List,
            address if has_alias(address) && !account.was_shared() => Role::Person,
            _ => account.apparent_role(),
        };
        let plain: Vec<_> = accounts.clone().map(role).collect();
        let lists = addresses.keys().zip(&plain).filter(|(_, role)| **role == Role::List);
        let list_words = list_words(lists.map(|(address, _)| *address));
        let mut roles = vec![Role::Person; census.len()];
        for ((address, account), role) in addresses.keys().zip(accounts).zip(plain) {
            let is_list = role == Role::Person && account.acts_like_a_list(&list_words);
            for &id in account.ids {
                roles[id as usize] = match role {
                    Role::Person if is_vouched_for(address) => role,
                    Role::Person if is_list => Role::List,
                    Role::Person | Role::Shared if is_robots_name(census.name(id)) => Role::Robot,
                    _ => role,
                };
            }
        }
        roles
    }
}

/// The words that lists have in their addresses: anywhere, or among these.
fn list_words<'a>(lists: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    let counts = group(lists.flat_map(local_words).map(|word| (word, 0)));
    let usual = counts.into_iter().filter(|(_, lists)| lists.len() >= LISTS_WITH_A_WORD);
    usual.map(|(word, _)| word).chain(LIST_WORDS).collect()
}

fn local_words(address: &str) -> impl Iterator<Item = &str> {
    let local = Address::of(address).local.split('+').next().unwrap_or_default();
    local.split(['-', '_', '.']).filter(|word| word.len() > 1)
}

pub fn list_key(address: &str) -> Key {
    Key::of(["list", address])
}

/// Whether a name says that it is a program's.
fn is_robots_name(name: &str) -> bool {
    ROBOT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What some signatures have written, together.
#[derive(Clone, Copy)]
pub struct Conduct {
    wrote: u64,
    opened: u64,
    answered: u64,
    drew: u64,
}

impl Conduct {
    pub fn of(census: &Census, ids: &[Id]) -> Self {
        Self {
            wrote: census.total(ids, |profile| profile.wrote),
            opened: census.total(ids, |profile| profile.opened),
            answered: census.total(ids, |profile| profile.answered),
            drew: census.total(ids, |profile| profile.drew),
        }
    }

    /// Whether it never answers where others do, and writes much. A person whose mail program marks
    /// no answers shows one of the three signs of that at most.
    pub fn is_robots(self, everyone: Self) -> bool {
        let others_answer =
            (everyone.answered - self.answered) * FEW_ONE_IN > everyone.wrote - self.wrote;
        let signs = [
            self.opened >= TIRELESS_THREADS,
            self.wrote * FLOOD_ONE_IN >= everyone.wrote,
            self.drew * FEW_ONE_IN < self.opened,
        ];
        others_answer
            && self.opened >= ROBOT_THREADS
            && self.answered * THREADS_PER_ANSWER < self.opened
            && signs.into_iter().filter(|&sign| sign).count() >= 2
    }
}

/// The signatures of one address.
struct Account<'c> {
    census: &'c Census,
    /// The words of every signature's name, by id.
    words: &'c [Words],
    ids: &'c [Id],
}

impl Account<'_> {
    fn address(&self) -> &str {
        self.census.address(self.ids[0])
    }

    /// Whether several people have been sent from it. An alias then names just the first of them,
    /// who has the address for an actor.
    fn was_shared(&self) -> bool {
        self.wrote(|id| matches!(self.census[id].role, Some(Role::Shared | Role::List))) > 0
    }

    fn apparent_role(&self) -> Role {
        let (look, wrote) = (look(self.address()), self.wrote(|_| true));
        let is_person = |id| self.words[id as usize].is_a_persons(self.census.name(id));
        match look {
            Some(Look::Robot) => Role::Robot,
            Some(Look::Relay) => Role::Shared,
            Some(Look::ListHost) if wrote == 0 || self.strangers(look) > 0 => Role::List,
            _ if self.is_called_a_robot() => Role::Robot,
            _ if self.strangers(look) > 1 || self.says_via() => Role::Shared,
            Some(Look::Job) if !self.ids.iter().copied().any(is_person) => Role::Robot,
            _ => Role::Person,
        }
    }

    fn wrote(&self, counts: impl Fn(Id) -> bool) -> u64 {
        self.ids.iter().filter(|&&id| counts(id)).map(|&id| u64::from(self.census[id].wrote)).sum()
    }

    fn is_own_name(&self, id: Id) -> bool {
        self.words[id as usize].spells(Address::of(self.address()))
    }

    fn says_via(&self) -> bool {
        self.ids.iter().any(|&id| self.census[id].relayed)
            && self.wrote(|id| self.census[id].relayed && !self.is_own_name(id)) * 2
                > self.wrote(|id| !self.census.name(id).is_empty())
    }

    /// How many unrelated people, up to two, write most of its mail under names that it was not
    /// made from. A few such mails are forgeries, or a borrowed computer. So are a few that
    /// answer nobody, among those of one person whose address is a nickname.
    fn strangers(&self, look: Option<Look>) -> usize {
        if look.map_or(self.ids.len() == 1, |look| look == Look::Private) {
            return 0;
        }
        let is_stranger = |id: Id| {
            let words = &self.words[id as usize];
            let is_login = look == Some(Look::Commits) && !words.is_empty();
            self.census[id].wrote > 0 && (words.is_full() || is_login) && !self.is_own_name(id)
        };
        if self.wrote(is_stranger) * 2 <= self.wrote(|id| !self.words[id as usize].is_empty()) {
            return 0;
        }
        let names = self.ids.iter().copied().filter(|&id| is_stranger(id));
        let busiest = names.clone().rev().max_by_key(|&id| self.census[id].wrote);
        let busiest = busiest.map(|id| &self.words[id as usize]);
        let is_unrelated =
            |&id: &Id| busiest.is_some_and(|words| !words.shares_a_word(&self.words[id as usize]));
        let others = Conduct::of(self.census, &Vec::from_iter(names.filter(is_unrelated)));
        let are_real =
            others.answered > 0 || others.wrote * FORGED_ONE_IN >= self.wrote(is_stranger);
        1 + usize::from(are_real)
    }

    /// Whether it never writes, nobody takes it for a person, and it is called like a list or many
    /// write to it.
    fn acts_like_a_list(&self, list_words: &HashSet<&str>) -> bool {
        let (address, local) = (self.address(), Address::of(self.address()).local);
        if self.wrote(|_| true) > 0 || look(address) == Some(Look::Private) {
            return false;
        }
        let has_list_word = local_words(address).any(|word| list_words.contains(word));
        let writers: HashSet<_> =
            self.ids.iter().flat_map(|&id| &self.census[id].writers).collect();
        let has_many_writers = writers.len() >= LIST_WRITERS;
        // `team@` alone may be someone's desk, and `ana.ruiz@` is someone's name.
        let is_called_so = has_list_word && (has_many_writers || !LIST_WORDS.contains(&local));
        (is_called_so || has_many_writers && !local.contains('.')) && !self.is_named(list_words)
    }

    /// Whether those who write to it give it a person's name: often, or one that it was made from.
    fn is_named(&self, list_words: &HashSet<&str>) -> bool {
        let is_person = |&id: &Id| {
            let (name, words) = (self.census.name(id), &self.words[id as usize]);
            words.is_a_persons(name)
                && !words.iter().any(|word| list_words.contains(word))
                && name.replace(' ', "-") != Address::of(self.address()).local
        };
        let named: Vec<_> = self.ids.iter().copied().filter(is_person).collect();
        let received = |ids| self.census.total(ids, |profile| profile.received);
        received(&named) * NAMED_ONE_IN >= received(self.ids)
            || named.iter().any(|&id| self.is_own_name(id))
    }

    /// Whether it mostly goes by a program's name: in its own mail or, with none, in that of others.
    fn is_called_a_robot(&self) -> bool {
        let named = self.ids.iter().copied().filter(|&id| is_robots_name(self.census.name(id)));
        match (self.census.activity(&named.collect::<Vec<_>>()), self.census.activity(self.ids)) {
            ((_, so_called), (0, received)) => so_called * 2 > received,
            ((so_called, _), (wrote, _)) => so_called * 2 > wrote,
        }
    }
}
