//! The `[web]` settings.

use std::net::{Ipv4Addr, SocketAddr};

use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::Secret;

/// Where the page is served.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// The address to listen on. Anything but loopback needs a token.
    pub listen: SocketAddr,
    /// What readers must present, as a bearer token or as the password of any user.
    pub token: Option<Secret>,
    /// Where users reach the page, for the links in alerts. By default, the address listened on.
    #[serde(deserialize_with = "page_url")]
    pub public_url: Option<Url>,
    /// Host names to answer to, besides loopback's and the public URL's.
    pub allowed_hosts: Vec<String>,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            token: None,
            public_url: None,
            allowed_hosts: Vec::new(),
        }
    }
}

/// Reads a URL that paths can be resolved against, so it is given a final slash.
fn page_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    let text = String::deserialize(from)?;
    Url::parse(&format!("{}/", text.trim_end_matches('/')))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .map(Some)
        .ok_or_else(|| de::Error::custom("write a plain URL, as in https://example.org/eddyline"))
}
