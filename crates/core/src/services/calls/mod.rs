//! `world-call`: a question from any zone to a world, and its answer. It is asked at most once.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::model::{Json, NodeName, WorldName};
use crate::net::stream::Lane;
use crate::part::{Command, Ended, Networked, Part, Timed, Wake, commands};
use crate::stored::Serial;
use crate::wire::event::Call;
use crate::wire::reply::{Answer, Done};
use crate::wire::request::{WorldAnswer, WorldCall};
use crate::wire::{Code, Failure};
use crate::worlds::Worlds;

#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// The calls of zones here that wait for their answer.
    outgoing: BTreeSet<Serial>,
    /// The calls that zones here have been asked, and have not answered.
    incoming: BTreeMap<Serial, IncomingCall>,
}

#[derive(Debug)]
struct IncomingCall {
    conn: ConnId,
    from: NodeName,
    /// The call's serial on the caller's node.
    call: Serial,
}

pub(crate) struct Uses<'a> {
    pub worlds: &'a Worlds,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Unanswered(Serial),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Call { call: Serial, world: WorldName, data: Json },
    Called(Serial, Result<Json, Failure>),
}

impl Part for Calls {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "world-call" => world_call [once, at_once, waits] -> Answer,
        "world-answer" => world_answer [once, at_once],
    };

    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Request(request) => drop(self.outgoing.remove(request)),
            // An incoming call ends by its timer, which also tells the caller.
            Ended::Conn(..) | Ended::Session(_) => {}
        }
    }

    fn resume(&mut self, cx: &mut Context, _: &mut Uses, request: Serial, wake: &Wake) {
        if self.outgoing.contains(&request) {
            cx.fail_request(
                request,
                match wake {
                    Wake::PeerDown(node) => Code::WorldUnreachable.because(format!(
                        "{node} went down; the world may have got the call, or not"
                    )),
                    _ => unanswered(),
                },
            );
        }
    }
}

impl Timed<Timer> for Calls {
    /// The caller is told, since its own deadline moves for as long as the link is busy.
    fn on_timer(&mut self, cx: &mut Context, _: &mut Uses, Timer::Unanswered(serial): Timer) {
        if let Some(IncomingCall { from, call, .. }) = self.incoming.remove(&serial) {
            cx.send_at_once(&from, Packet::Called(call, Err(unanswered())));
        }
    }
}

impl Networked<Packet> for Calls {
    fn on_packet(&mut self, cx: &mut Context, uses: &mut Uses, from: &NodeName, packet: Packet) {
        match packet {
            Packet::Call { call, world, data } => {
                if let Err(failure) = self.ask_zone(cx, uses, from, call, &world, &data) {
                    cx.send_at_once(from, Packet::Called(call, Err(failure)));
                }
            }
            Packet::Called(call, answer) if self.outgoing.contains(&call) => {
                cx.conclude(call, answer.map(|data| Answer { data }))
            }
            Packet::Called(..) => {}
        }
    }

    fn lane(_: &Packet) -> Lane {
        Lane::Calls
    }
}

impl Calls {
    fn world_call(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        WorldCall { world, data }: WorldCall,
    ) -> Handled {
        Failure::check_body("`data`", Some(&data))?;
        let node = uses.worlds.resolve(&world)?.node;
        cx.check_lane(node)?;
        let call = cx.defer(caller);
        self.outgoing.insert(call);
        cx.send_at_once(node, Packet::Call { call, world, data });
        cx.await_peer(call, node, cx.settings.timeouts.handshake);
        Ok(())
    }

    fn ask_zone(
        &mut self,
        cx: &mut Context,
        uses: &Uses,
        from: &NodeName,
        call: Serial,
        world: &WorldName,
        data: &Json,
    ) -> Handled {
        Failure::check_count("unanswered calls", self.incoming.len() + 1, named::SEATS)?;
        let (hosted, conn) = uses.worlds.open_world(world)?;
        cx.check_reader(conn)?;
        let serial = cx.serial();
        self.incoming.insert(serial, IncomingCall { conn, from: from.clone(), call });
        cx.set_timer(Timer::Unanswered(serial), cx.settings.timeouts.handshake);
        cx.tell_at_once(conn, &Call { call: serial.0, world: &hosted.name, data });
        Ok(())
    }

    fn world_answer(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: WorldAnswer,
    ) -> Handled {
        Failure::check_body("`data`", Some(&d.data))?;
        let serial = Serial(d.call);
        let Some(asked) = self.incoming.get(&serial).filter(|it| it.conn == caller.conn) else {
            return Err(Code::Timeout.because("no such call waits for this connection's answer"));
        };
        cx.check_lane(&asked.from)?;
        cx.send_at_once(&asked.from, Packet::Called(asked.call, Ok(d.data)));
        self.incoming.remove(&serial);
        cx.timers.cancel(Timer::Unanswered(serial));
        cx.reply(caller, &Done {});
        Ok(())
    }
}

fn unanswered() -> Failure {
    Code::Timeout.because("the world sent no `world-answer` in time")
}
