//! Turns the feeds of one round into records: finds the new posts, and resolves their links.

use std::collections::HashSet;

use url::Url;

use super::address::{Reference, anchored, host, normalise, public, resolve};
use super::document::{Entry, Passage, readable};
use super::home::{Blog, owner};
use super::identity::{Traits, identify};
use super::reading::{Origin, Reading};
use super::ties::{self, Page, Ties};
use super::unfollowed::Unfollowed;
use crate::config::feeds::Blogs;
use crate::feeds::key::Key;
use crate::feeds::{Ledger, Outlet, Skip};
use crate::model::{Detail, Record, Text, Timestamp};

/// The most links that are read from one post.
const MAX_LINKS: usize = 20_000;

struct Post<'r> {
    id: String,
    blog: &'r Blog,
    time: Timestamp,
    title: Option<&'r str>,
    /// Its own page, and those that the entry itself points to.
    page: Option<Url>,
    about: Vec<Url>,
    passages: &'r [Passage],
    marks: Vec<Key>,
}

/// Where the links of one post lead.
struct Citations<'p> {
    /// The post's own record.
    record: Record<'p>,
    /// The known blogs that it links to, at a post or elsewhere.
    blogs: HashSet<String>,
    /// The pages outside those, with their addresses.
    outside: Vec<(Page, String)>,
}

/// Sends the posts that are new, oldest first, each after its ties.
pub fn send(readings: &[Reading], settings: &Blogs, outlet: &mut Outlet<'_>) -> anyhow::Result<()> {
    if readings.is_empty() {
        return outlet.end_round();
    }
    let blogs: Vec<_> = readings.iter().map(|it| Blog::of(it, &mut outlet.ledger)).collect();
    let mut posts = Vec::new();
    for (reading, blog) in readings.iter().zip(&blogs) {
        reading.warn_of_dates();
        gather(reading, blog, outlet, &mut posts);
    }
    posts.sort_by_key(|post| post.time);

    let posting = readings.iter().zip(&blogs).filter(|(it, _)| it.feed.fault().is_none());
    let posting = posting.map(|(_, blog)| blog.name.as_str());
    let mut ties = Ties::new(settings.max_citers, posting, &mut outlet.ledger);
    // Links are resolved twice, since they can take far more room than the feed that holds them.
    for post in &posts {
        for link in post.links() {
            ties.expect(&post.blog.name, Page::new(&link, &normalise(&link)));
        }
    }
    let (mut unfollowed, mut tied) = (Unfollowed::recall(&outlet.ledger), 0);
    for post in &posts {
        let citations = post.citations(&outlet.ledger);
        let addresses = citations.outside.iter().map(|(_, address)| address.as_str());
        unfollowed.count(post.blog, addresses, &mut outlet.ledger)?;
        tied += send_ties(post, &citations, &ties, outlet)?;
        outlet.send(citations.record, &post.marks)?;
    }
    let leaders = unfollowed.sum_up(|citers| ties.is_everybody(citers), &mut outlet.ledger)?;
    outlet.end_round()?;
    if tied > 0 {
        tracing::info!("{tied} of those records tie blogs that cite the same outside page");
    }
    if !leaders.is_empty() {
        tracing::info!("most cited and not followed: {}", leaders.join(", "));
    }
    Ok(())
}

/// Sends the ties of one post, but to blogs that it links to anyway, and says how many.
fn send_ties(
    post: &Post<'_>,
    citations: &Citations<'_>,
    ties: &Ties<'_>,
    outlet: &mut Outlet<'_>,
) -> anyhow::Result<u64> {
    let (blog, pages) = (&post.blog.name, citations.outside.iter().map(|&(page, _)| page));
    let mut sent = 0;
    for (other, since) in ties.of(blog, post.time, pages, &mut outlet.ledger)? {
        let (record, key) = ties::record((blog, post.time), (&other, since));
        if !citations.blogs.contains(&other) && outlet.ledger.claim(key) {
            outlet.send(record, &[key])?;
            sent += 1;
        }
    }
    Ok(sent)
}

