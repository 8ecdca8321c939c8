//! The connections and their buffers. What is queued for each is counted, and so bounded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::admission::Places;
use super::outbox::Outbox;
use super::{Role, Stall};
use crate::model::limits::{Limit, UNREAD_BYTES, UNREAD_REPLY_BYTES, named};
use crate::model::{Moment, NodeName};
use crate::wire::{EM, FrameCodec, put_frame};
use crate::zone::Zone;
use crate::{ConnId, Origin, Output};

/// A reader is behind from when this much is queued for it, until it is down to a quarter.
const BEHIND_BYTES: usize = 256 << 10;
/// Publishers wait this long for a reader that has fallen behind. It earns more by reading: a
/// reader at the rate below or faster is never dropped, and a slower one cannot set the pace.
const PATIENCE: Duration = Duration::from_millis(500);
const KEEPING_UP_BYTES_PER_US: usize = 2;

#[derive(Debug)]
pub(crate) struct Conn {
    pub origin: Origin,
    pub role: Role,
    pub(super) inbox: BytesMut,
    pub(super) heard: Moment,
    /// Why the other side has gone, while what it sent before is still being read.
    pub(super) ending: Option<String>,
    stall: Option<Stall>,
    /// What the driver was last told.
    paused: bool,
    outbox: Outbox,
    /// In `outbox`, or with the driver.
    queued_bytes: usize,
    /// At least the part of that which is not chat, and so does not count against chat's limit.
    reply_bytes: usize,
    /// While it is behind: until when publishers wait for it.
    patience: Option<Moment>,
    overflowed: bool,
}

impl Conn {
    pub(super) fn is_stalled(&self) -> bool {
        self.stall.is_some()
    }

