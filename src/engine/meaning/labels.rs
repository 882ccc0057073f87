//! Each community's label, and when it is next looked at.

use std::collections::BTreeMap;

use super::reading::Vocabulary;
use super::theme::{Background, Choice};
use crate::engine::graph::Step;
use crate::model::CommunityId;

/// An entry, and its copies on the page.
const LABEL_BYTES: u64 = 768;
/// A word in a vocabulary, and at worst in the background too.
const WORD_BYTES: u64 = 32;

/// What is known of one community.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub choice: Choice,
    pub vocabulary: Vocabulary,
    /// What the settings call it.
    pub given: Option<String>,
    /// The step of its last reading, how long the next waits, and its size then.
    pub read: Step,
    pub wait: u32,
    pub size: u32,
}

#[derive(Debug, Default)]
pub struct Labels {
    all: BTreeMap<CommunityId, Label>,
    background: Background,
    bytes: u64,
}

impl Label {
    /// As it is published.
    pub fn text(&self) -> Option<String> {
        self.given.clone().or_else(|| self.choice.label())
    }

    fn bytes(&self) -> u64 {
        let given = self.given.as_ref().map_or(0, String::len) as u64;
        let words = WORD_BYTES * self.vocabulary.words.len() as u64;
        LABEL_BYTES + given + words + self.choice.theme.bytes()
    }
}

impl FromIterator<(CommunityId, Label)> for Labels {
    fn from_iter<I: IntoIterator<Item = (CommunityId, Label)>>(all: I) -> Self {
        let mut labels = Self::default();
        for (id, label) in all {
            labels.set_vocabulary(id, label.vocabulary.clone());
            labels.edit(id, |entry, _| *entry = label);
        }
        labels
    }
}

impl Labels {
    pub fn get(&self, id: CommunityId) -> Option<&Label> {
        self.all.get(&id)
    }

    /// By id.
    pub fn iter(&self) -> impl Iterator<Item = (CommunityId, &Label)> {
        self.all.iter().map(|(&id, label)| (id, label))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Changes a community's entry, which is added if need be. Its vocabulary must stay.
    pub fn edit<T>(
        &mut self,
        id: CommunityId,
        change: impl FnOnce(&mut Label, &Background) -> T,
    ) -> T {
        self.bytes -= self.all.get(&id).map_or(0, Label::bytes);
        let label = self.all.entry(id).or_default();
        let result = change(label, &self.background);
        self.bytes += label.bytes();
        result
    }

    pub fn set_vocabulary(&mut self, id: CommunityId, vocabulary: Vocabulary) {
        self.background.add(&vocabulary);
        let old = self.edit(id, |label, _| std::mem::replace(&mut label.vocabulary, vocabulary));
        self.background.remove(&old);
    }

    /// Drops the entries of the communities that are not `living`.
    pub fn retain(&mut self, living: impl Fn(CommunityId) -> bool) {
        for (_, label) in self.all.extract_if(.., |&id, _| !living(id)) {
            self.background.remove(&label.vocabulary);
            self.bytes -= label.bytes();
        }
    }

    /// Whether its sums are those of its entries.
    pub fn is_sound(&self) -> bool {
        let again: Self = self.all.clone().into_iter().collect();
        (&again.background, again.bytes) == (&self.background, self.bytes)
    }
}
