//! Settings that say where a secret is, and never hold it.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;

/// Where to find a secret: `{ env = "NAME" }` or `{ file = "PATH" }`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Place")]
pub enum Secret {
    /// In this environment variable.
    Env(String),
    /// In this file.
    File(PathBuf),
}

/// Untagged, so that the error for a secret pasted in place does not repeat it.
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a secret is written { env = \"NAME\" } or { file = \"PATH\" }"
)]
enum Place {
    Env { env: String },
    File { file: PathBuf },
}

impl From<Place> for Secret {
    fn from(place: Place) -> Self {
        match place {
            Place::Env { env } => Self::Env(env),
            Place::File { file } => Self::File(file),
        }
    }
}

impl Secret {
    /// The secret, without a final line break. An error says where it was sought, never what it is.
    pub fn read(&self) -> anyhow::Result<String> {
        let (text, place) = match self {
            Self::Env(name) => {
                (std::env::var(name).ok().context("it is not set"), format!("${name}"))
            }
            Self::File(path) => {
                (std::fs::read_to_string(path).map_err(Into::into), path.display().to_string())
            }
        };
        let text = text.with_context(|| format!("cannot read the secret in {place}"))?;
        let text = text.trim_end_matches(['\r', '\n']);
        ensure!(!text.is_empty(), "the secret in {place} is empty");
        Ok(text.to_owned())
    }
}
