//! Ties blogs by the outside pages that they both cite: the first paper's co-appearance.
//!
//! The engine would do this for records with a `resource`, but it cannot take a record back, and
//! only a whole round shows which pages everybody cites. So the ledger notes who has cited each
//! page, and a tie is sent as the plain link that the engine would have made of it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use smallvec::SmallVec;
use url::Url;

use crate::engine::links::CO_APPEARANCES;
use crate::feeds::Ledger;
use crate::feeds::key::Key;
use crate::model::{Record, Timestamp};

/// The most seconds between two citations that tie: a year. Many blogs post only a few times in
/// one, and a longer reach would draw blogs that have died back into a community.
const LONGEST_GAP: i64 = 365 * 86_400;
/// Fewer blogs than make a community are never "everybody", however short the blogroll.
const FEWEST_IN_A_CROWD: usize = 5;

/// The blogs that have cited a page, each at its first citation, oldest first.
type Citers = Vec<(Timestamp, String)>;

/// One outside page.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Page(Key);

impl Page {
    /// The page that `link`, whose normal address is `address`, leads to.
    pub fn new(link: &Url, address: &str) -> Self {
        // A site that runs in the browser tells its pages apart by `#!` or `#/`.
        let route = link.fragment().filter(|fragment| fragment.starts_with(['!', '/']));
        Self(Key::of(["citers", address, route.unwrap_or_default()]))
    }

    fn citers(self, ledger: &Ledger) -> Citers {
        ledger.note(self.0).and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default()
    }
}

/// The ties of one round.
pub struct Ties<'r> {
    /// The setting: no page that more blogs cite than this ties them.
    max_citers: usize,
    /// How many blogs have ever posted.
    blogs: usize,
    /// The blogs that cite each page in this round.
    coming: HashMap<Page, SmallVec<&'r str, 1>>,
}

impl<'r> Ties<'r> {
    /// `posting` are the blogs of the round that have any post, new or not.
    pub fn new<'b>(
        max_citers: usize,
        posting: impl Iterator<Item = &'b str>,
        ledger: &mut Ledger,
    ) -> Self {
        let count = Key::of(["blogs"]);
        let before = ledger.note(count).and_then(|note| note.parse().ok()).unwrap_or(0);
        let blogs = before + posting.filter(|blog| ledger.add(Key::of(["blog", blog]))).count();
        ledger.set_note(count, &blogs.to_string());
        Self { max_citers, blogs, coming: HashMap::default() }
    }

    /// Whether so many blogs are most of them. What most cite tells no group from the rest.
    pub fn is_everybody(&self, citers: usize) -> bool {
        citers >= FEWEST_IN_A_CROWD && citers * 2 > self.blogs
    }

    /// Announces a citation of this round. Announce all before the first call of [`Self::of`].
    pub fn expect(&mut self, blog: &'r str, page: Page) {
        let blogs = self.coming.entry(page).or_default();
        if blogs.len() <= self.max_citers && !blogs.contains(&blog) {
            blogs.push(blog);
        }
    }

    /// Notes that `blog` cites these pages at `time`, and gives the blogs that this ties it to,
    /// with when they cited. Only a blog's first citation of a page ties, so a link that is under
    /// each of its posts counts once.
    pub fn of(
        &self,
        blog: &str,
        time: Timestamp,
        pages: impl Iterator<Item = Page>,
        ledger: &mut Ledger,
    ) -> serde_json::Result<BTreeMap<String, Timestamp>> {
        let mut tied = BTreeMap::new();
        for page in pages {
            let mut citers = page.citers(ledger);
            match citers.iter().find(|(_, citer)| citer == blog) {
                // The note can reach the disk before the post is delivered.
                Some((first, _)) if first.seconds() == time.seconds() => {}
                None if citers.len() <= self.max_citers => {
                    citers.push((time, blog.to_owned()));
                    citers.sort();
                    ledger.set_note(page.0, &serde_json::to_string(&citers)?);
                }
                _ => continue,
            }
            if self.is_common(page, &citers) {
                continue;
            }
            citers.retain(|(at, citer)| {
                citer != blog && (at.seconds() - time.seconds()).abs() <= LONGEST_GAP
            });
            for (at, citer) in citers.into_iter().rev().take(CO_APPEARANCES) {
                tied.entry(citer).or_insert(at);
            }
        }
        Ok(tied)
    }

    /// Whether too many blogs cite the page, by the end of this round, for it to tie any.
    fn is_common(&self, page: Page, citers: &Citers) -> bool {
        let is_new = |blog: &&&str| citers.iter().all(|(_, citer)| citer != *blog);
        let coming = self.coming.get(&page).map_or(0, |blogs| blogs.iter().filter(is_new).count());
        let all = citers.len() + coming;
        all > self.max_citers || self.is_everybody(all)
    }
}

/// The record of a tie from `blog` at `time` to `other`, which cited at `since`, and its key.
pub fn record<'b>(
    (blog, time): (&'b str, Timestamp),
    (other, since): (&'b str, Timestamp),
) -> (Record<'b>, Key) {
    let key = Key::of([b"tie", blog.as_bytes(), &time.micros().to_be_bytes(), other.as_bytes()]);
    let (id, target_time) = (Some(format!("tie:{key}").into()), Some(since.min(time)));
    (Record { id, target_time, ..Record::link(blog, time, other) }, key)
}
