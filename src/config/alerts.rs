//! The `[alerts.NAME]` settings.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Secret;
use crate::model::{EventKind, Name, Span};

/// Who is told of which events: receivers, by name.
pub type Alerts = BTreeMap<String, Receiver>;

/// One place that alerts go to.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receiver {
    /// What it expects.
    pub kind: ReceiverKind,
    /// Where it is.
    pub url: Address,
    /// A bearer token to present.
    pub token: Option<Secret>,
    /// When the receiver is new, send it the events already on the topic too.
    #[serde(default)]
    pub backlog: bool,
    /// How often to send it a digest, if at all.
    pub digest: Option<Span>,
    /// An event is sent if any of these chooses it.
    #[serde(default = "default_rules")]
    pub rules: Vec<Rule>,
}

fn default_rules() -> Vec<Rule> {
    vec![Rule::default()]
}

/// The form in which a receiver takes alerts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReceiverKind {
    /// The event as JSON.
    Webhook,
    /// A message for an incoming webhook of Slack, or of a chat that copies it.
    Slack,
    /// An alert for version 2 of Alertmanager's API.
    Alertmanager,
}

/// A receiver's URL.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a URL, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Address {
    /// One that holds no secret.
    Plain(String),
    /// One that is kept elsewhere.
    Secret(Secret),
}

/// Chooses the events that meet all of its conditions.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The event is of one of these types.
    pub types: Vec<EventKind>,
    /// Its largest community, before or after, has at least this many members.
    pub min_size: u32,
    /// Its confidence is at least this, from 0 to 1.
    pub min_confidence: f64,
    /// It is in one of these feeds, where `""` is the unnamed one.
    pub feeds: Option<Vec<Name>>,
    /// It lists one of these actors, in any ASCII letter case.
    pub actors: Option<Vec<Name>>,
    /// It was published no longer than this after its event time.
    pub max_delay: Option<Span>,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            types: vec![EventKind::Merge, EventKind::Split, EventKind::Dissolve],
            min_size: 0,
            min_confidence: 0.0,
            feeds: None,
            actors: None,
            max_delay: None,
        }
    }
}
