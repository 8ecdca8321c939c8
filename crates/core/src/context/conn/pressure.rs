//! Back-pressure: a zone that sends faster than the disk, a link or a reader can take is read more
//! slowly. It waits only for what is making progress, so nobody waits for what has stopped.

use std::time::Duration;

use crate::ConnId;
use crate::context::{Context, Timer};
use crate::model::ChannelName;
use crate::model::limits::named;
use crate::wire::Failure;

/// How often to look again at stalled connections, since no input says when a wait has run out.
const RECHECK: Duration = Duration::from_millis(50);

/// What a connection waits for before it is read again.
#[derive(Debug)]
pub(crate) enum Stall {
    Disk,
    /// The connection has yet to read its own replies.
    Unread,
    Chat(ChannelName),
}

impl Context {
    /// Refuses to put one zone's question to another that is far behind, so that no zone can have
    /// another dropped.
    pub fn check_reader(&self, conn: ConnId) -> Result<(), Failure> {
        let unread = self.conns.unread_bytes(conn);
        Failure::check_count(
            "bytes that the world's zone has not read",
            unread,
            named::UNREAD_BYTES,
        )
    }

    /// What the disk and the vault have yet to take, to be given to [`Self::throttle`].
    pub fn load(&self) -> (usize, u64) {
        (self.gate.load(), self.journal.last())
    }

    /// Stops reading a zone whose last request has made a backlog worse. Only a zone that adds to the
    /// disk's backlog waits for the disk, so chat goes on.
    pub fn throttle(&mut self, conn: ConnId, (bytes, entry): (usize, u64)) {
        if self.gate.is_full() && self.gate.load() > bytes
            || self.is_vault_behind() && self.journal.last() > entry
        {
            self.conns.stall(conn, Stall::Disk);
        } else if self.conns.is_swamped(self.now.mono, conn) {
            self.conns.stall(conn, Stall::Unread);
        }
    }

    /// The stalled connections that may be read again.
    pub fn relieved(&self, is_congested: impl Fn(&ChannelName) -> bool) -> Vec<ConnId> {
        let relieved = self.conns.stalled().filter(|(conn, stall)| match stall {
            Stall::Disk => {
                self.gate.has_booted() && !self.gate.is_full() && !self.is_vault_behind()
            }
            Stall::Unread => !self.conns.is_swamped(self.now.mono, *conn),
            Stall::Chat(channel) => !is_congested(channel),
        });
        relieved.map(|(conn, _)| conn).collect()
    }

    /// Makes sure that there is another flush soon.
    pub fn recheck_pressure(&mut self) {
        self.timers.start(Timer::Pressure, self.now.mono + RECHECK);
    }
}
