//! `world-call`: a question from any zone to a world, and its answer. It is asked at most once.

use std::collections::BTreeMap;

use crate::control::Control;
use crate::model::limits::named;
use crate::model::{Json, NodeName, WorldName};
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::timers::Timer;
use crate::wire::event::Call;
use crate::wire::reply::{Answer, Done};
use crate::wire::request::{WorldAnswer, WorldCall};
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};
use crate::{ConnId, Node};

/// A call that a zone here has been asked, and has not answered.
#[derive(Debug)]
struct Ring {
    conn: ConnId,
    from: NodeName,
    call: Serial,
}

#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// The calls of zones here, with the node that each went to.
    made: BTreeMap<Serial, (Caller, NodeName)>,
    ringing: BTreeMap<Serial, Ring>,
}

impl Calls {
    pub fn abandon(&mut self, conn: ConnId) {
        self.made.retain(|_, (caller, _)| caller.conn != conn);
    }

    pub fn node_of(&self, call: Serial) -> Option<&NodeName> {
        self.made.get(&call).map(|(_, node)| node)
    }
}

impl Node {
    pub(crate) fn world_call(&mut self, caller: &Caller, d: WorldCall) -> Handled {
        let WorldCall { world, data } = d;
        Failure::check_body("`data`", Some(&data))?;
        let node = self.atlas.resolve(&world)?.node.clone();
        self.check_lane(&node)?;
        let call = self.serial();
        self.send_at_once(&node, Control::Call { call, world, data });
        self.calls.made.insert(call, (caller.clone(), node));
        self.set_timer(Timer::Call(call), self.settings.timeouts.handshake);
        Ok(())
    }

    pub(crate) fn handle_call(
        &mut self,
        from: &NodeName,
        call: Serial,
        world: &WorldName,
        data: &Json,
    ) {
        let count = self.calls.ringing.len() + 1;
        let room = Failure::check_count("unanswered calls", count, named::SEATS);
        let open = room.and_then(|()| self.open_world(world));
        let (world, conn) = match open.and_then(|open| self.check_reader(open.1).map(|()| open)) {
            Ok((hosted, conn)) => (hosted.name.clone(), conn),
            Err(failure) => return self.send_at_once(from, Control::Called(call, Err(failure))),
        };
        let (ring, from) = (self.serial(), from.clone());
        self.calls.ringing.insert(ring, Ring { conn, from, call });
        self.set_timer(Timer::Ring(ring), self.settings.timeouts.handshake);
        let (call, world) = (ring.0, &world);
        self.tell_at_once(conn, &Call { call, world, data });
    }

    pub(crate) fn world_answer(&mut self, caller: &Caller, d: WorldAnswer) -> Handled {
        Failure::check_body("`data`", Some(&d.data))?;
        let serial = Serial(d.call);
        let Some(ring) = self.calls.ringing.get(&serial).filter(|ring| ring.conn == caller.conn)
        else {
            return Err(Code::Timeout.because("no such call waits for this connection's answer"));
        };
        self.check_lane(&ring.from)?;
        self.send_at_once(&ring.from.clone(), Control::Called(ring.call, Ok(d.data)));
        self.calls.ringing.remove(&serial);
        self.timers.cancel(&Timer::Ring(serial));
        self.reply(caller, &Done {});
        Ok(())
    }

    pub(crate) fn finish_call(&mut self, call: Serial, answer: Result<Json, Failure>) {
        self.timers.cancel(&Timer::Call(call));
        match (self.calls.made.remove(&call), answer) {
            (Some((caller, _)), Ok(data)) => self.reply(&caller, &Answer { data }),
            (Some((caller, _)), Err(failure)) => self.fail(&caller, failure),
            (None, _) => {}
        }
    }

    pub(crate) fn call_timed_out(&mut self, call: Serial) {
        self.finish_call(call, Err(unanswered()));
    }

    /// The caller is told, since its own timer waits for as long as the link is busy.
    pub(crate) fn ring_timed_out(&mut self, ring: Serial) {
        if let Some(Ring { from, call, .. }) = self.calls.ringing.remove(&ring) {
            self.send_at_once(&from, Control::Called(call, Err(unanswered())));
        }
    }

    pub(crate) fn lose_calls(&mut self, node: &NodeName) {
        for call in keys_where(&self.calls.made, |(_, to)| to == node) {
            let message = format!("{node} went down; the world may have got the call, or not");
            self.finish_call(call, Err(Code::WorldUnreachable.because(message)));
        }
    }
}

fn unanswered() -> Failure {
    Code::Timeout.because("the world sent no `world-answer` in time")
}
