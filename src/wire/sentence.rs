//! An event in words, for alerts, terminals and the page.
//!
//! The result is plain text on one line, with no control characters. It is not HTML.

use std::fmt::Write;

use crate::model::{Event, EventKind, Evidence, LinkCounts, Name, Part};

/// How many members or carriers are named.
const NAMES: usize = 3;
/// How many communities on one side of an event are described.
const PARTS: usize = 4;
/// The most characters of one name.
const NAME_LENGTH: usize = 60;

/// What happened, with no names: "Communities 3 and 7 merged".
pub fn headline(event: &Event) -> String {
    let verb = match event.kind {
        EventKind::Merge => "merged",
        EventKind::Split => "split",
        EventKind::Dissolve => "dissolved",
        EventKind::Form => "formed",
        EventKind::Grow => "grew",
        EventKind::Shrink => "shrank",
        EventKind::Resume => "is back",
    };
    format!("{} {verb}", communities(subject(event), |part| part.community.to_string()))
}

/// What happened, to whom, and on what evidence.
pub fn sentence(event: &Event) -> String {
    sentence_with(event, str::to_owned)
}

/// As [`sentence`], with each name of an actor or feed passed through `quote`.
pub fn sentence_with(event: &Event, quote: impl Fn(&str) -> String) -> String {
    let name = |name: &Name| quote(&printable(name));
    let names = |names: &[Name]| list(names.iter().take(NAMES).map(name).collect());
    let describe = |part: &Part| match &*part.members {
        [] => format!("{} ({})", part.community, members(part.size)),
        all => format!("{} ({}, around {})", part.community, members(part.size), names(all)),
    };
    let size = |parts: &[Part]| parts.first().map_or(0, |part| part.size);
    let (was, is) = (size(&event.before), size(&event.after));

    let subject = communities(subject(event), |part| match (event.kind, part.members.is_empty()) {
        (EventKind::Split, _) => format!("{} ({})", part.community, members(part.size)),
        (EventKind::Grow | EventKind::Shrink, true) => part.community.to_string(),
        (EventKind::Grow | EventKind::Shrink, false) => {
            format!("{} (around {})", part.community, names(&part.members))
        }
        _ => describe(part),
    });
    let predicate = match event.kind {
        EventKind::Merge => {
            let whole = communities(&event.after, |part| part.community.to_string());
            format!("merged into {} ({})", whole.to_lowercase(), members(is))
        }
        EventKind::Split => format!("split into {}", parts(&event.after, describe)),
        EventKind::Dissolve => "dissolved".into(),
        EventKind::Form => "formed".into(),
        EventKind::Grow => format!("grew from {was} to {}", members(is)),
        EventKind::Shrink => format!("shrank from {was} to {}", members(is)),
        EventKind::Resume => "is back".into(),
    };

    let mut text = format!("{subject} {predicate}");
    if let Some(feed) = &event.feed {
        let _ = write!(text, " in feed {}", name(feed));
    }
    text.push('.');
    if let Some(change) = change(event.kind, &event.evidence) {
        let _ = write!(text, " {change}.");
    }
    if !event.evidence.carriers.is_empty() {
        let _ = write!(text, " Look first at {}.", names(&event.evidence.carriers));
    }
    text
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
        Some(if rate < 10.0 { (rate * 10.0).round() / 10.0 } else { rate.round() })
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
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut chars = name.chars().map(|c| if steers(c) { char::REPLACEMENT_CHARACTER } else { c });
    let mut shown: String = chars.by_ref().take(NAME_LENGTH).collect();
    shown.extend(chars.next().map(|_| '…'));
    shown
}
