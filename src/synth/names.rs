//! What generated actors are called.

use compact_str::format_compact;
use serde::{Deserialize, Serialize};

use super::Actor;
use crate::model::Name;

// The two lengths share no factor, so stepping through both lists at once yields every pair.
const GIVEN: [&str; 41] = [
    "ada", "amir", "ana", "bao", "ben", "carla", "chen", "dara", "diego", "elif", "emil", "farah",
    "finn", "grace", "hana", "hugo", "ines", "ivan", "jonas", "june", "kai", "kofi", "lena",
    "luis", "maya", "milo", "nadia", "noor", "olga", "omar", "pia", "priya", "ravi", "rosa",
    "sami", "sofia", "tariq", "tess", "uma", "yuki", "zoe",
];
const FAMILY: [&str; 29] = [
    "abara", "berg", "costa", "demir", "eze", "fischer", "garcia", "haddad", "ito", "jensen",
    "kaur", "lopez", "mensah", "novak", "okafor", "park", "quinn", "rossi", "silva", "tanaka",
    "ueda", "varga", "weber", "xu", "yilmaz", "zhang", "moreau", "nilsen", "petrov",
];

/// A way to turn an actor's number into a name of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Names {
    /// `a0`, `a1` and so on.
    #[default]
    Numbered,
    /// Invented people, such as `ada.abara`.
    Human,
}

impl Names {
    /// The name of one actor.
    pub fn of(self, actor: Actor) -> Name {
        let number = actor as usize;
        let (given, family) = (GIVEN[number * 17 % GIVEN.len()], FAMILY[number % FAMILY.len()]);
        match (self, number / (GIVEN.len() * FAMILY.len())) {
            (Self::Numbered, _) => format_compact!("a{actor}"),
            (Self::Human, 0) => format_compact!("{given}.{family}"),
            (Self::Human, namesakes) => format_compact!("{given}.{family}{}", namesakes + 1),
        }
    }
}
