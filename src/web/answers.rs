//! The JSON that the API answers with. `assets/types.d.ts` has the same shapes for the page.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::Health;
use crate::model::{CommunityId, Event, EventKind, Measures, Name, Part, Share, Timestamp};
use crate::view::{Feed, History, Life, Move, Period, View};
use crate::wire::sentence::{headline, sentence};

/// How many members stand for a community that is only mentioned.
const LEADERS: usize = 3;
/// How many members a community has in a list.
const LISTED_MEMBERS: usize = 10;
/// How many rows a community's actor-by-time picture has.
const TIMELINE_ROWS: usize = 60;
/// How many communities the flow chart has.
const BANDS: usize = 24;

fn first<T>(items: &[T], count: usize) -> &[T] {
    &items[..count.min(items.len())]
}

/// The service's health, and totals over the feeds asked about.
#[derive(Default, Serialize)]
pub(super) struct Status {
    health: Health,
    revision: u64,
    feeds: Vec<Option<Name>>,
    communities: usize,
    members: usize,
    events: usize,
    time: Option<Timestamp>,
}

impl Status {
    pub fn new(view: &View, about: &[Arc<Feed>], health: Health) -> Self {
        let feeds = view.feeds().iter().map(|feed| feed.name().cloned()).collect();
        let revision = *view.revisions().borrow();
        let mut status = Self { health, revision, feeds, ..Self::default() };
        for history in about.iter().map(|feed| feed.read()) {
            status.communities += history.communities().filter(|(_, life)| life.size > 0).count();
            status.members += history.members();
            status.events += history.events().len();
            status.time = status.time.max(history.steps().back().copied());
        }
        status
    }
}

/// An event's record, and the same in words.
#[derive(Serialize)]
pub(super) struct Told<'a> {
    #[serde(flatten)]
    event: &'a Event,
    headline: String,
    sentence: String,
}

impl<'a> Told<'a> {
    pub fn new(event: &'a Event) -> Self {
        Self { event, headline: headline(event), sentence: sentence(event) }
    }
}

/// An event without its evidence, and with only the leaders of each part.
#[derive(Serialize)]
pub(super) struct Brief<'a> {
    id: &'a str,
    seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    feed: Option<&'a Name>,
    #[serde(rename = "type")]
    kind: EventKind,
    time: Timestamp,
    before: Vec<Part>,
    after: Vec<Part>,
    confidence: f64,
    headline: String,
}

impl<'a> Brief<'a> {
    pub fn new(event: &'a Event) -> Self {
        let trim = |part: &Part| Part {
            members: first(&part.members, LEADERS).into(),
            label: part.label.clone(),
            ..*part
        };
        Self {
            id: &event.id,
            seq: event.seq,
            feed: event.feed.as_ref(),
            kind: event.kind,
            time: event.time,
            before: event.before.iter().map(trim).collect(),
            after: event.after.iter().map(trim).collect(),
            confidence: event.confidence,
            headline: headline(event),
        }
    }
}

/// A community at one time.
#[derive(Serialize)]
struct State {
    time: Timestamp,
    size: u32,
    #[serde(flatten)]
    measures: Measures,
}

fn states(life: &Life) -> impl DoubleEndedIterator<Item = State> {
    life.samples.iter().map(|s| State { time: s.time, size: s.size, measures: s.measures })
}

/// A community's record, with its foremost members.
#[derive(Serialize)]
pub(super) struct Summary<'a> {
    community: CommunityId,
    #[serde(skip_serializing_if = "Option::is_none")]
    feed: Option<&'a Name>,
    /// Its last state with members.
    #[serde(flatten)]
    state: Option<State>,
    members: &'a [Name],
    since: Timestamp,
    ended: Option<Timestamp>,
    heir: Option<CommunityId>,
}

impl<'a> Summary<'a> {
    pub fn new(feed: Option<&'a Name>, community: CommunityId, life: &'a Life) -> Self {
        Self {
            community,
            feed,
            state: states(life).rfind(|state| state.size > 0).or_else(|| states(life).next_back()),
            members: first(&life.members, LISTED_MEMBERS),
            since: life.since,
            ended: life.ended(),
            heir: life.heir(),
        }
    }
}

/// The foremost members of each community that an answer mentions.
type Leaders<'a> = BTreeMap<CommunityId, &'a [Name]>;

