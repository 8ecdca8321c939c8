//! Asking for a reload. The driver reads the files; this keeps who asked, and tells them the outcome.
//!
//! An operator who has replaced the token knows only one that the node has yet to read. So a
//! connection may also sign in with the role `reload`, which gets one reload and nothing else, if
//! its token is in force or is on the disk.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Caller, Handled};
use crate::model::Token;
use crate::stored::Serial;
use crate::wire::packet::{self, Request, to_json};
use crate::wire::reply::Reloaded;
use crate::wire::request::Nothing;
use crate::wire::{Code, Failure};
use crate::{ConnId, Node, Output};

#[derive(Debug)]
enum Asker {
    Operator(Caller),
    Visitor { conn: ConnId, id: Option<Box<RawValue>> },
}

/// The driver bounds this: it refuses at once what it has no room for.
#[derive(Debug, Default)]
pub(crate) struct Reloads(BTreeMap<Serial, Asker>);

impl Node {
    pub(super) fn request_reload(&mut self, caller: &Caller, _: Nothing) -> Handled {
        self.ask_driver(Asker::Operator(caller.clone()), None);
        Ok(())
    }

    pub(super) fn sign_in_to_reload(&mut self, conn: ConnId, request: &Request) -> Handled {
        #[derive(Deserialize)]
        struct Visit {
            token: Token,
        }
        let Visit { token } = request.fields()?;
        let unknown = Some(token).filter(|token| !self.settings.operator_tokens.contains(token));
        self.ask_driver(Asker::Visitor { conn, id: request.id.map(ToOwned::to_owned) }, unknown);
        Ok(())
    }

    fn ask_driver(&mut self, asker: Asker, if_listed: Option<Token>) {
        let request = self.serial();
        self.reloads.0.insert(request, asker);
        self.outputs.push_back(Output::Reload { request, if_listed });
    }

    pub(crate) fn answer_reload(&mut self, request: Serial, outcome: Result<Reloaded, Failure>) {
        match (self.reloads.0.remove(&request), outcome) {
            (None, _) => {}
            (Some(Asker::Operator(caller)), Ok(reloaded)) => self.reply(&caller, &reloaded),
            (Some(Asker::Operator(caller)), Err(failure)) => self.fail(&caller, failure),
            (Some(Asker::Visitor { conn, id }), Err(failure))
                if failure.error == Code::BadCredentials =>
            {
                self.refuse_sign_in(conn, "sign-in", id.as_deref(), &failure);
            }
            (Some(Asker::Visitor { conn, id }), outcome) => {
                let fields = outcome.as_ref().map_or_else(to_json, to_json);
                let reply = packet::reply_frame("sign-in", id.as_deref(), outcome.is_ok(), &fields);
                self.end_with(conn, Some(reply), "it has had its reload");
            }
        }
    }
}
