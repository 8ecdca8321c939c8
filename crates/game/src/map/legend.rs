//! A map's types and its default cell: what fills the gaps in every other cell.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cell::text_over;
use super::{Cell, Fault, Shown, Spot, TypeId};
use crate::model::limits::{TEXT_BYTES, named};

const GRASSLAND: TypeId = 1;
const SHOP: TypeId = 4;

/// The name and the colour of each type that a new map has.
const STANDARD: [(&str, u32); 12] = [
    ("impassable", 0x2b303b),
    ("Grassland", 0x9cc472),
    ("Forest", 0x3f7d4b),
    ("Arena", 0xc9563f),
    ("Shop", 0xe8b83d),
    ("Market", 0xe88a3c),
    ("Bank", 0xaeb6c2),
    ("Tavern", 0x9b6a43),
    ("Temple", 0xf2ecdc),
    ("Workshop", 0x66788f),
    ("Clan Castle", 0x8a5fb0),
    ("Major City", 0xd46f9d),
];

/// The red, green and blue in which a type is drawn, wherever the mesh draws a map.
pub fn color(kind: TypeId) -> [u8; 3] {
    // The golden ratio's bits give neighbouring types unlike colours; the mask keeps them mid-toned.
    let spread = || ((u32::from(kind).wrapping_mul(0x9e37_79b9) >> 8) & 0x7f7f7f) + 0x505050;
    let standard = STANDARD.get(usize::from(kind)).map(|(_, color)| *color);
    let [_, red, green, blue] = standard.unwrap_or_else(spread).to_be_bytes();
    [red, green, blue]
}

/// What all cells of one type have, unless they say otherwise.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CellType {
    #[serde(flatten)]
    pub cell: Cell,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub npc: Option<Arc<str>>,
}

impl CellType {
    fn named(kind: TypeId, name: Arc<str>) -> Self {
        Self { cell: Cell { name: Some(name), ..Cell::of_type(kind) }, npc: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    /// What it says beside its type holds for every cell of that type.
    default: Cell,
    types: BTreeMap<TypeId, CellType>,
}

impl Default for Legend {
    fn default() -> Self {
        let types = (0..).zip(STANDARD).map(|(kind, (name, _))| {
            let npc = (kind == SHOP).then(|| "blacksmith".into());
            (kind, CellType { npc, ..CellType::named(kind, name.into()) })
        });
        Self { default: Cell::of_type(GRASSLAND), types: types.collect() }
    }
}

impl Legend {
    pub fn default_cell(&self) -> &Cell {
        &self.default
    }

    pub fn types(&self) -> impl Iterator<Item = (TypeId, &CellType)> {
        self.types.iter().map(|(kind, defined)| (*kind, defined))
    }

    /// Adds a type, or changes the fields that are given.
    pub fn define(&mut self, given: CellType) -> Result<(), Fault> {
        given.cell.check_texts()?;
        if given.npc.as_ref().is_some_and(|npc| npc.len() > TEXT_BYTES) {
            return Err(Fault::TooLarge { what: "an `npc`", limit: named::TEXT_BYTES });
        }
        let kind = given.cell.kind.ok_or(Fault::NamelessType)?;
        let old = self.types.get(&kind).cloned().unwrap_or_default();
        let new =
            CellType { cell: given.cell.over(&old.cell), npc: text_over(given.npc, &old.npc) };
        if new.cell.name.is_none() {
            return Err(Fault::NamelessType);
        }
        self.types.insert(kind, new);
        Ok(())
    }

    pub fn set_default(&mut self, cell: Cell) -> Result<(), Fault> {
        self.check(&cell)?;
        self.default = cell.over(&Cell::of_type(GRASSLAND));
        Ok(())
    }

    /// Adds the type of an imported cell, under the cell's name. Returns it if it was new.
    pub fn adopt(&mut self, cell: &Cell) -> Option<TypeId> {
        let kind = cell.kind.filter(|kind| !self.types.contains_key(kind))?;
        let name = text_over(cell.name.clone(), &None);
        let name = name.unwrap_or_else(|| format!("Type {kind}").into());
        self.types.insert(kind, CellType::named(kind, name));
        Some(kind)
    }

    pub fn check(&self, cell: &Cell) -> Result<(), Fault> {
        match cell.kind {
            Some(kind) if !self.types.contains_key(&kind) => Err(Fault::UnknownType(kind)),
            _ => cell.check_texts(),
        }
    }

    pub fn type_of(&self, cell: Option<&Cell>) -> TypeId {
        cell.and_then(|cell| cell.kind).or(self.default.kind).unwrap_or(GRASSLAND)
    }

    /// The cell at `spot`, given what is stored there.
    pub fn show<'a>(&'a self, spot: Spot, stored: Option<&'a Cell>) -> Shown<'a> {
        let mut shown = self.plain(spot, self.type_of(stored));
        stored.into_iter().for_each(|cell| shown.amend(cell));
        shown
    }

    fn plain(&self, spot: Spot, kind: TypeId) -> Shown<'_> {
        let mut shown = Shown::bare(spot, kind);
        if let Some(defined) = self.types.get(&kind) {
            shown.amend(&defined.cell);
            shown.npc = defined.npc.as_deref();
        }
        if self.default.kind == Some(kind) {
            shown.amend(&self.default);
        }
        shown
    }

    /// The least that must be stored for `cell`: nothing, if it is the default.
    pub(super) fn reduce(&self, cell: &Cell) -> Option<Cell> {
        let reduced = cell.beyond(&self.plain(Spot { x: 0, y: 0 }, self.type_of(Some(cell))));
        (reduced != Cell::of_type(self.type_of(None))).then_some(reduced)
    }
}
