//! The page and its API. Both only read the [`View`].

mod answers;
mod api;
mod archive;
mod digest;
mod flow;
mod guard;
mod health;
mod list;
mod page;
mod search;
mod stream;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, middleware, routing};
pub use digest::{REPORT_FILE, digest_files};
use guard::Guard;
pub use health::{Health, Phase};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::config::web::Web;
use crate::model::Event;
use crate::view::View;
use crate::view::digest::Range;

/// What `encodeURIComponent` would encode, or a little more.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The page's server, bound but not yet answering.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    guard: Guard,
    url: Url,
}

impl Server {
    /// Reads the token and takes the address. Off loopback, it refuses to go on without a token.
    pub fn bind(settings: &Web) -> anyhow::Result<Self> {
        let guard = Guard::new(settings)?;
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
        Ok(Self { listener, guard, url })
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
        let page = Html(Bytes::from(page::document().into_html()));
        let routes = api::routes()
            .merge(digest::routes())
            .route("/", routing::get(page))
            .fallback(async || Failure::missing("there is no such path".into()))
            .layer(middleware::from_fn_with_state(Arc::new(self.guard), guard::check))
            .with_state(Service { view, health: Arc::new(health), url: self.url });
        let listener = tokio::net::TcpListener::from_std(self.listener)?.tap_io(|socket| {
            // A socket that refuses is merely slower.
            let _ = socket.set_nodelay(true);
        });
        let serving = axum::serve(listener, routes).into_future();
        stop.run_until_cancelled(serving).await.unwrap_or(Ok(()))
    }
}

/// What the routes read.
#[derive(Clone)]
struct Service {
    view: View,
    health: Arc<dyn Fn() -> Health + Send + Sync>,
    /// Where users find the page.
    url: Url,
}

impl Service {
    fn status(&self, params: &api::Params) -> answers::Status {
        let (held, health) = (params.held(&self.view), (self.health)());
        let unknown = params.unknown(&held, &self.view, &health);
        answers::Status::new(&self.view, &held, health, unknown)
    }
}

/// An answer that says what was wrong with a request.
struct Failure(StatusCode, String);

impl Failure {
    fn missing(message: String) -> Self {
        Self(StatusCode::NOT_FOUND, message)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

/// The address of an event's view, on the page at `page`.
pub fn event_url(page: &Url, event: &Event) -> String {
    let encode = |text| utf8_percent_encode(text, COMPONENT);
    let feed = event.feed.as_deref().map(|feed| format!("?feed={}", encode(feed)));
    format!("{page}#/events/{}{}", encode(&event.id), feed.unwrap_or_default())
}

/// Writes the page, with all that `view` holds, as one file that opens from disk. `title` names the
/// input, `health` gives its totals, and `digest` is the range of its first digest.
pub fn write_report(
    view: &View,
    title: &str,
    health: &Health,
    digest: Range,
    path: &Path,
) -> io::Result<()> {
    let feeds = view.feeds();
    let held = api::read(&feeds);
    let feeds = held.iter().map(|(name, history)| (*name, &**history));
    page::document().save(&archive::pack(title, health, digest, feeds), path)
}
