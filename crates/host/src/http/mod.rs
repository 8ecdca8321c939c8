//! HTTP: health, metrics, every command, sessions for zones, and the console.
//!
//! To the node, HTTP is one more client. Every command that is sent here goes over a
//! [`connection::NodeConnection`], which signs in and sends frames as a zone does. So tokens,
//! roles, limits and commands have their rules in one place, and none of them is here.

mod answer;
mod connection;
mod console;
mod credentials;
mod form;
mod gateway;
mod guard;
mod health;
mod metrics;
mod pass;
mod server;
mod session;

use std::sync::Arc;

use axum::Router;
use axum::http::{Request, StatusCode};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::{get, post};
use serde_json::value::RawValue;
use tokio::sync::watch;
use tracing::warn;

use self::answer::Refusal;
pub use self::pass::{Pass, Scope};
use self::session::Sessions;
use super::Events;
use super::listener::{BindError, Listener};
use crate::config::Config;
use crate::wire::{Code, Failure};

/// What every handler has at hand.
#[derive(Clone)]
struct Shared {
    config: watch::Receiver<Arc<Config>>,
    events: Events,
    sessions: Sessions,
    /// The port can be reached from this host alone.
    on_loopback: bool,
}

/// A node goes on without a port that nobody asked for, but not without one that was set.
pub fn bind(config: &Config) -> Result<Option<Listener>, BindError> {
    match config.http_listen.map(|at| Listener::bind("http_listen", at)).transpose() {
        Err(error) if !config.http_listen_is_set => {
            warn!("going on without the console and the metrics: {error}");
            Ok(None)
        }
        outcome => outcome,
    }
}

pub async fn serve(listener: Listener, config: watch::Receiver<Arc<Config>>, events: Events) {
    let on_loopback = listener.address().ip().is_loopback();
    let sessions = Sessions::new(events.clone());
    let shared = Shared { config, events: events.clone(), sessions, on_loopback };
    server::serve(listener, routes(shared), events).await;
}

/// Reads a request's own parts as the handlers do, with no node behind them. The fuzzer calls this.
pub fn decode(target: &[u8], bearer: &str, body: &[u8]) -> Result<Box<RawValue>, Failure> {
    let request = Request::builder().uri(target).body(());
    let request = request.map_err(|error| Code::BadRequest.because(error.to_string()))?;
    let (request, ()) = request.into_parts();
    let form: form::Form = form::query(&request)?;
    let d = form.d.as_ref().map_or(body, String::as_bytes);
    let command = request.uri.path().trim_start_matches("/v1/");
    if let Some(pass) = Pass::parse(bearer) {
        pass.check_command(command).and_then(|()| pass.check_fields(command, d))?;
    }
    form::parse(d)
}

fn routes(shared: Shared) -> Router {
    console::routes()
        .route("/healthz", get(health::healthz))
        .route("/metrics", get(metrics::metrics))
        .merge(session::routes())
        .route("/v1/{command}", get(gateway::command).post(gateway::command))
        .route("/watch", post(gateway::watch))
        .fallback(async || {
            let message = "there is no such path; a command is `POST /v1/COMMAND`";
            Refusal::from(Code::BadRequest.because(message)).under(StatusCode::NOT_FOUND)
        })
        .method_not_allowed_fallback(async || {
            let message = "this path takes another method; the header `Allow` names it";
            Refusal::from(Code::BadRequest.because(message)).under(StatusCode::METHOD_NOT_ALLOWED)
        })
        .layer(from_fn_with_state(shared.clone(), guard::refuse_foreigners))
        .layer(from_fn(form::level_status))
        .layer(map_response(guard::confine))
        .with_state(shared)
}
