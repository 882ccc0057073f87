//! The lists that a mail's headers name.

use super::headers::{Headers, entries};
use super::people::address;
use crate::model::Name;

/// The addresses of the lists that carried a mail.
pub fn lists<'a>(headers: &Headers<'_>, recipients: impl Iterator<Item = &'a str>) -> Vec<Name> {
    let mut lists = Vec::new();
    for url in headers.ids("list-post") {
        lists.extend(url.strip_prefix("<mailto:").and_then(|to| address(to.split('?').next()?)));
    }
    for field in ["x-beenthere", "x-mailing-list", "mailing-list"] {
        let text = headers.text(field);
        let named = text.strip_prefix("list ").unwrap_or(&text).split([' ', ';']).next();
        lists.extend(named.filter(|named| named.contains('@')).and_then(address));
    }
    for (sender, _) in headers.all("sender").flat_map(entries) {
        let list = sender.split_once("-bounces@");
        lists.extend(list.and_then(|(name, host)| address(&format!("{name}@{host}"))));
    }
    // An id such as `dev.lists.example.org` is no address, but mostly mirrors one.
    let id = headers.ids("list-id").pop().unwrap_or_default().to_lowercase();
    let mirrored = |address: &str| {
        let Some((name, domain)) = address.split_once('@') else { return false };
        let rest = id.trim_matches(['<', '>']).strip_prefix(name).and_then(|r| r.strip_prefix('.'));
        rest.is_some_and(|rest| rest.ends_with(domain) || domain.ends_with(rest))
    };
    lists.extend(recipients.filter(|&to| mirrored(to)).map(Name::from));
    lists
}
