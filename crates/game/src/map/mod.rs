//! An endless map of cells, which stores only what differs from its default cell.
//!
//! A map is a [`Chart`], which is small and known everywhere, and any number of [`SuperCell`]s and
//! their [`Things`], which are read where they are needed. The vault and the caches change a map
//! with the same functions, so that one change has one result.

mod cell;
mod chart;
mod grid;
mod ground;
mod legend;
mod super_cell;
mod things;

pub use self::cell::{Cell, CellAt, Factor, Flag, IMPASSABLE, Shown, TypeId};
pub use self::chart::{Chart, Region};
pub use self::grid::{Area, Corner, SIDE, Spot, coordinate};
pub use self::ground::{CellSize, Ground, Plane};
pub use self::legend::{CellType, Legend, color};
pub use self::super_cell::{Patch, SuperCell};
pub use self::things::{Thing, ThingKind, Things};

use crate::model::WorldName;
use crate::model::limits::{Limit, named};
pub use crate::model::{MapName, ThingId};

/// Why a map refuses a value.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error(
        "it reaches past the edge of every map, at ±{}; stay within that",
        named::MAP_COORDINATE
    )]
    OffTheMap,
    #[error("{what} is past the limit {limit}; send less")]
    TooLarge { what: &'static str, limit: Limit },
    #[error("the map has no type {0}; add it to the `types` of `map-create`")]
    UnknownType(TypeId),
    #[error("each of `types` needs its `type`, and a new one a `name` too")]
    NamelessType,
    #[error("`types` has {count} cells, which is not a whole number of rows of `width` {width}")]
    Ragged { count: usize, width: u64 },
    #[error("the region of {world} covers part of it: {area}")]
    Overlap { world: WorldName, area: Area },
}
