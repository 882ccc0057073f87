//! The JSON that the API answers with. `assets/types.d.ts` has the same shapes for the page.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::Health;
use crate::model::{
    CommunityId, End, Event, EventKind, Measures, Name, Origin, Part, Share, Theme, Timestamp,
};
use crate::view::{Feed, History, Life, Move, Retention, View};
use crate::wire::sentence::{headline, sentence};

/// How many members stand for a community that is only mentioned.
pub(super) const LEADERS: usize = 3;
/// How many members a community has in a list.
const LISTED_MEMBERS: usize = 10;
/// How many rows a community's actor-by-time picture has.
const TIMELINE_ROWS: usize = 60;

pub(super) fn first<T>(items: &[T], count: usize) -> &[T] {
    &items[..count.min(items.len())]
}

/// How some actors are shown. Those of whom the input does not say are left out.
pub(super) type Names<'a> = BTreeMap<&'a Name, &'a Name>;

pub(super) fn names<'a>(
    history: &'a History,
    actors: impl IntoIterator<Item = &'a Name>,
) -> Names<'a> {
    actors.into_iter().filter_map(|actor| Some((actor, history.name(actor)?))).collect()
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
    /// Why the totals mean nothing, if they do not.
    unknown: Option<String>,
    retention: Retention,
}

