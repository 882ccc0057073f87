//! Blogs as input records: one item for each post, citing what it links to, and a link
//! for each tie through an outside page.

mod address;
mod document;
mod fetch;
mod home;
mod identity;
mod json;
mod markup;
mod poller;
mod reading;
mod round;
mod ties;
mod unfollowed;
mod xml;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};

use self::document::Document;
use self::poller::{Ask, Listing, Poller};
use self::reading::{Origin, Reading};
use super::Outlet;
use crate::config::feeds::Blogs;
use crate::files::open_text;
use crate::model::Timestamp;
use crate::telemetry::Look;

/// How soon a feed that has just begun to fail is asked again, so that a slip of a moment is not
/// reported as a failing source for a whole round.
const SECOND_TRY: Duration = Duration::from_secs(300);

/// The feeds that the user listed. A broken one is logged, and does not stop the rest.
pub struct Blogroll<'c> {
    settings: &'c Blogs,
    readings: Vec<Reading>,
    listings: Vec<Listing>,
}

impl<'c> Blogroll<'c> {
    /// An empty blogroll.
    pub fn new(settings: &'c Blogs) -> Self {
        Self { settings, readings: Vec::new(), listings: Vec::new() }
    }

    /// Adds a URL, or reads a file. A file that cannot be opened is an error.
    pub fn add(&mut self, source: &str) -> anyhow::Result<()> {
        if source.contains("://") {
            let listing = Listing::new(source, None);
            self.listings
                .push(listing.context("a feed's URL must start with http:// or https://")?);
            return Ok(());
        }
        let (mut bytes, limit) = (Vec::new(), self.settings.max_bytes);
        let input = open_text(Path::new(source));
        let read = input.and_then(|input| input.take(limit as u64 + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {source}"))?;
        if bytes.len() > limit {
            tracing::warn!("{source}: it is over {limit} bytes (`max_bytes`)");
        } else if let Err(error) = self.add_document(source, &bytes) {
            tracing::warn!("{source}: {error:#}");
        }
        Ok(())
    }

    /// Adds a feed or a subscription list that came from the file `name`.
    pub fn add_document(&mut self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        match Document::parse(bytes)? {
            Document::Feed(feed) => {
                self.readings.push(Reading { feed, origin: Origin::File(name.to_owned()) });
            }
            Document::Subscriptions(list) => self.listings.extend(Listing::all(name, &list)),
        }
        Ok(())
    }

    /// The URLs that are to be fetched.
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.listings.iter().map(|listing| listing.url.as_str())
    }

    /// Sends the posts of the files and the URLs; then, unless `once`, polls the URLs for more.
    pub async fn follow(mut self, outlet: &mut Outlet<'_>, once: bool) -> anyhow::Result<()> {
        if self.listings.is_empty() {
            round::send(&self.readings, self.settings, outlet)?;
            return any_use(&self.readings);
        }
        let every = self.settings.pause();
        let mut poller = Poller::new(self.listings, self.settings)?;
        let second_try = SECOND_TRY.min(every / 2);
        let (mut ask, mut round_began) = (Ask::All, Timestamp::EPOCH);
        let mut first = true;
        loop {
            let began = outlet.begin_look();
            if ask == Ask::All {
                round_began = began;
            }
            let look = poller.poll(ask, &mut self.readings, &mut outlet.ledger).await;
            let readings = std::mem::take(&mut self.readings);
            // A server that is down may come back, but dates that cannot be read will stay so.
            let hopeless = std::mem::take(&mut first) && all_undated(&readings, poller.feeds());
            // A single run has no later chance at the feeds that failed, so they hold nothing back.
            outlet.looked(Look { succeeded: look.succeeded || once, ..look });
            round::send(&readings, self.settings, outlet)?;
            poller.remember(&mut outlet.ledger)?;
            outlet.end_round()?;
            if once || hopeless {
                return if poller.has_unchanged() { Ok(()) } else { any_use(&readings) };
            }
            drop(readings);
            outlet.end_look(Some(round_began))?;
            let pause;
            (ask, pause) = match ask {
                Ask::All if poller.has_newly_failing() => (Ask::NewlyFailing, second_try),
                Ask::All => (Ask::All, every),
                Ask::NewlyFailing => (Ask::All, every - second_try),
            };
            tokio::time::sleep(pause).await;
        }
    }
}

/// Fails, with the cause, unless one of these feeds has a post that can be used.
fn any_use(readings: &[Reading]) -> anyhow::Result<()> {
    let faults = readings.iter().map(|it| Some(format!("{}: {}", it.origin, it.feed.fault()?)));
    match faults.collect::<Option<Vec<_>>>().as_deref() {
        None => Ok(()),
        Some([]) => bail!("no feed could be read"),
        Some([fault, ..]) => bail!("no feed could be used; {fault}"),
    }
}

/// Whether all the `polled` feeds are among these, and none has a date that can be read.
fn all_undated(readings: &[Reading], polled: usize) -> bool {
    let fetched = readings.iter().filter(|it| matches!(it.origin, Origin::Web { .. })).count();
    polled > 0 && fetched == polled && readings.iter().all(|it| it.feed.is_undated())
}
