//! What nodes ask the vault, and what it answers. The JSON is part of the peer protocol.

use serde::{Deserialize, Serialize};

use super::{
    Batch, ForgetRequest, LoginRequest, Notice, Once, Opening, Out, RecordNews, RecordQuestion,
    ScheduleRequest, ScoreRequest, StockPage, StockQuery, SupportRequest, WorldTask,
};
use crate::model::{Generation, Json, Place, PlayerId, PlayerName, RecordKey, UnixMs};
use crate::net::stream::Lane;
use crate::stored::{Incarnation, Sanction, Serial, StoreId};
use crate::vault::{MailAnswer, Recipient, Search};
use crate::vault::{MapNews, MapQuestion, MapRequest};
use crate::wire::request::{ChannelHistory, PlayerOrName};
use crate::wire::trade::OfferList;
use crate::wire::{Code, Failure};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Question {
    /// Opens a node's account with the vault, with the changes whose answers it awaits. Answered by
    /// its account.
    Open(Opening, Vec<Serial>),
    /// Holds a question that [changes something](Self::is_change).
    Once(Box<Once>),
    /// Names changes that the node will not ask for again. It has no answer.
    Done(Vec<Serial>),
    Batch(Batch),
    /// Whether the node's disk stands still. It has no answer.
    Stalled(bool),
    /// Answered by a grant, `Out` or `Failed`. Asking again is safe.
    Login(Serial, LoginRequest),
    /// Asks how many grants the node has been given, for a claim whose ticket is unknown. Answered
    /// by `Granted`. A node that has just restarted has forgotten the seats that it kept, and gets no
    /// answer while a handoff to one may be in another node's journal.
    Granted {
        claim: Serial,
        has_restarted: bool,
    },
    Lookup(Serial, Who),
    Map(MapQuestion),
    Sanction(Serial, Who, Penalty),
    /// One step of a search. Answered by `Searched`.
    Search(Serial, Search),
    /// Answered by `Reply` or `Failed`.
    Support(Serial, SupportRequest),
    /// Answered as `Support` is.
    World(Serial, crate::model::WorldName, WorldTask),
    /// Answered as `Support` is.
    Forget(Serial, ForgetRequest),
    /// Answered as `Support` is.
    Metronome(Serial, ScheduleRequest),
    /// Answered as `Support` is.
    Scores(Serial, ScoreRequest),
    /// Answered by `Read` or `Failed`.
    History(Serial, ChannelHistory),
    Record(RecordQuestion),
    /// Answered by `Mail` with the deliveries.
    Collect(Vec<Recipient>),
    /// Answered by `Stock` or `Failed`.
    StockQuery(Serial, StockQuery),
    /// Answered as `History` is, as is `Offers`.
    Container(Serial, RecordKey),
    Offers(Serial, OfferList),
}

impl Question {
    pub fn lane(&self) -> Lane {
        match self {
            // An operator's request about a player finds the logout that came before it.
            Self::Batch(_) | Self::Support(..) => Lane::Records,
            Self::Map(_)
            | Self::World(..)
            | Self::Metronome(..)
            | Self::Scores(..)
            | Self::History(..)
            | Self::Search(..)
            | Self::Container(..)
            | Self::Offers(..)
            | Self::Record(_) => Lane::Data,
            Self::Once(once) => once.question.lane(),
            Self::Collect(_) => Lane::Mail,
            Self::Open(..)
            | Self::Done(_)
            | Self::Stalled(_)
            | Self::Granted { .. }
            | Self::Login(..)
            | Self::Lookup(..)
            | Self::Sanction(..)
            | Self::Forget(..)
            | Self::StockQuery(..) => Lane::Control,
        }
    }

    /// Whether this is a request of a zone or an operator that may change something.
    pub fn is_change(&self) -> bool {
        match self {
            Self::Map(MapQuestion::Request { request, .. }) => {
                use MapRequest::{Export, List, Locate};
                !matches!(**request, Export(_) | Locate(_) | List {})
            }
            Self::Support(_, request) => request.is_change(),
            Self::World(.., task) => matches!(task, WorldTask::Save { .. }),
            Self::Metronome(_, request) => !matches!(request, ScheduleRequest::List(_)),
            Self::Scores(_, request) => {
                !matches!(request, ScoreRequest::Top(_) | ScoreRequest::Rank(_))
            }
            Self::Forget(_, request) => !request.dry_run,
            other => matches!(other, Self::Sanction(..)),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Answer {
    /// A notice about the node's journal, which is meant for that incarnation only.
    Journal(Incarnation, Notice),
    /// The vault is working off a backlog, so its answers are late and not lost. Told to every node.
    Behind,
    /// The number of the node's last grant.
    Granted(Serial, u64),
    Out(Serial, Out),
    Failed(Serial, Failure),
    /// Nothing has changed, and the question may succeed shortly.
    Later(Serial, Failure),
    /// The fields of a request's reply.
    Reply(Serial, Json),
    /// As `Reply`, for a request that has changed nothing, and so may still fail.
    Read(Serial, Json),
    Found(Serial, Summary),
    Map(MapNews),
    Record(RecordNews),
    Sanctioned(Serial, PlayerId, Sanction),
    /// A change, told to every node.
    Sanction(PlayerId, Sanction),
    /// All listed sanctions, told to a node when it opens its account.
    Sanctions(Vec<(PlayerId, Sanction)>),
    /// The nodes need the sanctions of these players no longer.
    Unlisted(Vec<PlayerId>),
    Searched(Serial, Search),
    /// The node must not go on with the record of that generation.
    Stale(PlayerId, Generation),
    /// Told to every node, which may have the player's data in its receipts.
    Deleted(PlayerId),
    /// The node should have its zone save the record of that generation, and let it rest.
    Recall(PlayerId, Generation),
    Mail(MailAnswer),
    Stock(Serial, StockPage),
}

impl Answer {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Journal(_, Notice::Grant(..)) | Self::Granted(..) | Self::Deleted(_) => {
                Lane::Records
            }
            // The notice of a player's mail must not come before the player.
            Self::Mail(MailAnswer::Waiting(_)) => Lane::Records,
            // A reply follows the news of every change that it has made or seen.
            Self::Map(_) | Self::Record(_) | Self::Reply(..) | Self::Read(..) | Self::Stock(..) => {
                Lane::Data
            }
            Self::Searched(..) => Lane::Data,
            Self::Mail(MailAnswer::Deliveries(_)) => Lane::Mail,
            Self::Journal(..)
            | Self::Behind
            | Self::Out(..)
            | Self::Failed(..)
            | Self::Later(..)
            | Self::Recall(..)
            | Self::Found(..)
            | Self::Sanctioned(..)
            | Self::Sanction(..)
            | Self::Sanctions(_)
            | Self::Unlisted(_)
            | Self::Stale(..) => Lane::Control,
        }
    }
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

/// A mute or a ban until that time, with its reason; one in the past lifts it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Penalty {
    Mute(UnixMs, String),
    Ban(UnixMs, String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub player: PlayerId,
    pub name: PlayerName,
    pub resting: bool,
    pub seen_at: Option<UnixMs>,
    pub last: Option<Place>,
}

/// The state of a vault, as its host tells every node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct VaultState {
    pub store: StoreId,
    /// The store was made from a backup.
    pub is_restored: bool,
    /// The store is from format 2, and some node has yet to hand in its players.
    pub is_upgrading: bool,
    /// A node that is no longer listed holds players.
    pub has_stranded: bool,
    pub quarantined: u64,
    #[serde(default)]
    pub schedules: usize,
    /// Counts the openings of a store in a database. A later opening has a higher number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<u64>,
}
