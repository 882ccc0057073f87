//! Every number that sways a decision, with its reason. `docs/model.md` shows where each comes in.
//!
//! *Mixing* is the contacts across a border, over those that one community of the same members
//! would have: 0 for strangers, and 1 for two random halves.

// Contacts

/// A pair's next link is a new contact once the quieter of the two would have had another contact
/// anyway. An actor with fewer contacts than this is timed as if it had this many.
pub const LULL_CONTACTS: u64 = 16;
/// How far back through an actor's links a repeat is looked for. It bounds the work for one link.
pub const LOOK_BACK: usize = 64;
/// A contact is part of a burst if it follows the last within this share of the actor's mean gap.
/// Independent contacts do so this share of the time, and only the excess counts.
pub const BURST_GAP: f64 = 0.05;
/// That mean is taken over at least this many steps, or a stranger could never be in a burst.
pub const BURST_STEPS: u32 = 8;
/// Burstiness is a mean over about this many of the feed's newest contacts.
pub const BURST_MEMORY: f64 = 2_000.0;
/// Links that share one date, such as a year's papers, all look like bursts. Mail reaches about 3.
pub const MOST_DISPERSION: f64 = 4.0;

/// An actor is a hub with this many times the mean number of peers in a step,
pub const HUB_FACTOR: u64 = 8;
/// but never with this many in a day or fewer, which a list's main helper reaches,
pub const LEAST_HUB_PEERS: f64 = 16.0;
/// or with this many on the first day, when nothing is known of the feed,
pub const FIRST_HUB_PEERS: f64 = 128.0;
/// and only to peers that have this many times fewer. A close-knit group is busy throughout.
pub const HUB_CONTRAST: u32 = 2;
/// A hub stays one for about this many of its active steps.
pub const HUB_MEMORY: u16 = 8;

// Memory

/// A community remembers this many contacts for each member. Even a quiet member then has several.
pub const CONTACTS_PER_MEMBER: usize = 16;
/// It remembers at least this many, so that a small one can be tested too.
pub const LEAST_CONTACTS: usize = 768;
/// Nothing beyond the window is remembered for more days than this. Two years show a season twice.
pub const MEMORY_DAYS: f64 = 730.0;
/// Nor is more remembered than this many of the feed's links,
pub const MEMORY_LINKS: u64 = 1 << 18;
/// or this many windows, if that is more,
pub const MEMORY_WINDOWS: u64 = 3;
/// or this many steps, however short.
pub const MEMORY_STEPS: u32 = 1 << 16;
/// For how many steps an item stays citable, and a dissolved community is remembered at the least.
pub const ITEM_STEPS: u32 = 32;
/// A step that was refused more than this share of its links may have lost a community's day.
pub const TOLERATED_LOSS: f64 = 0.1;

// Clusters

/// At 1, a community that is half of its feed sheds the helpers whom it shares with others.
pub const RESOLUTION: f64 = 0.6;
/// A peer with no other link sits wherever the actor does, so it takes this many to count as one.
/// Otherwise a helper would be pinned to one list by all whom it once answered there.
pub const LEAF_DISCOUNT: u32 = 4;
/// After a split, older links keep one part in this many of their weight: enough to seat a member
/// who has not been seen since, and too little to outvote its next contact.
pub const FADING: u16 = 64;

/// A candidate joins a neighbour with which it mixes this much, once the contacts that merely hold
/// it together are left out.
pub const FOLD_MIXING: f64 = 0.3;
/// Fewer contacts than this are one visitor, and join nothing while the candidate is still growing.
pub const FOLD_CONTACTS: f64 = 2.0;
/// A growing candidate joins a community only with this many contacts to it for each one inside.
/// A new group's first members are often met by outsiders.
pub const FOLD_SHARE: f64 = 0.5;
/// A candidate with no contact for this many days was a thread, and has stopped growing.
pub const THREAD_DAYS: f64 = 7.0;

// Scores

