//! The table in which a user joins one person's addresses, and the one that is suggested.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, ensure};

use super::address;
use super::mailbox::Mailbox;
use crate::files::{columns_of, open_text};
use crate::model::Name;

/// The longest chain of rows in which a person is an address that has a row of its own.
const MAX_CHAIN: usize = 16;
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

/// The person behind each address or actor that the table has.
#[derive(Debug, Default)]
pub struct Aliases(BTreeMap<Name, Name>);

impl Aliases {
    /// Reads a table with the columns `address` and `person`. `is_actor` knows the names that were
    /// sent before.
    pub fn load(path: &Path, is_actor: impl Fn(&str) -> bool) -> anyhow::Result<Self> {
        let read = || {
            let mut text = String::new();
            open_text(path)?.read_to_string(&mut text).context("save it as CSV in UTF-8")?;
            Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"), is_actor)
        };
        read().with_context(|| format!("cannot read the aliases in {}", path.display()))
    }

    fn parse(text: &str, is_actor: impl Fn(&str) -> bool) -> anyhow::Result<Self> {
        let mut rows = BTreeMap::new();
        let mut unknown = Vec::new();
        for (line, cells) in columns_of(text, ["address", "person"])? {
            let [written, person] = cells.map(|cell| {
                let cell =
                    cell.strip_prefix('\'').filter(|c| c.starts_with(FORMULA)).unwrap_or(&cell);
                Name::from(cell.split_whitespace().collect::<Vec<_>>().join(" "))
            });
            let alias = printed_form(&written).unwrap_or_else(|| {
                unknown.push((line, written.clone()));
                written.clone()
            });
            ensure!(!person.is_empty(), "line {line}: {alias:?} has no person");
            let person = address::read(&person).filter(|_| person.contains('@')).unwrap_or(person);
            let earlier = rows.entry(alias).or_insert(person.clone());
            ensure!(*earlier == person, "line {line}: {written:?} is already {earlier:?}");
        }
        let persons: std::collections::BTreeSet<_> = rows.values().cloned().collect();
        for (line, name) in unknown {
            let known = persons.contains(&name) || is_actor(&name);
            ensure!(known, "line {line}: {name:?} is not one address, nor an actor that was sent");
        }
        let end_of_chain = |alias| {
            let next = |name: &&Name| rows.get(*name).filter(|next| next != name);
            let (length, end) =
                std::iter::successors(Some(alias), next).take(MAX_CHAIN + 1).enumerate().last()?;
            (length < MAX_CHAIN).then(|| end.clone())
        };
        let resolved = rows.keys().chain(&persons).map(|alias| {
            let person =
                end_of_chain(alias).with_context(|| format!("{alias:?} leads round in a circle"));
            Ok((alias.clone(), person?))
        });
        resolved.collect::<anyhow::Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn person(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(Name::as_str)
    }

    /// Writes this table's rows and then `suggestions`, to a file that must be new.
    pub fn suggest(&self, path: &Path, suggestions: &[Suggestion]) -> anyhow::Result<()> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let mut table = csv::Writer::from_writer(file);
        let mut write = |row: [&str; 4]| {
            let text =
                |cell: &str| [if cell.starts_with(FORMULA) { "'" } else { "" }, cell].concat();
            table.write_record(row.map(text))
        };
        write(["address", "person", "name", "reason"])?;
        for (address, person) in self.0.iter().filter(|(address, person)| address != person) {
            write([address, person, "", "in your table"])?;
        }
        for Suggestion { actor, person, name, reason } in suggestions {
            write([actor, person, name, reason])?;
        }
        Ok(table.flush()?)
    }
}

/// An actor who may be another.
#[derive(Debug)]
pub struct Suggestion {
    pub actor: Name,
    pub person: Name,
    pub name: Name,
    pub reason: String,
}

/// The cell as the feeder would print it, if it has the shape of an actor: an address, a member
/// of a relay such as `ana via dev`, or a hash.
fn printed_form(cell: &str) -> Option<Name> {
    let is_hash = cell.len() == 32 && cell.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash || (cell.contains(" via ") && !cell.contains('<')) {
        return Some(cell.to_lowercase().into());
    }
    let mailbox = Mailbox::read(cell)?;
    let several = cell.split([' ', ',', ';']).filter(|word| word.contains('@')).count() > 1;
    let scrambled = address::Address::of(&mailbox.address).is_scrambled();
    (scrambled || !several || cell.contains('<')).then_some(mailbox.address)
}
