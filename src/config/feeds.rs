//! The `[feeds]` settings.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::Secret;
use crate::model::Span;

/// How mail and blogs are fetched.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feeds {
    /// The graph that records belong to, if not the unnamed one.
    pub feed: Option<String>,
    /// The folder in which what was sent is remembered.
    pub state: Option<PathBuf>,
    /// If given, names, ids and URLs are replaced by hashes under this key.
    pub hash_key: Option<Secret>,
    /// Whether channels are sent as they are, though names are hashed.
    pub clear_channels: bool,
    /// For `feed mail`.
    pub mail: Mail,
    /// For `feed blogs`.
    pub blogs: Blogs,
}

/// The `[feeds.mail]` settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mail {
    /// A CSV table of addresses and the people who have them.
    pub aliases: Option<PathBuf>,
    /// A new file, for a table of the aliases that are likely. Only a flag sets it.
    #[serde(skip)]
    pub suggest_aliases: Option<PathBuf>,
    /// Lists, besides those that give themselves away. In these patterns, `*` stands for any text.
    pub lists: Vec<String>,
    /// Senders whose mail is left out, and who are no targets.
    pub leave_out: Vec<String>,
    /// Addresses that are one person each, whatever they look like.
    pub keep: Vec<String>,
    /// A mail to more people than this is an announcement, and its To and Cc give no links.
    pub max_recipients: usize,
    /// Whether subjects are sent of mail that came through no list.
    pub private_subjects: bool,
    /// The IMAP account's password.
    pub password: Secret,
    /// An OAuth 2 access token, to log in with in place of the password.
    pub token: Option<Secret>,
    /// A shell command that prints such a token.
    pub token_command: Option<String>,
    /// PEM certificates to trust for IMAP, besides the system's.
    pub ca_file: Option<PathBuf>,
}

impl Mail {
    /// The variable that holds the password, unless the settings say otherwise.
    pub const PASSWORD: &str = "EDDYLINE_IMAP_PASSWORD";
}

impl Default for Mail {
    fn default() -> Self {
        Self {
            aliases: None,
            suggest_aliases: None,
            lists: Vec::new(),
            leave_out: Vec::new(),
            keep: Vec::new(),
            max_recipients: 50,
            private_subjects: false,
            password: Secret::Env(Self::PASSWORD.into()),
            token: None,
            token_command: None,
            ca_file: None,
        }
    }
}

/// The `[feeds.blogs]` settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Blogs {
    /// The pause between rounds.
    pub every: Span,
    /// The longest that one feed may take, redirects included.
    pub timeout: Span,
    /// The largest feed, once decompressed.
    pub max_bytes: usize,
    /// An outside page that more blogs cite than this is general news, and ties none of them.
    pub max_citers: usize,
}

impl Blogs {
    /// [`every`](Self::every), on the wall clock.
    pub fn pause(&self) -> Duration {
        Duration::from_secs(self.every.seconds().unsigned_abs())
    }
}

impl Default for Blogs {
    fn default() -> Self {
        Self {
            every: Span::Seconds(1_800),
            timeout: Span::Seconds(30),
            max_bytes: 32 << 20,
            max_citers: 20,
        }
    }
}
