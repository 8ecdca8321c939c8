//! Where the frames of a connection go, by who is at its other end.

use bytes::Bytes;

use super::Node;
use super::routing::Route;
use crate::ConnId;
use crate::context::Handled;
use crate::context::conn::Role;
use crate::model::NodeName;
use crate::net::stream::{Admission, Lane};
use crate::part::NodeEvent;
use crate::vault_link::check_room;
use crate::wire::event::Direction;
use crate::wire::packet::Request;

impl Node {
    /// Handles the frames that have come, until there is no whole one or the connection must wait.
    pub(super) fn read(&mut self, conn: ConnId) {
        while let Some(frame) = self.cx.next_frame(conn) {
            let (cx, parts) = (&mut self.cx, &mut self.parts);
            match cx.conns.role(conn) {
                Some(Role::Stranger) => {
                    let (zones, mut uses) = parts.zones();
                    zones.handle_first_frame(cx, &mut uses, conn, &frame);
                }
                Some(Role::PeerSigningIn) => parts.links().0.handle_sign_in_frame(cx, conn, &frame),
                Some(Role::Link(peer)) => {
                    let peer = peer.clone();
                    self.read_link(conn, &peer, &frame);
                }
                Some(Role::Zone(_)) => self.read_request(conn, &frame),
                Some(Role::Ended) | None => {
                    unreachable!("a connection that has ended gives no frame")
                }
            }
            self.settle();
        }
    }

    /// Reads the connections that were held back, and need be no longer.
    pub(super) fn resume_reading(&mut self) {
        let channels = self.parts.channels().0;
        for conn in self.cx.relieved(|channel| channels.is_congested(&self.cx, channel)) {
            self.cx.conns.unstall(self.cx.now.mono, conn);
            self.read(conn);
            self.settle();
        }
        if self.cx.conns.stalled().next().is_some() {
            self.cx.recheck_pressure();
        }
    }

    fn read_request(&mut self, conn: ConnId, frame: &[u8]) {
        if self.cx.conns.tapped.contains(&conn) {
            self.announce(NodeEvent::Tapped(conn, Direction::In, frame.into()));
        }
        let load = self.cx.load();
        if let Err(failure) = self.dispatch(conn, frame) {
            self.cx.reject_frame(conn, frame, &failure);
        }
        self.handle_events();
        self.cx.throttle(conn, load);
    }

    fn dispatch(&mut self, conn: ConnId, frame: &[u8]) -> Handled {
        let (cx, parts) = (&mut self.cx, &mut self.parts);
        if let Some((request, d)) = self.publish_reader.read(frame) {
            let (chat, mut uses) = parts.chat();
            let spec = Route::of(&request.c)?.spec;
            return cx
                .serve(conn, spec, &request, |cx, caller| chat.publish(cx, &mut uses, caller, d));
        }
        let request = Request::parse(frame)?;
        let Route { spec, index, run } = Route::of(&request.c)?;
        cx.serve(conn, spec, &request, |cx, caller| {
            if spec.grows {
                check_room(cx)?;
            }
            let operator = cx.with_action(caller, &request);
            run(parts, cx, *index, operator.as_ref().unwrap_or(caller), &request)
        })
    }

    fn read_link(&mut self, conn: ConnId, via: &NodeName, frame: &Bytes) {
        let links = self.parts.links().0;
        let Some(inbound) = links.handle_link_frame(&mut self.cx, conn, via, frame) else { return };
        let from = &inbound.from.clone();
        match links.place_in_session(&mut self.cx, &inbound) {
            Admission::Outside => return,
            Admission::Current => {}
            Admission::Opened { .. } => {
                self.handle_events();
                self.open_session(from);
            }
        }
        let Some(delivery) = self.parts.links().0.receive(&mut self.cx, inbound) else { return };
        match delivery.lane {
            Lane::Chat => self.parts.channels().0.receive_chat(&mut self.cx, from, &delivery),
            Lane::Votes | Lane::Log => {
                let vault_link = self.parts.vault_link().0;
                delivery
                    .packets
                    .iter()
                    .for_each(|it| vault_link.hand_to_replica(&mut self.cx, from, it));
            }
            // A later release may send packets that this one does not know.
            _ => {
                let packets =
                    delivery.packets.iter().filter_map(|it| serde_json::from_slice(it).ok());
                packets.for_each(|packet| self.handle_packet(from, packet));
            }
        }
    }
}