    fn holds_back(&self, now: Moment) -> bool {
        self.patience.is_some_and(|until| now < until)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Conns {
    all: BTreeMap<ConnId, Conn>,
    /// Those that have not signed in, by the peer whose tunnel they came through.
    unsigned: BTreeSet<(Option<NodeName>, ConnId)>,
    pub places: Places,
    stalled: BTreeSet<ConnId>,
    /// Those with something to tell the driver. One may be in it twice.
    dirty: Vec<ConnId>,
    overflowed: Vec<(ConnId, Limit)>,
    /// Those whose packets an operator traces, and what has been sent to them since the last poll.
    pub tapped: BTreeSet<ConnId>,
    taps: VecDeque<(ConnId, Vec<u8>)>,
}

impl Conns {
    pub(super) fn open(&mut self, now: Moment, conn: ConnId, origin: Origin) {
        self.unsigned.insert((origin.peer().cloned(), conn));
        let state = Conn {
            origin,
            role: Role::Stranger,
            inbox: BytesMut::new(),
            heard: now,
            ending: None,
            stall: None,
            paused: false,
            outbox: Outbox::default(),
            queued_bytes: 0,
            reply_bytes: 0,
            patience: None,
            overflowed: false,
        };
        self.all.insert(conn, state);
    }

    /// The connection to displace, if more than `limit` of that origin have not signed in.
    pub(super) fn oldest_unsigned(&self, origin: &Origin, limit: usize) -> Option<ConnId> {
        let peer = origin.peer().cloned();
        let all = (peer.clone(), ConnId(0))..=(peer, ConnId(u64::MAX));
        self.unsigned.range(all).rev().nth(limit).map(|(_, conn)| *conn)
    }

    pub fn get_mut(&mut self, conn: ConnId) -> Option<&mut Conn> {
        self.all.get_mut(&conn)
    }

    pub fn role(&self, conn: ConnId) -> Option<&Role> {
        self.all.get(&conn).map(|state| &state.role)
    }

    /// Gives the connection a new role, and returns its old one.
    pub fn cast(&mut self, conn: ConnId, role: Role) -> Option<Role> {
        let state = self.all.get_mut(&conn)?;
        if !matches!(role, Role::Stranger | Role::Greeting(_)) {
            self.unsigned.remove(&(state.origin.peer().cloned(), conn));
        }
        self.places.recast(conn, &state.role, &role);
        Some(std::mem::replace(&mut state.role, role))
    }

    pub fn zone(&mut self, conn: ConnId) -> Option<&mut Zone> {
        match &mut self.all.get_mut(&conn)?.role {
            Role::Zone(zone) => Some(zone),
            _ => None,
        }
    }

    pub fn zones(&self) -> impl Iterator<Item = (ConnId, &Zone)> {
        self.all.iter().filter_map(|(conn, state)| match &state.role {
            Role::Zone(zone) => Some((*conn, &**zone)),
            _ => None,
        })
    }

    pub(super) fn receive(&mut self, now: Moment, conn: ConnId, bytes: BytesMut) {
        let state = self.all.get_mut(&conn);
        if let Some(state) = state.filter(|state| !matches!(state.role, Role::Ended)) {
            state.heard = now;
            state.inbox.unsplit(bytes);
        }
    }

    /// Queues bytes that are framed already.
    pub fn send(&mut self, now: Moment, conn: ConnId, frame: &[u8]) {
        if let Some(state) = self.admit(now, conn, frame, false) {
            state.outbox.end().extend_from_slice(frame);
        }
    }

    /// Queues frames of chat, and says whether their publisher should wait for this reader.
    pub fn send_chat(&mut self, now: Moment, conn: ConnId, frames: &Bytes) -> bool {
        self.admit(now, conn, frames, true).is_some_and(|state| {
            state.outbox.share(frames);
            state.holds_back(now)
        })
    }

    /// Counts frames as queued, if they fit, and gives the connection for them to be put in its outbox.
    fn admit(
        &mut self,
        now: Moment,
        conn: ConnId,
        frames: &[u8],
        is_chat: bool,
    ) -> Option<&mut Conn> {
        let state = self.all.get_mut(&conn)?;
        let for_chat = (state.reply_bytes + UNREAD_BYTES).min(UNREAD_REPLY_BYTES);
        let limit = if is_chat { for_chat } else { UNREAD_REPLY_BYTES };
        // After the first frame that did not fit, only the farewell may follow: a reader must never
        // see what came after a hole.
        let is_farewell = frames.last() == Some(&EM);
        if !is_farewell && (state.overflowed || state.queued_bytes + frames.len() > limit) {
            if !std::mem::replace(&mut state.overflowed, true) {
                let is_outer = limit == UNREAD_REPLY_BYTES;
                let limit = if is_outer { named::UNREAD_REPLY_BYTES } else { named::UNREAD_BYTES };
                self.overflowed.push((conn, limit));
            }
            return None;
        }
        if state.outbox.is_empty() {
            self.dirty.push(conn);
        }
        if self.tapped.contains(&conn) {
            self.taps.extend(FrameCodec::split(frames).map(|(packet, _)| (conn, packet.to_vec())));
        }
        state.queued_bytes += frames.len();
        state.reply_bytes += if is_chat { 0 } else { frames.len() };
        if state.queued_bytes > BEHIND_BYTES {
            state.patience.get_or_insert(now + PATIENCE);
        }
        Some(state)
    }

    /// Frames `parts` onto a link, unless more than `limit` is queued there: streams resend.
    pub fn send_on_link(&mut self, conn: ConnId, parts: &[&[u8]], limit: usize) {
        let state = self.all.get_mut(&conn);
        if let Some(state) = state.filter(|state| state.queued_bytes <= limit) {
            if state.outbox.is_empty() {
                self.dirty.push(conn);
            }
            let end = state.outbox.end();
            let before = end.len();
            put_frame(end, parts);
            state.queued_bytes += end.len() - before;
        }
    }

    pub fn handle_sent(&mut self, now: Moment, conn: ConnId, bytes: usize) {
        let Some(state) = self.all.get_mut(&conn) else {
            return;
        };
        state.queued_bytes = state.queued_bytes.saturating_sub(bytes);
        state.reply_bytes = state.reply_bytes.min(state.queued_bytes);
        let earned = Duration::from_micros((bytes / KEEPING_UP_BYTES_PER_US) as u64);
        state.patience = state
            .patience
            .filter(|_| state.queued_bytes > BEHIND_BYTES / 4)
            .map(|until| (until.max(now) + earned).min(now + PATIENCE));
    }

    /// Whether publishers should wait for this reader.
    pub fn holds_back(&self, now: Moment, conn: ConnId) -> bool {
        self.all.get(&conn).is_some_and(|state| state.holds_back(now))
    }

    pub fn unread_bytes(&self, conn: ConnId) -> usize {
        self.all.get(&conn).map_or(0, |state| state.queued_bytes)
    }

    /// Whether a zone that is reading has so much to read that its next requests should wait.
    pub fn is_swamped(&self, now: Moment, conn: ConnId) -> bool {
        self.unread_bytes(conn) > UNREAD_BYTES / 2 && self.holds_back(now, conn)
    }

    pub fn poll_tapped(&mut self) -> Option<(ConnId, Vec<u8>)> {
        self.taps.pop_front()
    }

    pub fn poll_overflowed(&mut self) -> Option<(ConnId, Limit)> {
        self.overflowed.pop()
    }

    /// Reads no more of this connection until the cause has passed.
    pub fn stall(&mut self, conn: ConnId, cause: Stall) {
        let state = self.all.get_mut(&conn);
        if let Some(state) = state.filter(|state| !matches!(state.role, Role::Ended)) {
            state.stall = Some(cause);
            self.stalled.insert(conn);
            self.dirty.push(conn);
        }
    }

    pub(super) fn stalled(&self) -> impl Iterator<Item = (ConnId, &Stall)> {
        let stall = |conn: &ConnId| Some((*conn, self.all.get(conn)?.stall.as_ref()?));
        self.stalled.iter().filter_map(stall)
    }

    pub(super) fn unstall(&mut self, now: Moment, conn: ConnId) {
        self.stalled.remove(&conn);
        if let Some(state) = self.all.get_mut(&conn) {
            (state.stall, state.heard) = (None, now);
            self.dirty.push(conn);
        }
    }

    pub(super) fn end(&mut self, conn: ConnId) -> Option<Role> {
        self.stalled.remove(&conn);
        self.all.get_mut(&conn)?.inbox = BytesMut::new();
        self.cast(conn, Role::Ended)
    }

    pub fn close(&mut self, conn: ConnId, outputs: &mut VecDeque<Output>) {
        if let Some(mut state) = self.all.remove(&conn) {
            outputs.extend(state.outbox.take().map(|bytes| Output::Send { conn, bytes }));
            outputs.push_back(Output::Close { conn });
        }
    }

    pub fn flush(&mut self, outputs: &mut VecDeque<Output>) {
        for conn in self.dirty.drain(..) {
            let Some(state) = self.all.get_mut(&conn) else {
                continue;
            };
            outputs.extend(state.outbox.take().map(|bytes| Output::Send { conn, bytes }));
            let paused = state.is_stalled();
            if std::mem::replace(&mut state.paused, paused) != paused {
                outputs.push_back(Output::Pause { conn, paused });
            }
        }
    }
}
