//! Whole coordinates: of a cell, of a rectangle, and of the super-cell that holds a cell.

use std::fmt;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::Fault;
use crate::model::limits::{MAP_COORDINATE, VIEW_RADIUS};

/// The cells along one side of a super-cell.
pub const SIDE: usize = 64;

const STEP: i64 = SIDE as i64;
const EDGE: i64 = MAP_COORDINATE as i64;

// So that a view never touches more than two super-cells each way.
const _: () = assert!(2 * VIEW_RADIUS <= SIDE);

fn on_the_map(coordinate: i64) -> Result<i64, Fault> {
    (-EDGE..EDGE).contains(&coordinate).then_some(coordinate).ok_or(Fault::OffTheMap)
}

/// Reads the `x` or `y` of a cell.
pub fn coordinate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    on_the_map(i64::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// Where a cell is. Spots sort as rows are read: by `y`, then by `x`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Spot {
    #[serde(deserialize_with = "coordinate")]
    pub y: i64,
    #[serde(deserialize_with = "coordinate")]
    pub x: i64,
}

impl Spot {
    pub fn new(x: i64, y: i64) -> Result<Self, Fault> {
        Ok(Self { x: on_the_map(x)?, y: on_the_map(y)? })
    }

    pub fn corner(self) -> Corner {
        Corner(Self { x: self.x - self.x.rem_euclid(STEP), y: self.y - self.y.rem_euclid(STEP) })
    }

    /// Its column and row within its super-cell.
    pub(super) fn inside(self) -> (usize, usize) {
        (self.x.rem_euclid(STEP) as usize, self.y.rem_euclid(STEP) as usize)
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x {}, y {}", self.x, self.y)
    }
}

/// Names a super-cell, by its lowest cell.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "Spot")]
pub struct Corner(Spot);

impl Corner {
    pub fn spot(self) -> Spot {
        self.0
    }

    pub fn area(self) -> Area {
        Area { low: self.0, high: Spot { x: self.0.x + STEP - 1, y: self.0.y + STEP - 1 } }
    }
}

impl TryFrom<Spot> for Corner {
    type Error = String;

    fn try_from(spot: Spot) -> Result<Self, String> {
        let corner = Some(spot.corner()).filter(|corner| corner.0 == spot);
        corner.ok_or_else(|| format!("the `x` and `y` of a corner are multiples of {SIDE}"))
    }
}

/// A rectangle of at least one cell, with both its ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Area {
    pub low: Spot,
    pub high: Spot,
}

impl Area {
    pub fn new(low: Spot, width: NonZeroU64, height: NonZeroU64) -> Result<Self, Fault> {
        let end = |start: i64, length: NonZeroU64| start.saturating_add_unsigned(length.get() - 1);
        Ok(Self { low, high: Spot::new(end(low.x, width), end(low.y, height))? })
    }

    pub fn around(centre: Spot, radius: u32) -> Result<Self, Fault> {
        let moved = |by: i64| Spot::new(centre.x + by, centre.y + by);
        Ok(Self { low: moved(-i64::from(radius))?, high: moved(radius.into())? })
    }

    pub fn of(spot: Spot) -> Self {
        Self { low: spot, high: spot }
    }

    /// The least that holds both.
    pub fn with(self, other: Self) -> Self {
        Self {
            low: Spot { x: self.low.x.min(other.low.x), y: self.low.y.min(other.low.y) },
            high: Spot { x: self.high.x.max(other.high.x), y: self.high.y.max(other.high.y) },
        }
    }

    pub fn contains(self, spot: Spot) -> bool {
        self.overlaps(Self::of(spot))
    }

    pub fn overlaps(self, other: Self) -> bool {
        (self.low.x <= other.high.x && other.low.x <= self.high.x)
            && (self.low.y <= other.high.y && other.low.y <= self.high.y)
    }

    /// From the lowest `y`, each from the lowest `x`.
    pub fn rows(self) -> impl Iterator<Item = impl Iterator<Item = Spot>> {
        (self.low.y..=self.high.y)
            .map(move |y| (self.low.x..=self.high.x).map(move |x| Spot { x, y }))
    }

    /// The super-cells that it touches.
    pub fn corners(self) -> impl Iterator<Item = Corner> {
        let first = self.low.corner().0;
        (first.y..=self.high.y).step_by(SIDE).flat_map(move |y| {
            (first.x..=self.high.x).step_by(SIDE).map(move |x| Corner(Spot { x, y }))
        })
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x {} to {}, y {} to {}", self.low.x, self.high.x, self.low.y, self.high.y)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_view_touches_at_most_four_super_cells() {
        for at in -2 * STEP..2 * STEP {
            let view = Area::around(Spot { x: at, y: -at }, VIEW_RADIUS as u32).unwrap();
            let corners = Vec::from_iter(view.corners());
            assert!(corners.len() <= 4, "around {at}");
            assert!(view.rows().flatten().all(|spot| corners.contains(&spot.corner())));
        }
    }
}
