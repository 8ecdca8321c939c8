//! The life of a connection: who it is, what is read from it, and how it ends.
//!
//! A connection that has ended does nothing more, but it is closed only behind the replies that
//! still wait for it at the gate.

mod admission;
mod pressure;
mod send_buffer;
mod table;

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::{Bytes, BytesMut};

pub(crate) use self::admission::Refusals;
pub use self::admission::out_of_descriptors;
pub(crate) use self::pressure::Stall;
pub(crate) use self::table::Conns;
use super::gate::Effect;
use super::replies::Requests;
use super::{Context, Timer};
use crate::context::journal::HeldReply;
use crate::model::limits::{Limit, SIGN_IN_FRAME_BYTES, SIGN_IN_TIME, named};
use crate::model::{NodeName, RunId, Token, WorldName};
use crate::part::{Ended, NodeEvent};
use crate::stored::Serial;
use crate::wire::{Code, EM, Failure, FrameCodec, FrameError, packet, request};
use crate::{ConnId, Origin};

#[derive(Debug)]
pub(crate) enum Role {
    Stranger,
    /// A peer in the middle of its sign-in.
    PeerSigningIn,
    Link(NodeName),
    Zone(Box<Zone>),
    Ended,
}

/// Heartbeats come each second, so a link without a byte for this long is dead.
pub(crate) const LINK_SILENCE: Duration = Duration::from_secs(3);

/// A connection that has signed in as a zone or as the operator.
#[derive(Debug)]
pub(crate) struct Zone {
    pub role: request::Role,
    pub run: RunId,
    /// The instance whose token it signed in with.
    pub instance: Option<Serial>,
    /// Kept so that a reload which drops the token can end the connection.
    pub token: Token,
    heartbeat: Option<Duration>,
    /// The zone's worlds, with their names as they were first written.
    worlds: BTreeSet<WorldName>,
    pub(super) requests: Requests,
}

impl Zone {
    pub fn new(d: request::SignIn, run: RunId, instance: Option<Serial>) -> Self {
        let heartbeat = d.heartbeat.map(|ms| Duration::from_millis(ms.get().into()));
        let (worlds, requests) = Default::default();
        Self { role: d.role, run, instance, token: d.token, heartbeat, worlds, requests }
    }
}

impl Role {
    fn codec(&self) -> Option<FrameCodec> {
        match self {
            Self::Stranger | Self::PeerSigningIn => {
                Some(FrameCodec::with_limit(SIGN_IN_FRAME_BYTES))
            }
            Self::Link(_) | Self::Zone(_) => Some(FrameCodec::default()),
            Self::Ended => None,
        }
    }
}

impl Context {
    pub fn handle_opened(&mut self, conn: ConnId, origin: &Origin) {
        let limit = match origin {
            Origin::Local => named::UNFINISHED_SIGN_INS,
            _ => named::UNFINISHED_PEER_SIGN_INS,
        };
        self.conns.open(self.now.mono, conn, origin.clone());
        self.set_timer(Timer::Silence(conn), SIGN_IN_TIME);
        if let Some(oldest) = self.conns.oldest_unsigned(origin, limit.value) {
            let most = limit.value;
            let message = format!("more than {most} connections are signing in; connect again");
            self.fault(oldest, Code::OverLimit.because(message).with("limit", limit.name));
        }

        if !self.gate.has_booted() {
            self.conns.stall(conn, Stall::Disk);
        }
    }

    /// The timer is set once, and moved only when it fires, so that traffic costs no timer work.
    pub(super) fn check_silence(&mut self, conn: ConnId) {
        let Some(state) = self.conns.get_mut(conn) else {
            return;
        };
        let (allowed, code): (Duration, _) = match &state.role {
            Role::Stranger | Role::PeerSigningIn => {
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
    pub fn fault(&mut self, conn: ConnId, failure: Failure) {
        let is_link = matches!(self.conns.role(conn), Some(Role::Link(_)));
        // A link's end shows in its peer's status.
        if !is_link {
            self.count_failure("a connection", &failure);
        }
        let last_words = (!is_link).then(|| packet::error_frame(&failure));
        self.end_with(conn, last_words, &failure.message);
    }

    pub fn end(&mut self, conn: ConnId, cause: &str) {
        self.end_with(conn, None, cause);
    }

    /// The connection's undecided requests are aborted: none of them can commit from here on.
    pub fn end_with(&mut self, conn: ConnId, last_words: Option<Bytes>, cause: &str) {
        let awaits = match self.conns.end(conn) {
            None | Some(Role::Ended) => return,
            Some(Role::Zone(zone)) => zone.requests.awaits,
            Some(Role::Stranger | Role::PeerSigningIn | Role::Link(_)) => 0,
        };
        if self.must_wait_for(awaits) {
            self.held_replies.abandon(conn);
        }
        self.receipts.abandon_doubts(conn);
        self.abandon_requests(conn);
        self.emit(NodeEvent::Ended(Ended::Conn(conn, cause.into())));
        self.timers.cancel(Timer::Silence(conn));
        if let Some(frame) = last_words {
            self.gate.hold(Effect::Frame(conn, [&frame[..], &[EM]].concat().into()));
        } else if self.must_wait_for(awaits) && self.journal.is_flowing() {
            // The other side may have closed only its own half, and may still read the replies.
            return self.held_replies.hold(
                &self.gate,
                awaits,
                HeldReply::Behind(Effect::Close(conn)),
            );
        }
        self.gate.hold(Effect::Close(conn));
    }

    /// Makes a zone or an operator of a connection that has been [admitted](Self::admit).
    pub fn sign_in_zone(&mut self, conn: ConnId, zone: Zone) {
        match zone.heartbeat {
            Some(heartbeat) => self.set_timer(Timer::Silence(conn), heartbeat),
            None => self.timers.cancel(Timer::Silence(conn)),
        }
        self.conns.cast(conn, Role::Zone(Box::new(zone)));
    }

    /// Ends the connection if nothing comes for as long as a link may be silent.
    pub fn watch_link(&mut self, conn: ConnId) {
        self.set_timer(Timer::Silence(conn), LINK_SILENCE);
    }

    /// The connection's next frame, unless there is no whole one or the connection must wait.
    pub fn next_frame(&mut self, conn: ConnId) -> Option<Bytes> {
        let state = self.conns.get_mut(conn).filter(|state| !state.is_stalled())?;
        match state.role.codec()?.take(&mut state.inbox) {
            Ok(Some(frame)) => return Some(frame),
            Ok(None) => {
                if state.inbox.is_empty() {
                    // Lets go of the read buffer, so that an idle connection holds none.
                    state.inbox = BytesMut::new();
                }
                let cause = state.ending.take()?;
                self.end(conn, &cause);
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
        None
    }
}
