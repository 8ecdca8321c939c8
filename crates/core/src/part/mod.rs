//! What the router expects of a part.
//!
//! A part is a struct with private fields. It is handed the [`Context`], and the parts that it names
//! in its `Uses`, which come before it in the router's table. It reaches later parts only by emitting
//! a [`NodeEvent`].

mod command;
mod event;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::command::{Command, Spec, commands};
pub(crate) use self::event::{Ended, NodeEvent, Wake};
use crate::context::Context;
use crate::model::NodeName;
use crate::net::stream::Lane;
use crate::stored::{Serial, Stored};

pub(crate) trait Part: Default + 'static {
    /// The other parts that this one may read or call.
    type Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = &[];

    /// Takes this part's share of the node's store, at the start.
    fn restore(&mut self, _: &mut Context, _: &mut Self::Uses<'_>, _: &mut Stored) {}

    /// Drops whatever the part has kept for a connection, a peer's session or a deferred request.
    /// It has no default, so that no part can leave the question open.
    fn clean_up(&mut self, cx: &mut Context, uses: &mut Self::Uses<'_>, ended: &Ended);

    /// Goes on with a request that was [deferred](Context::defer), if that is this part's.
    fn resume(&mut self, _: &mut Context, _: &mut Self::Uses<'_>, _: Serial, _: &Wake) {}

    fn on_event(&mut self, _: &mut Context, _: &mut Self::Uses<'_>, _: &NodeEvent) {}
}

/// A part that sets timers.
pub(crate) trait Timed<Timer>: Part {
    fn on_timer(&mut self, cx: &mut Context, uses: &mut Self::Uses<'_>, timer: Timer);
}

/// A part that exchanges packets with the same part of other nodes. A node sends them to itself too,
/// so that the same code runs within one node and between two. Their JSON is the peer protocol.
pub(crate) trait Networked<Packet: Serialize + DeserializeOwned>: Part {
    fn on_packet(
        &mut self,
        cx: &mut Context,
        uses: &mut Self::Uses<'_>,
        from: &NodeName,
        packet: Packet,
    );

    /// A packet keeps its order with those of its lane, and passes no earlier packet of the control
    /// lane. So one may leave the control lane only if later control packets can do without it.
    fn lane(_: &Packet) -> Lane {
        Lane::Control
    }
}

/// The `Uses` of a part that needs no other.
pub(crate) struct Standalone {}
