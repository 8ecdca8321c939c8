//! The packets between nodes, but for chat. A node sends them to itself too, so that a handoff within one
//! node runs the same code as one between two.
//!
//! Their JSON is the peer protocol: variants and fields may be added, and a node ignores those that
//! it does not know.

use serde::{Deserialize, Serialize};

use super::instances;
use super::movement::{Moves, Walk};
use super::stored::{Incarnation, Pin, Sanction, Serial, StoreId};
use super::stream::Lane;
use super::vault::{Answer, Question, Standing};
use crate::model::{
    ChannelName, Epoch, Generation, Json, NodeName, PlayerId, PlayerName, Position, Rank, Ticket,
    TicketHash, UnixMs, WorldName,
};
use crate::wire::Failure;
use crate::wire::event::Traveller;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Control {
    /// The first packet of a session, and again whenever it changes.
    Profile(Profile),
    /// The snapshot that opens a session is complete.
    Ready {},
    /// Asks for `Synced`, which proves that all before it has been taken in.
    Sync(Serial),
    Synced(Serial),

    Listing(Listing),
    Unlisted(WorldName),
    Present(Presence),
    /// The player is no longer there: `moving` to another world, or gone home.
    Left {
        player: PlayerId,
        epoch: Epoch,
        moving: bool,
    },
    Subscribe(ChannelName),
    Unsubscribe(ChannelName),
    Moves(Moves),

    ToVault(Question),
    FromVault(Answer),
    Match(super::matchmaker::Packet),

    Offer(Serial, Offer),
    Accept(Serial, Welcome),
    Decline(Serial, Failure),
    /// Gives back seats that an aborted handoff will not use.
    Release(Vec<TicketHash>),

    Instances(instances::Packet),

    Recall(Recall),
    /// Answers a recall without `kick`: a zone holds the player.
    Occupied {
        login: Serial,
        world: WorldName,
    },
    /// Answers a `late` recall: a slow link is carrying records to or from the holder.
    Coming {
        login: Serial,
    },

    Call {
        call: Serial,
        world: WorldName,
        data: Json,
    },
    Called(Serial, Result<Json, Failure>),
    Errand {
        errand: Serial,
        player: PlayerId,
        task: Task,
    },
    Ran {
        errand: Serial,
        player: PlayerId,
        done: bool,
    },
    Wall(String),
    Sanction(PlayerId, Sanction),
}

impl Control {
    /// A packet keeps its order with those of its lane, and passes no earlier control packet. So
    /// one may leave the control lane only if later control packets can do without it.
    pub fn lane(&self) -> Lane {
        use instances::Packet::Served;
        match self {
            Self::ToVault(question) => question.lane(),
            Self::FromVault(answer) => answer.lane(),
            Self::Moves(Moves::Start(_) | Moves::Course { .. }) => Lane::Courses,
            Self::Call { .. }
            | Self::Called(..)
            | Self::Offer(..)
            | Self::Errand { .. }
            | Self::Instances(Served(..)) => Lane::Calls,
            _ => Lane::Control,
        }
    }
}

/// What a node says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Profile {
    pub version: String,
    /// The node that its file names as the vault.
    pub vault: Option<NodeName>,
    pub pin: Option<Pin>,
    /// The vault that runs on it.
    pub serves: Option<Standing>,
    /// Its copy of a vault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<crate::replica::Health>,
    /// It may have a vault that `copy` does not show: it has a database, has yet to read its disk,
    /// or is giving its copy a new id.
    pub may_have_vault: bool,
    /// Why it cannot serve the vault from the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// The vault's term for which its questions are meant, from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asks_in: Option<u64>,
    /// A digest of the names that its file lists.
    pub peers: u32,
    pub draining: bool,
    /// A digest of its catalogue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<u32>,
}

/// The part of a profile that says which stores and terms the packets after it are about.
#[derive(Debug, PartialEq)]
pub(super) struct Dealings {
    vault: Option<NodeName>,
    pin: Option<Pin>,
    serves: Option<(StoreId, Option<u64>)>,
    asks_in: Option<u64>,
}

impl Profile {
    pub fn dealings(&self) -> Dealings {
        let serves = self.serves.map(|vault| (vault.store, vault.term));
        Dealings { vault: self.vault.clone(), pin: self.pin, serves, asks_in: self.asks_in }
    }
}

/// A world, as all nodes know it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Listing {
    pub world: WorldName,
    pub since: UnixMs,
    /// Absent while its zone is away.
    pub door: Option<Door>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Door {
    pub address: String,
    pub capacity: Option<u32>,
    pub meta: Option<Json>,
    pub login: bool,
}

/// A player in a world, as all nodes know them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Presence {
    pub player: PlayerId,
    pub name: PlayerName,
    pub world: WorldName,
    pub epoch: Epoch,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guest: bool,
}

impl Presence {
    pub fn rank(&self) -> Rank {
        Rank::of(self.guest, self.epoch)
    }

    /// Whether this is a later stop of the same visit as `earlier`, not a new login.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.guest && earlier.guest || self.epoch.generation() == earlier.epoch.generation()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Offer {
    pub world: WorldName,
    pub from_world: Option<WorldName>,
    pub data: Option<Json>,
    pub players: Vec<Traveller>,
    /// One for each of them, and present for a guest.
    pub visits: Vec<Option<Visit>>,
    /// One for each of them, and present for a player who keeps their course.
    pub walks: Vec<Option<Walk>>,
}

/// What the target needs to make a guest's pass. A guest has nothing that would need the vault.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Visit {
    pub epoch: Option<Epoch>,
    pub from_world: Option<WorldName>,
    pub at: Position,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Welcome {
    pub world: WorldName,
    pub address: String,
    pub link: Option<String>,
    /// Whether being in this world sets a player's `last`.
    pub is_place: bool,
    /// The one that keeps the seats.
    pub incarnation: Incarnation,
    /// One for each player of the offer, in its order.
    pub tickets: Vec<Ticket>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Recall {
    pub login: Serial,
    pub player: PlayerId,
    pub generation: Generation,
    pub kick: bool,
    /// The login has used half its time, and wants to hear if the record is on its way.
    pub late: bool,
}

/// Something to be done in the world that holds a player, wherever that is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Task {
    Whisper { from: Traveller, speech: String },
    Kick {},
}
