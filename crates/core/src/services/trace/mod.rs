//! `trace`: an operator watches the packets of one world's zone, with the secrets in them masked.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::WorldName;
use crate::model::limits::PARTY_BYTES;
use crate::part::{Command, Ended, NodeEvent, Part, commands};
use crate::wire::Code;
use crate::wire::event::{Direction, Trace};
use crate::wire::packet::{self, Salvage, to_json};
use crate::wire::reply::Done;
use crate::wire::request::OneWorld;
use crate::worlds::Worlds;

/// The world that each watching connection traces.
#[derive(Debug, Default)]
pub(crate) struct Tracing(BTreeMap<ConnId, WorldName>);

pub(crate) struct Uses<'a> {
    pub worlds: &'a Worlds,
}

impl Part for Tracing {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "trace" => trace [at_once, operator_only],
    };

    fn clean_up(&mut self, cx: &mut Context, uses: &mut Uses, ended: &Ended) {
        if let Ended::Conn(conn, _) = ended
            && self.0.remove(conn).is_some()
        {
            self.review_taps(cx, uses);
        }
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::WorldChanged { .. } => self.review_taps(cx, uses),
            NodeEvent::Tapped(conn, direction, packet) => {
                self.show_to_tracers(cx, uses, *conn, *direction, packet)
            }
            _ => {}
        }
    }
}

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

impl Tracing {
    fn trace(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: OneWorld,
    ) -> Handled {
        if uses.worlds.get(&d.world).is_none()
            && let Ok(found) = uses.worlds.resolve(&d.world)
        {
            let message = format!("{} is on node {}; trace it there", found.world, found.node);
            return Err(Code::NotYours.because(message));
        }
        self.0.insert(caller.conn, d.world);
        self.review_taps(cx, uses);
        cx.reply(caller, &Done {});
        Ok(())
    }

    /// Taps the connections that have a traced world. A tracer is never tapped: it would feed itself.
    fn review_taps(&self, cx: &mut Context, uses: &Uses) {
        let traced = self.0.values().filter_map(|world| uses.worlds.get(world)?.conn);
        cx.conns.tapped = traced.filter(|conn| !self.0.contains_key(conn)).collect();
    }

    fn show_to_tracers(
        &self,
        cx: &mut Context,
        uses: &Uses,
        conn: ConnId,
        direction: Direction,
        packet: &[u8],
    ) {
        let Some(packet) = masked(packet) else {
            return;
        };
        for (tracer, world) in &self.0 {
            if uses.worlds.get(world).is_some_and(|hosted| hosted.conn == Some(conn)) {
                let event = packet::event_json(&Trace { world, direction, packet: &packet });
                cx.conns.send_chat(cx.now.mono, *tracer, &packet::frame(&[event.as_bytes()]));
            }
        }
    }
}
