//! Turns the feeds of one round into records: names the blogs, finds the new posts, and resolves
//! their links.

use std::collections::HashSet;

use url::{Position, Url};

use super::address::{ancestors, anchored, host, normalise, resolve};
use super::document::{Entry, Feed};
use super::identity::{Traits, identify};
use crate::feeds::key::Key;
use crate::feeds::{Ledger, Outlet, Skip};
use crate::model::{Record, Timestamp};

/// The most links that are read from one post.
const MAX_LINKS: usize = 20_000;
const FEED_NAMES: [&str; 4] = ["atom", "feed", "index", "rss"];

/// A feed, and where it came from.
pub struct Reading {
    pub feed: Feed,
    pub origin: Origin,
}

pub enum Origin {
    File(String),
    /// `found` is where the redirects from `listed` led. Posts dated after `due` are not sent yet,
    /// as the service would reject them for good.
    Web {
        listed: Url,
        found: Url,
        due: Timestamp,
    },
}

struct Blog {
    name: String,
    /// Its home page, normalised; and as the feed gives it, if it does.
    home: String,
    page: Option<Url>,
    /// What the feed's relative URLs are read from.
    base: Option<Url>,
}

struct Post<'r> {
    id: String,
    blog: &'r str,
    time: Timestamp,
    /// The pages that the entry itself points to.
    about: Vec<Url>,
    /// The links in its text, and what they are read from.
    hrefs: &'r [String],
    base: Option<Url>,
    marks: Vec<Key>,
}

/// Sends the posts that are new, oldest first.
pub fn send(readings: &[Reading], outlet: &mut Outlet<'_>) -> anyhow::Result<()> {
    let blogs: Vec<_> = readings.iter().map(|reading| name(reading, &mut outlet.ledger)).collect();
    let mut posts = Vec::new();
    for (reading, blog) in readings.iter().zip(&blogs) {
        gather(reading, blog, outlet, &mut posts);
    }
    posts.sort_by_key(|post| post.time);
    for post in &posts {
        let record = record(post, &outlet.ledger);
        outlet.send(record, &post.marks)?;
    }
    outlet.end_round()
}

/// Makes links to `home` count, for a listed blog whose feed has never been read.
pub fn introduce(listed: &Url, home: &Url, ledger: &mut Ledger) {
    let home = normalise(home);
    if ledger.note(feed_key(listed)).or(ledger.note(home_key(&home))).is_none() {
        ledger.set_note(home_key(&home), &home);
        ledger.set_note(feed_key(listed), &home);
    }
}

/// A blog is named after its home page, and keeps that name if it moves.
fn name(Reading { feed, origin }: &Reading, ledger: &mut Ledger) -> Blog {
    let (listed, location) = match origin {
        Origin::Web { listed, found, .. } => (Some(feed_key(listed)), Some(found.clone())),
        Origin::File(_) => (None, feed.location.as_ref().and_then(|url| resolve(url, None))),
    };
    // A relative URL must not inherit the feed's query, which may hold a token.
    let bare = location.as_ref().and_then(|url| resolve(&url[..Position::AfterPath], None));
    let base = feed.base.as_ref().and_then(|url| resolve(url, bare.as_ref())).or(bare);
    let page = feed.home.as_ref().and_then(|url| resolve(url, base.as_ref()));
    let base = base.or(page.clone());
    let home = page.as_ref().map(normalise).unwrap_or_else(|| {
        let post =
            feed.entries.iter().find_map(|entry| resolve(entry.link.as_ref()?, base.as_ref()));
        match (post.as_ref().map(normalise), location.as_ref().map(normalise), origin) {
            // A host may have many blogs, and then only the feed's own address tells them apart.
            (Some(post), Some(location), _) if host(&post) == host(&location) => {
                home_of_feed(&location)
            }
            (Some(post), ..) => host(&post).to_owned(),
            (None, Some(location), _) => home_of_feed(&location),
            (None, None, Origin::File(path)) => path.clone(),
            (None, None, Origin::Web { .. }) => unreachable!("a fetched feed has a location"),
        }
    });
    let known = listed.and_then(|key| ledger.note(key)).or(ledger.note(home_key(&home)));
    let name = known.unwrap_or(&home).to_owned();
    if ledger.note(home_key(&home)).is_none() {
        ledger.set_note(home_key(&home), &name);
    }
    if let Some(key) = listed {
        ledger.set_note(key, &name);
    }
    Blog { name, home, page, base }
}

/// The home of a feed that names none: the folder of a `feed.xml` or the like, or else the feed
/// itself. A query may hold a token, so only its digest is kept.
fn home_of_feed(location: &str) -> String {
    if let Some((path, query)) = location.split_once('?') {
        return format!("{path}?{}", Key::of([query]));
    }
    let generic =
        |file: &str| file.split('.').next().is_some_and(|stem| FEED_NAMES.contains(&stem));
    let folder = location.rsplit_once('/').filter(|(_, file)| generic(file));
    folder.map_or(location, |(folder, _)| folder).to_owned()
}

