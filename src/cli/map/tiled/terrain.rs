//! Tile layers as cells. The layers are read twice: first for the tiles that they use, since a
//! tile's type may depend on the others, and then for their places.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::Layer;
use super::blocks::Block;
use super::element::Budget;
use super::grid::Grid;
use super::properties::Classes;
use super::tileset::{Tile, Tilesets};
use crate::cli::map::fields::{Style, set_field};
use crate::cli::typed::Notes;
use crate::game::map::{Cell, Legend, Patch, Spot, TypeId};
use crate::model::limits::named;

/// The cells between two looks at how much memory they take.
const CELLS_PER_CHECK: u64 = 1 << 19;

/// The tile layers of a map, from the top down, since the first cell at a spot is the one that counts.
pub struct Terrain<'a>(Vec<(&'a Layer<'a>, Vec<Block<'a>>)>);

impl<'a> Terrain<'a> {
    pub fn of(layers: &'a [Layer]) -> anyhow::Result<Self> {
        let layers = layers.iter().rev().filter(|layer| layer.element.tag == "layer");
        let layers = Vec::from_iter(layers.map(|layer| (layer, Block::all_of(layer.element))));
        let mut tiles = Budget::new(named::TILED_TILES);
        for (layer, blocks) in &layers {
            layer.doing(|| blocks.iter().try_for_each(|block| tiles.spend(block.area())))?;
        }
        Ok(Self(layers))
    }

    fn visit(
        &self,
        mut visit: impl FnMut(&Layer, Spot, u32) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.0.iter().try_for_each(|(layer, blocks)| {
            let mut tile = |spot, gid| visit(layer, spot, gid);
            layer.doing(|| blocks.iter().try_for_each(|block| block.visit(&mut tile)))
        })
    }

    /// The cell that each tile in use stands for, by its global id.
    pub fn meanings(
        &self,
        tilesets: &Tilesets,
        legend: &Legend,
        classes: &mut Classes,
        notes: &mut Notes,
    ) -> anyhow::Result<BTreeMap<u32, Cell>> {
        let mut types = BTreeMap::new();
        for (kind, known) in legend.types() {
            let name = known.cell.name.as_deref().unwrap_or_default();
            types.entry(name.to_ascii_lowercase()).or_insert(kind);
        }
        let (mut cells, mut untyped) = (BTreeMap::new(), Vec::new());
        self.visit(|_, _, gid| {
            if let Entry::Vacant(new) = cells.entry(gid) {
                let tile = tilesets.tile(gid)?;
                if new.insert(described(&tile, &types, classes, notes)?).kind.is_none() {
                    ensure!(untyped.len() <= TypeId::MAX.into(), TOO_MANY);
                    untyped.push((gid, tile));
                }
            }
            Ok(())
        })?;
        number(&mut cells, untyped, tilesets.tile_count(), notes)?;
        Ok(cells)
    }

    /// Returns the cells, and how many they are.
    pub fn draw(
        &self,
        grid: &Grid,
        meanings: &BTreeMap<u32, Cell>,
    ) -> anyhow::Result<(Patch, u64)> {
        let (mut patch, mut count) = (Patch::default(), 0);
        self.visit(|layer, spot, gid| {
            if patch.add(grid.shifted(spot, layer.offset)?, &meanings[&gid]) {
                count += 1;
                if count % CELLS_PER_CHECK == 0 {
                    Budget::new(named::IMPORT_BYTES).spend(patch.size())?;
                }
            }
            Ok(())
        })?;
        Ok((patch, count))
    }
}

const TOO_MANY: &str = "it uses more tiles than a map has types; give some a property `type`";

/// What a tile's class and properties say of its cells. A game may use the same names for something
/// else, such as `monster` for which one, so a value that does not fit is skipped.
fn described(
    tile: &Tile,
    types: &BTreeMap<String, TypeId>,
    classes: &mut Classes,
    notes: &mut Notes,
) -> anyhow::Result<Cell> {
    let named = |name: &str| types.get(&name.trim().to_ascii_lowercase()).copied();
    let mut cell = Cell { kind: named(tile.class()), ..Cell::default() };
    for (name, value) in
        classes.defaults(tile.class(), "tile")?.into_iter().chain(tile.properties())
    {
        let text = if let Value::String(text) = value { text } else { value.to_string() };
        let field = name.to_lowercase();
        match set_field(&mut cell, &field, &text, Style::default()) {
            Ok(()) => {}
            Err(_) if text.is_empty() => {}
            Err(_) if field == "type" && named(&text).is_some() => cell.kind = named(&text),
            Err(why) => notes.add(format!(
                "skipped the property {name} of a tile in the tileset {:?}: {why}",
                tile.set.name
            )),
        }
    }
    Ok(cell)
}

/// Gives each of the `untyped` tiles its number as its type, or a spare type if another tile has the
/// same number or it is too high.
fn number(
    cells: &mut BTreeMap<u32, Cell>,
    mut untyped: Vec<(u32, Tile)>,
    tile_count: u64,
    notes: &mut Notes,
) -> anyhow::Result<()> {
    untyped.sort_by_key(|(gid, tile)| (tile.is_past_count, *gid));
    let mut taken = BTreeSet::new();
    let mut give = |gid: &u32, kind| cells.get_mut(gid).map(|cell| cell.kind = Some(kind));
    untyped.retain(|(gid, tile)| {
        let own = TypeId::try_from(tile.number).ok().filter(|kind| taken.insert(*kind));
        own.and_then(|kind| give(gid, kind)).is_none()
    });
    taken.extend(cells.values().filter_map(|cell| cell.kind));
    // The standard types have meanings, so a spare one is never among them while others are free.
    let standard = Legend::default().types().count() as u64;
    let start = TypeId::try_from(tile_count.max(standard)).unwrap_or(TypeId::MAX);
    let mut spare = (start..=TypeId::MAX).chain((1..start).rev()).filter(|it| !taken.contains(it));
    for (gid, Tile { set, id, number, .. }) in untyped {
        let kind = spare.next().context(TOO_MANY)?;
        cells.entry(gid).or_default().kind = Some(kind);
        notes.add(format!(
            "tile {id} of the tileset {:?} has the type {kind}, since {number} is taken or too \
             high; its property `type` can set another",
            set.name
        ));
    }
    Ok(())
}
