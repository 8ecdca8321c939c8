//! What travels on a link: a line of JSON, and behind it the bytes of a segment, if any.
//!
//! A relay reads the line and passes the frame on untouched. It keeps nothing and may drop, since
//! streams acknowledge from end to end.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Links, Timer};
use crate::ConnId;
use crate::context::Context;
use crate::model::NodeName;
use crate::model::limits::{RELAY_BUFFER_BYTES, UNREAD_BYTES};
use crate::net::stream::{Admission, Header, ReceivedPackets};
use crate::part::NodeEvent;
use crate::wire::packet::to_json;

/// An acknowledgement waits this long for a segment to ride on.
const ACK_DELAY: Duration = Duration::from_millis(50);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Envelope {
    Stream {
        from: NodeName,
        to: NodeName,
        header: Header,
    },
    /// The nodes that the sender has links to.
    Links(BTreeSet<NodeName>),
}

/// A piece of a peer's stream to this node.
pub(crate) struct Inbound {
    pub from: NodeName,
    header: Header,
    segment: Bytes,
}

impl Links {
    /// Deals with a frame, unless it is part of a stream to this node.
    pub fn handle_link_frame(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        via: &NodeName,
        frame: &Bytes,
    ) -> Option<Inbound> {
        let line_end = memchr::memchr(b'\n', frame);
        let line = &frame[..line_end.unwrap_or(frame.len())];
        match serde_json::from_slice(line) {
            Ok(Envelope::Stream { from, to, header }) if to == cx.settings.name => {
                let segment = line_end.map_or_else(Bytes::new, |end| frame.slice(end + 1..));
                if let Some(peer) = self.all.get_mut(&from) {
                    peer.received_bytes += frame.len() as u64;
                }
                return Some(Inbound { from, header, segment });
            }
            // A frame is relayed for one hop only, so that nothing can circle.
            Ok(Envelope::Stream { from, to, .. }) if from == *via => {
                if let Some(onward) = self.link(&to) {
                    cx.counters.relayed += 1;
                    cx.conns.send_on_link(onward.conn, &[frame], RELAY_BUFFER_BYTES);
                }
            }
            Ok(Envelope::Links(neighbours)) => {
                let link = self.all.get_mut(via).and_then(|peer| peer.link.as_mut());
                if let Some(link) = link.filter(|link| link.conn == conn) {
                    link.neighbours = neighbours;
                    self.reroute_all(cx);
                }
            }
            // A later release may send lines that this one does not know.
            Ok(Envelope::Stream { .. }) | Err(_) => {}
        }
        None
    }

    /// Says which session a piece belongs to. If it opens a new one, the old one ends here.
    pub fn place_in_session(
        &self,
        cx: &mut Context,
        Inbound { from, header, .. }: &Inbound,
    ) -> Admission {
        let stream = cx.members.stream_mut(from);
        let admission = stream.map_or(Admission::Outside, |it| it.admit(cx.now.mono, header));
        if let Admission::Opened { peer_restarted } = admission {
            cx.close_session(from, "it has begun a new session");
            if peer_restarted {
                cx.emit(NodeEvent::PeerReset(from.clone()));
            }
        }
        admission
    }

    /// Takes in a piece of the present session, and returns the packets that it completes.
    pub fn receive(
        &self,
        cx: &mut Context,
        Inbound { from, header, segment }: Inbound,
    ) -> Option<ReceivedPackets> {
        let (now, from, header) = (cx.now.mono, &from, &header);
        let stream = cx.members.stream_mut(from)?;
        let delivery = match stream.handle_header(now, header, segment) {
            Ok(delivery) => delivery,
            Err(error) => {
                cx.drop_session(from, &format!("its stream is broken: {error}"));
                return None;
            }
        };
        if stream.owes_ack() {
            cx.timers.start(Timer::Acknowledge(from.clone()), now + ACK_DELAY);
        }
        delivery
    }

    pub(super) fn beat_streams(&mut self, cx: &mut Context) {
        let now = cx.now.mono;
        for name in self.names() {
            let is_linked = self.link(&name).is_some();
            if cx.members.stream(&name).is_some_and(|stream| stream.is_silent(now, is_linked)) {
                cx.drop_session(&name, "nothing has come from it for seconds");
            }
            let Some(stream) = cx.members.stream_mut(&name) else { continue };
            stream.handle_beat();
            // A relay that gets nothing through may be the cause.
            if stream.is_stuck(now) || !cx.members.has(&name) {
                self.reroute(cx, &name, true);
            }
        }
    }

    pub(super) fn advertise_links(&self, cx: &mut Context) {
        let neighbours = self.linked().map(|(name, _)| name.clone()).collect();
        let line = to_json(&Envelope::Links(neighbours));
        for (_, link) in self.linked() {
            cx.conns.send_on_link(link.conn, &[line.as_bytes()], UNREAD_BYTES);
        }
    }

    pub fn flush_streams(&mut self, cx: &mut Context) {
        while let Some((name, stream)) = cx.members.poll_dirty() {
            let hop = self.all.get(&name).and_then(|peer| peer.hop.as_ref());
            let conn = hop.and_then(|hop| self.link(hop)).map(|link| link.conn);
            let Some((stream, peer)) = stream.zip(self.all.get_mut(&name)) else { continue };
            while let Some(conn) = conn
                && let Some((header, segment)) = stream.poll_transmit(cx.now.mono)
            {
                let (from, to) = (cx.settings.name.clone(), name.clone());
                let line = to_json(&Envelope::Stream { from, to, header });
                peer.sent_bytes += (line.len() + 1 + segment.len()) as u64;
                cx.conns.send_on_link(conn, &[line.as_bytes(), b"\n", &segment], UNREAD_BYTES);
            }
            cx.counters.resends += stream.take_resends();
        }
    }
}