/// At a sensitivity of 1, chance clears the bar about once in e to this power steps: eight years.
pub const MARGIN: f64 = 8.0;
/// Past this much evidence in one day, more counts only by its logarithm. Any day may be a holiday.
pub const DAY_EVIDENCE: f64 = 2.0;
/// A change that has lasted one day needs this many times the bar: some 1,000 contacts' worth.
pub const OVERWHELMING: f64 = 1.5;
/// A correction or a new community pages nobody, so it needs only this share of the bar.
pub const CORRECTION: f64 = 0.7;
/// What a contact is worth that falls inside a candidate, between two actors who were placed
/// before.
pub const FORETOLD_EVIDENCE: f64 = 2.0;
/// A feed's first steps may be partial, and show nothing of how things were.
pub const FIRST_STEPS: u32 = 3;

/// A community from format 1 counts as borne out if this share of its contacts were between members
/// seen in an earlier step. Threads have none, and a window of 8 steps of a sparse group has half.
pub const INHERITED_REUNIONS: f64 = 0.25;

// Borders

/// Two parts are apart if held-out ties mix less than this. Lists that share helpers come close.
pub const APART: f64 = 0.8;
/// Each part must have this many of those inside it, or one busy thread would be a part.
pub const LEAST_TIES: f64 = 6.0;
/// Two communities are one if held-out ties mix more than the second of these, and surely more than
/// the first. The best cut of a single list mixes about 0.9.
pub const TOGETHER: [f64; 2] = [0.5, 0.85];
/// The same for all ties, newcomers' included. Parts that are apart must also be under the first,
/// where two classes of one year are, and a circle of friends within a class is not.
pub const ALL_TOGETHER: [f64; 2] = [0.42, 0.65];
/// A pair is one tie until the group has had this many contacts for each member, so that two
/// friends are not evidence of a border.
pub const TIE_CONTACTS: usize = 12;
/// A merge takes the mixing from under the first of these to over the second,
pub const MERGE: [f64; 2] = [0.38, 0.68];
/// and a split from over the first to under the second.
pub const SPLIT: [f64; 2] = [0.7, 0.2];
/// A border is never taken for tighter than this, or one visitor would be overwhelming evidence.
pub const LEAST_MIXING: f64 = 0.1;
/// A merge needs this many members of each side to cross.
pub const CROSSERS: usize = 3;
/// In a merge each side keeps this share of its traffic. Otherwise one has left a few stragglers.
pub const MERGE_TRAFFIC: f64 = 0.4;
/// The smaller part of a split had at least this share of the contacts before it,
pub const SPLIT_SHARE: f64 = 0.075;
/// and its share has risen less than this many times. Otherwise it is a new group.
pub const SPLIT_GROWTH: f64 = 3.0;

/// The fewest contacts that a cut is fitted to. Each longer window has twice as many.
pub const SHORTEST_WINDOW: usize = 32;
/// A cycle is worth ln 2 at most, so no cut is fitted to fewer than this.
pub const FIT_CYCLES: usize = 10;
/// A fit counts a pair this many times at most.
pub const FIT_REPEATS: u8 = 2;
/// A cut that mixes more than this, where it was fitted, is not worth a test: in a short window,
/// and in a long one.
pub const FIT_MIXING: [f64; 2] = [0.25, 0.5];
/// A window is fitted again when one in this many of its contacts is new.
pub const REFIT: usize = 16;
/// Rounds of the power method. After many, every fit would find the same cut, and miss the others.
pub const FIT_ROUNDS: usize = 5;
/// Added to each degree, as a share of the mean, so that a fit does not cling to one loose end.
pub const FIT_REGULARISER: f32 = 0.5;
/// A window is cut into this many blocks, to see whether a part's contacts came in one burst.
pub const BLOCKS: usize = 8;

// Presence

