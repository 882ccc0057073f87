//! The API's routes. Each reads the feed that `?feed=` names, or else every feed held.

use std::cmp::Reverse;
use std::sync::{Arc, RwLockReadGuard};

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::answers::{
    ActorDetail, ActorSummary, Brief, CommunityDetail, Flow, Status, Summary, Told,
};
use super::list::Page;
use super::{Failure, Service, stream};
use crate::model::{CommunityId, Event, EventKind, Name};
use crate::view::{Feed, History, View};

type Answer = Result<Response, Failure>;

pub(super) fn routes() -> Router<Service> {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/status/stream", get(stream::status))
        .route("/api/flow", get(flow))
        .route("/api/communities", get(communities))
        .route("/api/communities/{id}", get(community))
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
}

fn kinds<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<EventKind>, D::Error> {
    let kind = |name| EventKind::deserialize(serde::de::value::StrDeserializer::new(name));
    let names = String::deserialize(from)?;
    names.split(',').filter(|name| !name.is_empty()).map(kind).collect()
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        let Query(params) = Query::<Self>::try_from_uri(&request.uri)
            .map_err(|error| Failure(StatusCode::BAD_REQUEST, error.body_text()))?;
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

    pub fn feeds(&self, service: &Service) -> Result<Vec<Arc<Feed>>, Failure> {
        let held = self.held(&service.view);
        // A shard leaves the view while it is restored, and its feeds must not pass for empty.
        if held.is_empty()
            && let Some(reason) = (service.health)().unready()
        {
            let message = format!("the service is not ready: {reason}");
            return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        match (held, &self.feed) {
            (feeds, Some(name)) if feeds.is_empty() && !name.is_empty() => {
                Err(Failure::missing(format!("this replica does not hold the feed `{name}`")))
            }
            (feeds, _) => Ok(feeds),
        }
    }

    /// Whether an event passes the filters.
    pub fn admits(&self, event: &Event) -> bool {
        let parts = || event.before.iter().chain(&event.after);
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && self.community.is_none_or(|id| parts().any(|part| part.community.0 == id))
            && self.actor.as_ref().is_none_or(|actor| {
                event.evidence.carriers.contains(actor)
                    || parts().any(|part| part.members.contains(actor))
            })
    }

    fn page<T, K: Ord>(&self, all: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        Page::new(self.offset, self.limit, all, key)
    }
}

/// Locks the feeds in their order. The writer holds one lock at a time, so this cannot deadlock.
pub(super) fn read(feeds: &[Arc<Feed>]) -> Vec<(Option<&Name>, RwLockReadGuard<'_, History>)> {
    feeds.iter().map(|feed| (feed.name(), feed.read())).collect()
}

/// The answer of the one feed that has `what`.
fn only<T: Serialize>(what: std::fmt::Arguments<'_>, mut found: impl Iterator<Item = T>) -> Answer {
    match (found.next(), found.next()) {
        (Some(answer), None) => Ok(Json(answer).into_response()),
        (None, _) => Err(Failure::missing(format!("there is no {what} in the recent history"))),
        _ => Err(Failure(
            StatusCode::BAD_REQUEST,
            format!("several feeds have {what}; choose one with ?feed="),
        )),
    }
}

async fn status(State(service): State<Service>, params: Params) -> Json<Status> {
    Json(service.status(&params))
}

async fn flow(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    if feeds.is_empty() {
        return Ok(Json(Flow::default()).into_response());
    }
    only(format_args!("a flow chart"), read(&feeds).iter().map(|(_, history)| Flow::new(history)))
}

async fn communities(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    let held = read(&feeds);
    let all = (held.iter())
        .flat_map(|(feed, history)| history.communities().map(|(id, life)| (*feed, id, life)))
        .filter(|(.., life)| params.ended || life.size > 0);
    let page = params.page(all, |&(feed, id, life)| (Reverse(life.size), feed, id));
    Ok(page.answer(|&(feed, id, life)| Summary::new(feed, id, life)))
}

async fn community(
    State(service): State<Service>,
    Path(name): Path<String>,
    params: Params,
) -> Answer {
    let feeds = params.feeds(&service)?;
    let id = name.parse().ok().map(CommunityId);
    let held = read(&feeds);
    let found = held.iter().filter_map(|(feed, history)| CommunityDetail::new(*feed, history, id?));
    only(format_args!("community {name}"), found)
}

async fn actors(State(service): State<Service>, params: Params) -> Answer {
    let feeds = params.feeds(&service)?;
    let sought = params.q.trim().to_lowercase();
    let held = read(&feeds);
    let all = (held.iter())
        .flat_map(|(feed, history)| history.actors().map(|(name, _)| (*feed, name, &**history)))
        .filter(|(_, name, _)| contains_in_any_case(name, &sought));
    // The shortest match is the closest, so an exact one comes first.
    let page = params.page(all, |&(feed, name, _)| (name.len(), name, feed));
    Ok(page.answer(|&(feed, name, history)| ActorSummary::new(feed, history, name)))
}

/// `sought` is in lower case. Most names are ASCII, and need no copy.
fn contains_in_any_case(name: &str, sought: &str) -> bool {
    if !name.is_ascii() {
        return name.to_lowercase().contains(sought);
    }
    let same = |(a, b): (&u8, &u8)| a.to_ascii_lowercase() == *b;
    sought.is_empty()
        || name
            .as_bytes()
            .windows(sought.len())
            .any(|part| part.iter().zip(sought.as_bytes()).all(same))
}

/// The name may also come as `?actor=`, since no client can put `.` or `..` in a path.
async fn actor(State(service): State<Service>, name: Option<Path<Name>>, params: Params) -> Answer {
    let name = name.map(|Path(name)| name).or(params.actor.clone()).unwrap_or_default();
    let feeds = params.feeds(&service)?;
    let held = read(&feeds);
    let found = held.iter().filter_map(|(feed, history)| ActorDetail::new(*feed, history, &name));
    only(format_args!("actor `{name}`"), found)
}

async fn events(State(service): State<Service>, params: Params) -> Answer {
    let mut all = Vec::new();
    for feed in params.feeds(&service)? {
        let history = feed.read();
        let recent = history.events_after(params.after.unwrap_or(0));
        all.extend(recent.filter(|event| params.admits(event)).cloned());
    }
    let all = all.iter().rev().map(Arc::as_ref);
    let page = params.page(all, |&event: &&Event| (Reverse((event.time, event.seq)), &event.feed));
    Ok(if params.brief { page.answer(|e| Brief::new(e)) } else { page.answer(|e| Told::new(e)) })
}

async fn event(State(service): State<Service>, Path(id): Path<String>, params: Params) -> Answer {
    let find = |feed: &Arc<Feed>| feed.read().events().iter().rfind(|e| e.id == id).cloned();
    let found = params.feeds(&service)?.iter().find_map(find);
    only(format_args!("event `{id}`"), found.as_deref().map(Told::new).into_iter())
}
