//! One end of a link, in twelve bytes.

use super::ActorId;

/// The weight of one link.
pub const UNIT: u32 = 256;

/// One end of a link, kept by the actor at that end. The other actor keeps its mirror image, for as
/// long as its own community remembers.
#[derive(Clone, Copy, Debug)]
pub struct End {
    /// The actor at the other end.
    pub peer: ActorId,
    /// The low half of the link's number.
    pub link: u32,
    /// The weight, under the flags.
    pub bits: u16,
    /// The low bytes of the periods of the (actor, period) nodes at this end and at the other.
    pub nodes: [u8; 2],
}

impl End {
    /// The largest weight, and the mask that selects a weight.
    pub const WEIGHT: u16 = (1 << 12) - 1;
    /// The link is older than a split of its actor's community.
    pub const FADED: u16 = 1 << 12;
    /// This end is the source.
    pub const SOURCE: u16 = 1 << 13;
    /// It is the first link between its two nodes, in its direction.
    pub const DISTINCT: u16 = 1 << 14;
    /// It is a contact. Only contacts count as evidence.
    pub const CONTACT: u16 = 1 << 15;

    /// Its weight in modularity.
    #[inline]
    pub fn weight(self) -> u32 {
        (self.bits & Self::WEIGHT).into()
    }

    /// Whether it has all of these flags.
    #[inline]
    pub fn is(self, flags: u16) -> bool {
        self.bits & flags == flags
    }

    /// How many links ago it came, now that there have been `links`.
    #[inline]
    pub fn age(self, links: u64) -> u64 {
        (links as u32).wrapping_sub(self.link).into()
    }

    /// The weight of a link that counts as so many: 1 + ln(count), or one pair could be a
    /// community.
    #[inline]
    pub fn weigh(count: f32) -> u16 {
        let weight = if count <= 1.0 { count } else { 1.0 + libm::logf(count) };
        ((weight * UNIT as f32 + 0.5) as u16).clamp(1, Self::WEIGHT)
    }

    /// The count that has this weight.
    pub fn count(weight: u32) -> f32 {
        let weight = weight as f32 / UNIT as f32;
        if weight <= 1.0 { weight } else { libm::expf(weight - 1.0) }
    }
}
