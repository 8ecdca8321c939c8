//! Where a course puts a player, by the node's own arithmetic.

use serde::{Deserialize, Serialize};

use crate::game::course::{self, Real};

/// The `course` of a `wtl` or a `d3`, read from its JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Course(course::Course);

/// A position, in the game's own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl Course {
    /// The position at `time`, in milliseconds since 1970.
    pub fn position_at(&self, time: f64) -> Point {
        let course::Point { x: Real(x), y: Real(y), z: Real(z) } = self.0.position(Real(time));
        Point { x, y, z }
    }
}
