//! Signatures joined into persons: disjoint sets that refuse to join two who are known apart.

use super::census::{Census, Id, group};

/// Why two signatures are one person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("the alias table")]
    Alias,
    /// They were sent as one actor before.
    #[error("as before")]
    Remembered,
    #[error("the same mailbox")]
    Mailbox,
    #[error("scrambled")]
    Scrambled,
    #[error("a rare name and {0}")]
    Namesake(&'static str),
}

#[derive(Clone, Copy, Debug)]
struct Node<'a> {
    parent: Id,
    /// The person that the alias table gives the set.
    alias: Option<&'a str>,
    /// Whether any of the set has been sent.
    sent: bool,
}

#[derive(Debug)]
pub struct Persons<'a> {
    nodes: Vec<Node<'a>>,
    /// Each join that made two sets one.
    pub joins: Vec<(Id, Id, Reason)>,
}

impl<'a> Persons<'a> {
    /// Everyone is apart.
    pub fn new(census: &Census, alias: impl Fn(Id) -> Option<&'a str>) -> Self {
        let node = |id| Node { parent: id, alias: alias(id), sent: census[id].actor.is_some() };
        Self { nodes: census.ids().map(node).collect(), joins: Vec::new() }
    }

    /// The id that stands for this signature's person.
    pub fn root(&mut self, mut id: Id) -> Id {
        while self.nodes[id as usize].parent != id {
            let grandparent = self.nodes[self.nodes[id as usize].parent as usize].parent;
            self.nodes[id as usize].parent = grandparent;
            id = grandparent;
        }
        id
    }

    pub fn alias(&mut self, id: Id) -> Option<&'a str> {
        let root = self.root(id);
        self.nodes[root as usize].alias
    }

    /// Joins two persons, unless the alias table parts them. Two who have both been sent are
    /// joined by that table alone, so that nobody's actor changes unasked.
    pub fn join(&mut self, first: Id, second: Id, reason: Reason) {
        let roots = [self.root(first), self.root(second)];
        let [a, b] = roots.map(|root| self.nodes[root as usize]);
        let parted = a.alias.zip(b.alias).is_some_and(|(a, b)| a != b);
        let settled = a.sent && b.sent && !matches!(reason, Reason::Alias | Reason::Remembered);
        if roots[0] != roots[1] && !parted && !settled {
            let joined =
                Node { parent: roots[0], alias: a.alias.or(b.alias), sent: a.sent || b.sent };
            roots.iter().for_each(|&root| self.nodes[root as usize] = joined);
            self.joins.push((first, second, reason));
        }
    }

    /// Joins those among `ids` that have the same key.
    pub fn join_by<K: Eq + std::hash::Hash>(
        &mut self,
        ids: &[Id],
        key: impl Fn(Id) -> Option<K>,
        reason: Reason,
    ) {
        let keyed = ids.iter().filter_map(|&id| Some((key(id)?, id)));
        for ids in group(keyed).values() {
            ids[1..].iter().for_each(|&id| self.join(ids[0], id, reason));
        }
    }

    /// The signatures of each person, among these.
    pub fn sets(&mut self, ids: &[Id]) -> Vec<smallvec::SmallVec<Id, 4>> {
        group(ids.iter().map(|&id| (self.root(id), id))).into_values().collect()
    }
}