impl Status {
    pub fn new(view: &View, about: &[Arc<Feed>], health: Health, unknown: Option<String>) -> Self {
        let feeds = view.feeds().iter().map(|feed| feed.name().cloned()).collect();
        let revision = *view.revisions().borrow();
        let mut status = Self { health, revision, feeds, unknown, ..Self::default() };
        for history in about.iter().map(|feed| feed.read()) {
            status.communities += history.communities().filter(|(_, life)| life.size > 0).count();
            status.members += history.members();
            status.events += history.events().len();
            status.time = status.time.max(history.steps().back().copied());
            status.retention = status.retention.and(history.retention());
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    names: Names<'a>,
}

impl<'a> Brief<'a> {
    pub fn new(event: &'a Event) -> Self {
        let trim = |part: &Part| Part {
            members: first(&part.members, LEADERS).into(),
            label: part.label.clone(),
            ..*part
        };
        let parts = event.before.iter().chain(&event.after);
        let leaders = parts.flat_map(|part| first(&part.members, LEADERS));
        Self {
            id: &event.id,
            seq: event.seq,
            feed: event.feed.as_ref(),
            kind: event.kind,
            time: event.time,
            before: event.before.iter().map(trim).collect(),
            after: event.after.iter().map(trim).collect(),
            confidence: event.confidence,
            names: leaders.filter_map(|actor| event.names.get_key_value(actor)).collect(),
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

/// Where a community came from, and what became of it.
#[derive(Serialize)]
pub(super) struct Lineage {
    since: Timestamp,
    origin: Option<Origin>,
    parent: Option<CommunityId>,
    active: Option<Timestamp>,
    ended: Option<Timestamp>,
    end: Option<&'static str>,
    heir: Option<CommunityId>,
}

impl Lineage {
    pub fn new(life: &Life) -> Self {
        let &Life { since, origin, parent, active, .. } = life;
        let (ended, end, heir) = (life.ended(), life.end.map(End::as_str), life.heir());
        Self { since, origin, parent, active, ended, end, heir }
    }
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
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    about: Option<&'a Theme>,
    members: &'a [Name],
    #[serde(flatten)]
    lineage: Lineage,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    names: Names<'a>,
}

impl<'a> Summary<'a> {
    pub fn new(
        feed: Option<&'a Name>,
        history: &'a History,
        id: CommunityId,
        life: &'a Life,
    ) -> Self {
        let members = first(&life.members, LISTED_MEMBERS);
        Self {
            community: id,
            feed,
            state: states(life).rfind(|state| state.size > 0).or_else(|| states(life).next_back()),
            label: life.label.as_deref(),
            about: life.about.as_deref(),
            members,
            lineage: Lineage::new(life),
            names: names(history, members),
        }
    }
}

/// What it takes to name the communities that an answer mentions.
#[derive(Serialize)]
pub(super) struct Mentions<'a> {
    /// The foremost members of each.
    leaders: BTreeMap<CommunityId, &'a [Name]>,
    labels: BTreeMap<CommunityId, &'a str>,
    names: Names<'a>,
}

impl<'a> Mentions<'a> {
    pub fn new(history: &'a History, ids: impl IntoIterator<Item = CommunityId>) -> Self {
        let lives: BTreeMap<_, _> =
            ids.into_iter().filter_map(|id| Some((id, history.community(id)?))).collect();
        let leaders: BTreeMap<_, _> =
            lives.iter().map(|(&id, life)| (id, first(&life.members, LEADERS))).collect();
        let labels = lives.iter().filter_map(|(&id, life)| Some((id, life.label.as_deref()?)));
        let names = names(history, leaders.values().copied().flatten());
        Self { leaders, labels: labels.collect(), names }
    }
}

/// All that is known of a community.
#[derive(Serialize)]
pub(super) struct CommunityDetail<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    /// The communities that forked from it, and those that joined it.
    forks: Vec<CommunityId>,
    joiners: Vec<CommunityId>,
    history: Vec<State>,
    timeline: Vec<Actor<'a>>,
    steps: &'a VecDeque<Timestamp>,
    #[serde(flatten)]
    mentions: Mentions<'a>,
}

impl<'a> CommunityDetail<'a> {
    pub fn new(feed: Option<&'a Name>, history: &'a History, id: CommunityId) -> Option<Self> {
        let life = history.community(id)?;
        let timeline: Vec<_> = (first(&life.members, TIMELINE_ROWS).iter())
            .map(|actor| Actor::new(history, actor))
            .collect();
        let kin = |tie: fn(&Life) -> Option<CommunityId>| {
            let all = history.communities().filter(|(_, other)| tie(other) == Some(id));
            Vec::from_iter(all.map(|(other, _)| other))
        };
        let (forks, joiners) = (kin(|other| other.parent), kin(Life::heir));
        let related = forks.iter().chain(&joiners).copied().chain(life.parent).chain(life.heir());
        let mut mentions =
            Mentions::new(history, timeline.iter().flat_map(Actor::visited).chain(related));
        mentions.names.extend(names(history, &life.members));
        let summary = Summary::new(feed, history, id, life);
        Some(Self {
            summary: Summary { members: &life.members, names: Names::new(), ..summary },
            forks,
            joiners,
            history: states(life).collect(),
            timeline,
            steps: history.steps(),
            mentions,
        })
    }
}

/// One of a community's members.
#[derive(Serialize)]
pub(super) struct Member<'a> {
    pub actor: &'a Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a Name>,
}

/// Where an actor is, and has been.
#[derive(Serialize)]
struct Actor<'a> {
    actor: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a Name>,
    #[serde(flatten)]
    latest: Option<&'a Move>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    also: &'a [Share],
    history: &'a [Move],
}

impl<'a> Actor<'a> {
    fn new(history: &'a History, actor: &'a str) -> Self {
        let moves = history.moves(actor);
        Self {
            actor,
            name: history.name(actor),
            latest: moves.last(),
            also: history.also(actor),
            history: moves,
        }
    }

    fn visited(&self) -> impl Iterator<Item = CommunityId> + use<'a> {
        self.history.iter().filter_map(|step| step.community)
    }
}

/// An actor, with the names of the communities that it has been in.
#[derive(Serialize)]
pub(super) struct ActorSummary<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    feed: Option<&'a Name>,
    #[serde(flatten)]
    actor: Actor<'a>,
    #[serde(flatten)]
    mentions: Mentions<'a>,
}

impl<'a> ActorSummary<'a> {
    pub fn new(feed: Option<&'a Name>, history: &'a History, name: &'a str) -> Self {
        let actor = Actor::new(history, name);
        Self { feed, mentions: Mentions::new(history, actor.visited()), actor }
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
