//! An event in words, for alerts, terminals and the page.
//!
//! The result is plain text on one line, with no control characters. It is not HTML.

use std::fmt::Write;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::model::{Event, EventKind, Evidence, LinkCounts, Name, Part, Thread, is_web_url};

/// How many members or carriers are named.
const NAMES: usize = 3;
/// How many communities on one side of an event are described.
const PARTS: usize = 4;
/// The most characters of one name,
const NAME_LENGTH: usize = 60;
/// and of a label or a title.
const PHRASE_LENGTH: usize = 100;
/// What would end a link, or start markup within it, in a chat or in Markdown.
const NOT_IN_URLS: &AsciiSet =
    &CONTROLS.add(b'<').add(b'>').add(b'|').add(b'"').add(b'`').add(b'[').add(b']').add(b'\\');

/// What happened, with no actors' names: "Communities 3 and 7 merged", or the same by their labels.
pub fn headline(event: &Event) -> String {
    headline_with(event, str::to_owned)
}

/// As [`headline`], with each label passed through `quote`.
pub fn headline_with(event: &Event, quote: impl Fn(&str) -> String) -> String {
    let (subject, teller) = (subject(event), Teller { event, quote: &quote });
    let subject = match teller.has_labels() {
        true => teller.opening(),
        false => communities(subject, |part| part.community.to_string()),
    };
    format!("{subject} {}", verb(event.kind))
}

/// What happened, to whom, and on what evidence.
pub fn sentence(event: &Event) -> String {
    sentence_with(event, str::to_owned)
}

/// As [`sentence`], with each label and each name of an actor or feed passed through `quote`.
pub fn sentence_with(event: &Event, quote: impl Fn(&str) -> String) -> String {
    let teller = Teller { event, quote: &quote };
    let mut text = if teller.has_labels() { teller.by_label() } else { teller.by_id() };
    if let Some(feed) = &event.feed {
        let place = if teller.has_labels() { ", in" } else { " in" };
        let _ = write!(text, "{place} feed {}", quote(&printable(feed)));
    }
    text.push('.');
    if let Some(change) = change(event.kind, &event.evidence) {
        let _ = write!(text, " {change}.");
    }
    if !event.evidence.carriers.is_empty() {
        let _ = write!(text, " Look first at {}.", teller.names(&event.evidence.carriers));
    }
    text
}

/// An event's threads, each with a printable title, a URL that no markup can break, or both.
pub fn threads(event: &Event) -> impl Iterator<Item = Thread> {
    let safe = |thread: &Thread| {
        let url = thread.url.as_deref().filter(|url| is_web_url(url));
        Thread {
            title: thread.title.as_deref().map(|title| cut(title, PHRASE_LENGTH)),
            url: url.map(|url| utf8_percent_encode(url, NOT_IN_URLS).to_string()),
        }
    };
    event.evidence.threads.iter().map(safe).filter(|thread| *thread != Thread::default())
}

/// Each of those as a line: its title passed through `quote`, and then its URL.
pub fn thread_lines(event: &Event, quote: impl Fn(&str) -> String) -> impl Iterator<Item = String> {
    threads(event).map(move |Thread { title, url }| {
        title.map(|title| quote(&title)).into_iter().chain(url).collect::<Vec<_>>().join(" ")
    })
}

struct Teller<'e> {
    event: &'e Event,
    quote: &'e dyn Fn(&str) -> String,
}