/// Adds a feed's new posts to `posts`, and notes where each can be cited.
fn gather<'r>(
    reading: &'r Reading,
    blog: &'r Blog,
    outlet: &mut Outlet<'_>,
    posts: &mut Vec<Post<'r>>,
) {
    let entries = &reading.feed.entries;
    // Posts may live on another host than the home page. On a link blog, each link has its own.
    let links = entries.iter().filter_map(|entry| entry.link.as_ref()?.resolve(blog.base.as_ref()));
    let hosts: HashSet<_> = links.map(|link| host(&normalise(&link)).to_owned()).collect();
    let (mut dated, mut traits) = (Vec::new(), Vec::new());
    for entry in entries {
        let Some(time) = entry.time() else {
            outlet.skip(if entry.unclear.is_some() { Skip::UnclearDate } else { Skip::NoDate });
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
        let (passages, marks) = (&entry.passages[..], identity.marks);
        posts.push(Post {
            id,
            blog,
            time,
            title: entry.title.as_deref(),
            page,
            about,
            passages,
            marks,
        });
    }
}

/// Which of an entry's addresses is its own page, and which are pages that it is about.
fn pages(entry: &Entry, blog: &Blog, one_host: bool, ledger: &Ledger) -> (Option<Url>, Vec<Url>) {
    let read = |written: &Reference| written.resolve(blog.base.as_ref());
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

impl Post<'_> {
    /// What the entry points to, and then the links in its text.
    fn links(&self) -> impl Iterator<Item = Url> {
        let in_text = self.passages.iter().flat_map(|passage| {
            let base = passage.bases.resolve(self.blog.base.as_ref());
            let base = base.or_else(|| self.page.clone()).or_else(|| self.blog.page.clone());
            passage.hrefs.iter().map(move |href| resolve(href, base.as_ref()))
        });
        self.about.iter().cloned().chain(in_text.take(MAX_LINKS).flatten())
    }

    fn describe<'p>(&'p self, record: &mut Record<'p>) {
        record.describe(Detail::Name, &self.blog.title);
        record.describe(Detail::Channel, &self.blog.title);
        record.describe(Detail::Title, self.title.map(readable).unwrap_or_default());
        if let Some(page) = self.page.clone().map(public) {
            record.describe(Detail::Url, String::from(page));
        }
    }

    fn citations(&self, ledger: &Ledger) -> Citations<'_> {
        let mut record = Record::new(self.blog.name.as_str(), self.time);
        record.id = Some(self.id.as_str().into());
        self.describe(&mut record);
        let id_at = |address: &str| ledger.note(page_key(address))?.split(' ').next();
        let mut seen = HashSet::from([self.id.clone(), self.blog.name.clone()]);
        let (mut blogs, mut outside) = (HashSet::new(), Vec::new());
        for link in self.links() {
            let address = normalise(&link);
            let blog = owner(&address, ledger);
            blogs.extend(blog.map(str::to_owned));
            if let Some(id) = anchored(&link).and_then(|at| id_at(&at)).or_else(|| id_at(&address))
            {
                record.cites.extend(seen.insert(id.to_owned()).then(|| id.to_owned().into()));
            } else if let Some(blog) = blog {
                record
                    .targets
                    .extend(seen.insert(blog.to_owned()).then(|| Text::from(blog.to_owned())));
            } else if seen.insert(address.clone()) {
                outside.push((Page::new(&link, &address), address));
            }
        }
        // Another feeder may know these. They come last, to be the first to go at a limit.
        record.cites.extend(outside.iter().map(|(_, address)| address.clone().into()));
        Citations { record, blogs, outside }
    }
}

fn page_key(address: &str) -> Key {
    Key::of(["page", address])
}
