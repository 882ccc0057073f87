//! The table that joins one person's addresses.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

use super::headers::address;
use crate::files::{columns_of, open_text};

/// The longest chain of rows in which a person is an address that has a row of its own.
const MAX_CHAIN: usize = 16;

/// The person behind each address that the table has.
#[derive(Debug, Default)]
pub struct Aliases(BTreeMap<String, String>);

impl Aliases {
    /// Reads a table with the columns `address` and `person`.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut text = String::new();
            open_text(path)?.read_to_string(&mut text).context("save it as CSV in UTF-8")?;
            Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"))
        };
        read().with_context(|| format!("cannot read the aliases in {}", path.display()))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let mut rows = BTreeMap::new();
        for (line, [written, person]) in columns_of(text, ["address", "person"])? {
            let bare = written.rsplit('<').next().unwrap_or_default();
            let alias = address(bare).filter(|address| address.matches('@').count() == 1);
            // A sender whose address a list has hidden is known as `ana via dev`.
            let alias = alias.or(bare.contains(" via ").then(|| bare.trim().to_lowercase()));
            let alias =
                alias.with_context(|| format!("line {line}: {written:?} is not one address"))?;
            let person = person.split_whitespace().collect::<Vec<_>>().join(" ");
            ensure!(!person.is_empty(), "line {line}: {alias:?} has no person");
            let person = address(&person).filter(|_| person.contains('@')).unwrap_or(person);
            let earlier = rows.entry(alias).or_insert(person.clone());
            ensure!(*earlier == person, "line {line}: {written:?} is already {earlier:?}");
        }
        let end_of_chain = |alias| {
            let next = |name: &&String| rows.get(*name).filter(|next| next != name);
            let (length, end) =
                std::iter::successors(Some(alias), next).take(MAX_CHAIN + 1).enumerate().last()?;
            (length < MAX_CHAIN).then(|| end.clone())
        };
        let resolved = rows.keys().map(|alias| {
            let person =
                end_of_chain(alias).with_context(|| format!("{alias:?} leads round in a circle"));
            Ok((alias.clone(), person?))
        });
        resolved.collect::<anyhow::Result<_>>().map(Self)
    }

    /// The actor behind an address.
    pub fn person<'a>(&'a self, address: &'a str) -> &'a str {
        self.0.get(address).map_or(address, String::as_str)
    }
}
