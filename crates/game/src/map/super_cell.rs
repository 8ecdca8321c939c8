//! Terrain, a square of [`SIDE`] by [`SIDE`] cells at a time.
//!
//! A super-cell lists each distinct cell once, in its palette, and has rows of indexes into that:
//! 1 for the first, and 0 where nothing is stored. Zeros at the end of a row are left out. As JSON
//! a row is a text with one character a cell, `0` plus the index, so most cells take one byte.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Area, Cell, CellAt, Corner, Fault, Legend, SIDE, Spot, TypeId};

type Index = u16;

const ZERO: u32 = '0' as u32;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Written<Vec<Cell>>")]
#[schemars(into = "Written<Vec<Cell>>")]
pub struct SuperCell {
    palette: Vec<Cell>,
    rows: Vec<Vec<Index>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written<P> {
    palette: P,
    rows: Vec<String>,
}

impl Serialize for SuperCell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let letter = |index: &Index| char::from_u32(ZERO + u32::from(*index));
        let rows = self.rows.iter().map(|row| row.iter().filter_map(letter).collect());
        Written { palette: &self.palette, rows: rows.collect() }.serialize(serializer)
    }
}

impl TryFrom<Written<Vec<Cell>>> for SuperCell {
    type Error = String;

    fn try_from(Written { palette, rows }: Written<Vec<Cell>>) -> Result<Self, String> {
        let index = |letter: char| {
            let index = Index::try_from(u32::from(letter).checked_sub(ZERO)?).ok()?;
            (usize::from(index) <= palette.len()).then_some(index)
        };
        let rows = rows.iter().map(|row| row.chars().map(index).collect()).collect::<Option<_>>();
        let rows: Vec<Vec<_>> = rows.ok_or("`rows` names a cell that is not in `palette`")?;
        let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
        if rows.len().max(widest) > SIDE || palette.len() > SIDE * SIDE {
            return Err(format!("a super-cell has at most {SIDE} rows of {SIDE} cells"));
        }
        Ok(Self { palette, rows })
    }
}

impl SuperCell {
    pub fn is_empty(&self) -> bool {
        self.palette.is_empty()
    }

    pub fn palette(&self) -> &[Cell] {
        &self.palette
    }

    /// About what it takes in memory.
    pub fn size(&self) -> usize {
        let rows = self.rows.iter().map(|row| 40 + size_of::<Index>() * row.capacity());
        rows.chain(self.palette.iter().map(Cell::size)).sum()
    }

    /// What is stored at a spot that lies in this super-cell.
    pub fn get(&self, spot: Spot) -> Option<&Cell> {
        let (column, row) = spot.inside();
        self.place(column, row).map(|place| &self.palette[place])
    }

    /// The stored cells of its row `row`, if it lies at `corner`.
    pub fn row(&self, corner: Corner, row: usize) -> impl Iterator<Item = (Spot, &Cell)> {
        let Spot { x, y } = corner.spot();
        let spots = (x..).take(self.width(row)).map(move |x| Spot { x, y: y + row as i64 });
        spots.filter_map(|spot| Some((spot, self.get(spot)?)))
    }

    /// This super-cell with the cells of `patch` in place of its own.
    pub fn patched(&self, patch: &Self, legend: &Legend) -> Self {
        let mut builder = Builder::default();
        // Each entry of a palette is looked up once, however many cells have it.
        let (mut kept, mut added) =
            (vec![None; self.palette.len()], vec![None; patch.palette.len()]);
        for row in 0..self.rows.len().max(patch.rows.len()) {
            for column in 0..self.width(row).max(patch.width(row)) {
                let index = match (patch.place(column, row), self.place(column, row)) {
                    (Some(place), _) => *added[place].get_or_insert_with(|| {
                        legend.reduce(&patch.palette[place]).map_or(0, |cell| builder.index(&cell))
                    }),
                    (None, Some(place)) => {
                        *kept[place].get_or_insert_with(|| builder.index(&self.palette[place]))
                    }
                    (None, None) => 0,
                };
                if index != 0 {
                    builder.put(column, row, index);
                }
            }
        }
        builder.drawn
    }

    fn width(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, Vec::len)
    }

    /// Where a stored cell is in the palette.
    fn place(&self, column: usize, row: usize) -> Option<usize> {
        usize::from(*self.rows.get(row)?.get(column)?).checked_sub(1)
    }
}

/// Builds a super-cell. No cell is set twice, so the palette has no more entries than the square
/// has cells.
#[derive(Debug, Default)]
struct Builder {
    drawn: SuperCell,
    indexes: BTreeMap<Cell, Index>,
}

impl Builder {
    fn index(&mut self, cell: &Cell) -> Index {
        self.indexes.get(cell).copied().unwrap_or_else(|| {
            self.drawn.palette.push(cell.clone());
            let index = self.drawn.palette.len() as Index;
            self.indexes.insert(cell.clone(), index);
            index
        })
    }

    fn put(&mut self, column: usize, row: usize, index: Index) {
        let rows = &mut self.drawn.rows;
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        let row = &mut rows[row];
        row.resize(row.len().max(column + 1), 0);
        row[column] = index;
    }
}

/// Cells that are to be set, gathered by super-cell.
#[derive(Debug, Default)]
pub struct Patch(BTreeMap<Corner, Builder>);

impl Patch {
    /// Of two cells at one spot, the later counts.
    pub fn of_cells(cells: &[CellAt]) -> Self {
        let mut patch = Self::default();
        for CellAt { x, y, cell } in cells.iter().rev() {
            patch.add(Spot { x: *x, y: *y }, cell);
        }
        patch
    }

    /// A block of plain cells from `low`, row after row.
    pub fn of_terrain(low: Spot, width: NonZeroU64, types: &[TypeId]) -> Result<Self, Fault> {
        let count = types.len();
        let height = NonZeroU64::new(count as u64 / width).filter(|_| count as u64 % width == 0);
        let height = height.ok_or(Fault::Ragged { count, width: width.get() })?;
        let mut patch = Self::default();
        for (spot, kind) in Area::new(low, width, height)?.rows().flatten().zip(types) {
            patch.add(spot, &Cell::of_type(*kind));
        }
        Ok(patch)
    }

    /// Adds a cell and returns true, unless the patch has one at that spot already.
    pub fn add(&mut self, spot: Spot, cell: &Cell) -> bool {
        let (builder, (column, row)) = (self.0.entry(spot.corner()).or_default(), spot.inside());
        let is_free = builder.drawn.place(column, row).is_none();
        if is_free {
            let index = builder.index(cell);
            builder.put(column, row, index);
        }
        is_free
    }

    /// About what its super-cells take in memory. This looks at each of them.
    pub fn size(&self) -> usize {
        self.0.values().map(|builder| builder.drawn.size()).sum()
    }

    pub fn into_super_cells(self) -> impl ExactSizeIterator<Item = (Corner, SuperCell)> {
        self.0.into_iter().map(|(corner, builder)| (corner, builder.drawn))
    }
}
