//! Decides which feeds to ask, and keeps track of how each answered.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use url::Url;

use super::address::resolve;
use super::document::{Document, Entry, Subscription};
use super::fetch::{Answer, Fetcher, Validators};
use super::home::introduce;
use super::reading::{Origin, Reading, shown};
use crate::config::feeds::Blogs;
use crate::feeds::Ledger;
use crate::feeds::key::Key;
use crate::model::Timestamp;
use crate::telemetry::Look;

const HOSTS_AT_ONCE: usize = 16;
const REQUESTS_PER_HOST: usize = 2;
/// The longest that a failing feed is left alone, in seconds.
const LONGEST_BACK_OFF: i64 = 6 * 3_600;
/// How far ahead of our clock a post may be dated and still be sent, in seconds.
const SKEW: i64 = 300;

/// A URL to poll, and the home page that a subscription list gives for it.
#[derive(Clone)]
pub struct Listing {
    pub url: Url,
    home: Option<Url>,
}

impl Listing {
    /// The listing, if `url` is a web address.
    pub fn new(url: &str, home: Option<&str>) -> Option<Self> {
        let url = match url.strip_prefix("feed:") {
            Some(rest) if rest.starts_with("//") => resolve(&format!("http:{rest}"), None),
            rest => resolve(rest.unwrap_or(url), None),
        };
        Some(Self { url: url?, home: home.and_then(|home| resolve(home, None)) })
    }

    /// The listings in the subscription list called `name`.
    pub fn all(name: &str, list: &[Subscription]) -> Vec<Self> {
        let all: Vec<_> =
            list.iter().filter_map(|line| Self::new(&line.feed, line.home.as_deref())).collect();
        tracing::info!("{name} lists {} feeds", all.len());
        if all.len() < list.len() {
            tracing::warn!(
                "{name}: {} of its xmlUrls are not web addresses",
                list.len() - all.len()
            );
        }
        all
    }
}

/// What is known of one URL. It outlasts a restart, but for the back-off.
#[derive(Default, Serialize, Deserialize)]
struct Visit {
    validators: Validators,
    /// From a Retry-After.
    not_before: Timestamp,
    /// When a post that was dated in the future falls due, so that the feed must be read again.
    next_post: Option<Timestamp>,
    #[serde(skip)]
    failures: u32,
    #[serde(skip)]
    rounds_to_skip: i64,
    /// Whether it answered when it was last asked, and whether it ever has since the start.
    #[serde(skip)]
    well: bool,
    #[serde(skip)]
    has_been_well: bool,
    #[serde(skip)]
    unchanged: bool,
}

impl Visit {
    /// Counts a failure. The pause doubles with each.
    fn back_off(&mut self, most_rounds: i64) {
        self.rounds_to_skip = ((1 << self.failures.min(30)) - 1).min(most_rounds);
        self.failures += 1;
    }
}

/// Which URLs a poll asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    /// All that are due. This counts as a round.
    All,
    /// Those that have failed just once.
    NewlyFailing,
}

pub struct Poller {
    fetcher: Fetcher,
    listed: Vec<Listing>,
    /// The subscription lists among those, and what each lists. Lists that they name are not read.
    lists: BTreeMap<Url, Vec<Listing>>,
    visits: BTreeMap<Url, Visit>,
    most_rounds_to_skip: i64,
}

impl Poller {
    pub fn new(listed: Vec<Listing>, settings: &Blogs) -> anyhow::Result<Self> {
        Ok(Self {
            fetcher: Fetcher::new(listed.iter().map(|listing| &listing.url), settings)?,
            listed,
            lists: BTreeMap::new(),
            visits: BTreeMap::new(),
            most_rounds_to_skip: LONGEST_BACK_OFF / settings.every.seconds(),
        })
    }

    /// Asks some URLs, adds the feeds that changed, and says how all of them stand.
    pub async fn poll(
        &mut self,
        ask: Ask,
        readings: &mut Vec<Reading>,
        ledger: &mut Ledger,
    ) -> Look {
        let mut listed = BTreeSet::new();
        for direct in [true, false] {
            let listings = if direct {
                self.listed.clone()
            } else {
                self.lists.values().flatten().cloned().collect()
            };
            let due: Vec<_> = listings
                .into_iter()
                .filter(|listing| {
                    listed.insert(listing.url.clone()) && self.is_due(&listing.url, ask, ledger)
                })
                .collect();
            for (listing, answer) in self.fetch_all(due).await {
                let well = self.take(&listing.url, answer, direct, readings);
                let visit = self.visits.get_mut(&listing.url).expect("it was due");
                (visit.well, visit.has_been_well) = (well, well || visit.has_been_well);
                if let (false, Some(home)) = (well, &listing.home) {
                    introduce(&listing.url, home, ledger);
                }
            }
        }
        self.visits.retain(|url, _| listed.contains(url));
        self.standing()
    }

    /// How many feeds are listed.
    pub fn feeds(&self) -> usize {
        self.visits.keys().filter(|url| !self.lists.contains_key(url)).count()
    }

    /// Whether any feed last answered that nothing had changed.
    pub fn has_unchanged(&self) -> bool {
        self.visits.iter().any(|(url, visit)| visit.unchanged && !self.lists.contains_key(url))
    }

