//! What nodes ask the vault, and what it answers. The JSON is part of the peer protocol.

use serde::{Deserialize, Serialize};

use super::{Booking, Browse, Support};
use crate::census::Purpose;
use crate::mail::MailAnswer;
use crate::maps::{MapNews, MapQuestion, MapRequest};
use crate::model::{Generation, Json, Place, PlayerId, PlayerName, Record, Stamp, UnixMs};
use crate::post::Letter;
use crate::stored::{Sanction, Serial, StoreId};
use crate::stream::Lane;
use crate::wire::request::PlayerOrName;
use crate::wire::{Code, Failure};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Question {
    /// A node's first letter opens its dealings with the vault.
    Post(Letter),
    /// Answered by a parcel, `Out` or `Failed`. Asking again is safe.
    Login(Serial, Application),
    Lookup(Serial, Who),
    Map(MapQuestion),
    Sanction(Serial, PlayerName, Penalty),
    /// Answered by `Reply` or `Failed`.
    Support(Serial, Support),
    /// Answered as `Support` is.
    World(Serial, crate::model::WorldName, super::WorldTask),
    /// For the vault's host, which leads a census. Answered as `Support` is.
    Census(Serial, Purpose),
    /// Answered as `Support` is.
    Metronome(Serial, Booking),
    /// The versions that a node holds. Answered by `Wanted`.
    Holding(Vec<(PlayerId, Stamp)>),
    /// Fallback copies, to be kept as one unit. Answered by `Wanted`, with nobody in it.
    Copies(Vec<Record>),
    /// Answered by `Mail` with the stock, or `Failed`.
    Browse(Serial, Browse),
}

impl Question {
    pub fn lane(&self) -> Lane {
        match self {
            // An operator's request about a player finds the logout that came before it.
            Self::Post(_) | Self::Support(..) => Lane::Records,
            Self::Map(_) | Self::World(..) | Self::Metronome(..) => Lane::Data,
            Self::Holding(_) | Self::Copies(_) => Lane::Copies,
            Self::Login(..)
            | Self::Lookup(..)
            | Self::Sanction(..)
            | Self::Census(..)
            | Self::Browse(..) => Lane::Control,
        }
    }

    /// Whether its work grows with the mesh or with a map, so that it needs more than the usual time.
    pub fn is_slow(&self) -> bool {
        match self {
            Self::Map(MapQuestion::Request { request, .. }) => {
                matches!(**request, MapRequest::Import(_) | MapRequest::Delete(_))
            }
            other => matches!(other, Self::Census(..)),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Answer {
    Post(Letter),
    /// The record is not at rest.
    Out {
        login: Serial,
        generation: Generation,
        saved_at: UnixMs,
    },
    Failed(Serial, Failure),
    /// The fields of an operator's reply.
    Reply(Serial, Json),
    Found(Serial, Summary),
    Map(MapNews),
    Sanctioned(Serial, PlayerId, Sanction),
    /// A change, told to every node.
    Sanction(PlayerId, Sanction),
    /// All that are in force, told to a node when its dealings open.
    Sanctions(Vec<(PlayerId, Sanction)>),
    /// The players of whom the vault's copy is older than what the node holds.
    Wanted(Vec<PlayerId>),
    /// The node reported a record that the login with this generation has replaced.
    Stale(PlayerId, Generation),
    Mail(MailAnswer),
}

impl Answer {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Post(_) => Lane::Records,
            // The reply to a change of a map follows the news of that change.
            Self::Map(_) | Self::Reply(..) | Self::Mail(MailAnswer::Stock { .. }) => Lane::Data,
            Self::Mail(MailAnswer::Delivery(_)) | Self::Wanted(_) => Lane::Copies,
            Self::Out { .. }
            | Self::Failed(..)
            | Self::Found(..)
            | Self::Sanctioned(..)
            | Self::Sanction(..)
            | Self::Sanctions(_)
            | Self::Stale(..)
            | Self::Mail(MailAnswer::Waiting(_)) => Lane::Control,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Application {
    pub player: PlayerId,
    pub name: Option<PlayerName>,
    pub operator: bool,
    /// Go back to the copy if this generation, whose recall has failed, is still the one out.
    pub force: Option<Generation>,
    /// Of the asking node's pin.
    pub adoption: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Who {
    Player(PlayerId),
    Name(PlayerName),
}

impl TryFrom<PlayerOrName> for Who {
    type Error = Failure;

    fn try_from(d: PlayerOrName) -> Result<Self, Failure> {
        match (d.player, d.name) {
            (Some(player), None) => Ok(Self::Player(player)),
            (None, Some(name)) => Ok(Self::Name(name)),
            _ => Err(Code::BadRequest.because("give either `player` or `name`")),
        }
    }
}

impl Who {
    pub fn unknown(&self) -> Failure {
        Code::NoSuchPlayer.because(format!("the vault has no {self}"))
    }
}

impl std::fmt::Display for Who {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Player(player) => write!(f, "player {player}"),
            Self::Name(name) => write!(f, "player named {name}"),
        }
    }
}

/// A mute or a ban until that time; one in the past lifts it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Penalty {
    Mute(UnixMs),
    Ban(UnixMs),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub player: PlayerId,
    pub name: PlayerName,
    pub resting: bool,
    pub last: Option<Place>,
}

/// How a vault stands, as its host tells every node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub store: StoreId,
    /// See [`super::Tables::settled`].
    pub settled: Option<u64>,
    pub quarantined: u64,
    #[serde(default)]
    pub schedules: usize,
    /// For a store in a database: which opening of it this is. A later one has a higher number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<u64>,
}

impl Standing {
    /// Whether a player of whom it has no entry is really new. After an adoption, that is known only
    /// once a census has brought in the players who are online.
    pub fn knows_all(&self, adoption: u64) -> bool {
        self.settled >= Some(adoption)
    }
}
