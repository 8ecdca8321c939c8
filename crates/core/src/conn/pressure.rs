//! Back-pressure: a zone that sends faster than the disk, a link or a reader can take is read more
//! slowly. It waits only for what is making progress, so nobody waits for what has stopped.

use std::time::Duration;

use crate::model::ChannelName;
use crate::model::limits::named;
use crate::timers::Timer;
use crate::wire::Failure;
use crate::{ConnId, Node};

/// Patience runs out without any input to say so.
const RECHECK: Duration = Duration::from_millis(50);

/// What a connection waits for before it is read again.
#[derive(Debug)]
pub(crate) enum Stall {
    Disk,
    /// Its own replies.
    Unread,
    Chat(ChannelName),
}

impl Node {
    /// Refuses to put one zone's question to another that is far behind, so that no zone can have
    /// another dropped.
    pub(crate) fn check_reader(&self, conn: ConnId) -> Result<(), Failure> {
        let unread = self.conns.unread_bytes(conn);
        Failure::check_count(
            "bytes that the world's zone has not read",
            unread,
            named::UNREAD_BYTES,
        )
    }

    pub(crate) fn relieve_pressure(&mut self) {
        let relieved = self.conns.stalled().filter(|(conn, stall)| match stall {
            Stall::Disk => {
                self.gate.has_booted() && !self.gate.is_full() && !self.is_vault_behind()
            }
            Stall::Unread => !self.conns.is_swamped(self.now.mono, *conn),
            Stall::Chat(channel) => !self.is_congested(channel),
        });
        for conn in relieved.map(|(conn, _)| conn).collect::<Vec<_>>() {
            self.conns.unstall(self.now.mono, conn);
            self.read(conn);
            self.settle();
        }
        let streams_held = self.release_held_streams();
        if streams_held || self.conns.stalled().next().is_some() {
            self.timers.start(Timer::Pressure, self.now.mono + RECHECK);
        }
    }
}
