//! Format 1, as release 0.1.0 wrote it. These types are frozen: postcard knows a field only by its
//! place, and a map is a list of pairs. Fields whose names begin with `_` are read and dropped.

use serde::{Deserialize, Serialize};

use crate::model::{Name, Span, Timestamp};

/// All but the name of its feed.
#[derive(Deserialize)]
pub struct Engine {
    pub settings: Settings,
    pub open: Option<Open>,
    pub resolver: Resolver,
    pub arrivals: Arrivals,
    pub graph: Graph,
    pub register: Register,
    pub stats: Stats,
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub step: Span,
    pub tick: Option<Span>,
    pub window: u32,
    pub sensitivity: f64,
    pub resolution: Option<f64>,
    pub min_size: u32,
    pub max_links: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Open {
    pub step_start: Timestamp,
    pub tick_end: Timestamp,
    pub room: u64,
}

/// The hash of an id or a resource.
pub type Key = (u64, u64);
/// An actor at some time.
pub type Act = (Name, Timestamp);

#[derive(Serialize, Deserialize)]
pub struct Resolver<Items = Vec<(Key, Act)>> {
    pub items: Items,
    pub waiting: Vec<(Key, Vec<(Act, f32)>)>,
    pub users: Vec<(Key, Vec<Act>)>,
    pub unresolved: u64,
}

#[derive(Deserialize)]
pub struct Arrivals {
    /// The periods of each link's nodes, the age of its slab, and its count.
    pub links: Vec<([i64; 2], u8, f32)>,
    pub text: String,
    pub name_ends: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Graph {
    pub window: Window,
    pub actors: Vec<Actor>,
    _free: Vec<u32>,
    _partition: Partition,
    _resolution: f64,
    _visits: u64,
    _forecast: (u64, u64),
    _repeats: Vec<Vec<(u64, Repeat)>>,
    _hub_peers: u32,
    _frontier: Vec<u32>,
}

type Repeat = (f32, u16, u16);

#[derive(Deserialize)]
pub struct Window {
    pub length: usize,
    /// Newest first.
    pub slabs: Vec<Slab>,
    /// The number of the newest.
    pub number: u64,
    /// The open period.
    pub step: i64,
    _contacts_before_step: u64,
    /// The oldest period that is not late.
    pub floor: i64,
}

/// A step with ordinary traffic, and any thin steps just before it.
#[derive(Deserialize)]
pub struct Slab {
    pub first_step: i64,
    _steps: u32,
    _links: u64,
    _contacts: u64,
    _thin: bool,
}

#[derive(Deserialize)]
pub struct Actor {
    pub name: Name,
    pub ends: Vec<End>,
    _expired: u32,
    _strength: u32,
    _fresh: u16,
    _busiest: u16,
    _slack: i32,
}

#[derive(Clone, Copy, Deserialize)]
pub struct End {
    pub peer: u32,
    pub bits: u16,
    /// The low bytes of its slab's number, and of its node's period.
    pub slab: u8,
    pub step: u8,
}

impl End {
    /// The weight, of which one link has 256.
    pub const WEIGHT: u16 = (1 << 13) - 1;
    pub const SOURCE: u16 = 1 << 13;
    /// It is the pair's first link in its step.
    pub const CONTACT: u16 = 1 << 15;
    /// How many slabs beyond the window still have all their links.
    pub const KEPT_SLABS: usize = 8;
}

#[derive(Deserialize)]
struct Partition {
    _seats: Vec<(u32, u32)>,
    _clusters: Vec<(Vec<u32>, u64, [bool; 3])>,
    _free: Vec<u32>,
    _volume: u64,
    _inside: u64,
}

#[derive(Deserialize)]
pub struct Register {
    pub entries: Vec<Option<Entry>>,
    _clusters: Vec<(u64, u32)>,
    /// By actor: the id last published, or 0.
    pub labels: Vec<u64>,
    _departures: Vec<(u32, u64, u64)>,
    pub dormant: Vec<(u64, Dormant)>,
    _former: Vec<(u32, u64)>,
    pub ids: u64,
    pub events: u64,
}

/// A community. Its times are the numbers of slabs.
#[derive(Deserialize)]
pub struct Entry {
    pub id: u64,
    pub since: Timestamp,
    _born: u64,
    /// When its last event began.
    pub epoch: Option<u64>,
    _announced: Option<u64>,
    _last: Option<u32>,
    _merged: bool,
    _parent: Option<u64>,
    _rest: Option<Rest>,
    pub rhythm: Option<Rhythm>,
    _mark: u64,
    pub size: usize,
    pub measures: Measures,
    pub stale: bool,
    _churn: usize,
    _usual: (u32, u32, u64),
    _roster: Option<(u64, Vec<Name>, f64)>,
}

/// NA, SC and HI.
pub type Measures = (f64, Option<f64>, Option<f64>);

#[derive(Deserialize)]
struct Rest {
    _began: u64,
    _patience: u64,
    _proof: Option<((usize, usize, f64), Evidence)>,
}

#[derive(Deserialize)]
struct Evidence {
    _began: Timestamp,
    _counts: [(u32, u64, u64, u64); 2],
    _carriers: Vec<Name>,
    _ties: Vec<([Name; 2], u32, u32)>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Rhythm {
    pub pause: u64,
    pub returned: u64,
}

#[derive(Deserialize)]
pub struct Dormant {
    pub since: Timestamp,
    pub silent: u64,
    _dissolved: u64,
    _presence: f64,
    _rhythm: Option<Rhythm>,
    pub members: Vec<u32>,
}

#[derive(Deserialize)]
pub struct Stats {
    pub counters: Counters,
    _events: u64,
    _community_ids: u64,
    pub peak_actors: u64,
    _gauges: [u64; 4],
    pub modularity: f64,
    _resolution: f64,
    pub time: Option<Timestamp>,
}

/// Records, links, duplicates, unresolved citations, ticks, steps and visits.
pub type Counters = [u64; 7];
