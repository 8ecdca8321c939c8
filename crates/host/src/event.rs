//! The one queue into the daemon's loop.
//!
//! It has no bound of its own, so that a store's thread or a signal never waits behind a flood.
//! Each source bounds itself: a connection has one read in it at a time, a store one outcome for
//! each group of jobs, and a listener lets the loop run after each connection that it accepts.

use bytes::BytesMut;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::conn::Pipe;
use super::process::Signal;
use super::reread::Reading;
use super::store::StoreError;
use crate::mesh::{ConnId, Input, Origin};
use crate::wire::Failure;
use crate::wire::status::Status;

pub enum Event {
    /// Ready for the node as it is.
    Input(Input),
    Opened(Pipe, Origin),
    Received {
        conn: ConnId,
        bytes: BytesMut,
        /// The connection reads again once this is dropped.
        turn: OwnedSemaphorePermit,
    },
    Cupid(super::cupid::Call),
    /// Takes no connection, so that a node with none to spare still answers.
    Status(oneshot::Sender<Status>),
    Signal(Signal),
    Reread(Box<Reading>),
    StoreFailed(StoreError),
}

#[derive(Debug, Clone)]
pub struct Events(mpsc::UnboundedSender<Event>);

impl Events {
    pub fn queue() -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Lets the operator know of something that was refused or ended before it reached the node.
    pub fn report(&self, what: &'static str, failure: Failure) {
        self.send(Event::Input(Input::Failed(what, failure)));
    }

    pub fn send(&self, event: Event) {
        // The loop has gone only when the process is ending, and then no event matters.
        self.0.send(event).unwrap_or_default();
    }
}
