//! What the node has sent and the program has not read yet, in the node's order.
//!
//! A full inbox ends the connection. To stop reading the socket instead would also stop the
//! replies, and a task that awaits one before it next reads the inbox would wait for ever.

use std::sync::{Arc, OnceLock};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::{Lost, Packet, RequestId};
use crate::model::limits::UNREAD_BYTES;

#[derive(Debug)]
pub enum Incoming {
    Event(Packet),
    /// The reply, successful or not, to a request that was posted.
    Reply(RequestId, Packet),
}

/// The events of a connection. Dropping it discards them, and leaves the connection open.
#[derive(Debug)]
pub struct Inbox {
    packets: mpsc::UnboundedReceiver<(Packet, OwnedSemaphorePermit)>,
    lost: Arc<OnceLock<Lost>>,
}

impl Inbox {
    /// The next packet or, after the last, why the connection ended. Safe to cancel.
    pub async fn next(&mut self) -> Result<Incoming, Lost> {
        match self.packets.recv().await {
            Some((packet, _room)) => Ok(match packet.id {
                Some(id) => Incoming::Reply(id, packet),
                None => Incoming::Event(packet),
            }),
            None => Err(self.lost.get().cloned().unwrap_or(Lost::Closed)),
        }
    }
}

/// The sending half of an [`Inbox`].
pub(super) struct Slot {
    packets: mpsc::UnboundedSender<(Packet, OwnedSemaphorePermit)>,
    room_bytes: Arc<Semaphore>,
}

impl Slot {
    pub(super) fn put(&self, packet: Packet) -> Result<(), Lost> {
        let size = u32::try_from(size_of::<Packet>() + packet.as_str().len());
        let room = Arc::clone(&self.room_bytes).try_acquire_many_owned(size.unwrap_or(u32::MAX));
        let room = room.map_err(|_| Lost::Overrun)?;
        // If the inbox has been dropped, the packet is discarded.
        self.packets.send((packet, room)).or(Ok(()))
    }
}

pub(super) fn inbox(lost: Arc<OnceLock<Lost>>) -> (Slot, Inbox) {
    let (sender, packets) = mpsc::unbounded_channel();
    let slot = Slot { packets: sender, room_bytes: Arc::new(Semaphore::new(UNREAD_BYTES)) };
    (slot, Inbox { packets, lost })
}
