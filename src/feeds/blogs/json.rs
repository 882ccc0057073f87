//! JSON Feed, and RSS written as JSON. A field of the wrong type counts as absent.

use serde_json::Value;

use super::address::{Bases, Reference};
use super::document::{Entry, Feed, MAX_POSTS, filled};

/// The feed, if this JSON is one.
pub fn parse(text: &str) -> serde_json::Result<Option<Feed>> {
    let root: Value = serde_json::from_str(text)?;
    let channel = root.pointer("/rss/channel").unwrap_or(&root);
    let items = channel.get("items").or(channel.get("item")).and_then(Value::as_array);
    Ok(items.map(|items| Feed {
        title: field(channel, &["title"]),
        home: field(channel, &["home_page_url", "link"]).map(Reference::from),
        location: field(channel, &["feed_url"]).map(Reference::from),
        entries: items.iter().take(MAX_POSTS + 1).map(entry).collect(),
    }))
}

fn entry(item: &Value) -> Entry {
    let mut entry = Entry {
        guid: field(item, &["id", "guid"]),
        link: field(item, &["url", "link"]).map(Reference::from),
        related: field(item, &["external_url"]).map(Reference::from).into_iter().collect(),
        title: field(item, &["title"]),
        ..Entry::default()
    };
    entry.add_published(&field(item, &["date_published", "pubDate"]).unwrap_or_default());
    entry.add_updated(&field(item, &["date_modified"]).unwrap_or_default());
    for html in ["content_html", "description"].iter().filter_map(|name| item[name].as_str()) {
        entry.add_html(html, Bases::default());
    }
    entry.add_text(item["content_text"].as_str().unwrap_or_default());
    entry
}

/// The first of these fields that holds text or a number.
fn field(object: &Value, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| match object[name].get("#value").unwrap_or(&object[name]) {
        Value::String(text) => filled(text),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    })
}
