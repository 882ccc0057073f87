//! The routes for Prometheus and for probes.

use std::fmt::Display;
use std::net::SocketAddr;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

use super::Telemetry;

/// Claims the address, so that a clash is reported before any work begins.
pub async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await.with_context(|| {
        format!("cannot serve metrics on {address}; choose another address with --metrics-listen")
    })?;
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    Ok(listener)
}

/// Serves `/metrics` and the probes until the future is dropped.
pub async fn serve(listener: TcpListener, telemetry: Telemetry) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(async |State(of): State<Telemetry>| verdict(of.alive())))
        .route("/readyz", get(async |State(of): State<Telemetry>| verdict(of.ready())))
        .route("/activez", get(active));
    axum::serve(listener, routes.with_state(telemetry)).await
}

async fn metrics(State(telemetry): State<Telemetry>) -> impl IntoResponse {
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], telemetry.render())
}

async fn active(State(telemetry): State<Telemetry>) -> impl IntoResponse {
    verdict(if telemetry.active() { Ok(()) } else { Err("holds no shard") })
}

fn verdict(health: Result<(), impl Display>) -> (StatusCode, String) {
    match health {
        Ok(()) => (StatusCode::OK, "ok\n".into()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}
