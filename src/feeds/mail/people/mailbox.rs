//! One entry of an address field, with what a list did to it undone.

use super::address;
use super::rules::{FORMS, ON_BEHALF, QUOTED_ADDRESS, VIA};
use crate::feeds::mail::headers::decode;
use crate::model::Name;

/// How much of a name is kept. Longer ones are advertisements.
const MAX_NAME_CHARACTERS: usize = 100;

#[derive(Debug)]
pub struct Mailbox {
    pub address: Name,
    /// In lower case. It is empty if there is none, or if it only repeats an address.
    pub name: Name,
    /// The same as it is written.
    pub shown: Name,
    /// Whether the name says that the address is a go-between's, as `Ana via Dev` does.
    pub relayed: bool,
    /// An address that the name holds, as Sympa's `Ana (ana@x.org via dev Mailing List)` does.
    pub quoted: Option<Name>,
}

impl Mailbox {
    /// Reads an entry in any of the forms that archives have.
    pub fn read(entry: &str) -> Option<Self> {
        let in_any_form = |entry: &str| {
            let entry = entry.split_whitespace().collect::<Vec<_>>().join(" ");
            FORMS.iter().find_map(|form| {
                let parts = form.captures(&entry)?;
                let address = parts.name("address")?;
                let name = parts.iter().skip(1).flatten().find(|part| *part != address)?;
                Self::new(address.as_str(), &decode(name.as_str()))
            })
        };
        // Decoding comes last, or a name could pass for the address.
        in_any_form(entry).or_else(|| in_any_form(&decode(entry)))
    }

    /// From an address as written, and a decoded name.
    pub fn new(written: &str, name: &str) -> Option<Self> {
        let address = address::read(written)?;
        let member = ON_BEHALF.captures(name).and_then(|parts| parts.get(1));
        let name = member.map_or(name, |member| member.as_str());
        let quoted = QUOTED_ADDRESS.find(name).and_then(|found| address::read(found.as_str()));
        let via = VIA.find(name);
        let name = via.map_or(name, |via| &name[..via.start()]);
        let name = QUOTED_ADDRESS.replace(name, "").replace("()", "").replace("<>", "");
        let words = name.split(|character: char| {
            character.is_whitespace() || character.is_control() || matches!(character, '"' | '\\')
        });
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let name = if name.contains('@') { "" } else { name.trim_matches(['\'', ' ']) };
        // groups.io says `via` too, but keeps the member's address within its own.
        let restored = written.contains('=') && !address.contains('=');
        Some(Self {
            name: name.to_lowercase().chars().take(MAX_NAME_CHARACTERS).collect(),
            shown: name.into(),
            relayed: (via.is_some() || member.is_some()) && !restored,
            quoted: quoted.filter(|quoted| *quoted != address),
            address,
        })
    }
}
