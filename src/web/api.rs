//! The API's routes. Each reads the feed that `?feed=` names, or else every feed held.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, RwLockReadGuard};

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::answers::{
    ActorDetail, ActorSummary, Brief, CommunityDetail, Member, Status, Summary, Told,
};
use super::flow::Flow;
use super::list::Page;
use super::search::Search;
use super::{Failure, Health, Service, stream};
use crate::model::{CommunityId, Event, EventKind, MEMBER_CAP, Name};
use crate::view::digest::Range;
use crate::view::{Feed, History, Period, Retention, View};

type Answer = Result<Response, Failure>;

pub(super) fn routes() -> Router<Service> {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/status/stream", get(stream::status))
        .route("/api/flow", get(flow))
        .route("/api/communities", get(communities))
        .route("/api/communities/{id}", get(community))
        .route("/api/communities/{id}/members", get(members))
        .route("/api/actors", get(actors))
        .route("/api/actors/", get(actor))
        .route("/api/actors/{actor}", get(actor))
        .route("/api/events", get(events))
        .route("/api/events/stream", get(stream::events))
        .route("/api/events/{id}", get(event))
}

/// Every query parameter of the API. A route ignores those that mean nothing to it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Params {
    /// An empty name is that of the unnamed feed.
    feed: Option<Name>,
    offset: usize,
    limit: Option<usize>,
    q: String,
    ended: bool,
    brief: bool,
    #[serde(rename = "type", deserialize_with = "kinds")]
    kinds: Vec<EventKind>,
    community: Option<u64>,
    actor: Option<Name>,
    pub after: Option<u64>,
    from: String,
    to: String,
    /// What `from` and `to` stand for.
    #[serde(skip)]
    range: Range,
}

fn kinds<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<EventKind>, D::Error> {
    let kind = |name| EventKind::deserialize(serde::de::value::StrDeserializer::new(name));
    let names = String::deserialize(from)?;
    names.split(',').filter(|name| !name.is_empty()).map(kind).collect()
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        let Query(mut params) = Query::<Self>::try_from_uri(&request.uri)
            .map_err(|error| Failure(StatusCode::BAD_REQUEST, error.body_text()))?;
        params.range = Range::parse(&params.from, &params.to)
            .map_err(|error| Failure(StatusCode::BAD_REQUEST, error.to_string()))?;
        Ok(params)
    }
}

impl Params {
    /// Asks about a feed, and nothing more.
    pub fn of_feed(feed: Option<Name>) -> Self {
        Self { feed, ..Self::default() }
    }

    /// Those of the feeds asked about that are held.
    pub fn held(&self, view: &View) -> Vec<Arc<Feed>> {
        match &self.feed {
            Some(name) => Vec::from_iter(view.feed(Some(name).filter(|name| !name.is_empty()))),
            None => view.feeds(),
        }
    }

    /// Why nothing can be said of the feeds asked about, if none is `held` and yet some may exist.
    pub fn unknown(&self, held: &[Arc<Feed>], view: &View, health: &Health) -> Option<String> {
        if !held.is_empty() {
            return None;
        }
        // A shard leaves the view before its failure is reported, and when it is handed over.
        let is_meant = |feed: Option<&Name>| {
            self.feed.as_ref().is_none_or(|name| name == feed.map_or("", Name::as_str))
        };
        let away = "the feed is being restored, or has moved to another replica";
        health.excuse().or_else(|| view.misses(is_meant).then(|| away.into()))
    }

    pub fn feeds(&self, service: &Service) -> Result<Vec<Arc<Feed>>, Failure> {
        let held = self.held(&service.view);
        if let Some(reason) = self.unknown(&held, &service.view, &(service.health)()) {
            return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, reason));
        }
        match (held, &self.feed) {
            (feeds, Some(name)) if feeds.is_empty() && !name.is_empty() => {
                Err(Failure::missing(format!("this replica does not hold the feed `{name}`")))
            }
            (feeds, _) => Ok(feeds),
        }
    }

    fn period(&self) -> Period {
        let Period { from, to } = Period::ALL;
        Period { from: self.range.from.unwrap_or(from), to: self.range.to.unwrap_or(to) }
    }

    /// Whether an event of `history` passes the filters.
    pub fn admits(&self, event: &Event, history: &History) -> bool {
        let parts = || event.before.iter().chain(&event.after);
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && self.period().contains(event.time)
            && self.community.is_none_or(|id| parts().any(|part| part.community.0 == id))
            && self.actor.as_ref().is_none_or(|actor| history.involves(event, actor))
    }

    fn page<T, K: Ord>(&self, all: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        Page::new(self.offset, self.limit, all, key)
    }
}

/// Locks the feeds in their order. The writer holds one lock at a time, so this cannot deadlock.
pub(super) fn read(feeds: &[Arc<Feed>]) -> Vec<(Option<&Name>, RwLockReadGuard<'_, History>)> {
    feeds.iter().map(|feed| (feed.name(), feed.read())).collect()
}

