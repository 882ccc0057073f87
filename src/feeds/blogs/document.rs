//! What a feed or a subscription list says, whatever its format.

use anyhow::{Context, ensure};
use encoding_rs::{Encoding, UTF_8};
use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::{json, xml};
use crate::feeds::key::Key;
use crate::model::Timestamp;

/// The most posts in one feed.
pub(super) const MAX_POSTS: usize = 100_000;

/// One file or response.
#[derive(Debug)]
pub enum Document {
    /// RSS, Atom or JSON Feed.
    Feed(Feed),
    /// OPML.
    Subscriptions(Vec<Subscription>),
}

/// One blog's latest posts. Its URLs are as written, so they may be relative or not URLs at all.
#[derive(Debug, Default)]
pub struct Feed {
    pub(super) home: Option<String>,
    /// Where the feed says that it is itself.
    pub(super) location: Option<String>,
    /// Its `xml:base`.
    pub(super) base: Option<String>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub guid: Option<String>,
    /// Mostly the post's own address; on a link blog, that of the page which it is about.
    pub link: Option<String>,
    /// Other addresses that are one or the other.
    pub related: Vec<String>,
    pub title: Option<String>,
    pub published: Option<Timestamp>,
    pub updated: Option<Timestamp>,
    pub base: Option<String>,
    /// The digest of its text.
    pub text: Option<Key>,
    /// The links in its text.
    pub hrefs: Vec<String>,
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

impl Entry {
    /// Takes in a summary or the content.
    pub fn add_html(&mut self, html: &str) {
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
        self.hrefs.extend(Tokenizer::new_with_emitter(html, links).flatten());
    }

    /// Takes in text that has no markup.
    pub fn add_text(&mut self, text: &str) {
        if self.text.is_none() && !text.trim().is_empty() {
            self.text = Some(Key::of([text.trim()]));
        }
    }
}

/// A field's value, unless it is blank.
pub(super) fn filled(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}