fn leaders(history: &History, ids: impl IntoIterator<Item = CommunityId>) -> Leaders<'_> {
    let entry = |id| Some((id, first(&history.community(id)?.members, LEADERS)));
    ids.into_iter().filter_map(entry).collect()
}

/// All that is known of a community.
#[derive(Serialize)]
pub(super) struct CommunityDetail<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    history: Vec<State>,
    timeline: Vec<Actor<'a>>,
    steps: &'a VecDeque<Timestamp>,
    leaders: Leaders<'a>,
}

impl<'a> CommunityDetail<'a> {
    pub fn new(feed: Option<&'a Name>, history: &'a History, id: CommunityId) -> Option<Self> {
        let life = history.community(id)?;
        let timeline: Vec<_> = (first(&life.members, TIMELINE_ROWS).iter())
            .map(|actor| Actor::new(history, actor))
            .collect();
        Some(Self {
            summary: Summary { members: &life.members, ..Summary::new(feed, id, life) },
            history: states(life).collect(),
            leaders: leaders(history, timeline.iter().flat_map(Actor::visited).chain(life.heir())),
            timeline,
            steps: history.steps(),
        })
    }
}

/// Where an actor is, and has been.
#[derive(Serialize)]
struct Actor<'a> {
    actor: &'a str,
    #[serde(flatten)]
    latest: Option<&'a Move>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    also: &'a [Share],
    history: &'a [Move],
}

impl<'a> Actor<'a> {
    fn new(history: &'a History, actor: &'a str) -> Self {
        let moves = history.moves(actor);
        Self { actor, latest: moves.last(), also: history.also(actor), history: moves }
    }

    fn visited(&self) -> impl Iterator<Item = CommunityId> + use<'a> {
        self.history.iter().filter_map(|step| step.community)
    }
}

/// An actor, with the leaders of the communities that it has been in.
#[derive(Serialize)]
pub(super) struct ActorSummary<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    feed: Option<&'a Name>,
    #[serde(flatten)]
    actor: Actor<'a>,
    leaders: Leaders<'a>,
}

impl<'a> ActorSummary<'a> {
    pub fn new(feed: Option<&'a Name>, history: &'a History, name: &'a str) -> Self {
        let actor = Actor::new(history, name);
        Self { feed, leaders: leaders(history, actor.visited()), actor }
    }
}

/// An actor, with what it takes to draw its past.
#[derive(Serialize)]
pub(super) struct ActorDetail<'a> {
    #[serde(flatten)]
    summary: ActorSummary<'a>,
    steps: &'a VecDeque<Timestamp>,
}

impl<'a> ActorDetail<'a> {
    pub fn new(feed: Option<&'a Name>, history: &'a History, name: &'a str) -> Option<Self> {
        let summary = ActorSummary::new(feed, history, name);
        summary.actor.latest.is_some().then(|| Self { summary, steps: history.steps() })
    }
}

/// The flow chart: a feed's notable communities, and the events that join, fork and end them.
#[derive(Default, Serialize)]
pub(super) struct Flow<'a> {
    steps: Vec<Timestamp>,
    /// How many communities the bands were chosen from.
    total: usize,
    bands: Vec<Band<'a>>,
    events: Vec<Brief<'a>>,
}

#[derive(Serialize)]
struct Band<'a> {
    community: CommunityId,
    members: &'a [Name],
    heir: Option<CommunityId>,
    sizes: Vec<(Timestamp, u32)>,
}

impl<'a> Flow<'a> {
    pub fn new(history: &'a History) -> Self {
        let band = |(community, life): (CommunityId, &'a Life)| {
            let mut sizes: Vec<_> = life.samples.iter().map(|s| (s.time, s.size)).collect();
            sizes.dedup_by_key(|&mut (_, size)| size);
            Band { community, members: first(&life.members, LEADERS), heir: life.heir(), sizes }
        };
        let bands: Vec<_> = history.notable(Period::ALL, BANDS).into_iter().map(band).collect();
        let drawn = |part: &Part| bands.iter().any(|band| band.community == part.community);
        let events = (history.events().iter())
            .filter(|event| {
                !matches!(event.kind, EventKind::Form | EventKind::Grow | EventKind::Shrink)
            })
            .filter(|event| event.before.iter().chain(&event.after).any(drawn))
            .map(|event| Brief::new(event))
            .collect();
        let steps = history.steps().iter().copied().collect();
        Self { steps, total: history.communities().count(), bands, events }
    }
}