/// What `find` gives for the one feed that has `what`.
fn only<'a, T>(
    what: std::fmt::Arguments<'_>,
    held: &'a [(Option<&'a Name>, RwLockReadGuard<'_, History>)],
    find: impl Fn(Option<&'a Name>, &'a History) -> Option<T>,
) -> Result<T, Failure> {
    let mut found = held.iter().filter_map(|(feed, history)| find(*feed, history));
    match (found.next(), found.next()) {
        (Some(answer), None) => Ok(answer),
        (None, _) => {
            let all = held.iter().map(|(_, history)| history.retention());
            let loss = all.reduce(Retention::and).and_then(|retention| retention.loss());
            let loss = loss.map(|loss| format!(", from which {loss}")).unwrap_or_default();
            Err(Failure::missing(format!("there is no {what} in the history{loss}")))
        }
        _ => Err(Failure(
            StatusCode::BAD_REQUEST,
            format!("several feeds have {what}; choose one with ?feed="),
        )),
    }
}

fn json(answer: impl Serialize) -> Response {
    Json(answer).into_response()
}

async fn status(State(service): State<Service>, params: Params) -> Json<Status> {
    Json(service.status(&params))
}

async fn flow(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    if feeds.is_empty() {
        return Ok(json(Flow::default()));
    }
    let held = read(&feeds);
    only(format_args!("a flow chart"), &held, |_, of| Some(Flow::new(of, params.period())))
        .map(json)
}

async fn communities(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    let held = read(&feeds);
    let all = (held.iter())
        .flat_map(|(feed, history)| {
            history.communities().map(|(id, life)| (*feed, &**history, id, life))
        })
        .filter(|(.., life)| params.ended || life.size > 0);
    let page = params.page(all, |&(feed, _, id, life)| (Reverse(life.size), feed, id));
    Ok(page.answer(|&(feed, history, id, life)| Summary::new(feed, history, id, life)))
}

async fn community(
    State(service): State<Service>,
    Path(name): Path<String>,
    params: Params,
) -> Answer {
    let feeds = params.feeds(&service)?;
    let id = name.parse().ok().map(CommunityId);
    let held = read(&feeds);
    let find = |feed, history| CommunityDetail::new(feed, history, id?);
    only(format_args!("community {name}"), &held, find).map(json)
}

/// Those that a community's record lists, in its order, and then the others by name.
async fn members(
    State(service): State<Service>,
    Path(name): Path<String>,
    params: Params,
) -> Answer {
    let feeds = params.feeds(&service)?;
    let id = name.parse().ok().map(CommunityId);
    let held = read(&feeds);
    let (history, id, life) =
        only(format_args!("community {name}"), &held, |_, of| Some((of, id?, of.community(id?)?)))?;
    let mut ranks: HashMap<_, _> = life.members.iter().zip(0..).collect();
    if life.members.len() == MEMBER_CAP {
        history.members_of(id).for_each(|actor| _ = ranks.entry(actor).or_insert(MEMBER_CAP));
    }
    let page = params.page(ranks.into_iter(), |&(actor, rank)| (rank, actor));
    Ok(page.answer(|&(actor, _)| Member { actor, name: history.name(actor) }))
}

async fn actors(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    let search = &Search::new(&params.q);
    let held = read(&feeds);
    let all = held.iter().flat_map(|(feed, history)| {
        history.actors().filter_map(move |(actor, _)| {
            let shown = history.name(actor).and_then(|name| search.matches(name));
            let best = search.matches(actor).into_iter().chain(shown).min()?;
            Some((best, *feed, actor, &**history))
        })
    });
    // Of two that match in part, the shorter is the closer.
    let page = params.page(all, |&(best, feed, actor, _)| (best, actor.len(), actor, feed));
    Ok(page.answer(|&(_, feed, actor, history)| ActorSummary::new(feed, history, actor)))
}

/// The name may also come as `?actor=`, since no client can put `.` or `..` in a path.
async fn actor(State(service): State<Service>, name: Option<Path<Name>>, params: Params) -> Answer {
    let name = name.map(|Path(name)| name).or(params.actor.clone()).unwrap_or_default();
    let feeds = params.feeds(&service)?;
    let held = read(&feeds);
    only(format_args!("actor `{name}`"), &held, |feed, of| ActorDetail::new(feed, of, &name))
        .map(json)
}

async fn events(State(service): State<Service>, params: Params) -> Answer {
    let mut all = Vec::new();
    for feed in params.feeds(&service)? {
        let history = feed.read();
        let recent = history.events_after(params.after.unwrap_or(0));
        all.extend(recent.filter(|event| params.admits(event, &history)).cloned());
    }
    let all = all.iter().rev().map(Arc::as_ref);
    let page = params.page(all, |&event: &&Event| (Reverse((event.time, event.seq)), &event.feed));
    Ok(if params.brief { page.answer(|e| Brief::new(e)) } else { page.answer(|e| Told::new(e)) })
}

async fn event(State(service): State<Service>, Path(id): Path<String>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    let held = read(&feeds);
    let found = only(format_args!("event `{id}`"), &held, |_, history| {
        history.events().iter().rfind(|event| event.id == id)
    });
    found.map(|event| json(Told::new(event)))
}