/// A form starts from under this share of a group's contacts. Its helpers may have met before.
pub const ABSENT: f64 = 0.25;
/// It may start from up to this share, which is those helpers answering other people,
pub const RISEN: f64 = 0.5;
/// if those who have met since had under this share among themselves. A steady list has a third.
pub const STRANGERS: f64 = 0.11;
/// After a dissolve, cohesion is under this share of the usual contacts. More is only a shrink.
pub const GONE: f64 = 0.2;
/// Its cohesion is its contacts inside, less this much for each one outside. When a list closes,
/// its helpers go on elsewhere, and still meet there.
pub const OUTSIDE_WEIGHT: f64 = 0.4;
/// A dissolve leaves under this share of the contacts inside, whatever happens outside.
pub const FALLEN: f64 = 0.5;
/// Members who still meet this share as often as they did, in whichever cluster, have not
/// dissolved.
pub const STILL_MEETING: f64 = 0.35;
/// Nor have those who are back at half their rate, with more contacts than a thread has.
pub const COMEBACK: f64 = 10.0;
/// A feed's volatility is taken for this much at most. Past it, lists are rising and falling.
pub const MOST_VOLATILITY: f64 = 4.0;
/// A fall is measured against this many contacts before it, or twice its own length.
pub const BASE_CONTACTS: f64 = 200.0;
/// A rise is measured against this many steps before it, or twice its own length.
pub const BASE_STEPS: f64 = 16.0;
/// A group that had this many contacts with one community, for each among its members, was a
/// passing project within that. When it falls silent, that community is its heir.
pub const ENTANGLED: f64 = 0.5;
/// Members who keep this share of their contacts, mostly with one other cluster, have moved there.
pub const MOVED: f64 = 0.7;
/// A community that has come back from a pause may pause this many times as long.
pub const PATIENCE: f64 = 1.5;
/// A pause of more days than this was an outage, and no habit. A season is part of a year.
pub const SEASON_DAYS: f64 = 240.0;
/// If half of the communities fall silent at once, the rest must first carry this many usual days,
/// or as many steps if those are longer.
pub const HOLIDAY_DAYS: f64 = 7.0;
/// A whole feed that is silent for this many days may be closed for the end of the year.
pub const LONGEST_HOLIDAY_DAYS: f64 = 14.0;
/// Only this many steps of one silence count. A community that outlasts them was all but silent.
pub const SILENT_STEPS: usize = 256;
/// A community that should have had fewer contacts than this may be silent by chance.
pub const MISSED_CONTACTS: f64 = 3.0;
/// A form waits until the newcomers still outside it have under this share of its contacts.
pub const STRAYS: f64 = 0.35;
/// A group that rises within a community is a new one if under this share of it was there before.
pub const SWAMPED: f64 = 0.25;
/// A group that rises resumes a dissolved community whose members have this share of its links.
pub const RETURNED: f64 = 0.25;
/// A grow or a shrink changes the size, and the contacts inside, this many times over,
pub const RESIZE_FACTOR: f64 = 1.4;
/// and the size by at least this many members.
pub const RESIZE_MEMBERS: usize = 5;

/// A change goes on the watch list with this share of the score that an event needs.
pub const WATCH: f64 = 0.25;
/// A merge is watched from halfway between the mixings that it must go from and to. One that comes
/// slowly has all the evidence by the time that it is there.
pub const WATCH_MERGE: f64 = MERGE[0].midpoint(MERGE[1]);
/// Work that only the watch list needs is done once in so many days. Daily, it adds a third to the
/// time that real lists take.
pub const LOOK_DAYS: f64 = 7.0;
/// An entry stays for so many days after it was last seen, since a quiet community is seldom tested.
pub const WATCH_DAYS: f64 = 30.0;

/// A month, for the next two. It is at least a step.
pub const MONTH_DAYS: f64 = 30.0;
/// A regular has had links in so many of so many months, which no one thread would bring about.
pub const REGULAR_MONTHS: [u32; 2] = [5, 6];
/// One has gone quiet after so many months with none, which is longer than a summer's break.
pub const QUIET_MONTHS: u32 = 3;
/// An actor's other communities go by its links of so many days. A year evens out the seasons.
pub const ALSO_DAYS: f64 = 365.0;
/// The share of those that makes a community one of its own, and the share under which it stops.
/// Counting by peers halves a visitor's true share, since many whom it answers follow it home.
pub const ALSO_SHARE: [f64; 2] = [0.14, 0.1];
/// The fewest links, and different peers, that show more than one visit.
pub const ALSO_LINKS: f64 = 2.0;
/// When a peer is in both communities, the odds that a link with it lies in the actor's own, beyond
/// what the peer's shares say. Regulars visit, and others mostly stay at home.
pub const HOME_ODDS: f64 = 3.0;