    /// Whether any URL has failed just once.
    pub fn has_newly_failing(&self) -> bool {
        self.visits.values().any(|visit| visit.failures == 1)
    }

    /// Some blog of many is always down, and a blogroll has dead ones. So a look succeeds if at
    /// least half of the feeds that have ever answered still do: then the silence is the bloggers'.
    fn standing(&self) -> Look {
        let feeds = || self.visits.iter().filter(|(url, _)| !self.lists.contains_key(url));
        let well = feeds().filter(|(_, visit)| visit.well).count();
        let expected = feeds().filter(|(_, visit)| visit.has_been_well).count();
        Look {
            sources: self.visits.len(),
            failing: self.visits.values().filter(|visit| !visit.well).count(),
            unfetched: 0,
            succeeded: well > 0 && well * 2 >= expected,
        }
    }

    /// Notes the validators. Call it once the posts behind them are delivered.
    pub fn remember(&self, ledger: &mut Ledger) -> serde_json::Result<()> {
        // What a list holds is not kept, so a restart must fetch it whole.
        for (url, visit) in self.visits.iter().filter(|(url, _)| !self.lists.contains_key(url)) {
            ledger.set_note(visit_key(url), &serde_json::to_string(visit)?);
        }
        Ok(())
    }

    fn is_due(&mut self, url: &Url, ask: Ask, ledger: &Ledger) -> bool {
        let noted = || serde_json::from_str(ledger.note(visit_key(url))?).ok();
        let first = !self.visits.contains_key(url);
        let visit = self.visits.entry(url.clone()).or_insert_with(|| noted().unwrap_or_default());
        if visit.next_post.take_if(|time| *time <= horizon()).is_some() {
            visit.validators = Validators::default();
        }
        let asked_to_wait = visit.not_before > jiff::Timestamp::now().into();
        if asked_to_wait && first {
            warn_of_wait(url, visit.not_before);
        }
        if ask == Ask::NewlyFailing && !first {
            return visit.failures == 1 && !asked_to_wait;
        }
        visit.rounds_to_skip -= 1;
        visit.rounds_to_skip < 0 && !asked_to_wait
    }

    /// The answers, in the order of their URLs, so that a round does not depend on who was quick.
    async fn fetch_all(&self, due: Vec<Listing>) -> Vec<(Listing, anyhow::Result<Answer>)> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        for listing in due {
            hosts.entry(listing.url.host_str().map(str::to_owned)).or_default().push(listing);
        }
        let fetch = async |listing: Listing| {
            let answer =
                self.fetcher.fetch(&listing.url, &self.visits[&listing.url].validators).await;
            (listing, answer)
        };
        let host = |all| {
            stream::iter(all).map(&fetch).buffer_unordered(REQUESTS_PER_HOST).collect::<Vec<_>>()
        };
        let hosts = stream::iter(hosts.into_values()).map(host).buffer_unordered(HOSTS_AT_ONCE);
        let mut answers = hosts.concat().await;
        answers.sort_by(|a, b| a.0.url.cmp(&b.0.url));
        answers
    }

    /// Acts on one answer, and says whether it was a good one.
    fn take(
        &mut self,
        url: &Url,
        answer: anyhow::Result<Answer>,
        direct: bool,
        readings: &mut Vec<Reading>,
    ) -> bool {
        let visit = self.visits.get_mut(url).expect("it was due");
        visit.unchanged = matches!(answer, Ok(Answer::Unchanged));
        match answer {
            Ok(Answer::Changed { document: Document::Feed(feed), found, validators }) => {
                let due = horizon();
                let times = feed.entries.iter().filter_map(Entry::time);
                visit.next_post = times.filter(|&time| time > due).min();
                let undated = feed.is_undated();
                readings.push(Reading {
                    feed,
                    origin: Origin::Web { listed: url.clone(), found, due },
                });
                if undated {
                    // With no validators, the next answer cannot pass for a quiet one.
                    visit.validators = Validators::default();
                    visit.back_off(self.most_rounds_to_skip);
                    return false;
                }
                visit.validators = validators;
            }
            Ok(Answer::Changed { document: Document::Subscriptions(list), validators, .. }) => {
                if direct {
                    visit.validators = validators;
                    self.lists.insert(url.clone(), Listing::all(shown(url), &list));
                } else {
                    tracing::warn!("{}: a list inside a list is not followed", shown(url));
                    visit.rounds_to_skip = self.most_rounds_to_skip;
                    return false;
                }
            }
            Ok(Answer::Unchanged) => {}
            Ok(Answer::Wait(until)) => {
                warn_of_wait(url, until);
                visit.not_before = until;
                return false;
            }
            Err(error) => {
                tracing::warn!("{}: {error:#}", shown(url));
                visit.back_off(self.most_rounds_to_skip);
                return false;
            }
        }
        visit.failures = 0;
        true
    }
}

/// The latest time that a post may have and be sent now.
fn horizon() -> Timestamp {
    Timestamp::from_seconds(jiff::Timestamp::now().as_second() + SKEW)
}

fn warn_of_wait(url: &Url, until: Timestamp) {
    tracing::warn!("{}: the server asked to be left alone until {until}", shown(url));
}

fn visit_key(url: &Url) -> Key {
    Key::of(["visit", url.as_str()])
}