impl Teller<'_> {
    fn has_labels(&self) -> bool {
        self.event.before.iter().chain(&self.event.after).any(|part| part.label.is_some())
    }

    /// The first few of these actors, as they are shown.
    fn names<'n>(&self, actors: impl IntoIterator<Item = &'n Name>) -> String {
        let name = |actor| (self.quote)(&printable(self.event.names.get(actor).unwrap_or(actor)));
        list(actors.into_iter().take(NAMES).map(name).collect())
    }

    /// A community by its label, with its id if another on its `side` has the same.
    fn label(&self, part: &Part, side: &[Part]) -> String {
        let Some(label) = &part.label else { return format!("community {}", part.community) };
        let label = (self.quote)(&cut(label, PHRASE_LENGTH));
        let is_shared = side.iter().filter(|other| other.label == part.label).count() > 1;
        if is_shared { format!("{label} #{}", part.community) } else { label }
    }

    /// The subject by its labels, to start a sentence.
    fn opening(&self) -> String {
        let subject = subject(self.event);
        let text = parts(subject, |part| self.label(part, subject));
        let is_bare = subject.first().is_some_and(|part| part.label.is_none());
        if is_bare { text.replacen('c', "C", 1) } else { text }
    }

    /// "r-sig-geo (raster, projection) split in two, around Ana Ruiz and Bo Li: …"
    fn by_label(&self) -> String {
        let Event { kind, before, after, .. } = self.event;
        let (was, is) = (dated_size(before), size(after));
        let sized =
            |part: &Part| format!("{} with {}", self.label(part, after), members(part.size));
        let sides =
            if matches!(kind, EventKind::Merge | EventKind::Dissolve) { before } else { after };
        let foremost: Vec<_> = match sides.as_slice() {
            [only] => only.members.iter().collect(),
            several => several.iter().filter_map(|part| part.members.first()).collect(),
        };
        let around = if foremost.is_empty() {
            String::new()
        } else {
            format!(", around {}", self.names(foremost))
        };
        let (subject, verb) = (self.opening(), verb(*kind));
        match kind {
            EventKind::Merge => format!("{subject} merged{around}: now {}", parts(after, sized)),
            EventKind::Split => {
                let ways = if after.len() == 2 { "two".into() } else { after.len().to_string() };
                format!("{subject} split in {ways}{around}: now {}", parts(after, sized))
            }
            EventKind::Grow | EventKind::Shrink => {
                format!("{subject} {verb} from {was} to {}{around}", members(is))
            }
            _ => format!("{subject} {verb}, with {}{around}", members(size(sides))),
        }
    }

    /// "Community 3 (60 members) split into 3 (40 members, around ana, bo and cy) and …"
    fn by_id(&self) -> String {
        let event = self.event;
        let describe = |part: &Part| match &*part.members {
            [] => format!("{} ({})", part.community, members(part.size)),
            all => {
                format!("{} ({}, around {})", part.community, members(part.size), self.names(all))
            }
        };
        let (was, is) = (dated_size(&event.before), size(&event.after));

        let subject =
            communities(subject(event), |part| match (event.kind, part.members.is_empty()) {
                (EventKind::Split, _) => format!("{} ({})", part.community, members(part.size)),
                (EventKind::Grow | EventKind::Shrink, true) => part.community.to_string(),
                (EventKind::Grow | EventKind::Shrink, false) => {
                    format!("{} (around {})", part.community, self.names(&part.members))
                }
                _ => describe(part),
            });
        let predicate = match event.kind {
            EventKind::Merge => {
                let whole = communities(&event.after, |part| part.community.to_string());
                format!("merged into {} ({})", whole.to_lowercase(), members(is))
            }
            EventKind::Split => format!("split into {}", parts(&event.after, describe)),
            EventKind::Grow => format!("grew from {was} to {}", members(is)),
            EventKind::Shrink => format!("shrank from {was} to {}", members(is)),
            kind => verb(kind).into(),
        };

        format!("{subject} {predicate}")
    }
}

fn verb(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Merge => "merged",
        EventKind::Split => "split",
        EventKind::Dissolve => "dissolved",
        EventKind::Form => "formed",
        EventKind::Grow => "grew",
        EventKind::Shrink => "shrank",
        EventKind::Resume => "is back",
    }
}

/// The size of the first of these.
fn size(parts: &[Part]) -> u32 {
    parts.first().map_or(0, |part| part.size)
}

/// The same, with its date if that is not the event's: "71 (on 2018-03-01)".
fn dated_size(parts: &[Part]) -> String {
    let as_of = parts.first().and_then(|part| part.as_of).map(|time| time.to_string());
    match as_of.as_deref().and_then(|time| time.split_once('T')) {
        Some((date, _)) => format!("{} (on {date})", size(parts)),
        None => size(parts).to_string(),
    }
}

/// The communities that the verb is about.
fn subject(event: &Event) -> &[Part] {
    match event.kind {
        EventKind::Form | EventKind::Resume | EventKind::Grow => &event.after,
        _ => &event.before,
    }
}

/// The links that tell of the event, before and after.
fn change(kind: EventKind, evidence: &Evidence) -> Option<String> {
    let between = matches!(kind, EventKind::Merge | EventKind::Split);
    let rate = |counts: LinkCounts| {
        let links = if between { counts.between } else { counts.inside };
        let rate = (counts.steps > 0).then(|| links as f64 / f64::from(counts.steps))?;
        // Two figures, so that a quiet list does not go from 0 to 0.
        let scale =
            [1.0, 10.0, 100.0].into_iter().find(|scale| rate * scale >= 10.0).unwrap_or(1_000.0);
        Some((rate * scale).round() / scale)
    };
    let place = if between { "between them" } else { "inside it" };
    let (before, after) = (rate(evidence.before)?, rate(evidence.after)?);
    Some(format!("Links {place} went from {before} to {after} a step"))
}

fn communities(all: &[Part], describe: impl Fn(&Part) -> String) -> String {
    let noun = if all.len() == 1 { "Community" } else { "Communities" };
    format!("{noun} {}", parts(all, describe))
}

fn parts(all: &[Part], describe: impl Fn(&Part) -> String) -> String {
    let more = (all.len() > PARTS).then(|| format!("{} more", all.len() - PARTS));
    list(all.iter().take(PARTS).map(describe).chain(more).collect())
}

fn members(size: u32) -> String {
    format!("{size} member{}", if size == 1 { "" } else { "s" })
}

fn list(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// A name cut to length, without the characters that steer a terminal or reorder a line.
pub fn printable(name: &str) -> String {
    cut(name, NAME_LENGTH)
}

/// The same for a label or a title, which may be longer.
pub fn phrase(text: &str) -> String {
    cut(text, PHRASE_LENGTH)
}

fn cut(name: &str, length: usize) -> String {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut chars = name.chars().map(|c| if steers(c) { char::REPLACEMENT_CHARACTER } else { c });
    let mut shown: String = chars.by_ref().take(length).collect();
    shown.extend(chars.next().map(|_| '…'));
    shown
}
