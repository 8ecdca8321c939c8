//! The one table of requests that are answered later: by connection, by peer and by deadline.
//!
//! A part [defers](Context::defer) a request, and keeps its own data under the serial that it gets.
//! The table keeps the caller, wakes the part when a deadline passes or a peer goes, and tells every
//! part when the request has ended, for whatever reason.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use super::members::SessionPacket;
use super::replies::Caller;
use super::{Context, Timer};
use crate::ConnId;
use crate::model::{Moment, NodeName};
use crate::net::stream::Lane;
use crate::part::{Ended, NodeEvent, Wake};
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::wire::Failure;

#[derive(Debug)]
struct Deferred {
    caller: Caller,
    awaits: Awaits,
}

#[derive(Debug)]
enum Awaits {
    Nobody,
    /// An answer on the lane for calls, for that long.
    Peer(NodeName, Duration),
    /// `Synced`, from each of these.
    Sync(BTreeSet<NodeName>),
}

#[derive(Debug, Default)]
pub(crate) struct Pending {
    all: BTreeMap<Serial, Deferred>,
    by_conn: BTreeSet<(ConnId, Serial)>,
}

impl Context {
    /// Keeps a request for later. Its handler must then return `Ok`.
    pub fn defer(&mut self, caller: &Caller) -> Serial {
        let serial = self.serial();
        self.pending
            .all
            .insert(serial, Deferred { caller: caller.clone(), awaits: Awaits::Nobody });
        self.pending.by_conn.insert((caller.conn, serial));
        serial
    }

    /// The caller that waits for a request's reply, unless the request has ended.
    pub fn caller_of(&self, request: Serial) -> Option<&Caller> {
        self.pending.all.get(&request).map(|deferred| &deferred.caller)
    }

    /// Ends a request, and returns who must now be answered, unless it had ended before.
    pub fn finish(&mut self, request: Serial) -> Option<Caller> {
        let Deferred { caller, .. } = self.pending.all.remove(&request)?;
        self.pending.by_conn.remove(&(caller.conn, request));
        self.timers.cancel(Timer::Request(request));
        self.vault.forget_question(request);
        self.emit(NodeEvent::Ended(Ended::Request(request)));
        Some(caller)
    }

    /// Ends a request with a reply, unless it has ended.
    pub fn reply_to(&mut self, request: Serial, fields: &impl Serialize) {
        if let Some(caller) = self.finish(request) {
            self.reply(&caller, fields);
        }
    }

    /// Ends a request with a failure, unless it has ended.
    pub fn fail_request(&mut self, request: Serial, failure: Failure) {
        if let Some(caller) = self.finish(request) {
            self.fail(&caller, failure);
        }
    }

    pub fn conclude(&mut self, request: Serial, outcome: Result<impl Serialize, Failure>) {
        match outcome {
            Ok(fields) => self.reply_to(request, &fields),
            Err(failure) => self.fail_request(request, failure),
        }
    }

    /// Brings [`Wake::Ready`], after the events that have been emitted so far.
    pub fn wake(&mut self, request: Serial) {
        self.emit(NodeEvent::Wake(request, Wake::Ready));
    }

    /// Brings [`Wake::Due`] then, in place of any time that was set before.
    pub fn wake_at(&mut self, request: Serial, at: Moment) {
        self.timers.set(Timer::Request(request), at);
    }

    pub fn wake_after(&mut self, request: Serial, time: Duration) {
        self.wake_at(request, self.now.mono + time);
    }

    /// Brings [`Wake::PeerDown`] if the session with `node` ends, or [`Wake::Due`] after `timeout`. A
    /// slow link does not count against that time.
    pub fn await_peer(&mut self, request: Serial, node: &NodeName, timeout: Duration) {
        self.set_awaits(request, Awaits::Peer(node.clone(), timeout));
        self.wake_after(request, timeout);
    }

    /// Takes back the request's deadline, and its wait for any peer.
    pub fn stop_waiting(&mut self, request: Serial) {
        self.set_awaits(request, Awaits::Nobody);
        self.timers.cancel(Timer::Request(request));
    }

    /// Brings [`Wake::Ready`] once every reachable node has taken in what was sent to it so far, or
    /// after `patience`. What a zone then does next, on any node, finds that there.
    pub fn sync_peers(&mut self, request: Serial, patience: Duration) {
        let nodes = self.members.names().cloned().collect();
        self.set_awaits(request, Awaits::Sync(nodes));
        self.wake_after(request, patience);
        self.send_to_peers(SessionPacket::Sync(request));
        self.stop_syncing_with(&self.name(), request);
    }

    pub fn handle_synced(&mut self, node: &NodeName, request: Serial) {
        if let Some(Deferred { awaits: Awaits::Sync(_), .. }) = self.pending.all.get(&request) {
            self.emit(NodeEvent::Wake(request, Wake::Synced(node.clone())));
            self.stop_syncing_with(node, request);
        }
    }

    fn stop_syncing_with(&mut self, node: &NodeName, request: Serial) {
        if let Some(Deferred { awaits: Awaits::Sync(nodes), .. }) =
            self.pending.all.get_mut(&request)
            && nodes.remove(node)
            && nodes.is_empty()
        {
            self.stop_waiting(request);
            self.wake(request);
        }
    }

    fn set_awaits(&mut self, request: Serial, awaits: Awaits) {
        if let Some(deferred) = self.pending.all.get_mut(&request) {
            deferred.awaits = awaits;
        }
    }

    pub(super) fn handle_due(&mut self, request: Serial) {
        let later = match self.pending.all.get(&request).map(|deferred| &deferred.awaits) {
            Some(Awaits::Sync(_)) => return self.wake(request),
            Some(Awaits::Peer(node, timeout)) => {
                self.extended_deadline(Some(node), Lane::Calls, *timeout)
            }
            _ if self.vault.has_question(request) => return self.handle_question_due(request),
            Some(Awaits::Nobody) | None => None,
        };
        match later {
            Some(later) => self.wake_at(request, later),
            None => self.emit(NodeEvent::Wake(request, Wake::Due)),
        }
    }

    /// A node that is down learns everything from its next snapshot, so no sync waits for it.
    pub(super) fn wake_requests_on(&mut self, node: &NodeName) {
        let is_for_answer =
            |it: &Deferred| matches!(&it.awaits, Awaits::Peer(peer, _) if peer == node);
        for request in keys_where(&self.pending.all, is_for_answer) {
            self.emit(NodeEvent::Wake(request, Wake::PeerDown(node.clone())));
        }
        for request in keys_where(&self.pending.all, |it| matches!(it.awaits, Awaits::Sync(_))) {
            self.stop_syncing_with(node, request);
        }
    }

    pub(super) fn abandon_requests(&mut self, conn: ConnId) {
        let requests = self.pending.by_conn.range((conn, Serial(0))..=(conn, Serial(u64::MAX)));
        for (_, request) in Vec::from_iter(requests.copied()) {
            self.vault.note_abandoned(request, self.now.mono);
            self.finish(request);
        }
    }
}
