//! The first frame of a connection, and the commands about the connection itself.

use std::time::Duration;

use rand_chacha::rand_core::Rng;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Caller, Handled, Zone};
use crate::conn::Role as ConnRole;
use crate::model::{Moment, RunId, Token};
use crate::timers::Timer;
use crate::wire::packet::{self, Request, Salvage, to_json};
use crate::wire::reply::{Pong, SignedIn, TimeoutsMs};
use crate::wire::request::{Nothing, Role, SignIn};
use crate::wire::{Code, Failure};
use crate::{ConnId, Node, Origin, Settings, VERSION};

/// The version of the protocol that zones speak.
const PROTOCOL: u32 = 1;

/// Refused sign-ins are logged at most this often.
const REFUSAL_LOG_INTERVAL: Duration = Duration::from_secs(60);

/// The refused sign-ins that no log line has counted yet.
#[derive(Debug, Default)]
pub(crate) struct Refusals {
    count: u64,
    last: String,
    quiet_until: Moment,
}

impl Settings {
    fn accepts(&self, role: Role, token: &Token) -> bool {
        match role {
            Role::Zone => self.zone_tokens.contains(token),
            Role::Operator => self.operator_tokens.contains(token),
        }
    }
}

impl Node {
    pub(crate) fn handle_first_frame(&mut self, conn: ConnId, frame: &[u8]) {
        let Salvage { c, id } = Salvage::of(frame);
        let from = c.as_deref().unwrap_or("error");
        let outcome = match from {
            "sign-in" => Request::parse(frame).and_then(|request| self.sign_in(conn, &request)),
            _ => Err(Code::SignInFirst.because("the first request must be `sign-in`")),
        };
        match outcome {
            Ok(()) => {}
            Err(failure) if failure.error == Code::BadRequest => {
                let reply = packet::reply_frame(from, id, false, &to_json(&failure));
                self.conns.send(self.now.mono, conn, &reply);
            }
            Err(failure) => self.refuse_sign_in(conn, from, id, &failure),
        }
    }

    fn sign_in(&mut self, conn: ConnId, request: &Request) -> Handled {
        #[derive(Deserialize)]
        struct Claimed {
            role: String,
        }
        let Claimed { role } = request.fields()?;
        if role == "peer" {
            return self.challenge(conn, request);
        }
        if self.conns.get_mut(conn).is_none_or(|state| state.origin != Origin::Local) {
            let message = "only a peer may sign in through a peer's tunnel";
            return Err(Code::BadCredentials.because(message));
        }
        if role == "reload" {
            return self.sign_in_to_reload(conn, request);
        }
        let d: SignIn = request.fields()?;
        let instance = self.instance_with(&d.token).filter(|_| d.role == Role::Zone);
        if instance.is_none() && !self.settings.accepts(d.role, &d.token) {
            let file = match d.role {
                Role::Zone => "zone.token",
                Role::Operator => "operator.token",
            };
            let message = format!("the token is not a line of this node's {file}");
            let failure = Code::BadCredentials.because(message);
            if d.role == Role::Zone {
                self.count_failure("sign-in", &failure);
            }
            return Err(failure);
        }
        let run = d.run_id.unwrap_or_else(|| RunId::unnamed(self.rng.next_u64()));
        if let Some(&other) = self.runs.get(&run) {
            let message = "a newer connection has signed in with this `run_id`";
            // A node that was frozen or slow to start finds attempts that the zone has given up on,
            // and may read them after the one that the zone is waiting for.
            if other > conn {
                return Err(Code::Replaced.because(message));
            }
            self.fault(other, Code::Replaced.because(message));
        }
        self.admit(conn, d.role).inspect_err(|full| self.count_failure("sign-in", full))?;
        self.runs.insert(run.clone(), conn);
        let heartbeat = d.heartbeat.map(|ms| Duration::from_millis(ms.get().into()));
        match heartbeat {
            Some(heartbeat) => self.set_timer(Timer::Silence(conn), heartbeat),
            None => self.timers.cancel(&Timer::Silence(conn)),
        }
        let zone = Zone {
            role: d.role,
            run,
            heartbeat,
            worlds: Default::default(),
            channels: Default::default(),
            instance,
            token: d.token,
            unanswered: 0,
            awaits: 0,
            unregistered_at: 0,
            undecided_ops: Default::default(),
        };
        self.conns.cast(conn, ConnRole::Zone(Box::new(zone)));
        if request.quiet != Some(true) {
            let reply = packet::reply_frame("sign-in", request.id, true, &self.signed_in());
            self.conns.send(self.now.mono, conn, &reply);
        }
        Ok(())
    }

    fn signed_in(&self) -> String {
        let timeouts = self.settings.timeouts;
        to_json(&SignedIn {
            node: &self.settings.name,
            protocol: PROTOCOL,
            version: VERSION,
            time: self.now.wall,
            timeouts: TimeoutsMs {
                handshake: timeouts.handshake.as_millis(),
                ticket: timeouts.ticket.as_millis(),
                resume: timeouts.resume.as_millis(),
                recall: timeouts.recall.as_millis(),
            },
        })
    }

    pub(crate) fn refuse_sign_in(
        &mut self,
        conn: ConnId,
        from: &str,
        id: Option<&RawValue>,
        failure: &Failure,
    ) {
        self.counters.refused_sign_ins += 1;
        self.refusals.count += 1;
        self.refusals.last.clone_from(&failure.message);
        self.report_refusals();
        let reply = packet::reply_frame(from, id, false, &to_json(failure));
        self.end_with(conn, Some(reply), &failure.message);
    }

    pub(crate) fn report_refusals(&mut self) {
        let Refusals { count, last, .. } = &self.refusals;
        if *count > 0 && self.refusals.quiet_until <= self.now.mono {
            self.warn(format!("sign-ins refused: {count}; the last because {last}"));
            self.refusals.count = 0;
            self.refusals.quiet_until = self.now.mono + REFUSAL_LOG_INTERVAL;
        }
    }

    /// Ends the connections whose tokens the settings no longer have.
    pub(crate) fn review_zones(&mut self) {
        let zones = self.conns.zones().filter(|(_, zone)| zone.instance.is_none());
        let revoked = zones.filter(|(_, zone)| !self.settings.accepts(zone.role, &zone.token));
        for conn in revoked.map(|(conn, _)| conn).collect::<Vec<_>>() {
            self.fault(conn, Code::BadCredentials.because("its token has been removed"));
        }
    }

    pub(super) fn sign_in_again(&mut self, _: &Caller, _: SignIn) -> Handled {
        Err(Code::BadRequest.because("this connection has signed in already"))
    }

    pub(super) fn ping(&mut self, caller: &Caller, _: Nothing) -> Handled {
        let time = self.now.wall;
        self.reply(caller, &Pong { time });
        Ok(())
    }
}
