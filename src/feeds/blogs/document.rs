//! What a feed or a subscription list says, whatever its format.

use anyhow::{Context, ensure};
use encoding_rs::{Encoding, UTF_8};
use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::address::{Bases, Reference};
use super::{json, xml};
use crate::feeds::date::{self, Doubt};
use crate::feeds::key::Key;
use crate::model::Timestamp;

/// The most posts in one feed.
pub(super) const MAX_POSTS: usize = 100_000;
/// The most bytes of a date that a message repeats. A long date has about 50.
const EXCERPT_BYTES: usize = 60;

/// One file or response.
#[derive(Debug)]
pub enum Document {
    /// RSS, Atom or JSON Feed.
    Feed(Feed),
    /// OPML.
    Subscriptions(Vec<Subscription>),
}

/// One blog's latest posts.
#[derive(Debug, Default)]
pub struct Feed {
    pub(super) title: Option<String>,
    pub(super) home: Option<Reference>,
    /// Where the feed says that it is itself.
    pub(super) location: Option<Reference>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub guid: Option<String>,
    /// Mostly the post's own address; on a link blog, that of the page which it is about.
    pub link: Option<Reference>,
    /// Other addresses that are one or the other.
    pub related: Vec<Reference>,
    pub title: Option<String>,
    pub published: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    /// The first of its dates that could not be read.
    pub unclear: Option<UnclearDate>,
    /// The digest of its text.
    pub text: Option<Key>,
    /// Its summary and its content.
    pub passages: Vec<Passage>,
}

/// The links in some text, as written.
#[derive(Debug)]
pub(super) struct Passage {
    pub hrefs: Vec<String>,
    pub bases: Bases,
}

#[derive(Debug, thiserror::Error)]
#[error("{excerpt:?} {doubt}")]
pub(super) struct UnclearDate {
    excerpt: String,
    doubt: Doubt,
}

/// One line of a blogroll.
#[derive(Debug)]
pub struct Subscription {
    pub(super) feed: String,
    pub(super) home: Option<String>,
}

impl Document {
    /// Tells the format by the content, never by a name or a media type.
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        let (text, ..) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
        let text = text.trim_start();
        let document = if text.starts_with('{') {
            json::parse(text).context("it is not valid JSON")?.map(Self::Feed)
        } else {
            xml::parse(text)
        };
        if let Some(Self::Feed(feed)) = &document {
            ensure!(feed.entries.len() <= MAX_POSTS, "it has over {MAX_POSTS} posts");
        }
        document.context("it is not RSS, Atom, JSON Feed or OPML")
    }
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.trim_ascii_start().strip_prefix(b"<?")?.split(|&b| b == b'>').next()?;
    let after = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = after.split(|b| b"\"'".contains(b)).nth(1)?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(label).map(Encoding::output_encoding)
}

impl Feed {
    /// Why none of its posts can be used, if none can.
    pub(super) fn fault(&self) -> Option<String> {
        if self.entries.iter().any(|entry| entry.time().is_some()) {
            return None;
        }
        Some(match self.entries.iter().find_map(|entry| entry.unclear.as_ref()) {
            Some(unclear) => format!("no post has a date that can be read: {unclear}"),
            None if self.entries.is_empty() => "it has no posts".into(),
            None => "no post has a date".into(),
        })
    }

    /// Whether it has posts, and none with a date that can be read.
    pub(super) fn is_undated(&self) -> bool {
        !self.entries.is_empty() && self.entries.iter().all(|entry| entry.time().is_none())
    }
}

impl Entry {
    /// When it was published, or else updated.
    pub fn time(&self) -> Option<Timestamp> {
        self.published.or(self.updated)
    }

    /// Takes in a date of publication. The first that can be read counts.
    pub fn add_published(&mut self, text: &str) {
        self.published = self.published.or_else(|| self.read_date(text));
    }

    /// Takes in a date of change. The first that can be read counts.
    pub fn add_updated(&mut self, text: &str) {
        self.updated = self.updated.or_else(|| self.read_date(text));
    }

    fn read_date(&mut self, text: &str) -> Option<Timestamp> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let note = |&doubt: &Doubt| {
            let excerpt = text[..text.floor_char_boundary(EXCERPT_BYTES)].to_owned();
            self.unclear.get_or_insert(UnclearDate { excerpt, doubt });
        };
        date::written(text).inspect_err(note).ok()
    }

    /// Takes in a summary or the content, around which are these `bases`.
    pub fn add_html(&mut self, html: &str, bases: Bases) {
        self.add_text(html);
        let (mut anchor, mut href) = (false, false);
        let links = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
            match event {
                CallbackEvent::OpenStartTag { name } => {
                    anchor = name == b"a" || name.ends_with(b":a")
                }
                CallbackEvent::AttributeName { name } => href = anchor && name == b"href",
                CallbackEvent::AttributeValue { value } if href => {
                    return Some(String::from_utf8_lossy(value).into_owned());
                }
                _ => {}
            }
            None
        });
        let hrefs = Tokenizer::new_with_emitter(html, links).flatten().collect();
        self.passages.push(Passage { hrefs, bases });
    }

    /// Takes in text that has no markup.
    pub fn add_text(&mut self, text: &str) {
        if self.text.is_none() && !text.trim().is_empty() {
            self.text = Some(Key::of([text.trim()]));
        }
    }
}

/// A title as it reads. Feeds put HTML there, or its escapes alone, whatever they declare. With no
/// end tag, `Vec<T>` is taken for text.
pub(super) fn readable(title: &str) -> String {
    let html = if title.contains("</") { title.to_owned() } else { title.replace('<', "&lt;") };
    let text = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| match event {
        CallbackEvent::String { value } => Some(String::from_utf8_lossy(value).into_owned()),
        _ => None,
    });
    let text: String = Tokenizer::new_with_emitter(html.as_str(), text).flatten().collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A field's value, unless it is blank.
pub(super) fn filled(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}
