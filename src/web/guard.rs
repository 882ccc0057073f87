//! Who may read the page.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::ensure;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Failure;
use crate::config::Secret;
use crate::config::web::Web;

/// Sent with every answer. The page's own policy is in its markup, so that reports have it too.
const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// The checks that every request must pass.
#[derive(Debug)]
pub(super) struct Guard {
    /// The token's digest, so that the time of a comparison does not give away its length.
    token: Option<[u8; 32]>,
    /// The names answered to besides loopback's, or none if any name will do.
    hosts: Option<Vec<String>>,
}

impl Guard {
    pub fn new(settings: &Web) -> anyhow::Result<Self> {
        let token = settings.token.as_ref().map(Secret::read).transpose()?;
        let loopback = settings.listen.ip().is_loopback();
        ensure!(
            loopback || token.is_some(),
            "the page names people, so it needs a token to listen on {}: set EDDYLINE_WEB_TOKEN \
             or `web.token`, or listen on 127.0.0.1",
            settings.listen
        );
        // On loopback, the Host check keeps out a site that points its own name at 127.0.0.1.
        // Elsewhere the token does that, and a replica cannot know all the names that lead to it.
        let hosts = (loopback || !settings.allowed_hosts.is_empty()).then(|| {
            let public = settings.public_url.as_ref().and_then(|url| url.host_str());
            let listed = settings.allowed_hosts.iter().map(String::as_str);
            listed.chain(public).filter_map(host_name).collect()
        });
        ensure!(token.as_ref().is_none_or(|token| !token.trim().is_empty()), "the token is blank");
        Ok(Self { token: token.map(|token| Sha256::digest(token.trim()).into()), hosts })
    }

    fn knows_host(&self, headers: &HeaderMap) -> bool {
        let Some(hosts) = &self.hosts else { return true };
        let host = headers.get(header::HOST).and_then(|host| host_name(host.to_str().ok()?));
        host.is_some_and(|host| {
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            host == "localhost" || address.is_ok_and(|ip| ip.is_loopback()) || hosts.contains(&host)
        })
    }

    fn knows_reader(&self, headers: &HeaderMap) -> bool {
        self.token.is_none_or(|token| {
            presented_token(headers).is_some_and(|given| Sha256::digest(given).ct_eq(&token).into())
        })
    }
}

/// The name in `host:port`, in lower case.
fn host_name(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_ascii_lowercase())
}

/// A bearer token, or the password that a browser's own prompt asked for.
fn presented_token(headers: &HeaderMap) -> Option<Vec<u8>> {
    let authorization = str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, value) = authorization.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => {
            let pair = BASE64_STANDARD.decode(value.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
        }
        _ => None,
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = if !guard.knows_host(request.headers()) {
        let advice = "this host name is not allowed; add it to `web.allowed_hosts`";
        Failure(StatusCode::FORBIDDEN, advice.into()).into_response()
    } else if !guard.knows_reader(request.headers()) {
        let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="eddyline", charset="UTF-8""#)];
        let advice = "give the token as a bearer token, or as the password of any user";
        (challenge, Failure(StatusCode::UNAUTHORIZED, advice.into())).into_response()
    } else {
        next.run(request).await
    };
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
