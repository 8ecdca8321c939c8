//! A cell: as it is set, with gaps that its type fills, and as it is shown, with none.

use std::cmp::Ordering;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Fault, Spot, coordinate};
use crate::model::limits::{TEXT_BYTES, named};

pub type TypeId = u16;

/// The one type that the mesh itself acts on.
pub const IMPASSABLE: TypeId = 0;

/// 0 or 1.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "u8", into = "u8")]
pub struct Flag(pub bool);

impl TryFrom<u8> for Flag {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        (number <= 1).then_some(Self(number == 1)).ok_or("`monster` and `player` are 0 or 1")
    }
}

impl From<Flag> for u8 {
    fn from(flag: Flag) -> Self {
        flag.0.into()
    }
}

/// What multiplies the chance of a find: a finite number that is not negative.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Factor(f64);

impl Factor {
    pub const ONE: Self = Self(1.0);

    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Factor {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let valid = number.is_finite() && number >= 0.0;
        valid.then_some(Self(number.abs())).ok_or("`item` and `coin` are numbers from 0 up")
    }
}

impl Eq for Factor {}

impl Ord for Factor {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Factor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Factor {
    /// A whole number stays one, for the games that read it into an integer.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as u32 {
            whole if f64::from(whole) == self.0 => serializer.serialize_u32(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}

/// What is said of a cell. An empty text says nothing, since a CSV file could not tell the two apart.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<TypeId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desc: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monster: Option<Flag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub player: Option<Flag>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Factor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coin: Option<Factor>,
}

impl Cell {
    pub fn of_type(kind: TypeId) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    fn texts(&self) -> impl Iterator<Item = &Arc<str>> {
        [&self.name, &self.desc, &self.image].into_iter().flatten()
    }

    pub(super) fn check_texts(&self) -> Result<(), Fault> {
        if self.texts().any(|text| text.len() > TEXT_BYTES) {
            let what = "a `name`, `desc` or `image`";
            return Err(Fault::TooLarge { what, limit: named::TEXT_BYTES });
        }
        Ok(())
    }

    /// About what it takes in memory.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.texts().map(|text| 16 + text.len()).sum::<usize>()
    }

    /// This cell, with its gaps filled from `base`. An empty text removes that of `base`.
    pub(super) fn over(self, base: &Self) -> Self {
        Self {
            kind: self.kind.or(base.kind),
            name: text_over(self.name, &base.name),
            desc: text_over(self.desc, &base.desc),
            image: text_over(self.image, &base.image),
            monster: self.monster.or(base.monster),
            player: self.player.or(base.player),
            item: self.item.or(base.item),
            coin: self.coin.or(base.coin),
        }
    }

    /// A cell of the type of `plain`, with only what this one says otherwise.
    pub(super) fn beyond(&self, plain: &Shown) -> Self {
        let text = |own: &Option<Arc<str>>, plain: &str| {
            own.clone().filter(|own| !own.is_empty() && **own != *plain)
        };
        Self {
            kind: Some(plain.kind),
            name: text(&self.name, plain.name),
            desc: text(&self.desc, plain.desc),
            image: text(&self.image, plain.image),
            monster: self.monster.filter(|own| *own != plain.monster),
            player: self.player.filter(|own| *own != plain.player),
            item: self.item.filter(|own| *own != plain.item),
            coin: self.coin.filter(|own| *own != plain.coin),
        }
    }
}

pub(super) fn text_over(own: Option<Arc<str>>, base: &Option<Arc<str>>) -> Option<Arc<str>> {
    own.or_else(|| base.clone()).filter(|text| !text.is_empty())
}

/// An entry of `map-set`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CellAt {
    #[serde(deserialize_with = "coordinate")]
    pub x: i64,
    #[serde(deserialize_with = "coordinate")]
    pub y: i64,
    #[serde(flatten)]
    pub cell: Cell,
}

/// A cell of a view.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Shown<'a> {
    pub x: i64,
    pub y: i64,
    #[serde(rename = "type")]
    pub kind: TypeId,
    pub name: &'a str,
    pub desc: &'a str,
    pub image: &'a str,
    pub monster: Flag,
    pub player: Flag,
    pub item: Factor,
    pub coin: Factor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub npc: Option<&'a str>,
}

impl<'a> Shown<'a> {
    /// A cell of which nothing is said but the type.
    pub(super) fn bare(Spot { x, y }: Spot, kind: TypeId) -> Self {
        let (monster, player, item, coin) = (Flag(false), Flag(true), Factor::ONE, Factor::ONE);
        Self { x, y, kind, name: "", desc: "", image: "", monster, player, item, coin, npc: None }
    }

    pub(super) fn amend(&mut self, cell: &'a Cell) {
        self.name = cell.name.as_deref().unwrap_or(self.name);
        self.desc = cell.desc.as_deref().unwrap_or(self.desc);
        self.image = cell.image.as_deref().unwrap_or(self.image);
        self.monster = cell.monster.unwrap_or(self.monster);
        self.player = cell.player.unwrap_or(self.player);
        self.item = cell.item.unwrap_or(self.item);
        self.coin = cell.coin.unwrap_or(self.coin);
    }

    pub fn text_bytes(&self) -> usize {
        self.name.len() + self.desc.len() + self.image.len() + self.npc.map_or(0, str::len)
    }
}
