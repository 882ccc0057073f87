//! RSS 0.9 to 2.0, Atom and OPML.

use super::document::{Document, Entry, Feed, MAX_POSTS, Subscription, filled};
use super::markup::{Element, Markup, Tag};
use crate::feeds::date;

/// The usual prefixes of the vocabularies that are read. Others, such as `media:`, reuse names.
const PREFIXES: [&str; 8] = ["atom", "a10", "rss", "rdf", "dc", "dcterms", "content", "feedburner"];

/// The document, if its root is that of a feed or a subscription list.
pub fn parse(text: &str) -> Option<Document> {
    let mut markup = Markup(text);
    // A server may print warnings before the root, but a page that merely shows a feed is none.
    let root = markup.by_ref().find_map(|tag| match tag {
        Tag::Open(element) => {
            let roots = ["rss", "rdf", "feed", "opml", "html"];
            roots.contains(&element.name.rsplit(':').next()?).then_some(element)
        }
        Tag::Close(_) => None,
    })?;
    match root.name.as_str() {
        "html" => None,
        "opml" => Some(Document::Subscriptions(markup.filter_map(subscription).collect())),
        _ => Some(Document::Feed(feed(markup, &root))),
    }
}

fn subscription(tag: Tag) -> Option<Subscription> {
    let Tag::Open(outline) = tag else { return None };
    Some(Subscription { feed: outline.attribute("xmlurl")?, home: outline.attribute("htmlurl") })
}

/// `name` without its prefix, if that is one of ours or the root's.
fn local<'n>(name: &'n str, root: &Element) -> &'n str {
    let own = root.name.split_once(':').map(|(prefix, _)| prefix);
    match name.split_once(':') {
        Some((prefix, local)) if PREFIXES.contains(&prefix) || Some(prefix) == own => local,
        _ => name,
    }
}

fn feed(mut markup: Markup<'_>, root: &Element) -> Feed {
    let mut feed = Feed { base: root.attribute("xml:base"), ..Feed::default() };
    // An entry that is still open at the end was cut short, and is left for a later fetch.
    let mut entry = None;
    while let Some(tag) = markup.next().filter(|_| feed.entries.len() <= MAX_POSTS) {
        let element = match tag {
            Tag::Open(element) => element,
            Tag::Close(name) => {
                if matches!(local(&name, root), "item" | "entry" | "channel" | "feed") {
                    feed.entries.extend(entry.take());
                }
                continue;
            }
        };
        match (local(&element.name, root), &mut entry) {
            ("item" | "entry", _) => {
                let (guid, base) = (element.attribute("rdf:about"), element.attribute("xml:base"));
                feed.entries.extend(entry.replace(Entry { guid, base, ..Entry::default() }));
            }
            // These have links, titles and dates of their own.
            (
                "source" | "image" | "textinput" | "author" | "contributor" | "activity:object",
                _,
            ) => {
                markup.content(&element);
            }
            (name, Some(entry)) => entry_field(entry, name, &element, &mut markup),
            ("link", None) => match link(&element, &mut markup) {
                (Relation::Own, url) => feed.home = feed.home.or(url),
                (Relation::Location, url) => feed.location = feed.location.or(url),
                _ => {}
            },
            ("description" | "subtitle", None) => drop(markup.content(&element)),
            _ => {}
        }
    }
    feed
}

fn entry_field(entry: &mut Entry, name: &str, element: &Element, markup: &mut Markup<'_>) {
    match name {
        "guid" | "id" => entry.guid = filled(&markup.text(element)).or(entry.guid.take()),
        "title" => entry.title = entry.title.take().or(filled(&markup.content(element))),
        "origlink" => entry.link = filled(&markup.text(element)).or(entry.link.take()),
        "link" => match link(element, markup) {
            (Relation::Own, url) => entry.link = entry.link.take().or(url),
            (Relation::Related, url) => entry.related.extend(url),
            _ => {}
        },
        "pubdate" | "published" | "issued" | "date" | "created" => {
            entry.published = entry.published.or(date::parse(&markup.text(element)));
        }
        "updated" | "modified" => {
            entry.updated = entry.updated.or(date::parse(&markup.text(element)))
        }
        "description" | "summary" | "content" | "encoded" => {
            entry.base = element.attribute("xml:base").or(entry.base.take());
            entry.add_html(&markup.content(element));
        }
        _ => {}
    }
}

enum Relation {
    Own,
    Location,
    Related,
    Other,
}

/// Reads RSS's `<link>URL</link>` or Atom's `<link rel href>`.
fn link(element: &Element, markup: &mut Markup<'_>) -> (Relation, Option<String>) {
    let page = element.attribute("type").is_none_or(|kind| kind.contains("html"));
    let relation = match element.attribute("rel").as_deref() {
        None | Some("alternate") if page => Relation::Own,
        Some("self") => Relation::Location,
        Some("related" | "via") => Relation::Related,
        _ => Relation::Other,
    };
    (relation, element.attribute("href").or_else(|| filled(&markup.text(element))))
}
