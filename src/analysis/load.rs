//! Reads records into [`Links`], through the live engine's resolver.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use indicatif::ProgressBar;

use super::{Link, Links, Progress};
use crate::config::input::Input;
use crate::engine::links::Resolver;
use crate::files::{Row, Source};
use crate::model::{Name, Record, Span, Text, Timestamp};

/// The most links that are held: about 10 GB at the peak of an analysis.
const MAX_LINKS: usize = 100_000_000;

impl Links {
    /// Reads a file, in any row order.
    ///
    /// Each feed is a graph of its own, so a file that has several needs `feed` to pick one.
    pub fn load(mut source: Source, step: Span, feed: Option<&str>) -> Result<Self> {
        let (bytes, progress) = (ProgressBar::hidden(), Progress::new("reading"));
        source.show_progress(bytes.clone());
        let read = |reader: &mut Reader<'_>, row: Row<'_, '_>| {
            if row.line.is_multiple_of(1 << 16) {
                progress.set(bytes.position() as usize, bytes.length().unwrap_or(0) as usize);
            }
            reader.row(row, Reader::record)
        };
        let mut reader = Reader::new(step, feed);
        source.rows(|row| read(&mut reader, row))?;
        // What seems a repeat may be another row of one message, which only a sort joins.
        if reader.disordered && reader.order_matters || reader.links.duplicates > 0 {
            reader = Reader::new(step, feed);
            source.sorted(|row| read(&mut reader, row))?;
        }
        reader.finish().checked(source.name(), feed)
    }

    /// As [`load`](Self::load), for a file that has labels, such as places, in place of times.
    pub fn load_labelled(file: &Path, feed: Option<&str>, input: &Input) -> Result<Self> {
        let mut reader = Reader::new(Span::Seconds(1), feed);
        let labels = Source::labelled(file, input, |row| reader.row(row, Reader::labelled))?;
        Self { labels: Some(labels), ..reader.finish() }.checked(file.display(), feed)
    }

    /// Resolves records that are in time order, as one feed.
    pub fn from_records<'a>(records: impl IntoIterator<Item = Record<'a>>, step: Span) -> Self {
        let mut reader = Reader::new(step, None);
        records.into_iter().for_each(|record| reader.record(&record));
        reader.finish()
    }

    fn checked(self, file: impl Display, feed: Option<&str>) -> Result<Self> {
        let why = match (self.rejected.first(), feed) {
            _ if !self.links.is_empty() => return Ok(self),
            (Some(first), _) => format!("{} records were rejected; {first}", self.rejected.len()),
            (None, Some(feed)) if self.records == 0 => format!("no record is in the feed {feed:?}"),
            _ if self.records == 0 => "it has no records".into(),
            _ => "no record has a `target`, `cites` an item in it or shares a `resource`".into(),
        };
        Err(anyhow::Error::msg(why)).with_context(|| format!("{file} has no links"))
    }
}

struct Reader<'a> {
    links: Links,
    actors: HashMap<Name, u32>,
    resolver: Resolver,
    wanted: Option<&'a str>,
    /// The first record's feed, once there is a record.
    feed: Option<Option<Name>>,
    latest: Timestamp,
    disordered: bool,
    /// Whether a record had an id or a resource. Plain links mean the same in any order.
    order_matters: bool,
}

impl<'a> Reader<'a> {
    fn new(step: Span, wanted: Option<&'a str>) -> Self {
        Self {
            links: Links {
                step,
                labels: None,
                actors: Vec::new(),
                links: Vec::new(),
                records: 0,
                duplicates: 0,
                unresolved: 0,
                rejected: Vec::new(),
            },
            actors: HashMap::default(),
            resolver: Resolver::default(),
            wanted,
            feed: None,
            latest: Timestamp::MIN,
            disordered: false,
            order_matters: false,
        }
    }

    #[inline]
    fn row(&mut self, row: Row<'_, '_>, take: impl Fn(&mut Self, &Record<'_>)) -> Result<()> {
        let record = match row.record {
            Ok(record) => record,
            Err(fault) => {
                self.links.rejected.push(row.rejected(fault));
                return Ok(());
            }
        };
        let feed = record.feed.as_deref();
        if self.wanted.is_some_and(|wanted| wanted != feed.unwrap_or_default()) {
            return Ok(());
        }
        let first = self.feed.get_or_insert_with(|| feed.map(Name::from)).as_deref();
        if first != feed {
            let (line, [a, b]) = (row.line, [first, feed].map(Option::unwrap_or_default));
            bail!(
                "line {line}: the feeds {a:?} and {b:?} are separate graphs; pick one with --feed"
            );
        }
        take(self, record);
        ensure!(
            self.links.links.len() <= MAX_LINKS,
            "there are over {MAX_LINKS} links; cut the file by time"
        );
        Ok(())
    }

    #[inline]
    fn record(&mut self, record: &Record<'_>) {
        self.disordered |= std::mem::replace(&mut self.latest, record.time) > record.time;
        self.order_matters |= record.id.is_some() || record.resource.is_some();
        let step = self.links.step;
        self.resolve(record, |actor, time| (actor, step.index(time)));
    }

    /// Labels have no order, and the resolver holds every target's time to its source's. So each
    /// label passes through it as a part of the actor's name.
    fn labelled(&mut self, record: &Record<'_>) {
        let tag =
            |label: Timestamp, actor: &str| Text::from(format!("{} {actor}", label.seconds()));
        let cited = record.target_time.unwrap_or(record.time);
        let tagged = Record {
            source: tag(record.time, &record.source),
            targets: record.targets.iter().map(|target| tag(cited, target)).collect(),
            ..record.clone()
        };
        self.resolve(&tagged, |tagged, _| {
            let parts = tagged
                .split_once(' ')
                .and_then(|(label, actor)| Some((actor, label.parse().ok()?)));
            parts.expect("every name was tagged")
        });
    }

    /// `node` gives the actor and the step at one end of a link.
    #[inline]
    fn resolve(&mut self, record: &Record<'_>, node: impl Fn(&str, Timestamp) -> (&str, i64)) {
        let Self { links, actors, resolver, .. } = self;
        if resolver.first_seen(record).is_some() {
            links.duplicates += 1;
            return;
        }
        links.records += 1;
        let mut end = |name: &str, time| {
            let (name, step) = node(name, time);
            let next = actors.len() as u32;
            (
                actors
                    .get(name)
                    .copied()
                    .unwrap_or_else(|| *actors.entry(name.into()).or_insert(next)),
                step,
            )
        };
        resolver.resolve(record, |link| {
            let (source, source_step) = end(link.source, link.source_time);
            let (target, target_step) = end(link.target, link.target_time);
            links.links.push(Link {
                source,
                source_step,
                target,
                target_step,
                weight: link.weight,
            });
        });
    }

    /// Numbers the actors by name, so that no result depends on the order of rows.
    fn finish(self) -> Links {
        let Self { mut links, actors, resolver, .. } = self;
        let mut actors: Vec<(Name, u32)> = actors.into_iter().collect();
        actors.sort_unstable_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        let mut numbers = vec![0; actors.len()];
        (0..).zip(&actors).for_each(|(new, &(_, old))| numbers[old as usize] = new);
        for link in &mut links.links {
            link.source = numbers[link.source as usize];
            link.target = numbers[link.target as usize];
        }
        links.links.sort_by_key(|link| link.source_step);
        let actors = actors.into_iter().map(|(name, _)| name).collect();
        Links { actors, unresolved: resolver.unresolved(), ..links }
    }
}
