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
use super::journal::Promise;
use super::players::not_yours;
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
    /// The journal's last entry that something for this connection has waited for.
    pub awaits: u64,
    /// What that was when it last gave up a world, which it must not hear of before its logouts.
    pub unregistered_at: u64,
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
    pub fn size(&self) -> usize {
        let op = self.op.as_ref().map_or(0, |(_, op)| op.len());
        256 + op + self.id.as_ref().map_or(0, |id| id.get().len())
    }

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
        let load = (self.gate.load(), self.journal.last());
        if let Err(failure) = self.dispatch(conn, frame) {
            let Salvage { c, id } = Salvage::of(frame);
            let from = c.as_deref().unwrap_or("error");
            self.count_failure("a request", &failure);
            let reply = packet::reply_frame(from, id, false, &to_json(&failure));
            self.gate.hold(Effect::Frame(conn, reply));
        }
        // Only a zone that adds to the disk's backlog waits for it, so chat goes on.
        if self.gate.is_full() && self.gate.load() > load.0
            || self.is_vault_behind() && self.journal.last() > load.1
        {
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
        if !command.prompt {
            let what = "bytes of replies that wait for the vault";
            Failure::check_count(what, self.promises.bytes(), named::JOURNAL_BYTES)?;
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
            self.refuse(caller, failure);
        }
        Ok(())
    }

    pub(super) fn reply(&mut self, caller: &Caller, fields: &impl Serialize) {
        self.reply_after(0, caller, fields);
    }

    /// Replies once the vault has that entry of the journal. Should the node be fenced first, the
    /// request has changed nothing, and fails.
    pub(super) fn reply_after(&mut self, entry: u64, caller: &Caller, fields: &impl Serialize) {
        if caller.op.is_some() {
            let fields = self.keep_receipt(entry, caller, fields);
            self.answer(entry, caller, true, fields.as_str());
        } else if caller.quiet {
            self.answer(entry, caller, true, "");
        } else {
            self.answer(entry, caller, true, &to_json(fields));
        }
    }

    pub(super) fn fail(&mut self, caller: &Caller, failure: Failure) {
        self.count_failure(caller.command.name, &failure);
        // A zone must hear where a player has gone before it hears that they have.
        let has_lost_players = failure.detail.contains_key("players");
        let zone = self.conns.zone(caller.conn).filter(|_| has_lost_players);
        let entry = zone.map_or(0, |zone| zone.awaits);
        self.answer(entry, caller, false, &to_json(&failure));
    }

    fn answer(&mut self, mut entry: u64, caller: &Caller, status: bool, fields: &str) {
        if let Some(zone) = self.conns.zone(caller.conn) {
            zone.unanswered -= 1;
            if caller.command.registers {
                entry = zone.unregistered_at;
            }
            if let Some((_, op)) = &caller.op {
                zone.undecided_ops.remove(op);
            }
        }
        let Caller { conn, command, ref id, .. } = *caller;
        let frame = (!status || !caller.quiet)
            .then(|| packet::reply_frame(command.name, id.as_deref(), status, fields));
        match (frame, self.must_wait_for(entry)) {
            (Some(frame), true) if !status || command.registers => {
                self.promise(entry, conn, Promise::Behind(Effect::Frame(conn, frame)));
            }
            (None, true) if command.registers => {}
            (frame, true) => {
                let reply = frame.map(|frame| Effect::Frame(conn, frame));
                self.promise(entry, conn, Promise::Reply(reply, caller.clone()));
            }
            (Some(frame), false) if status && command.prompt && caller.op.is_none() => {
                self.conns.send(self.now.mono, conn, &frame);
            }
            (Some(frame), false) => self.gate.hold(Effect::Frame(conn, frame)),
            (None, false) => {}
        }
    }

    fn promise(&mut self, entry: u64, conn: ConnId, promise: Promise) {
        self.conns.zone(conn).into_iter().for_each(|zone| zone.awaits = zone.awaits.max(entry));
        self.promises.make(&self.gate, entry, promise);
    }

    /// For a node that has been fenced: the vault will never take what its journal still has. Returns
    /// the requests that are undecided again, each with how it fails.
    pub(super) fn break_promises(&mut self) -> Vec<(Caller, Failure)> {
        let (promises, mut broken) = (std::mem::take(&mut self.promises), Vec::new());
        for (entry, promise) in promises.iter() {
            if let Promise::Reply(_, caller) = promise
                && let Some(zone) = self.conns.zone(caller.conn)
            {
                zone.unanswered += 1;
                zone.undecided_ops.extend(caller.op.iter().map(|(_, op)| op.clone()));
                let mut players = self.journal.players_in(entry);
                players.extend(promises.guests_of(entry));
                broken.push((caller.clone(), not_yours(&players)));
            }
        }
        for promise in promises.into_all() {
            if let Promise::Behind(effect) = promise {
                self.gate.hold(effect);
            }
        }
        broken
    }

    /// Sends an event behind the writes so far, and the replies that wait for no more than those.
    pub(super) fn tell(&mut self, conn: ConnId, event: &impl Event) {
        self.tell_after(0, conn, event);
    }

    /// Sends an event once the vault has that entry of the journal, and never if it does not get it.
    pub(super) fn tell_after(&mut self, entry: u64, conn: ConnId, event: &impl Event) {
        let frame = Effect::Frame(conn, packet::frame(&[packet::event_json(event).as_bytes()]));
        match self.must_wait_for(entry) {
            true => self.promise(entry, conn, Promise::Event(frame)),
            false => self.gate.hold(frame),
        }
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
        if self.must_wait_for(zone.awaits) {
            self.promises.abandon(conn);
        }
        self.end_trace(conn);
        self.abandon_barriers(conn);
        self.abandon_logins(conn);
        self.abandon_map_readers(conn);
        self.abandon_departures(conn);
        self.abandon_errands(conn);
        self.abandon_matches(conn);
        self.abandon_starts(conn);
        self.seats.abandon_claims(conn);
        self.receipts.abandon_doubts(conn);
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
