//! Walks XML that need not be well formed.
//!
//! An XML parser must stop at the first bare `&` or unclosed `<br>`, and real feeds are full of
//! them. So tags are read by the rules of HTML, which never fail, and a field's text runs to its
//! own end tag whatever lies between. A DTD is never read, so no entity can expand or fetch.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::document::filled;

const CDATA: (&str, &str) = ("<![CDATA[", "]]>");
const COMMENT: (&str, &str) = ("<!--", "-->");

/// The part of a document that is still to be read. As an iterator, it gives the tags.
pub struct Markup<'x>(pub &'x str);

/// Names are in lower case.
pub enum Tag {
    Open(Element),
    Close(String),
}

pub struct Element {
    pub name: String,
    tag: StartTag<usize>,
}

impl Element {
    /// The value of an attribute, unless it is blank.
    pub fn attribute(&self, name: &str) -> Option<String> {
        filled(&String::from_utf8_lossy(&self.tag.attributes.get(name.as_bytes())?.value))
    }
}

/// What is inside the section that `text` starts with, and what follows it.
fn section<'x>(text: &'x str, (start, end): (&str, &str)) -> Option<(&'x str, &'x str)> {
    let inside = text.strip_prefix(start)?;
    let length = memchr::memmem::find(inside.as_bytes(), end.as_bytes());
    Some(length.map_or((inside, ""), |length| (&inside[..length], &inside[length + end.len()..])))
}

impl Iterator for Markup<'_> {
    type Item = Tag;

    fn next(&mut self) -> Option<Tag> {
        loop {
            let text = &self.0[self.0.find('<')?..];
            self.0 = &text[1..];
            if let Some((_, after)) = section(text, CDATA).or_else(|| section(text, COMMENT)) {
                self.0 = after;
            } else if let Some(closing) = text.strip_prefix("</") {
                let (name, after) = closing.split_once('>')?;
                self.0 = after;
                return Some(Tag::Close(name.trim().to_ascii_lowercase()));
            } else if self.0.starts_with(|c: char| c.is_ascii_alphabetic()) {
                let tokens = Tokenizer::new_with_emitter(text, DefaultEmitter::new_with_span());
                let tag: StartTag<usize> = tokens.flatten().find_map(|token| match token {
                    Token::StartTag(tag) => Some(tag),
                    _ => None,
                })?;
                self.0 = text.get(tag.span.end.max(1)..)?;
                let name = String::from_utf8_lossy(&tag.name).into_owned();
                return Some(Tag::Open(Element { name, tag }));
            }
        }
    }
}

impl Markup<'_> {
    /// The text of the element that just opened, up to the next tag.
    pub fn text(&mut self, element: &Element) -> String {
        self.until(element, |_| true)
    }

    /// All that the element which just opened holds, markup included. If it is never closed, it
    /// ends with its post.
    pub fn content(&mut self, element: &Element) -> String {
        self.until(element, |tag| {
            let closes = |name: &str| {
                let rest = tag.strip_prefix("</").and_then(|tag| tag.split_at_checked(name.len()));
                rest.is_some_and(|(start, rest)| {
                    start.eq_ignore_ascii_case(name)
                        && rest.starts_with(['>', ' ', '\t', '\r', '\n'])
                })
            };
            closes(&element.name) || closes("item") || closes("entry")
        })
    }

    /// As [`content`](Self::content), but it stays where it is, and gives nothing if the element is
    /// never closed. So a broken one costs no post.
    pub fn peek(&self, element: &Element) -> String {
        let mut ahead = Markup(self.0);
        let content = ahead.content(element);
        let is_closed = matches!(ahead.next(), Some(Tag::Close(name)) if name == element.name);
        if is_closed { content } else { String::new() }
    }

    fn until(&mut self, element: &Element, ends: impl Fn(&str) -> bool) -> String {
        let mut text = String::new();
        if element.tag.self_closing {
            return text;
        }
        // Inline XHTML is markup already, and its escapes are its own.
        let escaped = element.attribute("type").is_none_or(|kind| !kind.contains("xhtml"));
        loop {
            let special = memchr::memchr2(b'<', b'&', self.0.as_bytes());
            let (plain, rest) = self.0.split_at(special.unwrap_or(self.0.len()));
            text.push_str(plain);
            self.0 = rest;
            if let Some((inside, after)) = section(rest, CDATA) {
                text.push_str(inside);
                self.0 = after;
            } else if let Some((_, after)) = section(rest, COMMENT) {
                self.0 = after;
            } else if let Some((character, after)) = reference(rest).filter(|_| escaped) {
                text.push(character);
                self.0 = after;
            } else if rest.is_empty() || (rest.starts_with('<') && ends(rest)) {
                break;
            } else {
                text.push_str(&rest[..1]);
                self.0 = &rest[1..];
            }
        }
        text
    }
}

/// The character that `text` starts by naming in one of XML's own ways, and what follows.
fn reference(text: &str) -> Option<(char, &str)> {
    let text = text.strip_prefix('&')?;
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let character = match &text[..end] {
        "lt" => '<',
        "gt" => '>',
        "amp" => '&',
        "quot" => '"',
        "apos" => '\'',
        name => {
            let number = name.strip_prefix('#')?;
            let hex = number.strip_prefix(['x', 'X']);
            char::from_u32(
                hex.map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?,
            )?
        }
    };
    Some((character, &text[end + 1..]))
}
