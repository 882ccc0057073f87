//! Keeps count of the sites that the blogs cite and the user does not follow.
//!
//! No page is ever fetched, so only the addresses that are cited can tell a blog from a shop or an
//! encyclopedia: a post's has a year or a title in it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::address::host;
use super::home::{Blog, owner};
use crate::feeds::Ledger;
use crate::feeds::key::Key;

/// How many sites a summary names: what fits on a line.
const NAMED: usize = 5;
/// How many the ledger keeps in rank, so that others move up when the user follows the first.
const RANKED: usize = 25;
/// The fewest words that make a title. Names of people and products mostly have fewer.
const TITLE_WORDS: usize = 4;
/// The years in which blogs are written.
const YEARS: std::ops::Range<u32> = 1995..2100;

/// How many blogs have cited a site, and how many of them at what looks like a post.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Standing {
    citers: usize,
    of_posts: usize,
}

impl Standing {
    fn is_blog(self) -> bool {
        self.of_posts * 2 > self.citers
    }
}

/// The sites that lead, over all rounds so far.
pub struct Unfollowed(BTreeMap<String, Standing>);

impl Unfollowed {
    pub fn recall(ledger: &Ledger) -> Self {
        Self(noted(Key::of(["unfollowed"]), ledger))
    }

    /// Counts a post of `blog` that cites these outside addresses.
    pub fn count<'a>(
        &mut self,
        blog: &Blog,
        addresses: impl Iterator<Item = &'a str>,
        ledger: &mut Ledger,
    ) -> serde_json::Result<()> {
        let cited: BTreeSet<_> = addresses.map(|it| (site(it), looks_like_post(it))).collect();
        for (site, post) in cited.into_iter().filter(|&(site, _)| site != host(&blog.home)) {
            let first = ledger.add(Key::of(["cites site", &blog.name, site]));
            let first_post = post && ledger.add(Key::of(["cites post", &blog.name, site]));
            if first || first_post {
                let key = Key::of(["site", site]);
                let mut standing: Standing = noted(key, ledger);
                standing.citers += usize::from(first);
                standing.of_posts += usize::from(first_post);
                ledger.set_note(key, &serde_json::to_string(&standing)?);
                self.0.insert(site.to_owned(), standing);
            }
        }
        Ok(())
    }

    /// Notes the leaders, and names the first few. Blogs come before other sites, and those are
    /// passed over if `is_everybody` holds for the number that cite them.
    pub fn sum_up(
        self,
        is_everybody: impl Fn(usize) -> bool,
        ledger: &mut Ledger,
    ) -> serde_json::Result<Vec<String>> {
        let mut sites: Vec<_> = self.0.into_iter().collect();
        sites.retain(|(site, standing)| {
            owner(site, ledger).is_none() && (standing.is_blog() || !is_everybody(standing.citers))
        });
        sites.sort_by_key(|(_, standing)| Reverse((standing.is_blog(), standing.citers)));
        sites.truncate(RANKED);
        let leaders: BTreeMap<_, _> = sites.iter().cloned().collect();
        ledger.set_note(Key::of(["unfollowed"]), &serde_json::to_string(&leaders)?);
        let named = sites.iter().take(NAMED);
        Ok(named.map(|(site, standing)| format!("{site} (by {})", standing.citers)).collect())
    }
}

fn noted<T: Default + for<'n> Deserialize<'n>>(key: Key, ledger: &Ledger) -> T {
    ledger.note(key).and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default()
}

/// The host of an address, with the `/@ana` or `/~ana` of a host that has many writers.
fn site(address: &str) -> &str {
    let (site, path) = address.split_at(host(address).len());
    match path.strip_prefix('/').filter(|path| path.starts_with(['@', '~'])) {
        Some(path) => &address[..site.len() + 1 + host(path).len()],
        None => site,
    }
}

fn looks_like_post(address: &str) -> bool {
    let path = address.split('?').next().unwrap_or(address);
    let has_year = path.split('/').any(|part| part.parse().is_ok_and(|it| YEARS.contains(&it)));
    let has_title =
        path.rsplit_once('/').is_some_and(|(_, it)| it.split('-').count() >= TITLE_WORDS);
    has_year || has_title || path.split(['/', '.']).any(|word| word == "blog")
}
