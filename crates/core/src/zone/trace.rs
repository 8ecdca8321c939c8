//! `trace`: an operator watches the packets of one world's zone, with the secrets in them masked.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Caller, Handled};
use crate::model::WorldName;
use crate::model::limits::PARTY_BYTES;
use crate::wire::Code;
use crate::wire::event::{Direction, Trace};
use crate::wire::packet::{self, Salvage, to_json};
use crate::wire::reply::Done;
use crate::wire::request::OneWorld;
use crate::{ConnId, Node};

/// The world that each watching connection traces.
#[derive(Debug, Default)]
pub(crate) struct Tracers(BTreeMap<ConnId, WorldName>);

/// A packet as a tracer may see it. A ticket can stand anywhere, in a `link` or an `op` too, so
/// whatever has the form of one is masked. What cannot be searched for secrets is only described.
fn masked(packet: &[u8]) -> Option<Box<RawValue>> {
    const TICKET_DIGITS: usize = 32;
    let mut text = packet.to_vec();
    for run in text.split_mut(|byte| !byte.is_ascii_hexdigit()) {
        if run.len() >= TICKET_DIGITS {
            run.fill(b'*');
        }
    }
    let is_sign_in = Salvage::of(packet).c.is_some_and(|c| c == "sign-in");
    let shown = serde_json::from_slice(&text).ok();
    shown.filter(|_| !is_sign_in && packet.len() <= PARTY_BYTES).or_else(|| {
        RawValue::from_string(to_json(&format!("{} bytes that are not shown", packet.len()))).ok()
    })
}

impl Node {
    pub(super) fn trace(&mut self, caller: &Caller, d: OneWorld) -> Handled {
        if !self.hosted.contains_key(&d.world)
            && let Ok(found) = self.atlas.resolve(&d.world)
        {
            let message = format!("{} is on node {}; trace it there", found.world, found.node);
            return Err(Code::NotYours.because(message));
        }
        self.tracers.0.insert(caller.conn, d.world);
        self.review_taps();
        self.reply(caller, &Done {});
        Ok(())
    }

    pub(super) fn end_trace(&mut self, conn: ConnId) {
        if self.tracers.0.remove(&conn).is_some() {
            self.review_taps();
        }
    }

    /// Taps the connections that have a traced world. A tracer is never tapped: it would feed itself.
    pub(crate) fn review_taps(&mut self) {
        let traced = self.tracers.0.values().filter_map(|world| self.hosted.get(world)?.conn);
        self.conns.tapped = traced.filter(|conn| !self.tracers.0.contains_key(conn)).collect();
    }

    pub(crate) fn show_to_tracers(&mut self, conn: ConnId, direction: Direction, packet: &[u8]) {
        let Some(packet) = masked(packet) else {
            return;
        };
        for (tracer, world) in &self.tracers.0 {
            if self.hosted.get(world).is_some_and(|hosted| hosted.conn == Some(conn)) {
                let event = packet::event_json(&Trace { world, direction, packet: &packet });
                self.conns.send_chat(self.now.mono, *tracer, &packet::frame(&[event.as_bytes()]));
            }
        }
    }
}
