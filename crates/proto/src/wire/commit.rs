//! `commit`: one change to players and to what they share.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instances::WorldSave;
use super::map::MapPlace;
use super::request::{Update, requests};
use super::scores::{ScoreSet, Standing};
use super::trade::{Move, Moved};
use crate::game::map::{MapName, ThingId, ThingKind};
use crate::model::{Json, RecordKey};

requests! {
    pub struct Commit {
        #[serde(default)]
        pub players: Vec<Update>,
        #[serde(default)]
        pub records: Vec<RecordWrite>,
        pub world: Option<WorldSave>,
        #[serde(default)]
        pub things: Vec<ThingChange>,
        #[serde(default)]
        pub scores: Vec<ScoreSet>,
        #[serde(default)]
        pub moves: Vec<Move>,
        /// The tasks that this commit carries out.
        #[serde(default)]
        pub done: Vec<u64>,
        pub reason: Option<String>,
    }

    /// Exactly one of `value`, `delete` and `check` must be given.
    #[derive(Clone, PartialEq, Serialize)]
    pub struct RecordWrite {
        pub key: RecordKey,
        /// The version that the zone has read.
        pub version: u64,
        #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
        pub value: Option<Json>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub delete: Option<bool>,
        /// The record stays as it is. The commit only depends on its version.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub check: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub ttl: Option<NonZeroU64>,
    }

    /// A thing to place, as in `map-place`, or with `take` one to take off its map.
    pub struct ThingChange {
        pub map: MapName,
        pub thing: ThingId,
        pub take: Option<bool>,
        pub kind: Option<ThingKind>,
        pub x: Option<i64>,
        pub y: Option<i64>,
        pub data: Option<Json>,
    }
}

impl Commit {
    /// Whether it may add a record, a container or a thing.
    pub fn grows(&self) -> bool {
        self.records.iter().any(|write| write.value.is_some())
            || self.things.iter().any(|change| change.take != Some(true))
            || self.moves.iter().flat_map(|it| &it.to).any(|to| to.container.is_some())
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Committed {
    /// The version that each of `records` has now, by its key.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub versions: BTreeMap<RecordKey, u64>,
    /// The new version of the world's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taken: Vec<MapPlace>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<Standing>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Moved>,
}
