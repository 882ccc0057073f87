//! Which blog a feed is of, and which blog a page belongs to.

use url::{Position, Url};

use super::address::{ancestors, host, is_under, normalise, resolve};
use super::document::readable;
use super::reading::{Origin, Reading};
use crate::feeds::Ledger;
use crate::feeds::key::Key;

/// What engines call a feed, as a part of a path or of a host.
const FEED_WORDS: [&str; 9] =
    ["atom", "feed", "feeds", "feeds2", "feedproxy", "jsonfeed", "rdf", "rss", "rss2"];
const FEED_ENDINGS: [&str; 5] = ["atom", "json", "rdf", "rss", "xml"];
/// Parameters that ask a page for its feed, as in `?feed=rss2`.
const FEED_PARAMETERS: [&str; 4] = ["alt", "feed", "format", "type"];
/// The files that release 0.1.0 took for the feed of their folder.
const FORMER_FEED_NAMES: [&str; 4] = ["atom", "feed", "index", "rss"];

pub struct Blog {
    pub name: String,
    /// What it calls itself. It may be empty.
    pub title: String,
    /// Its home page, normalised; and the page that the feed links to, if it does.
    pub home: String,
    pub page: Option<Url>,
    /// What the feed's relative URLs are read from, before any `xml:base`.
    pub base: Option<Url>,
}

impl Blog {
    /// A blog is named after its home page, and keeps that name if it moves.
    pub fn of(Reading { feed, origin }: &Reading, ledger: &mut Ledger) -> Self {
        let (listed, location) = match origin {
            Origin::Web { listed, found, .. } => (Some(feed_key(listed)), Some(found.clone())),
            Origin::File(_) => (None, feed.location.as_ref().and_then(|it| it.resolve(None))),
        };
        // A relative URL must not inherit the feed's query, which may hold a token.
        let bare = location.as_ref().and_then(|url| resolve(&url[..Position::AfterPath], None));
        let page = feed.home.as_ref().and_then(|home| home.resolve(bare.as_ref()));
        let base = bare.or(page.clone());
        let links = feed.entries.iter().filter_map(|it| it.link.as_ref()?.resolve(base.as_ref()));
        let guids = feed.entries.iter().filter_map(|entry| resolve(entry.guid.as_ref()?, None));
        let clues = Clues {
            page: page.as_ref().map(normalise),
            location: location.as_ref().map(normalise),
            on_comments: links.clone().next().is_some() && links.clone().all(|it| is_comment(&it)),
            posts: links.clone().chain(guids).map(|url| normalise(&url)).collect(),
        };
        let file = || origin.to_string();
        let home = clues.home().unwrap_or_else(file);
        let link = links.clone().next().map(|url| normalise(&url));
        let former = clues.former_home(link.as_deref().map(host)).unwrap_or_else(file);
        // A post is known by its blog's name, so a name that is in the ledger must stay.
        let mut keys = listed.into_iter().chain([home_key(&former), home_key(&home)]);
        let name = keys.find_map(|key| ledger.note(key)).unwrap_or(&home).to_owned();
        if ledger.note(home_key(&home)).is_none() {
            ledger.set_note(home_key(&home), &name);
        }
        if let Some(key) = listed {
            ledger.set_note(key, &name);
        }
        Self {
            name,
            title: feed.title.as_deref().map(readable).unwrap_or_default(),
            home,
            page,
            base,
        }
    }
}

/// What a feed shows of its home, as normal addresses.
struct Clues {
    /// What it gives as its home, and as its own address.
    page: Option<String>,
    location: Option<String>,
    /// Its entries' links, and then their guids.
    posts: Vec<String>,
    /// Whether its entries are all readers' comments.
    on_comments: bool,
}

impl Clues {
    fn home(&self) -> Option<String> {
        let Some(page) = &self.page else {
            return match &self.location {
                Some(location) => Some(self.behind(location, location)),
                None => self.host_of_posts(),
            };
        };
        let is_itself = self.location.as_ref() == Some(page) && page != host(page);
        let is_feed = looks_like_feed(page) || (is_itself && !self.posts.is_empty());
        let commented = self.on_comments && self.posts.first() == Some(page);
        Some(if self.has_posts_under(page) || !(is_feed || commented) {
            page.clone()
        } else if commented {
            above_post(path(page)).to_owned()
        } else {
            self.behind(page, folder(path(page)))
        })
    }

