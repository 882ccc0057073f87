//! Tells the user what a round decided.

use std::cmp::Reverse;

use super::census::{Census, Id, group};
use super::decision::{Decision, Join};
use super::roles::Role;
use crate::feeds::Outlet;

/// How many of each kind are named at the usual level of the log, the busiest first.
const NAMED: usize = 10;

/// Logs how `decision` differs from what `census` holds.
pub fn log(decision: &Decision, census: &Census, outlet: &Outlet<'_>) {
    let mails = |ids: &[Id]| census.total(ids, |profile| profile.wrote + profile.received);
    let printed = |id| outlet.printed(census.address(id));
    let joins = decision.joins.iter().map(|Join { labels, joiner, reason }| {
        let [first, second] = labels.each_ref().map(|label| outlet.printed(label));
        (mails(&[*joiner]), format!("{first} = {second} ({reason})"))
    });
    list("joined", joins.collect());
    for (role, heading) in [
        (Role::List, "taken for lists"),
        (Role::Robot, "taken for robots"),
        (Role::Shared, "taken for several people"),
        (Role::LeftOut, "left out by the settings"),
    ] {
        let ids = census.ids().filter(|&id| decision.roles[id as usize] == role);
        let addresses = group(ids.map(|id| (census.address(id), id))).into_values();
        let new = addresses.filter(|ids| ids.iter().all(|&id| census[id].role != Some(role)));
        list(heading, new.map(|ids| (mails(&ids), printed(ids[0]).into_owned())).collect());
    }
}

/// Logs the persons whom the alias table would rename.
pub fn log_unrenamed(decision: &Decision, outlet: &Outlet<'_>) {
    let entries = decision.unrenamed.iter().map(|(alias, actor)| {
        (0, format!("{} stays {}", outlet.printed(alias), outlet.printed(actor)))
    });
    list("aliases that keep the name under which they were sent", entries.collect());
}

fn list(heading: &str, mut entries: Vec<(u64, String)>) {
    entries.sort_by_key(|entry| Reverse(entry.0));
    let mut seen = foldhash::HashSet::default();
    let entries: Vec<_> =
        entries.iter().map(|entry| &*entry.1).filter(|e| seen.insert(*e)).collect();
    let (named, rest) = entries.split_at(entries.len().min(NAMED));
    match rest.len() {
        _ if named.is_empty() => {}
        0 => tracing::info!("{heading}: {}", named.join(", ")),
        more => {
            tracing::info!("{heading}: {}, and {more} more (--log debug)", named.join(", "));
            rest.iter().for_each(|entry| tracing::debug!("{heading}: {entry}"));
        }
    }
}
