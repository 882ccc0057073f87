//! One polite, bounded request for a feed.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{self, HeaderName};
use reqwest::{Client, Response, StatusCode, redirect};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::address::resolve;
use super::document::Document;
use crate::config::feeds::Blogs;
use crate::feeds::date;
use crate::model::Timestamp;

const MAX_REDIRECTS: usize = 5;
const AGENT: &str = concat!("eddyline/", env!("CARGO_PKG_VERSION"), " (feed reader)");
const ACCEPT: &str = "application/atom+xml, application/rss+xml, application/feed+json, */*;q=0.5";
const PRIVATE: &str = "it leads to a private address on a host that was not listed";

/// What lets a server answer that nothing has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each request")]
pub enum Answer {
    Changed {
        document: Document,
        found: Url,
        validators: Validators,
    },
    Unchanged,
    /// The server asked to be left alone until then.
    Wait(Timestamp),
}

pub struct Fetcher {
    client: Client,
    guard: Guard,
    timeout: Duration,
    max_bytes: usize,
}

impl Fetcher {
    /// `listed` are the URLs that the user wrote down. Only their hosts may be private.
    pub fn new<'u>(
        listed: impl Iterator<Item = &'u Url>,
        settings: &Blogs,
    ) -> anyhow::Result<Self> {
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].into_iter();
        let proxies = proxies.flat_map(|name| [name.to_owned(), name.to_lowercase()]);
        let proxies = proxies.filter_map(|name| {
            let proxy = std::env::var(name).ok()?;
            resolve(&format!("http://{}", proxy.rsplit("://").next()?), None)
        });
        let hosts =
            listed.cloned().chain(proxies).filter_map(|url| Some(url.host_str()?.to_owned()));
        let guard = Guard(Arc::new(hosts.collect()));
        let client = Client::builder()
            .user_agent(AGENT)
            .redirect(redirect::Policy::none())
            .dns_resolver(guard.clone())
            .build()?;
        let timeout = Duration::from_secs(settings.timeout.seconds().unsigned_abs());
        Ok(Self { client, guard, timeout, max_bytes: settings.max_bytes })
    }

    /// An error never holds the URL, which may have a token in it.
    pub async fn fetch(&self, url: &Url, known: &Validators) -> anyhow::Result<Answer> {
        let answer = tokio::time::timeout(self.timeout, self.follow(url.clone(), known)).await;
        answer.ok().with_context(|| format!("it took over {:?} (`timeout`)", self.timeout))?
    }

    async fn follow(&self, mut url: Url, known: &Validators) -> anyhow::Result<Answer> {
        for _ in 0..=MAX_REDIRECTS {
            ensure!(self.guard.allows(&url), PRIVATE);
            let mut request = self.client.get(url.clone()).header(header::ACCEPT, ACCEPT);
            if let Some(etag) = &known.etag {
                request = request.header(header::IF_NONE_MATCH, etag);
            }
            if let Some(modified) = &known.modified {
                request = request.header(header::IF_MODIFIED_SINCE, modified);
            }
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            let status = response.status();
            if status == StatusCode::NOT_MODIFIED {
                return Ok(Answer::Unchanged);
            } else if status.is_success() {
                return self.read(response, url).await;
            } else if status.is_redirection() {
                let next =
                    text(&response, header::LOCATION).and_then(|to| resolve(&to, Some(&url)));
                url = next.context("it redirects to something that is not a web address")?;
            } else if let Some(until) = text(&response, header::RETRY_AFTER).and_then(retry_time) {
                return Ok(Answer::Wait(until));
            } else {
                bail!("the server answered {status}");
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    async fn read(&self, mut response: Response, found: Url) -> anyhow::Result<Answer> {
        let (etag, modified) =
            (text(&response, header::ETAG), text(&response, header::LAST_MODIFIED));
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            let limit = self.max_bytes;
            ensure!(body.len() + chunk.len() <= limit, "it is over {limit} bytes (`max_bytes`)");
            body.extend(chunk);
        }
        let document = Document::parse(&body)?;
        Ok(Answer::Changed { document, found, validators: Validators { etag, modified } })
    }
}

fn text(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// Retry-After is a number of seconds or a date. A week is the most that is granted.
fn retry_time(value: String) -> Option<Timestamp> {
    let now = jiff::Timestamp::now().as_second() + 1;
    let wait = value.trim().parse().ok().or_else(|| Some(date::parse(&value)?.seconds() - now))?;
    Some(Timestamp::from_seconds(now + wait.clamp(0, 7 * 86_400)))
}

/// Keeps a redirect, or a subscription list on the web, from reaching into the user's network.
///
/// A name is checked as it is resolved for the connection, so it cannot change in between.
#[derive(Clone)]
struct Guard(Arc<HashSet<String>>);

impl Guard {
    fn allows(&self, url: &Url) -> bool {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::from(address),
            Some(Host::Ipv6(address)) => IpAddr::from(address),
            _ => return true,
        };
        is_public(address) || url.host_str().is_some_and(|host| self.0.contains(host))
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let listed = self.0.contains(name.as_str());
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|at| listed || is_public(at.ip())).collect();
            if allowed.is_empty() {
                return Err(PRIVATE.into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            // This network, carriers' shared space, and multicast and all above it.
            let special = matches!(v4.octets(), [0, ..] | [100, 64..128, ..] | [224..=255, ..]);
            !(special || v4.is_private() || v4.is_loopback() || v4.is_link_local())
        }
        IpAddr::V6(v6) => match v6.octets() {
            // NAT64 (RFC 6052) carries an IPv4 address.
            [0, 0x64, 0xff, 0x9b, .., a, b, c, d] => is_public([a, b, c, d].into()),
            [first, ..] => (0x20..0x40).contains(&first),
        },
    }
}
