//! RSS 0.9 to 2.0, Atom and OPML.

use super::address::{Bases, Reference};
use super::document::{Document, Entry, Feed, MAX_POSTS, Subscription, filled};
use super::markup::{Element, Markup, Tag};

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
    let mut feed = Feed::default();
    let in_root = inside(root, &Bases::default());
    let (mut in_channel, mut in_entry) = (in_root.clone(), in_root.clone());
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
            ("channel", None) => in_channel = inside(&element, &in_root),
            ("item" | "entry", _) => {
                in_entry = inside(&element, &in_channel);
                let guid = element.attribute("rdf:about");
                feed.entries.extend(entry.replace(Entry { guid, ..Entry::default() }));
            }
            // These have links, titles and dates of their own.
            (
                "source" | "image" | "textinput" | "author" | "contributor" | "activity:object",
                _,
            ) => {
                markup.content(&element);
            }
            (name, Some(entry)) => entry_field(entry, name, &element, &in_entry, &mut markup),
            ("link", None) => match link(&element, &in_channel, &mut markup) {
                (Relation::Own, url) => feed.home = feed.home.or(url),
                (Relation::Location, url) => feed.location = feed.location.or(url),
                _ => {}
            },
            ("title", None) => _ = feed.title.get_or_insert_with(|| markup.peek(&element)),
            ("description" | "subtitle", None) => drop(markup.content(&element)),
            _ => {}
        }
    }
    feed
}

/// The bases that hold inside `element`, given those around it.
fn inside(element: &Element, around: &Bases) -> Bases {
    around.within(element.attribute("xml:base"))
}

fn entry_field(
    entry: &mut Entry,
    name: &str,
    element: &Element,
    bases: &Bases,
    markup: &mut Markup<'_>,
) {
    match name {
        "guid" | "id" => entry.guid = filled(&markup.text(element)).or(entry.guid.take()),
        "title" => entry.title = entry.title.take().or(filled(&markup.content(element))),
        "origlink" => entry.link = link(element, bases, markup).1.or(entry.link.take()),
        "link" => match link(element, bases, markup) {
            (Relation::Own, url) => entry.link = entry.link.take().or(url),
            (Relation::Related, url) => entry.related.extend(url),
            _ => {}
        },
        "pubdate" | "published" | "issued" | "date" | "created" => {
            entry.add_published(&markup.text(element));
        }
        "updated" | "modified" => entry.add_updated(&markup.text(element)),
        "description" | "summary" | "content" | "encoded" => {
            let (html, mut bases) = (markup.content(element), inside(element, bases));
            // Inline XHTML is wrapped in a `div`, which may have a base of its own.
            if element.attribute("type").is_some_and(|kind| kind.contains("xhtml"))
                && let Some(Tag::Open(wrapper)) = Markup(&html).next()
            {
                bases = inside(&wrapper, &bases);
            }
            entry.add_html(&html, bases);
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
fn link(
    element: &Element,
    bases: &Bases,
    markup: &mut Markup<'_>,
) -> (Relation, Option<Reference>) {
    let page = element.attribute("type").is_none_or(|kind| kind.contains("html"));
    let relation = match element.attribute("rel").as_deref() {
        None | Some("alternate") if page => Relation::Own,
        Some("self") => Relation::Location,
        Some("related" | "via") => Relation::Related,
        _ => Relation::Other,
    };
    let written = element.attribute("href").or_else(|| filled(&markup.text(element)));
    (relation, written.map(|written| Reference { written, bases: inside(element, bases) }))
}
