//! What the node and the library tell the game, in the order in which it happened.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::model::limits::CLIENT_EVENT_BYTES;
use crate::{Lost, Packet, Refusal};

/// Something that the node has sent, or that the library has seen happen.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// An event of the protocol. Match on [`Packet::from`], and [parse](Packet::parse) it.
    Node(Packet),
    /// The zone no longer holds a player, though it neither handed them off nor logged them out.
    #[non_exhaustive]
    PlayerLost { player: String, epoch: u64, reason: LossReason },
    /// The world could not be registered again. Its players have been lost.
    #[non_exhaustive]
    WorldLost { world: String, refusal: Refusal },
    /// The connection has ended, and the zone is reconnecting.
    Disconnected(Lost),
    /// Worlds, players and subscriptions are in step with the node again.
    Resumed,
    /// The node has not answered for two seconds. `NodeBack` or `Disconnected` follows.
    NodeSilent,
    /// It answers again, and nothing was lost.
    NodeBack,
    /// Events are missing here, because too many were unread.
    Overrun,
    /// The node no longer takes the token. This is the last event.
    Closed(Lost),
}

/// Why a player was lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LossReason {
    /// By a login with `kick`, or by an operator. The library has logged them out.
    Kicked,
    /// A later login or claim has replaced them.
    Superseded,
    /// The node does not hold them for this zone, as after an outage longer than `resume`.
    Missing,
    /// The zone has unregistered their world.
    Unregistered,
}

type Queued = (Event, Option<OwnedSemaphorePermit>);

/// The events of a zone. Dropping this discards them, and leaves the zone open.
#[derive(Debug)]
pub struct Events(mpsc::UnboundedReceiver<Queued>);

impl Events {
    /// The next event, or `None` once the zone has closed. Safe to cancel.
    pub async fn next(&mut self) -> Option<Event> {
        self.0.recv().await.map(|(event, _room)| event)
    }
}

/// The sending half of [`Events`].
#[derive(Debug)]
pub(super) struct EventSender {
    queue: Option<mpsc::UnboundedSender<Queued>>,
    /// The bytes that unread events may still take. The library's own events have a separate
    /// budget, so that a flood of chat cannot displace one.
    room: Arc<Semaphore>,
    own_room: Arc<Semaphore>,
    overrun: bool,
}

impl EventSender {
    pub fn new() -> (Self, Events) {
        let (queue, events) = mpsc::unbounded_channel();
        let [room, own_room] = [(); 2].map(|()| Arc::new(Semaphore::new(CLIENT_EVENT_BYTES)));
        (Self { queue: Some(queue), room, own_room, overrun: false }, Events(events))
    }

    pub fn send(&mut self, event: Event) {
        self.put_within(Arc::clone(&self.own_room), event, 0);
    }

    /// Queues an event of the node, or drops it if the queue is full. Waiting for room would also
    /// hold up the replies that the game may be awaiting.
    pub fn pass_on(&mut self, packet: Packet) {
        let bytes = packet.as_str().len();
        self.put_within(Arc::clone(&self.room), Event::Node(packet), bytes);
    }

    pub fn end(&mut self) {
        self.queue = None;
    }

    fn put_within(&mut self, room: Arc<Semaphore>, event: Event, bytes: usize) {
        let size = u32::try_from(size_of::<Queued>() + bytes).unwrap_or(u32::MAX);
        let room = room.try_acquire_many_owned(size).ok();
        match (std::mem::replace(&mut self.overrun, room.is_none()), room) {
            (_, Some(room)) => self.put((event, Some(room))),
            (false, None) => self.put((Event::Overrun, None)),
            (true, None) => {}
        }
    }

    fn put(&mut self, queued: Queued) {
        self.queue = self.queue.take().filter(|queue| queue.send(queued).is_ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_librarys_own_events_have_a_bound_too() {
        let (mut sender, Events(mut queue)) = EventSender::new();
        let fitting = CLIENT_EVENT_BYTES / size_of::<Queued>();
        (0..2 * fitting).for_each(|_| sender.send(Event::Resumed));
        assert_eq!(queue.len(), fitting + 1);
        let last = std::iter::from_fn(|| queue.try_recv().ok()).last();
        assert!(matches!(last, Some((Event::Overrun, _))));
    }
}
