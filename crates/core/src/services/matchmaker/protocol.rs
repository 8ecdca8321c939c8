//! What origins and makers say to each other. The JSON is part of the peer protocol.
//!
//! A party gets a new serial each time that it is sent to a maker, so no late packet can touch it.

use serde::{Deserialize, Serialize};

use crate::model::{NodeName, PlayerId, Queue, QueueName, UnixMs, WorldName};
use crate::stored::Serial;
use crate::wire::Failure;
use crate::wire::matchmaker::{Cancelled, MatchCancel};
use crate::worlds::Placed;

/// A party's origin, and its serial there.
pub(super) type PartyKey = (NodeName, Serial);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Queues(Queues),
    Loads(Vec<Load>),

    /// Answered by `Admitted` or `Failed`.
    Join(Serial, Entry),
    Leave(Serial),
    /// Answers `Picked`, unless the party has left.
    Agree {
        party: Serial,
        draft: Serial,
    },

    Admitted(Serial),
    /// Ends in `Returned`, `Failed` or `Formed`.
    Picked {
        party: Serial,
        draft: Serial,
    },
    /// Another party of the draft has left, or a match that it was late for has closed. It waits again.
    Returned(Serial),
    Failed(Serial, Failure),
    /// Tells every node that a match has formed.
    Formed(Formed),

    /// From a maker to the host of a match that a party joins late. Answered by `Invited`.
    Invite {
        draft: Serial,
        party: PartyKey,
        world: WorldName,
        players: Vec<PlayerId>,
    },
    Invited {
        draft: Serial,
        party: PartyKey,
        is_allowed: bool,
    },

    /// Asks every node to cancel. A node that knows nothing of the player answers with no outcome.
    Cancel(Serial, MatchCancel),
    Cancelled(Serial, Option<Result<Cancelled, Failure>>),
}

/// The queues in one node's file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Queues {
    /// Since when the node has had queues without a break, by its own clock.
    pub since: UnixMs,
    pub all: Vec<Queue>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub queue: QueueName,
    pub players: Vec<PlayerId>,
    pub rating: Option<f64>,
    pub waited_ms: u64,
}

/// The players that a maker holds for one queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Load {
    pub queue: QueueName,
    pub waiting: usize,
    pub starting: usize,
}

/// A match whose instance is ready, or a party that has joined one late.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Formed {
    pub queue: QueueName,
    pub instance: Placed,
    /// The players who were given this match before `players`.
    pub earlier: Vec<PlayerId>,
    pub players: Vec<PlayerId>,
    pub parties: Vec<PartyKey>,
}
