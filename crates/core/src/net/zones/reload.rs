//! Asking for a reload. The driver reads the files; this keeps who asked, and tells them the outcome.
//!
//! An operator who has replaced the token knows only one that the node has yet to read. So a
//! connection may also sign in with the role `reload`, which gets one reload and nothing else, if
//! its token is in force or is on the disk.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Uses, Zones};
use crate::context::{Caller, Context, Handled};
use crate::model::Token;
use crate::stored::Serial;
use crate::wire::packet::{self, Request, to_json};
use crate::wire::reply::Reloaded;
use crate::wire::request::Nothing;
use crate::wire::{Code, Failure};
use crate::{ConnId, Output};

#[derive(Debug)]
pub(super) struct ReloadRequest {
    conn: ConnId,
    id: Option<Box<RawValue>>,
}

impl Zones {
    pub(super) fn request_reload(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        _: Nothing,
    ) -> Handled {
        let request = cx.defer(caller);
        cx.output(Output::Reload { request, if_listed: None });
        Ok(())
    }

    pub(super) fn sign_in_to_reload(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        request: &Request,
    ) -> Handled {
        #[derive(Deserialize)]
        struct Visit {
            token: Token,
        }
        let Visit { token } = request.fields()?;
        let unknown = Some(token).filter(|token| !cx.settings.operator_tokens.contains(token));
        let serial = cx.serial();
        self.reloads.insert(serial, ReloadRequest { conn, id: request.id.map(ToOwned::to_owned) });
        cx.output(Output::Reload { request: serial, if_listed: unknown });
        Ok(())
    }

    pub fn answer_reload(
        &mut self,
        cx: &mut Context,
        request: Serial,
        outcome: Result<Reloaded, Failure>,
    ) {
        let Some(ReloadRequest { conn, id }) = self.reloads.remove(&request) else {
            return cx.conclude(request, outcome);
        };
        if let Err(failure @ Failure { error: Code::BadCredentials, .. }) = &outcome {
            return cx.refuse_sign_in(conn, "sign-in", id.as_deref(), failure);
        }
        let fields = outcome.as_ref().map_or_else(to_json, to_json);
        let reply = packet::reply_frame("sign-in", id.as_deref(), outcome.is_ok(), &fields);
        cx.end_with(conn, Some(reply), "it has had its reload");
    }
}
