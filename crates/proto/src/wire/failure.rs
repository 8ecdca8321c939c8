//! How a request fails: a code for programs, and a message for the person who reads their log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::limits::{Limit, named};
use crate::model::{Json, Name, PlayerName};

/// The `error` of a failed reply or of an `error` event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    AlreadyFinished,
    AlreadyMatched,
    AlreadyOnline,
    AlreadyQueued,
    AlreadyStarted,
    BadConfig,
    BadCredentials,
    BadFrame,
    BadRequest,
    BadTicket,
    Banned,
    Blocked,
    Busy,
    Cancelled,
    ClientOnly,
    Conflict,
    Forbidden,
    FrameTooLarge,
    HeartbeatTimeout,
    Impassable,
    InTransit,
    Muted,
    NameTaken,
    NoCatalogue,
    NoPower,
    NoRoom,
    NoSlot,
    NoSuchItem,
    NoSuchMail,
    NoSuchMap,
    NoSuchOffer,
    NoSuchPlayer,
    NoSuchQueue,
    NoSuchShop,
    NoSuchTemplate,
    NoSuchVersion,
    NoSuchWorld,
    NoVault,
    NodeUnreachable,
    NotAllowed,
    NotEnoughCoins,
    NotEnoughEnergy,
    NotForSale,
    NotHeld,
    NotInCatalogue,
    NotOnline,
    NotQueued,
    NotStarted,
    NotYours,
    OverLimit,
    PlayerUnreachable,
    Refused,
    RegionTaken,
    Replaced,
    SignInFirst,
    SignInTimeout,
    SlowConsumer,
    SoldOut,
    StartFailed,
    Timeout,
    TooHeavy,
    TooLarge,
    UnknownCommand,
    VaultUnreachable,
    WorldFull,
    WorldTaken,
    WorldUnreachable,
}

impl Code {
    #[doc(hidden)]
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            error: self,
            message: message.into(),
            records: None,
            state: None,
            items: None,
            detail: Map::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub error: Code,
    pub message: String,
    /// The records and the world's state that a `conflict` has found, and the items of `blocked`. They
    /// have a game's own JSON, which `detail` could change or fail to hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<Json>,
    #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub state: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<Json>,
    /// The fields that belong to this code, such as `already-online`'s `world`. The schema's
    /// `Details` has their types.
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

/// What the sender of a request can do about a count that is at its limit.
fn remedy(limit: Limit) -> &'static str {
    use named::*;
    match limit {
        ALL_CHARTS_BYTES | BOARDS | BOARD_SCORES | MAPS | PLAYER_OFFERS | SANCTIONS | SCHEDULES
        | SHOP_ITEMS => "remove some first",
        CHANNELS | SUBSCRIPTIONS => "unsubscribe from some first",
        CONNECTIONS | META_BYTES | SEATS | WORLDS => "spread the zones over more nodes",
        IMPORT_BYTES => "import a smaller part, and one at a time",
        JOURNAL_BYTES => "bring the vault back",
        _ => "ask again when there are fewer",
    }
}

impl Failure {
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.detail.insert(field.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Refuses `what` if its `size` is past `limit`.
    pub fn check_size(what: &str, size: usize, limit: Limit) -> Result<(), Self> {
        if size <= limit.value {
            return Ok(());
        }
        let message = format!("{what} has a size of {size}, past the limit {limit}; send less");
        Err(Code::TooLarge.because(message).with("limit", limit.name))
    }

    /// Refuses to have `count` of something, if that is past `limit`.
    pub fn check_count(what: &str, count: usize, limit: Limit) -> Result<(), Self> {
        if count <= limit.value {
            return Ok(());
        }
        let message = format!("too many {what}: the limit is {limit}; {}", remedy(limit));
        Err(Code::OverLimit.because(message).with("limit", limit.name))
    }

    pub fn check_not_blank(what: &str, name: &Name) -> Result<(), Self> {
        if name.is_blank() {
            let message = format!("the {what}'s name {name} is blank; use one that can be seen");
            return Err(Code::BadRequest.because(message));
        }
        Ok(())
    }

    /// For a name that a player does not have yet.
    pub fn check_player_name(name: &PlayerName) -> Result<(), Self> {
        if name.is_reversed() {
            let message = format!("the name {name} is shown backwards; take U+202E out of it");
            return Err(Code::BadRequest.because(message));
        }
        Self::check_not_blank("player", name)
    }

    pub fn check_text(what: &str, text: Option<&str>) -> Result<(), Self> {
        Self::check_size(what, text.map_or(0, str::len), named::TEXT_BYTES)
    }

    /// Holds a `state`, `data` or `meta` to its limits.
    pub fn check_body(what: &str, body: Option<&Json>) -> Result<(), Self> {
        body.map_or(Ok(()), |body| Self::check_json(what, body.as_str()))
    }

    pub fn check_json(what: &str, json: &str) -> Result<(), Self> {
        Self::check_size(what, json.len(), named::BODY_BYTES)?;
        let limit = named::BODY_LEVELS;
        if Json::nests_deeper(json, limit.value) {
            let message = format!("{what} nests deeper than the limit {limit}; flatten it");
            return Err(Code::TooLarge.because(message).with("limit", limit.name));
        }
        Ok(())
    }
}
