//! Blogs as input records: one item for each post, citing what it links to.

mod address;
mod document;
mod fetch;
mod identity;
mod json;
mod markup;
mod poller;
mod round;
mod xml;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};

use self::document::Document;
use self::poller::{Listing, Poller};
use self::round::{Origin, Reading};
use super::Outlet;
use crate::config::feeds::Blogs;
use crate::files::open_text;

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
        const NOTHING: &str = "no feed could be read";
        if self.listings.is_empty() {
            ensure!(!self.readings.is_empty(), NOTHING);
            return round::send(&self.readings, outlet);
        }
        let every = Duration::from_secs(self.settings.every.seconds().unsigned_abs());
        let mut poller = Poller::new(self.listings, self.settings)?;
        loop {
            let answered = poller.poll(&mut self.readings, &mut outlet.ledger).await;
            ensure!(!once || answered || !self.readings.is_empty(), NOTHING);
            round::send(&std::mem::take(&mut self.readings), outlet)?;
            poller.remember(&mut outlet.ledger)?;
            outlet.end_round()?;
            if once {
                return Ok(());
            }
            tokio::time::sleep(every).await;
        }
    }
}
