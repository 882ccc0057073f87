//! The actors who take part in two communities at once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::Person;
use crate::model::{CommunityId, Name, Share, Timestamp};
use crate::view::History;

/// Two communities, and those who are in both.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bridges {
    /// The two, by id.
    pub communities: [CommunityId; 2],
    /// How many actors are in both.
    pub count: usize,
    /// They, or the first of them. The most active come first.
    pub actors: Vec<Bridge>,
}

/// A member of one community who also takes part in another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bridge {
    /// Who.
    #[serde(flatten)]
    pub person: Person,
    /// Which of the two is the actor's own.
    pub community: CommunityId,
    /// The share of the actor's recent contacts that fall in the other.
    pub share: f64,
}

impl History {
    /// An actor's other communities now, the largest share first.
    pub fn also(&self, actor: &str) -> &[Share] {
        self.pulses.also(actor, Timestamp::MAX)
    }

    /// Each pair of communities that had bridges at some time, and `is_meant`. Those with the most
    /// come first.
    pub fn bridges(
        &self,
        time: Timestamp,
        is_meant: impl Fn([CommunityId; 2]) -> bool,
    ) -> Vec<Bridges> {
        let mut ranks = BTreeMap::<CommunityId, HashMap<&Name, usize>>::new();
        let mut pairs = BTreeMap::<_, Vec<_>>::new();
        for (actor, also) in self.pulses.shares(time).filter(|(_, also)| !also.is_empty()) {
            let Some(own) = self.place_at(actor, time) else { continue };
            for &Share { community: other, share } in also {
                let pair = [own.min(other), own.max(other)];
                if other == own || !is_meant(pair) || self.size_at(other, time) == 0 {
                    continue;
                }
                let rank = ranks.entry(own).or_insert_with(|| self.ranks(own)).get(actor);
                let bridge = Bridge { person: self.person(actor), community: own, share };
                let rank = (rank.copied().unwrap_or(usize::MAX), actor);
                pairs.entry(pair).or_default().push((rank, bridge));
            }
        }
        let pair = |(communities, mut ranked): (_, Vec<((usize, &Name), Bridge)>)| {
            ranked.sort_unstable_by_key(|&(rank, _)| rank);
            let actors: Vec<_> = ranked.into_iter().map(|(_, bridge)| bridge).collect();
            Bridges { communities, count: actors.len(), actors }
        };
        let mut all: Vec<_> = pairs.into_iter().map(pair).collect();
        all.sort_by_key(|pair| Reverse(pair.count));
        all
    }

    /// Whether an actor was in one of two communities, and took part in the other.
    pub fn bridged(&self, actor: &str, pair: [CommunityId; 2], time: Timestamp) -> bool {
        let Some(own) = self.place_at(actor, time) else { return false };
        let is_other =
            |share: &Share| pair == [own, share.community] || pair == [share.community, own];
        self.pulses.also(actor, time).iter().any(is_other)
    }
}
