//! Which events a receiver wants.

use anyhow::ensure;

use crate::config::alerts::Rule;
use crate::model::{Event, Name, Timestamp};

/// Refuses rules that could never choose anything: a pager that cannot ring looks like a quiet one.
pub fn validate(rules: &[Rule], has_digest: bool) -> anyhow::Result<()> {
    ensure!(has_digest || !rules.is_empty(), "`rules` is empty, so nothing would be sent");
    for rule in rules {
        ensure!((0.0..=1.0).contains(&rule.min_confidence), "`min_confidence` must be from 0 to 1");
        let empty = |names: &Option<Vec<Name>>| names.as_ref().is_some_and(Vec::is_empty);
        let lists = [
            ("types", rule.types.is_empty()),
            ("feeds", empty(&rule.feeds)),
            ("actors", empty(&rule.actors)),
        ];
        for (key, empty) in lists {
            ensure!(!empty, "`{key}` is empty, so its rule chooses nothing; fill it or remove it");
        }
    }
    Ok(())
}

/// Whether any rule chooses the event. The clock has no say, so an outage changes no answer.
pub fn choose(rules: &[Rule], event: &Event, published: Timestamp) -> bool {
    let parts = || event.before.iter().chain(&event.after);
    let feed = event.feed.as_deref().unwrap_or_default();
    let listed = |actor: &Name| {
        let mut names = parts().flat_map(|part| &part.members).chain(&event.evidence.carriers);
        names.any(|name| name.eq_ignore_ascii_case(actor))
    };
    let delay = published.seconds() - event.time.seconds();
    rules.iter().any(|rule| {
        rule.types.contains(&event.kind)
            && parts().any(|part| part.size >= rule.min_size)
            && event.confidence >= rule.min_confidence
            && rule.max_delay.is_none_or(|limit| delay <= limit.seconds())
            && rule.feeds.as_ref().is_none_or(|feeds| feeds.iter().any(|name| name == feed))
            && rule.actors.as_ref().is_none_or(|actors| actors.iter().any(listed))
    })
}
