//! The connections and their buffers. What is queued for each is counted, and so bounded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::admission::Places;
use super::pressure::Stall;
use super::send_buffer::SendBuffer;
use super::{Role, Zone};
use crate::model::limits::{Limit, UNREAD_BYTES, UNREAD_REPLY_BYTES, named};
use crate::model::{Moment, NodeName, RunId, WorldName};
use crate::stored::Site;
use crate::wire::{EM, FrameCodec, put_frame};
use crate::{ConnId, DIALECT, Origin, Output};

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
    opened: Moment,
    pub(super) heard: Moment,
    /// Why the other side has gone, while what it sent before is still being read.
    pub(super) ending: Option<String>,
    stall: Option<Stall>,
    /// What the driver was last told.
    paused: bool,
    send_buffer: SendBuffer,
    /// In `send_buffer`, or with the driver.
    queued_bytes: usize,
    /// A lower bound on the queued bytes that are not chat, and so do not count against chat's
    /// limit.
    reply_bytes: usize,
    /// While this reader is behind: the time until which publishers wait for it.
    patience: Option<Moment>,
    overflowed: bool,
    /// It has signed in with `texts`. Replies may still come for it once its role has ended.
    wants_texts: bool,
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
    /// The connections that have not signed in, by the peer whose tunnel they came through.
    unsigned: BTreeSet<(Option<NodeName>, ConnId)>,
    pub places: Places,
    stalled: BTreeSet<ConnId>,
    /// The connection that has each world of this node, unless its zone is away.
    by_site: BTreeMap<Site, ConnId>,
    /// The connections with something to tell the driver. A connection may be listed twice.
    dirty: Vec<ConnId>,
    overflowed: Vec<(ConnId, Limit)>,
    /// The connections that an operator traces, and what has been sent to them since the last poll.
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
            opened: now,
            heard: now,
            ending: None,
            stall: None,
            paused: false,
            send_buffer: SendBuffer::default(),
            queued_bytes: 0,
            reply_bytes: 0,
            patience: None,
            overflowed: false,
            wants_texts: false,
        };
        self.all.insert(conn, state);
    }

    /// The connection to displace, if more than `limit` of that origin have not signed in.
    pub(super) fn oldest_unsigned(&self, origin: &Origin, limit: usize) -> Option<ConnId> {
        let peer = origin.peer().cloned();
        let all = (peer.clone(), ConnId(0))..=(peer, ConnId(u64::MAX));
        self.unsigned.range(all).rev().nth(limit).map(|(_, conn)| *conn)
    }

    pub(super) fn get_mut(&mut self, conn: ConnId) -> Option<&mut Conn> {
        self.all.get_mut(&conn)
    }

    pub fn role(&self, conn: ConnId) -> Option<&Role> {
        self.all.get(&conn).map(|state| &state.role)
    }

    /// Gives the connection a new role, and returns its old one.
    pub fn cast(&mut self, conn: ConnId, role: Role) -> Option<Role> {
        let state = self.all.get_mut(&conn)?;
        if !matches!(role, Role::Stranger | Role::PeerSigningIn) {
            self.unsigned.remove(&(state.origin.peer().cloned(), conn));
        }
        self.places.recast(conn, &state.role, &role);
        Some(std::mem::replace(&mut state.role, role))
    }

    pub(in crate::context) fn zone_mut(&mut self, conn: ConnId) -> Option<&mut Zone> {
        match &mut self.all.get_mut(&conn)?.role {
            Role::Zone(zone) => Some(zone),
            _ => None,
        }
    }

    pub fn zone(&self, conn: ConnId) -> Option<&Zone> {
        match self.role(conn)? {
            Role::Zone(zone) => Some(zone),
            _ => None,
        }
    }

    pub fn origin(&self, conn: ConnId) -> Option<&Origin> {
        self.all.get(&conn).map(|state| &state.origin)
    }

    /// Notes that the other side has gone. What it has sent is still read.
    pub fn note_end(&mut self, conn: ConnId, cause: String) {
        if let Some(state) = self.all.get_mut(&conn) {
            state.ending = Some(cause);
        }
    }

    /// Says which connection has a world from now on.
    pub fn bind(&mut self, site: &Site, conn: Option<ConnId>) {
        if let Some(zone) = self.by_site.remove(site).and_then(|old| self.zone_mut(old)) {
            zone.worlds.remove(&site.world);
        }
        if let Some((conn, zone)) = conn.and_then(|conn| Some((conn, self.zone_mut(conn)?))) {
            zone.worlds.insert(site.world.clone());
            self.by_site.insert(site.clone(), conn);
        }
    }

    /// The connection that has a world, and the world's name as first written.
    pub fn of_site(&self, site: &Site) -> Option<(ConnId, &WorldName)> {
        self.by_site.get_key_value(site).map(|(site, conn)| (*conn, &site.world))
    }

    pub fn worlds_of(&self, conn: ConnId) -> impl Iterator<Item = &WorldName> {
        self.zone(conn).into_iter().flat_map(|zone| &zone.worlds)
    }

    /// The connection's world, if it has just one.
    pub fn sole_world(&self, conn: ConnId) -> Option<&WorldName> {
        self.zone(conn).filter(|zone| zone.worlds.len() == 1)?.worlds.first()
    }

    pub fn zones(&self) -> impl Iterator<Item = (ConnId, &Zone)> {
        self.all.iter().filter_map(|(conn, state)| match &state.role {
            Role::Zone(zone) => Some((*conn, &**zone)),
            _ => None,
        })
    }

    /// The runs that have been connected for all of that time, and heard within it.
    pub(in crate::context) fn runs_in_touch(
        &self,
        now: Moment,
        time: Duration,
    ) -> BTreeSet<&RunId> {
        let steady = self.all.values().filter(|it| it.opened + time < now && now < it.heard + time);
        let runs = steady.filter_map(|state| match &state.role {
            Role::Zone(zone) => Some(&zone.run),
            _ => None,
        });
        runs.collect()
    }

    pub fn receive(&mut self, now: Moment, conn: ConnId, bytes: BytesMut) {
        let state = self.all.get_mut(&conn);
        if let Some(state) = state.filter(|state| !matches!(state.role, Role::Ended)) {
            state.heard = now;
            state.inbox.unsplit(bytes);
        }
    }

    pub fn quote_ids(&mut self, conn: ConnId, wanted: bool) {
        self.all.get_mut(&conn).into_iter().for_each(|state| state.wants_texts = wanted);
    }

    /// The frames with their ids as texts, if the connection has asked for that.
    fn quoted(&self, conn: ConnId, frames: &[u8]) -> Option<Bytes> {
        self.all.get(&conn).filter(|state| state.wants_texts)?;
        let (mut quoted, mut done) = (BytesMut::new(), 0);
        for (packet, size) in FrameCodec::split(frames) {
            let texts = DIALECT.quote_ids(packet);
            put_frame(&mut quoted, &[texts.as_ref().map_or(packet, String::as_bytes)]);
            done += size;
        }
        quoted.extend_from_slice(&frames[done..]);
        Some(quoted.freeze())
    }

    /// Queues bytes that are framed already.
    pub fn send(&mut self, now: Moment, conn: ConnId, frame: &[u8]) {
        let quoted = self.quoted(conn, frame);
        let frame = quoted.as_deref().unwrap_or(frame);
        if let Some(state) = self.admit(now, conn, frame, false) {
            state.send_buffer.end().extend_from_slice(frame);
        }
    }

    /// Queues frames of chat, and says whether their publisher should wait for this reader.
    pub fn send_chat(&mut self, now: Moment, conn: ConnId, frames: &Bytes) -> bool {
        let quoted = self.quoted(conn, frames);
        let frames = quoted.as_ref().unwrap_or(frames);
        self.admit(now, conn, frames, true).is_some_and(|state| {
            state.send_buffer.share(frames);
            state.holds_back(now)
        })
    }

    /// Counts frames as queued, if they fit, and gives the connection for them to be put in its
    /// send buffer.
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
        // After the first frame that did not fit, only the closing frame may follow: a reader must
        // never see what came after a hole.
        let is_last_frame = frames.last() == Some(&EM);
        if !is_last_frame && (state.overflowed || state.queued_bytes + frames.len() > limit) {
            if !std::mem::replace(&mut state.overflowed, true) {
                let is_outer = limit == UNREAD_REPLY_BYTES;
                let limit = if is_outer { named::UNREAD_REPLY_BYTES } else { named::UNREAD_BYTES };
                self.overflowed.push((conn, limit));
            }
            return None;
        }
        if state.send_buffer.is_empty() {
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
            if state.send_buffer.is_empty() {
                self.dirty.push(conn);
            }
            let end = state.send_buffer.end();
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

    pub fn stalled(&self) -> impl Iterator<Item = (ConnId, &Stall)> {
        let stall = |conn: &ConnId| Some((*conn, self.all.get(conn)?.stall.as_ref()?));
        self.stalled.iter().filter_map(stall)
    }

    pub fn unstall(&mut self, now: Moment, conn: ConnId) {
        self.stalled.remove(&conn);
        if let Some(state) = self.all.get_mut(&conn) {
            (state.stall, state.heard) = (None, now);
            self.dirty.push(conn);
        }
    }

    pub(super) fn end(&mut self, conn: ConnId) -> Option<Role> {
        self.stalled.remove(&conn);
        self.all.get_mut(&conn)?.inbox = BytesMut::new();
        let role = self.cast(conn, Role::Ended)?;
        if let Role::Zone(zone) = &role {
            for world in &zone.worlds {
                self.by_site
                    .extract_if(Site::all(world), |_, holder| *holder == conn)
                    .for_each(drop);
            }
        }
        Some(role)
    }

    pub fn close(&mut self, conn: ConnId, outputs: &mut VecDeque<Output>) {
        if let Some(mut state) = self.all.remove(&conn) {
            outputs.extend(state.send_buffer.take().map(|bytes| Output::Send { conn, bytes }));
            outputs.push_back(Output::Close { conn });
        }
    }

    pub fn flush(&mut self, outputs: &mut VecDeque<Output>) {
        for conn in self.dirty.drain(..) {
            let Some(state) = self.all.get_mut(&conn) else {
                continue;
            };
            outputs.extend(state.send_buffer.take().map(|bytes| Output::Send { conn, bytes }));
            let paused = state.is_stalled();
            if std::mem::replace(&mut state.paused, paused) != paused {
                outputs.push_back(Output::Pause { conn, paused });
            }
        }
    }
}