    /// The home of the feed at `address`: what comes before the `/feed` or the like, or if it has
    /// no such part, `otherwise`. A feed that another host serves is at home where its posts are.
    fn behind(&self, address: &str, otherwise: &str) -> String {
        // The links of a link blog lead elsewhere too, but to many hosts.
        let mut hosts = self.posts.iter().filter(|post| !on_feed_host(post)).map(|post| host(post));
        if let Some(posts) = self.host_of_posts().filter(|posts| posts != host(address))
            && (on_feed_host(address) || hosts.all(|host| host == posts))
        {
            return posts;
        }
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        // A host may have many blogs, told apart by a query. That may hold a token too.
        if query.split('&').any(|pair| !pair.is_empty() && !asks_for_feed(pair)) {
            return format!("{path}?{}", Key::of([query]));
        }
        let parts: Vec<_> = path.split('/').collect();
        let Some(at) = (1..parts.len()).find(|&at| starts_feed(&parts[at..])) else {
            return if query.is_empty() { otherwise } else { path }.to_owned();
        };
        // Some hosts put the blog after the word: `medium.com/feed/@ana`.
        let named = parts.get(at + 1).map(|name| format!("{}/{name}", parts[..at].join("/")));
        named.filter(|home| self.has_posts_under(home)).unwrap_or_else(|| parts[..at].join("/"))
    }

    fn has_posts_under(&self, home: &str) -> bool {
        self.posts.iter().any(|post| is_under(post, home) && !on_feed_host(post))
    }

    fn host_of_posts(&self) -> Option<String> {
        let post = self.posts.iter().find(|post| !on_feed_host(post)).or(self.posts.first())?;
        Some(host(post).to_owned())
    }

    /// The home that release 0.1.0 gave the feed, whose first link is to the host `post`.
    fn former_home(&self, post: Option<&str>) -> Option<String> {
        let location = self.location.as_deref().filter(|it| post.is_none_or(|at| at == host(it)));
        self.page.clone().or_else(|| {
            let Some(location) = location else { return post.map(str::to_owned) };
            Some(match (location.split_once('?'), location.rsplit_once('/')) {
                (Some((path, query)), _) => format!("{path}?{}", Key::of([query])),
                (_, Some((folder, file))) if FORMER_FEED_NAMES.contains(&stem(file)) => {
                    folder.to_owned()
                }
                _ => location.to_owned(),
            })
        })
    }
}

fn path(address: &str) -> &str {
    address.split('?').next().unwrap_or(address)
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// The folder above a post's date, or with none, above the post.
fn above_post(path: &str) -> &str {
    let is_number = |&at: &usize| host(&path[at + 1..]).parse::<u32>().is_ok();
    path.match_indices('/').map(|(at, _)| at).find(is_number).map_or(folder(path), |at| &path[..at])
}

fn is_feed_word(word: &str) -> bool {
    FEED_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn has_feed_ending(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| FEED_ENDINGS.contains(&ending))
}

/// Whether these last parts of a path name a feed: `feed/atom`, `index.xml`, `comments/feed`.
fn starts_feed(parts: &[&str]) -> bool {
    match parts {
        ["comments", rest @ ..] => starts_feed(rest),
        [name, ..] => is_feed_word(stem(name)) || (stem(name) == "index" && has_feed_ending(name)),
        [] => false,
    }
}

fn asks_for_feed(pair: &str) -> bool {
    pair.split_once('=').is_some_and(|(name, value)| {
        FEED_PARAMETERS.contains(&name) && value.split('-').any(is_feed_word)
    })
}

fn on_feed_host(address: &str) -> bool {
    let mut labels = host(address).split('.');
    labels.next().is_some_and(is_feed_word) && labels.count() >= 2
}

fn looks_like_feed(address: &str) -> bool {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    on_feed_host(address)
        || path.split('/').skip(1).any(|part| is_feed_word(stem(part)) || has_feed_ending(part))
        || query.split('&').any(asks_for_feed)
}

fn is_comment(link: &Url) -> bool {
    link.fragment().is_some_and(|fragment| fragment.starts_with("comment"))
}

/// Makes links to `home` count, for a listed blog whose feed has never been read.
pub fn introduce(listed: &Url, home: &Url, ledger: &mut Ledger) {
    let home = normalise(home);
    if ledger.note(feed_key(listed)).or(ledger.note(home_key(&home))).is_none() {
        ledger.set_note(home_key(&home), &home);
        ledger.set_note(feed_key(listed), &home);
    }
}

/// The blog whose home is nearest above this address.
pub fn owner<'l>(address: &str, ledger: &'l Ledger) -> Option<&'l str> {
    ancestors(address).find_map(|home| ledger.note(home_key(home)))
}

fn home_key(home: &str) -> Key {
    Key::of(["home", home])
}

fn feed_key(listed: &Url) -> Key {
    Key::of(["feed", listed.as_str()])
}
