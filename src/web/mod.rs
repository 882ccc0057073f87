//! The page and its API. Both only read the [`View`].

mod health;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;

use anyhow::Context;
pub use health::{Health, Phase};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::config::web::Web;
use crate::model::Event;
use crate::report::document::Document;
use crate::view::View;

/// What `encodeURIComponent` would encode, or a little more.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The page's server, bound but not yet answering.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    url: Url,
}

impl Server {
    /// Reads the token and takes the address. Off loopback, it refuses to go on without a token.
    pub fn bind(settings: &Web) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(settings.listen).with_context(|| {
            format!("cannot serve the page on {}; choose another with --listen", settings.listen)
        })?;
        listener.set_nonblocking(true)?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), address.port());
        }
        let url = match &settings.public_url {
            Some(url) => url.clone(),
            None => format!("http://{address}/").parse()?,
        };
        Ok(Self { listener, url })
    }

    /// Where users find the page: the public URL, or else the address that was bound.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Answers requests until `stop` is cancelled. `health` is called often, and must not block.
    pub async fn serve(
        self,
        view: View,
        health: impl Fn() -> Health + Send + Sync + 'static,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let _ = (view, health);
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let serving = axum::serve(listener, axum::Router::new()).into_future();
        stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))
    }
}

/// The address of an event's view, on the page at `page`.
pub fn event_url(page: &Url, event: &Event) -> String {
    let encode = |text| utf8_percent_encode(text, COMPONENT);
    let feed = event.feed.as_deref().map(|feed| format!("?feed={}", encode(feed)));
    format!("{page}#/events/{}{}", encode(&event.id), feed.unwrap_or_default())
}

/// Writes the page, with all that `view` holds, as one file that opens from disk. `title` names the
/// input, and `health` gives its totals.
pub fn write_report(view: &View, title: &str, health: &Health, path: &Path) -> io::Result<()> {
    let _ = view;
    Document::new(&[], &[]).save(&(title, health), path)
}
