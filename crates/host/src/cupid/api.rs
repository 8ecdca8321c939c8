//! Cupid's three requests.
//!
//! Its client takes any JSON object for a match, whatever the status. So every refusal is plain text,
//! and none repeats what was sent.

use std::net::IpAddr;

use axum::extract::Query;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Call, Port};
use crate::Event;
use crate::config::Cupid;
use crate::mesh::cupid::Answer;
use crate::model::limits::{CUPID_GUESSES, CUPID_SOURCE_REQUESTS};
use crate::model::{MatchRules, PlayerId, Token};
use crate::wire::packet::to_json;

const SHORTEST_NAME_CHARS: usize = 2;

#[derive(Default, Deserialize)]
struct Credentials {
    password: Option<Token>,
    username: Option<String>,
}

#[derive(Serialize)]
struct Settings {
    minimum_players: usize,
    maximum_players: usize,
    waiting_time: u128,
}

fn json(body: &impl Serialize) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], to_json(body)).into_response()
}

/// Refuses a request that Cupid's client would never send. It closes the connection, so no body is
/// ever read.
fn refuse(status: StatusCode) -> Response {
    (status, [(header::CONNECTION, "close")], status.to_string()).into_response()
}

impl Port {
    pub(super) async fn answer(&self, source: IpAddr, request: Parts) -> Response {
        let mut response = self.serve(source, &request).await;
        // A poll that a cache answered would never reach the queue.
        let no_store = header::HeaderValue::from_static("no-store");
        response.headers_mut().insert(header::CACHE_CONTROL, no_store);
        response
    }

    async fn serve(&self, source: IpAddr, request: &Parts) -> Response {
        let (config, path) = (self.config.borrow().clone(), request.uri.path());
        if !self.charge(source, 1) {
            return refuse(StatusCode::TOO_MANY_REQUESTS);
        }
        if request.method != Method::GET {
            return refuse(StatusCode::METHOD_NOT_ALLOWED);
        }
        let cupid = config.cupids.iter().find(|cupid| cupid.listen == self.address);
        let Some(Cupid { queue, passwords, .. }) =
            cupid.filter(|_| matches!(path, "/" | "/cancel" | "/settings"))
        else {
            return refuse(StatusCode::NOT_FOUND);
        };
        let Query(Credentials { password, username }) =
            Query::try_from_uri(&request.uri).unwrap_or_default();
        // Cupid sends these two refusals under the status 200.
        if !password.is_some_and(|password| passwords.contains(&password)) {
            self.charge(source, CUPID_SOURCE_REQUESTS / CUPID_GUESSES);
            return "403 Unauthorized".into_response();
        }
        if path == "/settings" {
            let MatchRules { min, max, .. } = queue.rules;
            let waiting_time = queue.cupid_late_join().as_millis();
            return json(&Settings { minimum_players: min, maximum_players: max, waiting_time });
        }
        let name = username.filter(|name| name.chars().count() >= SHORTEST_NAME_CHARS);
        let Some(name) = name.and_then(|name| name.parse::<PlayerId>().ok()) else {
            return "Bad credentials".into_response();
        };
        let poller = (queue.name.clone(), name);
        if path == "/cancel" {
            self.events.send(Event::Cupid(Call::Cancel(poller)));
            return "1".into_response();
        }
        let (reply, answer) = oneshot::channel();
        self.events.send(Event::Cupid(Call::Poll(poller, reply)));
        match answer.await {
            Ok(Answer::Waiting) => "0".into_response(),
            Ok(Answer::Matched(room)) => json(&room),
            Ok(Answer::Full) | Err(_) => refuse(StatusCode::SERVICE_UNAVAILABLE),
        }
    }
}
