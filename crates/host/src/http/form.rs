//! The two forms of a command: a `POST` with `d` as its body, and a `GET` with `d` in its query.
//!
//! The second is for BYOND, which sets no header. Its URLs hold secrets, and nothing here logs one.

use axum::body::{Body, HttpBody};
use axum::extract::{Query, Request};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::answer::Refusal;
use crate::model::Token;
use crate::model::limits::{HTTP_BODY_TIME, Limit};
use crate::patience;
use crate::wire::{Code, Failure};

/// The query of a command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Form {
    pub session: Option<Token>,
    pub op: Option<String>,
    pub d: Option<String>,
}

impl Form {
    /// The text of the command's `d`.
    pub async fn fields(
        &self,
        request: &Parts,
        body: Body,
        limit: Limit,
    ) -> Result<Vec<u8>, Refusal> {
        match (request.method == Method::POST, &self.d) {
            (true, None) => read(body, limit).await,
            (true, Some(_)) => Err(Code::BadRequest.because("a `POST` has `d` as its body").into()),
            (false, d) => Ok(d.clone().unwrap_or_default().into_bytes()),
        }
    }
}

pub(super) fn query<T: DeserializeOwned>(request: &Parts) -> Result<T, Failure> {
    // The extractor would put U+FFFD for such bytes, and so damage a `state`.
    percent_decode_str(request.uri.query().unwrap_or_default())
        .decode_utf8()
        .map_err(|error| Code::BadRequest.because(format!("the query is not UTF-8: {error}")))?;
    let query = Query::try_from_uri(&request.uri);
    query.map(|Query(query)| query).map_err(|error| Code::BadRequest.because(error.body_text()))
}

/// Answers the `GET` form with 200 whatever happens, so that BYOND always gets to read the packet.
/// A poll with a bearer is not of that form.
pub(super) async fn level_status(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_poll = path == "/v1/events" && request.headers().contains_key(header::AUTHORIZATION);
    let is_levelled = request.method() == Method::GET && path.starts_with("/v1/") && !is_poll;
    let mut response = next.run(request).await;
    if is_levelled {
        *response.status_mut() = StatusCode::OK;
        response.headers_mut().remove(header::WWW_AUTHENTICATE);
    }
    response
}

pub(super) async fn read(body: Body, limit: Limit) -> Result<Vec<u8>, Refusal> {
    let check = |size| Failure::check_size("the body", size, limit);
    check(usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX))?;
    let whole = async {
        let (mut parts, mut whole) = (body.into_data_stream(), Vec::new());
        while let Some(part) = parts.next().await {
            let broken = |error| Code::BadRequest.because(format!("the body broke off: {error}"));
            whole.extend_from_slice(&part.map_err(broken)?);
            check(whole.len())?;
        }
        Ok(whole)
    };
    patience::timeout(HTTP_BODY_TIME, whole).await.unwrap_or_else(|_| {
        let late = Code::Timeout.because(format!("the body took longer than {HTTP_BODY_TIME:?}"));
        Err(Refusal::from(late).under(StatusCode::REQUEST_TIMEOUT))
    })
}

/// No body is the same as `{}`. One that comes from a file may start with a byte-order mark.
pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Failure> {
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let text = if text.trim_ascii().is_empty() { b"{}" } else { text };
    serde_json::from_slice(text).map_err(|error| {
        Code::BadRequest.because(format!("`d` must be one JSON object, in UTF-8: {error}"))
    })
}
