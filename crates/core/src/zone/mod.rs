//! Zones and operators: signing in, taking requests, and replying to each exactly once.

mod commands;
mod receipts;
mod reload;
mod sign_in;
mod trace;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use self::commands::{Command, Kind};
pub use self::commands::{command_names, schema};
pub(super) use self::receipts::Receipts;
pub(super) use self::reload::Reloads;
pub(super) use self::sign_in::Refusals;
pub(super) use self::trace::Tracers;
use super::conn::Stall;
use super::gate::Effect;
use super::stored::{OpKey, Serial};
use super::{ConnId, Node};
use crate::model::limits::named;
use crate::model::{RunId, Token, WorldName};
use crate::wire::event::{Direction, Event};
use crate::wire::packet::{self, Object, Request, Salvage, to_json};
use crate::wire::request::Role;
use crate::wire::{Code, Failure};

/// A connection that has signed in as a zone or as the operator.
#[derive(Debug)]
pub(super) struct Zone {
    pub role: Role,
    pub run: RunId,
    pub heartbeat: Option<Duration>,
    pub worlds: BTreeSet<WorldName>,
    /// By their folded names.
    pub channels: BTreeSet<Arc<str>>,
    /// The instance whose token it signed in with.
    pub instance: Option<Serial>,
    /// Kept so that a reload which drops the token can end the connection.
    token: Token,
    unanswered: usize,
    undecided_ops: BTreeSet<String>,
}

/// Where a request's reply goes.
#[derive(Debug, Clone)]
pub(super) struct Caller {
    pub conn: ConnId,
    command: &'static Command,
    id: Option<Box<RawValue>>,
    quiet: bool,
    op: Option<OpKey>,
}

impl Caller {
    pub fn op(&self) -> Option<&OpKey> {
        self.op.as_ref()
    }
}

/// What a command's handler returns. On `Ok` it has replied, or has kept the caller to do so later;
/// on `Err` it has changed nothing.
pub(super) type Handled = Result<(), Failure>;

impl Node {
    pub(super) fn handle_request(&mut self, conn: ConnId, frame: &[u8]) {
        if self.conns.tapped.contains(&conn) {
            self.show_to_tracers(conn, Direction::In, frame);
        }
        let load = self.gate.load();
        if let Err(failure) = self.dispatch(conn, frame) {
            let Salvage { c, id } = Salvage::of(frame);
            let from = c.as_deref().unwrap_or("error");
            self.count_failure("a request", &failure);
            let reply = packet::reply_frame(from, id, false, &to_json(&failure));
            self.gate.hold(Effect::Frame(conn, reply));
        }
        // Only a zone that adds to the disk's backlog waits for it, so chat goes on.
        if self.gate.is_full() && self.gate.load() > load {
            self.conns.stall(conn, Stall::Disk);
        } else if self.conns.is_swamped(self.now.mono, conn) {
            self.conns.stall(conn, Stall::Unread);
        }
    }

    fn dispatch(&mut self, conn: ConnId, frame: &[u8]) -> Handled {
        if let Some(mut request) = Request::parse_publish(frame)
            && let Some(Object(d)) = request.d.take()
        {
            return self.start(conn, &request, |node, caller| node.publish(caller, d));
        }
        let request = Request::parse(frame)?;
        self.start(conn, &request, |node, caller| (caller.command.run)(node, caller, &request))
    }

