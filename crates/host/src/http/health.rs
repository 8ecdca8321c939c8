//! `/healthz`, and the status that it and `/metrics` are made from.

use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;
use tokio::sync::oneshot;

use super::Shared;
use super::answer::{self, Refusal};
use super::connection::hung_up;
use crate::Event;
use crate::wire::status::Status;

impl Shared {
    pub(super) async fn status(&self) -> Result<Status, Refusal> {
        let (reply, status) = oneshot::channel();
        self.events.send(Event::Status(reply));
        status.await.map_err(hung_up)
    }
}

/// A node that answers is healthy: to restart it would not bring a peer back. With `?mesh`, the
/// verdict is that of `zonemesh status`.
pub(super) async fn healthz(
    State(shared): State<Shared>,
    RawQuery(query): RawQuery,
) -> Result<Response, Refusal> {
    let status = shared.status().await?;
    let faults = status.faults();
    let of_mesh = query.is_some_and(|query| query.split(['&', '=']).any(|word| word == "mesh"));
    let healthy = faults.is_empty() || !of_mesh;
    let body = json!({"status": healthy, "node": status.node, "faults": faults});
    let verdict = if healthy { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    Ok(answer::json(verdict, body.to_string().into()))
}
