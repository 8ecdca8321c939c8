//! The life of a connection: who it is, what is read from it, and how it ends.
//!
//! A connection that has ended does nothing more, but it is closed only behind the replies that
//! still wait for it at the gate.

mod admission;
mod outbox;
mod pressure;
mod table;

use std::time::Duration;

use bytes::{Bytes, BytesMut};

pub use self::admission::out_of_descriptors;
pub(super) use self::pressure::Stall;
pub(super) use self::table::Conns;
use super::gate::Effect;
use super::journal::Promise;
use super::link::{Greeting, LINK_SILENCE};
use super::timers::Timer;
use super::zone::Zone;
use super::{ConnId, Node, Origin};
use crate::model::NodeName;
use crate::model::limits::{Limit, SIGN_IN_FRAME_BYTES, SIGN_IN_TIME, named};
use crate::wire::{Code, EM, Failure, FrameCodec, FrameError, packet};

#[derive(Debug)]
pub(super) enum Role {
    Stranger,
    /// A peer in the middle of its sign-in.
    Greeting(Box<Greeting>),
    Link(NodeName),
    Zone(Box<Zone>),
    Ended,
}

impl Role {
    fn codec(&self) -> Option<FrameCodec> {
        match self {
            Self::Stranger | Self::Greeting(_) => Some(FrameCodec::with_limit(SIGN_IN_FRAME_BYTES)),
            Self::Link(_) | Self::Zone(_) => Some(FrameCodec::default()),
            Self::Ended => None,
        }
    }
}

impl Node {
    pub(super) fn handle_opened(&mut self, conn: ConnId, origin: Origin) {
        let limit = match origin {
            Origin::Local => named::UNFINISHED_SIGN_INS,
            _ => named::UNFINISHED_PEER_SIGN_INS,
        };
        self.conns.open(self.now.mono, conn, origin.clone());
        self.set_timer(Timer::Silence(conn), SIGN_IN_TIME);
        if let Some(oldest) = self.conns.oldest_unsigned(&origin, limit.value) {
            let most = limit.value;
            let message = format!("more than {most} connections are signing in; connect again");
            self.fault(oldest, Code::OverLimit.because(message).with("limit", limit.name));
        }
        if let Origin::Dialled(peer) = origin {
            self.greet(conn, peer);
        }
        if !self.gate.has_booted() {
            self.conns.stall(conn, Stall::Disk);
        }
    }

    pub(super) fn handle_received(&mut self, conn: ConnId, bytes: BytesMut) {
        self.conns.receive(self.now.mono, conn, bytes);
        self.read(conn);
    }

    pub(super) fn handle_ended(&mut self, conn: ConnId, cause: String) {
        if let Some(state) = self.conns.get_mut(conn) {
            state.ending = Some(cause);
            self.read(conn);
        }
    }

    /// Handles the frames that have come, until there is no whole one or the connection must wait.
    fn read(&mut self, conn: ConnId) {
        while let Some(state) = self.conns.get_mut(conn).filter(|state| !state.is_stalled())
            && let Some(codec) = state.role.codec()
        {
            match codec.take(&mut state.inbox) {
                Ok(Some(frame)) => self.handle_frame(conn, frame),
                Ok(None) => {
                    if state.inbox.is_empty() {
                        // Lets go of the read buffer, so that an idle connection holds none.
                        state.inbox = BytesMut::new();
                    }
                    if let Some(cause) = state.ending.take() {
                        self.end(conn, &cause);
                    }
                    return;
                }
                Err(error @ FrameError::TooLarge { .. }) => {
                    let message = format!("{error}; the limit is 4 MiB, and 16 KiB before sign-in");
                    self.fault(conn, Code::FrameTooLarge.because(message));
                }
                Err(error) => {
                    let message = format!(
                        "{error}; a frame is SOH, the length in bytes in base 36, STX, the JSON, ETX"
                    );
                    self.fault(conn, Code::BadFrame.because(message));
                }
            }
            self.settle();
        }
    }

    fn handle_frame(&mut self, conn: ConnId, frame: Bytes) {
        match self.conns.role(conn) {
            Some(Role::Stranger) => self.handle_first_frame(conn, &frame),
            Some(Role::Greeting(_)) => self.handle_greeting(conn, &frame),
            Some(Role::Link(peer)) => self.handle_link_frame(conn, &peer.clone(), frame),
            Some(Role::Zone(_)) => self.handle_request(conn, &frame),
            Some(Role::Ended) | None => {}
        }
    }

    /// The timer is set once, and moved only when it fires, so that traffic costs no timer work.
    pub(super) fn check_silence(&mut self, conn: ConnId) {
        let Some(state) = self.conns.get_mut(conn) else {
            return;
        };
        let (allowed, code): (Duration, _) = match &state.role {
            Role::Stranger | Role::Greeting(_) => {
                let message = format!("no sign-in within {SIGN_IN_TIME:?} of connecting");
                return self.fault(conn, Code::SignInTimeout.because(message));
            }
            Role::Link(_) => (LINK_SILENCE, Code::Timeout),
            Role::Zone(zone) => match zone.heartbeat {
                Some(heartbeat) => (heartbeat, Code::HeartbeatTimeout),
                None => return,
            },
            Role::Ended => return,
        };
        if state.is_stalled() {
            state.heard = self.now.mono;
        }
        let due = state.heard + allowed;
        if due > self.now.mono {
            self.timers.set(Timer::Silence(conn), due);
        } else {
            self.fault(conn, code.because(format!("nothing was heard for {allowed:?}")));
        }
    }

    pub(super) fn drop_slow_consumer(&mut self, conn: ConnId, limit: Limit) {
        self.counters.slow_consumers += 1;
        let message = format!("this connection has left too much unread ({limit}); read faster");
        self.fault(conn, Code::SlowConsumer.because(message).with("limit", limit.name));
    }

    /// Ends a connection with an `error` event.
    pub(super) fn fault(&mut self, conn: ConnId, failure: Failure) {
        let is_link = matches!(self.conns.role(conn), Some(Role::Link(_)));
        // A link's end shows in its peer's status.
        if !is_link {
            self.count_failure("a connection", &failure);
        }
        let last_words = (!is_link).then(|| packet::error_frame(&failure));
        self.end_with(conn, last_words, &failure.message);
    }

    pub(super) fn end(&mut self, conn: ConnId, cause: &str) {
        self.end_with(conn, None, cause);
    }

    pub(super) fn end_with(&mut self, conn: ConnId, last_words: Option<Bytes>, cause: &str) {
        let awaits = self.conns.zone(conn).map_or(0, |zone| zone.awaits);
        match self.conns.end(conn) {
            None | Some(Role::Ended) => return,
            Some(Role::Stranger) => {}
            Some(Role::Greeting(greeting)) => self.greeting_ended(&greeting, cause),
            Some(Role::Link(peer)) => self.link_ended(conn, &peer, cause),
            Some(Role::Zone(zone)) => self.zone_ended(conn, *zone, cause),
        }
        self.timers.cancel(&Timer::Silence(conn));
        if let Some(frame) = last_words {
            self.gate.hold(Effect::Frame(conn, [&frame[..], &[EM]].concat().into()));
        } else if self.must_wait_for(awaits) && self.journal.is_flowing() {
            // It may have closed only its own half, and still read the replies.
            return self.promises.make(&self.gate, awaits, Promise::Behind(Effect::Close(conn)));
        }
        self.gate.hold(Effect::Close(conn));
    }
}
