//! Decides who an address is: which person, or a list, or a robot.
//!
//! While a round is read, the [`Roster`] enters each address and name in the census and counts what
//! they do. Before the round is sent, a [`Decision`] gives each a role and an actor. The ledger
//! keeps the census, and an actor that has been sent changes only by the user's alias table.
//! `rules` holds all that is known of particular archives and programs.

mod address;
mod aliases;
mod census;
mod decision;
mod mailbox;
mod name;
mod namesakes;
mod naming;
mod persons;
mod roles;
mod roster;
mod rules;
mod spellings;
mod suggestions;
mod summary;

use std::path::PathBuf;

use anyhow::{Context, ensure};

pub use self::address::read as address;
use self::aliases::Aliases;
use self::census::Census;
pub use self::census::Id;
use self::decision::Decision;
use self::roles::{Judge, Role, list_key};
use self::roster::Roster;
pub use self::rules::LIST_WORDS;
use super::headers::Headers;
use super::lists::lists;
use super::message::Message;
use crate::config::feeds::Mail;
use crate::feeds::{Ledger, Outlet, Skip};
use crate::model::Name;

/// Who wrote a mail, and to whom.
pub struct Parties {
    pub author: Id,
    /// To and Cc.
    pub recipients: Vec<Id>,
    /// The address in From.
    pub sender: Name,
    /// The name in From, as it is written.
    pub shown: Name,
    /// The first list that its headers say carried it.
    pub list: Option<Name>,
}

pub struct People {
    roster: Roster,
    judge: Judge,
    aliases: Aliases,
    suggestions: Option<PathBuf>,
    /// Whether nothing has been decided since the start.
    fresh: bool,
}

impl People {
    /// Takes up what the ledger remembers, and reads the alias table if the settings name one.
    pub fn new(settings: &Mail, outlet: &mut Outlet<'_>) -> anyhow::Result<Self> {
        let mut census = Census::default();
        census.recall(&mut outlet.ledger)?;
        let actors: foldhash::HashSet<_> =
            census.ids().filter_map(|id| census[id].actor.as_deref()).collect();
        let load = |path| Aliases::load(path, |name| actors.contains(name));
        let aliases = settings.aliases.as_deref().map(load).transpose()?.unwrap_or_default();
        if let Some(path) = &settings.suggest_aliases {
            ensure!(
                !path.exists(),
                "{} exists; --suggest-aliases takes a new file",
                path.display()
            );
        }
        Ok(Self {
            judge: Judge::new(settings)?,
            suggestions: settings.suggest_aliases.clone(),
            roster: Roster::new(census),
            aliases,
            fresh: true,
        })
    }

    /// Whether the settings keep this mail's sender, whatever the mail looks like.
    pub fn keeps(&mut self, headers: &Headers<'_>) -> bool {
        let Self { roster, judge, .. } = self;
        !judge.keep.is_empty()
            && roster
                .sender(headers)
                .is_some_and(|(from, _)| judge.keep.has(roster.census.address(from.id)))
    }

    /// Enters a mail's parties in the census, and the lists that it names in the ledger.
    pub fn enter(&mut self, headers: &Headers<'_>, ledger: &mut Ledger) -> Option<Parties> {
        let Self { roster, judge, .. } = self;
        let (from, shown) = roster.sender(headers)?;
        let recipients: Vec<_> =
            ["to", "cc"].into_iter().flat_map(|field| roster.field(headers, field)).collect();
        let lists = lists(headers, recipients.iter().map(|&id| roster.census.address(id)));
        for list in &lists {
            ledger.add(list_key(list));
        }
        let author = roster.author(headers, from, |address| judge.is_go_between(address, ledger));
        let sender = roster.census.address(from.id).into();
        Some(Parties { author, recipients, sender, shown, list: lists.into_iter().next() })
    }

    /// Learns from a mail, once. `is_new` says that it has not been sent, nor met in this run.
    pub fn observe(&mut self, mail: &Message, headers: &Headers<'_>, is_new: bool) {
        self.roster.count(mail, headers, is_new);
    }

    /// Decides on all that was observed, logs what is new, and commits it to the ledger.
    pub fn decide(&mut self, outlet: &mut Outlet<'_>) -> anyhow::Result<()> {
        let census = &mut self.roster.census;
        if !self.fresh && !census.has_changed() {
            return Ok(());
        }
        census.recall(&mut outlet.ledger)?;
        let decision = Decision::new(census, &self.judge, &self.aliases, outlet);
        summary::log(&decision, census, outlet);
        if std::mem::take(&mut self.fresh) {
            summary::log_unrenamed(&decision, outlet);
        }
        if let Some(path) = self.suggestions.take() {
            let (rows, shown) =
                (suggestions::list(&decision, census, &self.aliases), path.display());
            self.aliases.suggest(&path, &rows).with_context(|| format!("cannot write {shown}"))?;
            tracing::info!("suggested {} aliases in {shown}; delete the wrong ones", rows.len());
        }
        for ((id, role), actor) in census.ids().zip(decision.roles).zip(decision.actors) {
            let actor = actor.or_else(|| census[id].actor.clone());
            if census[id].role != Some(role) || census[id].actor != actor {
                let profile = census.edit(id);
                (profile.role, profile.actor) = (Some(role), actor);
            }
        }
        census.save(outlet)
    }

    /// The actor who wrote a mail, or why it is left out.
    pub fn author(&self, mail: &Message, ledger: &Ledger) -> Result<&str, Skip> {
        let census = &self.roster.census;
        let is_list = |&id: &Id| {
            census[id].role == Some(Role::Shared)
                || self.judge.is_go_between(census.address(id), ledger)
        };
        match census[mail.author].role {
            Some(Role::LeftOut) => Err(Skip::Unwanted),
            Some(Role::Robot) => Err(Skip::Automatic),
            _ if mail.bulk && !mail.recipients.iter().any(is_list) => Err(Skip::Automatic),
            _ => census[mail.author].actor.as_deref().ok_or(Skip::NoAuthor),
        }
    }

    /// The address of the first of a mail's recipients that is taken for a list.
    pub fn list_among(&self, recipients: &[Id]) -> Option<&str> {
        let census = &self.roster.census;
        let list = recipients.iter().find(|&&id| census[id].role == Some(Role::List));
        list.map(|&id| census.address(id))
    }

    /// The actor whom mail to this signature reaches, if it is one.
    pub fn recipient(&self, id: Id) -> Option<&str> {
        let profile = &self.roster.census[id];
        profile
            .actor
            .as_deref()
            .filter(|_| matches!(profile.role, Some(Role::Person | Role::Shared)))
    }
}
