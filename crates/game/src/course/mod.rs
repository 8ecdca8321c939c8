//! Courses: a path, a start and a speed, which fix a walker's position at every instant.
//!
//! The client libraries do the same arithmetic, as `docs/movement.md` gives it, so no step of it may
//! change. Every number is checked where it is parsed, and so no position is ever infinite.

mod facing;
mod number;
mod shorthand;

use std::iter;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

pub use self::facing::Facing;
pub use self::number::{Real, Speed};
pub use self::shorthand::Shorthand;
use crate::model::Position;

/// The straight pieces that stand for one segment of a curve.
const CHORDS: u32 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Point {
    pub x: Real,
    pub y: Real,
    pub z: Real,
}

impl From<Point> for Position {
    fn from(point: Point) -> Self {
        let [x, y, z] =
            [point.x, point.y, point.z].map(|real| serde_json::json!(real).as_number().cloned());
        Self { x, y, z }
    }
}

impl Point {
    /// Adds to each coordinate what `part` makes of its difference from `goal`.
    fn toward(self, goal: Self, part: impl Fn(f64) -> f64) -> Self {
        let axis = |Real(from), Real(to)| Real(from + part(to - from));
        Self { x: axis(self.x, goal.x), y: axis(self.y, goal.y), z: axis(self.z, goal.z) }
    }

    fn distance(self, other: Self) -> f64 {
        let [x, y, z] = [other.x.0 - self.x.0, other.y.0 - self.y.0, other.z.0 - self.z.0];
        (x * x + y * y + z * z).sqrt()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Line {
    pub start_point: Point,
    pub end_point: Point,
    pub start_time: Real,
    #[serde(default)]
    pub speed: Speed,
}

/// Cubic Bézier segments, each of which starts where the one before it ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Curve {
    #[serde(deserialize_with = "whole_segments")]
    points: Vec<Point>,
    start_time: Real,
    #[serde(default)]
    speed: Speed,
}

fn whole_segments<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Point>, D::Error> {
    let points = Vec::deserialize(deserializer)?;
    if points.len() < 4 || points.len() % 3 != 1 {
        let expected = "4, 7, 10, … points: a start, and three for each segment";
        return Err(de::Error::invalid_length(points.len(), &expected));
    }
    Ok(points)
}

impl Curve {
    pub fn points(&self) -> &[Point] {
        &self.points
    }
}

/// The corners of one segment, without its start.
fn flatten(segment: &[Point]) -> impl Iterator<Item = Point> + use<> {
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| segment[index]);
    let inner = (1..CHORDS).map(move |step| {
        let t = f64::from(step) / f64::from(CHORDS);
        let mix = |p: Point, q| p.toward(q, |difference| difference * t);
        mix(mix(mix(a, b), mix(b, c)), mix(mix(b, c), mix(c, d)))
    });
    inner.chain([d])
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Course {
    Line(Line),
    Curve(Curve),
}

impl Course {
    fn start(&self) -> Point {
        match self {
            Self::Line(line) => line.start_point,
            Self::Curve(curve) => curve.points[0],
        }
    }

    /// The corners of the path, from its start to its end: two at least. The walker goes straight
    /// from each to the next.
    pub fn polyline(&self) -> impl Iterator<Item = Point> {
        let (controls, end) = match self {
            Self::Line(line) => (&[][..], Some(line.end_point)),
            Self::Curve(curve) => (curve.points(), None),
        };
        iter::once(self.start()).chain(controls.windows(4).step_by(3).flat_map(flatten)).chain(end)
    }

    /// Where the walker is at `time`, in Unix milliseconds.
    pub fn position(&self, time: Real) -> Point {
        let (Self::Line(Line { start_time, speed, .. })
        | Self::Curve(Curve { start_time, speed, .. })) = self;
        let mut left = speed.distance(time.0 - start_time.0).max(0.0);
        let mut here = self.start();
        for next in self.polyline().skip(1) {
            let length = here.distance(next);
            if left < length {
                return here.toward(next, |difference| difference * left / length);
            }
            (here, left) = (next, left - length);
        }
        here
    }
}
