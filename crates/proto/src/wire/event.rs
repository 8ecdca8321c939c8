//! The fields of each event, beside `from` and `status`. One that goes to a channel also gets
//! `channel` and `seq`, from the subscriber's node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::mail::LetterFor;
use super::request::Volume;
use crate::model::{Epoch, Json, NodeName, PlayerId, PlayerName, UnixMs, WorldName};

pub trait Event: Serialize {
    /// Its `from`.
    const NAME: &'static str;
}

macro_rules! events {
    ($($name:literal => $type:ident $fields:tt)*) => {$(
        #[derive(Debug, Serialize, JsonSchema)]
        pub struct $type<'a> $fields

        impl Event for $type<'_> {
            const NAME: &'static str = $name;
        }
    )*};
}

pub(super) use events;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Traveller {
    pub player: PlayerId,
    pub name: PlayerName,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EvictReason {
    Kicked,
    Superseded,
}

/// Of a traced packet, as the node sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    In,
    Out,
}

/// The fields of every event on `$worlds`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WorldOn<'a> {
    pub world: &'a WorldName,
    pub node: &'a NodeName,
}

/// The fields of every event on `$players`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PlayerIn<'a> {
    pub player: &'a PlayerId,
    pub name: &'a PlayerName,
    pub world: &'a WorldName,
    pub node: &'a NodeName,
    pub epoch: Epoch,
}

events! {
    "call" => Call {
        pub call: u64,
        pub world: &'a WorldName,
        pub data: &'a Json,
    }
    "world-superseded" => WorldSuperseded {
        pub world: &'a WorldName,
    }
    "world-replaced" => WorldReplaced {
        pub world: &'a WorldName,
    }
    "world-stopping" => WorldStopping {
        pub world: &'a WorldName,
        pub deadline: UnixMs,
    }
    "world-restarting" => WorldRestarting {
        pub world: &'a WorldName,
        pub deadline: UnixMs,
    }
    "handshake" => Handshake {
        pub handoff: u64,
        pub world: &'a WorldName,
        pub from_world: &'a Option<WorldName>,
        pub data: &'a Option<Json>,
        pub players: &'a [Traveller],
    }
    "evict" => Evict {
        pub player: &'a PlayerId,
        pub epoch: Epoch,
        pub world: &'a WorldName,
        pub reason: EvictReason,
        /// They are kicked by another login, not by an operator, a ban or a drain.
        pub by_login: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub deadline: Option<UnixMs>,
    }
    "mail" => Mail {
        #[serde(flatten)]
        pub about: LetterFor<'a>,
    }
    "gift" => Gift {
        #[serde(flatten)]
        pub about: LetterFor<'a>,
    }
    "speech" => Speech {
        pub player: &'a PlayerId,
        pub name: &'a PlayerName,
        pub world: &'a WorldName,
        pub speech: &'a str,
        pub vol: Volume,
        pub key: &'a Option<Json>,
        /// Only a kept line has this id, which it also has in `channel-history`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub line: Option<u64>,
    }
    "message" => Message {
        pub data: &'a RawValue,
        /// As in [`Speech`].
        #[serde(skip_serializing_if = "Option::is_none")]
        pub line: Option<u64>,
    }
    "gap" => Gap {
        pub node: &'a NodeName,
    }
    "whisper" => Whisper {
        pub to: &'a PlayerId,
        pub player: &'a PlayerId,
        pub name: &'a PlayerName,
        pub speech: &'a str,
    }
    "wall" => Wall {
        pub speech: &'a str,
    }
    "draining" => Draining {
        pub node: &'a NodeName,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub deadline: Option<UnixMs>,
    }
    "drain-cancelled" => DrainCancelled {
        pub node: &'a NodeName,
    }
    "vault-away" => VaultAway {
        pub node: &'a NodeName,
        /// False on a node that acknowledges saves from its own disk meanwhile.
        pub saves_wait: bool,
    }
    "vault-back" => VaultBack {
        pub node: &'a NodeName,
    }
    "trace" => Trace {
        pub world: &'a WorldName,
        pub direction: Direction,
        pub packet: &'a RawValue,
    }
    "node-up" => NodeUp {
        pub node: &'a NodeName,
    }
    "node-down" => NodeDown {
        pub node: &'a NodeName,
    }
    "world-up" => WorldUp {
        #[serde(flatten)]
        pub about: WorldOn<'a>,
    }
    "world-down" => WorldDown {
        #[serde(flatten)]
        pub about: WorldOn<'a>,
    }
    "player-online" => PlayerOnline {
        #[serde(flatten)]
        pub about: PlayerIn<'a>,
    }
    "player-moved" => PlayerMoved {
        #[serde(flatten)]
        pub about: PlayerIn<'a>,
    }
    "player-offline" => PlayerOffline {
        #[serde(flatten)]
        pub about: PlayerIn<'a>,
    }
}
