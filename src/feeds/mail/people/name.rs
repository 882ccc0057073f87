//! A display name as words that can be compared.

use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::address::{Address, blur, skeleton};
use super::rules::{IMPERSONAL, TITLES};
use crate::model::Name;

/// How many of a word's first letters an address must hold to be made from it. Fewer occur by
/// chance, and people cut their names short.
const STEM: usize = 4;

/// All of a name but its punctuation, initials too.
pub fn pieces(name: &str) -> impl Iterator<Item = &str> {
    name.split(|character: char| !character.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// The words of a name in order, without accents, initials, titles and remarks in brackets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Words(SmallVec<Name, 2>);

impl Words {
    /// `name` is in lower case.
    pub fn of(name: &str) -> Self {
        // In an unknown charset, a word with an accent falls to pieces.
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return Self::default();
        }
        let mut depth = 0_u32;
        let outside_brackets = |&character: &char| {
            depth += u32::from(matches!(character, '(' | '['));
            let outside = depth == 0;
            depth = depth.saturating_sub(matches!(character, ')' | ']').into());
            outside && character != '\'' && !is_combining_mark(character)
        };
        let bare: String = if name.is_ascii() {
            name.chars().filter(outside_brackets).collect()
        } else {
            name.nfd().filter(outside_brackets).collect()
        };
        let words = pieces(&bare);
        Self(
            words.filter(|word| word.len() > 1 && !TITLES.contains(word)).map(Name::from).collect(),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(Name::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is a person's given name and family name.
    pub fn is_full(&self) -> bool {
        self.0.len() > 1 && !self.is_impersonal()
    }

    /// Whether `name`, which has these words, is a person's: it is full, or has an initial, or is in
    /// a script that joins its parts.
    pub fn is_a_persons(&self, name: &str) -> bool {
        let is_short = || !name.is_ascii() || pieces(name).any(|piece| piece.len() == 1);
        self.is_full() || (!self.is_empty() && !self.is_impersonal() && is_short())
    }

    fn is_impersonal(&self) -> bool {
        self.iter().any(|word| IMPERSONAL.contains(&word))
    }

    /// The same for `Ana Ruiz` and `Ruiz, Ana`.
    pub fn sorted(&self) -> Self {
        let mut sorted = self.clone();
        sorted.0.sort_unstable();
        sorted
    }

    fn has(&self, word: &str) -> bool {
        self.iter().any(|own| own == word)
    }

    pub fn shares_a_word(&self, other: &Self) -> bool {
        self.iter().any(|word| other.has(word))
    }

    /// Whether all the words of one are in the other.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let within = |a: &Self, b: &Self| !a.is_empty() && a.iter().all(|word| b.has(word));
        within(self, other) || within(other, self)
    }

    /// Whether these look like two people whose addresses may look alike. They do if they have
    /// nothing in common, or differ just where a scramble hides it, as Ann Smith and Sam Smith do.
    pub fn contradicts(&self, other: &Self) -> bool {
        let hidden = |ours: &str, theirs: &str| {
            let initials = ours.chars().next().zip(theirs.chars().next());
            initials.is_some_and(|(a, b)| a != b && blur(a) == blur(b))
                || skeleton(ours) == skeleton(theirs)
        };
        let mut ours = self.iter().filter(|word| !other.has(word));
        let theirs = other.iter().filter(|word| !self.has(word));
        (self.is_full() && other.is_full() && !self.shares_a_word(other))
            || ours.any(|word| theirs.clone().any(|theirs| hidden(word, theirs)))
    }

    /// Whether the address seems made from this name: from a word of it, or from its initials.
    pub fn spells(&self, address: Address<'_>) -> bool {
        let seen = |text: &str| if address.is_scrambled() { skeleton(text) } else { text.into() };
        let (local, host) = (seen(address.local), seen(address.host));
        let initials: String = self.iter().filter_map(|word| word.chars().next()).collect();
        let holds = |word: &str| {
            let stem = seen(&word.chars().take(STEM).collect::<String>());
            if stem.len() < STEM {
                local.starts_with(&*stem) || local.ends_with(&*stem)
            } else {
                local.contains(&*stem) || host.contains(&*stem)
            }
        };
        self.iter().any(holds) || (initials.len() > 1 && local.starts_with(&*seen(&initials)))
    }
}