    fn start<D>(
        &mut self,
        conn: ConnId,
        request: &Request<D>,
        run: impl FnOnce(&mut Self, &Caller) -> Handled,
    ) -> Handled {
        let command = Command::named(&request.c)?;
        let Some(zone) = self.conns.zone(conn) else {
            return Ok(());
        };
        if command.operator_only && zone.role != Role::Operator {
            let message = format!("`{}` is the operator's; sign in with that role", command.name);
            return Err(Code::Forbidden.because(message));
        }
        if command.waits {
            let count = zone.unanswered + 1;
            Failure::check_count("unanswered requests", count, named::REQUESTS_IN_FLIGHT)?;
        }
        let op = request.op.as_ref().filter(|_| command.kind != Kind::Repeatable);
        if let Some(op) = op
            && !zone.undecided_ops.insert(op.clone())
        {
            return Err(
                Code::Busy.because("a request with this `op` is undecided; await its reply")
            );
        }
        zone.unanswered += 1;
        let caller = Caller {
            conn,
            command,
            id: request.id.map(ToOwned::to_owned),
            quiet: request.quiet == Some(true),
            op: op.map(|op| (zone.run.clone(), op.clone())),
        };
        let handled = match self.replay(&caller) {
            Ok(false) => run(self, &caller),
            replayed => replayed.map(drop),
        };
        if let Err(failure) = handled {
            self.fail(&caller, failure);
        }
        Ok(())
    }

    pub(super) fn reply(&mut self, caller: &Caller, fields: &impl Serialize) {
        if caller.op.is_some() {
            let fields = self.keep_receipt(caller, fields);
            self.answer(caller, true, fields.as_str());
        } else if caller.quiet {
            self.answer(caller, true, "");
        } else {
            self.answer(caller, true, &to_json(fields));
        }
    }

    pub(super) fn fail(&mut self, caller: &Caller, failure: Failure) {
        self.count_failure(caller.command.name, &failure);
        self.answer(caller, false, &to_json(&failure));
    }

    fn answer(&mut self, caller: &Caller, status: bool, fields: &str) {
        if let Some(zone) = self.conns.zone(caller.conn) {
            zone.unanswered -= 1;
            if let Some((_, op)) = &caller.op {
                zone.undecided_ops.remove(op);
            }
        }
        if status && caller.quiet {
            return;
        }
        let frame = packet::reply_frame(caller.command.name, caller.id.as_deref(), status, fields);
        if status && caller.command.prompt && caller.op.is_none() {
            self.conns.send(self.now.mono, caller.conn, &frame);
        } else {
            self.gate.hold(Effect::Frame(caller.conn, frame));
        }
    }

    /// Sends an event behind the writes and the replies so far.
    pub(super) fn tell(&mut self, conn: ConnId, event: &impl Event) {
        let frame = packet::frame(&[packet::event_json(event).as_bytes()]);
        self.gate.hold(Effect::Frame(conn, frame));
    }

    /// Sends an event to every zone on this node.
    pub(super) fn tell_zones(&mut self, event: &impl Event) {
        let is_zone = |zone: &Zone| zone.role == Role::Zone || !zone.worlds.is_empty();
        let zones = self.conns.zones().filter(|(_, zone)| is_zone(zone));
        for conn in zones.map(|(conn, _)| conn).collect::<Vec<_>>() {
            self.tell_at_once(conn, event);
        }
    }

    /// Sends an event that tells of nothing stored, and so need not wait for the disk.
    pub(super) fn tell_at_once(&mut self, conn: ConnId, event: &impl Event) {
        let frame = packet::frame(&[packet::event_json(event).as_bytes()]);
        self.conns.send(self.now.mono, conn, &frame);
    }

    /// A connection that ends aborts its undecided requests: none of them can commit from here on.
    pub(super) fn zone_ended(&mut self, conn: ConnId, zone: Zone, cause: &str) {
        self.runs.remove(&zone.run);
        self.end_trace(conn);
        self.abandon_barriers(conn);
        self.abandon_logins(conn);
        self.abandon_map_readers(conn);
        self.abandon_departures(conn);
        self.abandon_errands(conn);
        self.abandon_matches(conn);
        self.abandon_starts(conn);
        self.seats.abandon_claims(conn);
        self.calls.abandon(conn);
        self.movement.abandon(conn);
        self.orders.abandon(conn);
        self.vault.abandon_questions(conn);
        for world in &zone.worlds {
            self.suspend_world(world, cause);
        }
        for channel in &zone.channels {
            self.leave_channel(conn, channel, self.settings.timeouts.resume);
        }
    }
}
