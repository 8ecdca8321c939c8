//! A session in use by one HTTP request. The heartbeat does not run out while such a handle exists.

use std::time::Duration;

use axum::http::request::Parts;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::{Session, Sessions, ended};
use crate::http::connection::Reply;
use crate::http::credentials::{bearer, trust};
use crate::model::Token;
use crate::model::limits::named::FRAME_BYTES;
use crate::wire::packet::to_json;
use crate::wire::{Code, Failure};

pub(in crate::http) struct SessionHandle(Session);

impl Sessions {
    /// The session that a request names in its query, or else as its bearer.
    pub async fn handle(
        &self,
        request: &Parts,
        named: Option<&Token>,
    ) -> Result<SessionHandle, Failure> {
        let secret = named.map(Token::expose).or_else(|| bearer(request));
        let secret = secret.filter(|secret| Self::claims(secret)).ok_or_else(|| {
            let message = "send the `session` from `/v1/sign-in`, as `?session=` or as the bearer";
            Code::BadCredentials.because(message)
        })?;
        let session = self.find(secret).await?;
        trust(request);
        session.edit(|state| {
            state.requests_begun += 1;
            state.requests_open += 1;
        });
        Ok(SessionHandle(session))
    }
}

impl Drop for SessionHandle {
    fn drop(&mut self) {
        self.0.edit(|state| state.requests_open -= 1);
    }
}

impl SessionHandle {
    /// Sends one request, and waits for its reply. The request goes on if the caller hangs up.
    pub async fn call(&self, c: &str, op: Option<&str>, d: &RawValue) -> Result<Reply, Failure> {
        #[derive(Serialize)]
        struct Packet<'a> {
            c: &'a str,
            id: u64,
            op: Option<&'a str>,
            d: &'a RawValue,
        }
        let Self(session) = self;
        let slot = session.requests.reserve().await.map_err(|_| self.ending())?;
        self.check_open()?;
        let id = session.edit(|state| {
            state.last_id += 1;
            state.last_id
        });
        let request = to_json(&Packet { c, id, op, d });
        // The node would end the connection for it, and with that the session.
        Failure::check_size("the request", request.len(), FRAME_BYTES)?;
        let (caller, reply) = oneshot::channel();
        session.edit(|state| state.awaited.insert(id, caller));
        slot.send(request);
        reply.await.map_err(|_| self.ending())
    }

    /// Confirms the events up to `after`, and gives the next as soon as there are any.
    pub(super) async fn poll(&self, after: u64, wait: Duration) -> Result<Vec<u8>, Failure> {
        let Self(session) = self;
        session.edit(|state| state.mailbox.confirm(after))?;
        let news = session.until(|state| !state.mailbox.is_empty() || state.ended.is_some());
        // When the time is up, the answer is an empty list.
        tokio::time::timeout(wait, news).await.unwrap_or_default();
        self.check_open()?;
        Ok(session.edit(|state| state.mailbox.page()))
    }

    pub(super) fn sign_out(&self) {
        self.0.end("it has signed out".into());
    }

    fn check_open(&self) -> Result<(), Failure> {
        self.0.state.borrow().ended.as_deref().map_or(Ok(()), |cause| Err(ended(cause)))
    }

    fn ending(&self) -> Failure {
        ended(self.0.state.borrow().ended.as_deref().unwrap_or_default())
    }
}
