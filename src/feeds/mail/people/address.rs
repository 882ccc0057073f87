//! An address in its one spelling, as far as an archive has left it readable.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::rules::{CONFUSED, DISGUISES, ORNAMENTS, SCRAMBLES, Scramble};
use crate::model::Name;

/// The longest address that mail can be sent to (RFC 5321, 4.5.3.1.3).
const MAX_BYTES: usize = 254;

/// Most addresses are in no disguise, which one search shows.
static IS_DISGUISED: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(DISGUISES.iter().map(|rule| rule.0.as_str())).expect("the rules are sound")
});

/// The one spelling of an address, if `written` is one. A scrambled one stays scrambled.
pub fn read(written: &str) -> Option<Name> {
    let written = written.trim().trim_matches(['<', '>', '\'']);
    let text = written.strip_suffix(".INVALID").unwrap_or(written).to_lowercase();
    let text = if IS_DISGUISED.is_match(&text) { rewrite(&text, &DISGUISES) } else { text.into() };
    let Address { local, host, .. } = Address::of(&text);
    let quoted = local.starts_with('"') && local.ends_with('"');
    let one_word = |part: &str| !part.is_empty() && !part.contains([' ', ',', '<', '>', '(', ')']);
    let sound = (quoted || one_word(local)) && one_word(host) && !text.contains(char::is_control);
    (sound && text.len() <= MAX_BYTES).then(|| text.into())
}

/// The address without what makes no difference to where mail goes.
pub fn mailbox(address: &str) -> Cow<'_, str> {
    rewrite(address, &ORNAMENTS)
}

fn rewrite<'t>(text: &'t str, rules: &[(Regex, &str)]) -> Cow<'t, str> {
    rules.iter().fold(text.into(), |text, (pattern, replacement)| {
        if pattern.is_match(&text) {
            pattern.replace_all(&text, *replacement).into_owned().into()
        } else {
            text
        }
    })
}

/// Text that is the same for all texts that a scramble could confuse.
pub fn skeleton(text: &str) -> Name {
    text.chars().map(blur).collect()
}

/// The character that stands for all that a scramble could confuse with this one.
pub fn blur(character: char) -> char {
    let class = CONFUSED.iter().find(|class| class.contains(character));
    class.and_then(|class| class.chars().next()).unwrap_or(character)
}

/// The two halves of an address that was [`read`].
#[derive(Clone, Copy, Debug)]
pub struct Address<'a> {
    pub local: &'a str,
    pub host: &'a str,
    scramble: Option<&'static Scramble>,
}

impl<'a> Address<'a> {
    pub fn of(text: &'a str) -> Self {
        let unscrambled = |scramble: &'static Scramble| {
            let (local, host) = text.split_once(scramble.at)?;
            Some(Self { local, host, scramble: Some(scramble) })
        };
        let scrambled = text.contains(' ').then(|| SCRAMBLES.iter().find_map(unscrambled));
        scrambled.flatten().unwrap_or_else(|| {
            let (local, host) = text.rsplit_once('@').unwrap_or((text, ""));
            Self { local, host, scramble: None }
        })
    }

    pub fn is_scrambled(self) -> bool {
        self.scramble.is_some()
    }

    /// Whether one real address could have been written both ways, given that their
    /// [skeletons](skeleton) are the same.
    pub fn could_be(self, other: Self) -> bool {
        let characters = |address: Self| address.local.chars().chain(address.host.chars());
        characters(self).zip(characters(other)).all(|(ours, theirs)| {
            self.readings(ours).any(|real| other.readings(theirs).any(|same| same == real))
        })
    }

    fn readings(self, written: char) -> impl Iterator<Item = char> {
        let signs = self.scramble.map_or(&[][..], |scramble| scramble.signs);
        let hidden = signs.iter().find(|sign| sign.0 == written).map_or("", |sign| sign.1);
        hidden.chars().chain(hidden.is_empty().then_some(written))
    }
}