/// Adds a feed's new posts to `posts`, and notes where each can be cited.
fn gather<'r>(
    reading: &'r Reading,
    blog: &'r Blog,
    outlet: &mut Outlet<'_>,
    posts: &mut Vec<Post<'r>>,
) {
    let entries = &reading.feed.entries;
    let resolve = |written: &String| resolve(written, blog.base.as_ref());
    // Posts may live on another host than the home page. On a link blog, each link has its own.
    let links = entries.iter().filter_map(|entry| resolve(entry.link.as_ref()?));
    let hosts: HashSet<_> = links.map(|link| host(&normalise(&link)).to_owned()).collect();
    let (mut dated, mut traits) = (Vec::new(), Vec::new());
    for entry in entries {
        let Some(time) = entry.published.or(entry.updated) else {
            outlet.skip(Skip::NoDate);
            continue;
        };
        let (page, about) = pages(entry, blog, hosts.len() == 1, &outlet.ledger);
        traits.push(Traits::new(&blog.name, entry, page.as_ref().map(normalise).as_deref(), time));
        dated.push((entry, time, page, about));
    }
    // Feeds run from new to old, and the first post on a page is the one that its address cites.
    for ((entry, time, page, about), identity) in dated.into_iter().zip(identify(&traits)).rev() {
        let ledger = &mut outlet.ledger;
        if matches!(reading.origin, Origin::Web { due, .. } if time > due) {
            outlet.skip(Skip::NotDue);
            continue;
        }
        if identity.marks.iter().any(|&mark| ledger.has(mark)) {
            outlet.skip(Skip::Seen);
            continue;
        }
        for &mark in &identity.marks {
            ledger.claim(mark);
        }
        let id = settle_id(page.as_ref(), identity.by_address, identity.key, ledger);
        let base = entry.base.as_ref().and_then(resolve).or(page).or_else(|| blog.page.clone());
        let (hrefs, marks) = (&entry.hrefs[..entry.hrefs.len().min(MAX_LINKS)], identity.marks);
        posts.push(Post { id, blog: &blog.name, time, about, hrefs, base, marks });
    }
}

/// Which of an entry's addresses is its own page, and which are pages that it is about.
fn pages(entry: &Entry, blog: &Blog, one_host: bool, ledger: &Ledger) -> (Option<Url>, Vec<Url>) {
    let read = |written: &String| resolve(written, blog.base.as_ref());
    let link = entry.link.as_ref().and_then(read);
    let related: Vec<_> = entry.related.iter().filter_map(read).collect();
    let guid = entry.guid.as_ref().and_then(|guid| resolve(guid, None));
    let ours = |url: &&Url| {
        let address = normalise(url);
        address != blog.home && owner(&address, ledger) == Some(&blog.name)
    };
    let adopted = |url: &&Url| {
        let address = normalise(url);
        owner(&address, ledger).is_none() && (one_host || host(&address) == host(&blog.home))
    };
    let at_home = |url: &&Url| adopted(url) && host(&normalise(url)) == host(&blog.home);
    let page = link.iter().filter(|url| ours(url) || at_home(url));
    let mut page =
        page.chain(related.iter().chain(&guid).filter(ours)).chain(link.iter().filter(adopted));
    let page = page.next().cloned();
    let about = link.into_iter().chain(related).filter(|url| Some(url) != page.as_ref()).collect();
    (page, about)
}

/// Chooses a post's id. Where it can, that is its address, which any feeder knows how to cite.
///
/// The note under an address holds the id and the key of the post that has it. It may reach the
/// disk before the post is delivered, and the key then lets the same post take the same id again.
fn settle_id(page: Option<&Url>, by_address: bool, key: Key, ledger: &mut Ledger) -> String {
    let key = format!("post:{key}");
    let mut id = key.clone();
    let Some(page) = page else { return id };
    let address = normalise(page);
    if ledger.note(page_key(&address)).is_none_or(|note| note.ends_with(&key)) {
        if by_address && !address.contains('?') {
            id.clone_from(&address);
        }
        ledger.set_note(page_key(&address), &format!("{id} {key}"));
    }
    if let Some(anchored) = anchored(page) {
        ledger.set_note(page_key(&anchored), &id);
    }
    id
}

fn record<'p>(post: &'p Post<'_>, ledger: &Ledger) -> Record<'p> {
    let mut record = Record::new(post.blog, post.time);
    record.id = Some(post.id.as_str().into());
    let id_at = |address: &str| ledger.note(page_key(address))?.split(' ').next();
    let mut seen = HashSet::from([post.id.clone(), post.blog.to_owned()]);
    let mut elsewhere = Vec::new();
    let in_text = post.hrefs.iter().filter_map(|href| resolve(href, post.base.as_ref()));
    for link in post.about.iter().cloned().chain(in_text) {
        let address = normalise(&link);
        if let Some(id) = anchored(&link).and_then(|at| id_at(&at)).or_else(|| id_at(&address)) {
            record.cites.extend(seen.insert(id.to_owned()).then(|| id.to_owned().into()));
        } else if let Some(blog) = owner(&address, ledger) {
            record.targets.extend(seen.insert(blog.to_owned()).then(|| blog.to_owned().into()));
        } else if seen.insert(address.clone()) {
            elsewhere.push(address.into());
        }
    }
    // Another feeder may know these. They come last, to be the first to go at a limit.
    record.cites.extend(elsewhere);
    record
}

/// The blog whose home is nearest above this address.
fn owner<'l>(address: &str, ledger: &'l Ledger) -> Option<&'l str> {
    ancestors(address).find_map(|home| ledger.note(home_key(home)))
}

fn home_key(home: &str) -> Key {
    Key::of(["home", home])
}

fn page_key(address: &str) -> Key {
    Key::of(["page", address])
}

fn feed_key(listed: &Url) -> Key {
    Key::of(["feed", listed.as_str()])
}
