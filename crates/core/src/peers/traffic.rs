//! What travels on a link: a line of JSON, and behind it the bytes of a segment, if any.
//!
//! A relay reads the line and passes the frame on untouched. It keeps nothing and may drop, since
//! streams acknowledge from end to end.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::model::NodeName;
use crate::model::limits::{RELAY_BUFFER_BYTES, UNREAD_BYTES};
use crate::stream::{Admission, Delivery, Header, Lane};
use crate::timers::Timer;
use crate::wire::packet::to_json;
use crate::{ConnId, Node};

/// An acknowledgement waits this long for a segment to ride on.
const ACK_DELAY: Duration = Duration::from_millis(50);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Stream {
        from: NodeName,
        to: NodeName,
        header: Header,
    },
    /// The nodes that the sender has links to.
    Links(BTreeSet<NodeName>),
}

impl Node {
    pub(crate) fn handle_link_frame(&mut self, conn: ConnId, via: &NodeName, frame: Bytes) {
        let line_end = memchr::memchr(b'\n', &frame);
        let line = &frame[..line_end.unwrap_or(frame.len())];
        match serde_json::from_slice(line) {
            Ok(Line::Stream { from, to, header }) if to == self.settings.name => {
                let segment = line_end.map_or_else(Bytes::new, |end| frame.slice(end + 1..));
                if let Some(peer) = self.peers.all.get_mut(&from) {
                    peer.received_bytes += frame.len() as u64;
                }
                self.handle_stream(&from, &header, segment);
            }
            // One hop only, so that nothing can circle.
            Ok(Line::Stream { from, to, .. }) if from == *via => {
                if let Some(onward) = self.peers.link(&to) {
                    self.counters.relayed += 1;
                    self.conns.send_on_link(onward.conn, &[&frame], RELAY_BUFFER_BYTES);
                }
            }
            Ok(Line::Links(neighbours)) => {
                let link = self.peers.all.get_mut(via).and_then(|peer| peer.link.as_mut());
                if let Some(link) = link.filter(|link| link.conn == conn) {
                    link.neighbours = neighbours;
                    self.reroute_all();
                }
            }
            // A later release may send lines that this one does not know.
            Ok(Line::Stream { .. }) | Err(_) => {}
        }
    }

    fn handle_stream(&mut self, from: &NodeName, header: &Header, segment: Bytes) {
        let now = self.now.mono;
        match self.peers.stream(from).map(|stream| stream.admit(now, header)) {
            None | Some(Admission::Outside) => return,
            Some(Admission::Current) => {}
            Some(Admission::Opened { peer_restarted }) => {
                self.close_session(from, "it has begun a new session");
                if peer_restarted {
                    self.channels.forget_peer(from);
                }
                self.open_session(from.clone());
            }
        }
        let Some(stream) = self.peers.stream(from) else {
            return;
        };
        let delivery = match stream.handle_header(now, header, segment) {
            Ok(delivery) => delivery,
            Err(error) => {
                return self.drop_session(from, &format!("its stream is broken: {error}"));
            }
        };
        if stream.owes_ack() {
            self.timers.start(Timer::Acknowledge(from.clone()), now + ACK_DELAY);
        }
        match delivery {
            Some(delivery) if delivery.lane == Lane::Chat => self.handle_chat_lane(from, &delivery),
            Some(delivery) if matches!(delivery.lane, Lane::Votes | Lane::Log) => {
                delivery.packets.iter().for_each(|packet| self.hand_to_replica(from, packet));
            }
            Some(delivery) => self.handle_packets(from, &delivery),
            None => {}
        }
    }

    fn handle_chat_lane(&mut self, from: &NodeName, delivery: &Delivery) {
        if delivery.gap {
            self.announce_gap(from);
        }
        if let Some(channel) = self.receive_chat(from, &delivery.packets)
            && let Some(peer) = self.peers.all.get_mut(from)
        {
            peer.stream.hold(Lane::Chat, true);
            peer.held_for = Some(channel);
            self.peers.held.insert(from.clone());
        }
    }

    fn handle_packets(&mut self, from: &NodeName, delivery: &Delivery) {
        for packet in delivery.packets.iter() {
            // A later release may send packets that this one does not know.
            if let Ok(packet) = serde_json::from_slice(packet) {
                self.handle_control(from, packet);
            }
        }
    }

    /// Asks again for the chat of the peers whose readers here have caught up, and says whether any
    /// is still held back.
    pub(crate) fn release_held_streams(&mut self) -> bool {
        for name in std::mem::take(&mut self.peers.held) {
            let channel = self.peers.get(&name).and_then(|peer| peer.held_for.as_ref());
            if channel.is_some_and(|channel| self.has_reader_behind(channel)) {
                self.peers.held.insert(name);
            } else if let Some(stream) = self.peers.stream(&name) {
                stream.hold(Lane::Chat, false);
            }
        }
        !self.peers.held.is_empty()
    }

    pub(crate) fn beat_streams(&mut self) {
        let now = self.now.mono;
        for name in self.peers.names() {
            let is_linked = self.peers.link(&name).is_some();
            if self.peers.get(&name).is_some_and(|peer| peer.stream.is_silent(now, is_linked)) {
                self.drop_session(&name, "nothing has come from it for seconds");
            }
            let Some(stream) = self.peers.stream(&name) else { continue };
            stream.handle_beat();
            // A relay that gets nothing through may be the cause.
            if stream.is_stuck(now) || !self.members.has(&name) {
                self.reroute(&name, true);
            }
        }
    }

    pub(crate) fn drop_session(&mut self, name: &NodeName, cause: &str) {
        if let Some(stream) = self.peers.stream(name) {
            stream.close();
        }
        self.close_session(name, cause);
    }

    pub(crate) fn advertise_links(&mut self) {
        let neighbours = self.peers.links().map(|(name, _)| name.clone()).collect();
        let line = to_json(&Line::Links(neighbours));
        for (_, link) in self.peers.links() {
            self.conns.send_on_link(link.conn, &[line.as_bytes()], UNREAD_BYTES);
        }
    }

    pub(crate) fn flush_streams(&mut self) {
        while let Some(name) = self.peers.dirty.pop_first() {
            let hop = self.peers.get(&name).and_then(|peer| peer.hop.as_ref());
            let conn = hop.and_then(|hop| self.peers.link(hop)).map(|link| link.conn);
            while let Some(conn) = conn
                && let Some(peer) = self.peers.all.get_mut(&name)
                && let Some((header, segment)) = peer.stream.poll_transmit(self.now.mono)
            {
                let (from, to) = (self.settings.name.clone(), name.clone());
                let line = to_json(&Line::Stream { from, to, header });
                peer.sent_bytes += (line.len() + 1 + segment.len()) as u64;
                let parts = [line.as_bytes(), b"\n", &segment];
                self.conns.send_on_link(conn, &parts, UNREAD_BYTES);
            }
            if let Some(peer) = self.peers.all.get_mut(&name) {
                self.counters.resends += peer.stream.take_resends();
            }
        }
    }
}
