//! Objects and creatures. They are kept apart from the terrain, by the super-cell that they are in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Area, Spot, coordinate};
use crate::model::{Json, ThingId};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ThingKind {
    #[default]
    Object,
    Creature,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Thing {
    pub thing: ThingId,
    #[serde(default)]
    pub kind: ThingKind,
    #[serde(deserialize_with = "coordinate")]
    pub x: i64,
    #[serde(deserialize_with = "coordinate")]
    pub y: i64,
    pub data: Option<Json>,
}

impl Thing {
    pub fn spot(&self) -> Spot {
        Spot { x: self.x, y: self.y }
    }

    /// About what it takes in memory.
    pub fn size(&self) -> usize {
        128 + self.thing.as_str().len() + self.data.as_ref().map_or(0, Json::size)
    }
}

/// The things in one super-cell, in the order of their ids.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Things(Vec<Thing>);

impl Things {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(Thing::size).sum()
    }

    pub fn within(&self, area: Area) -> impl Iterator<Item = &Thing> {
        self.0.iter().filter(move |thing| area.contains(thing.spot()))
    }

    pub fn put(&mut self, thing: Thing) {
        match self.find(&thing.thing) {
            Ok(place) => self.0[place] = thing,
            Err(place) => self.0.insert(place, thing),
        }
    }

    pub fn take(&mut self, id: &ThingId) -> Option<Thing> {
        self.find(id).ok().map(|place| self.0.remove(place))
    }

    fn find(&self, id: &ThingId) -> Result<usize, usize> {
        self.0.binary_search_by(|thing| thing.thing.cmp(id))
    }
}
