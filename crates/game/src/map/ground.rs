//! From positions, which have three axes and fractions, to cells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fault, Spot};
use crate::model::Position;
use crate::model::limits::{COURSE_CELLS, named};

/// The two axes of a position that lie on the map. The second is a cell's `y`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Plane {
    #[default]
    Xy,
    Xz,
}

/// The side of a cell in the game's units: a finite number above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct CellSize(f64);

impl Default for CellSize {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f64> for CellSize {
    type Error = &'static str;

    fn try_from(size: f64) -> Result<Self, Self::Error> {
        (size.is_finite() && size > 0.0).then_some(Self(size)).ok_or("it must be above 0")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Ground {
    pub plane: Plane,
    pub cell_size: CellSize,
}

impl Ground {
    /// The names of the coordinates that a position needs, for a message.
    pub fn axes(self) -> &'static str {
        match self.plane {
            Plane::Xy => "`x` and `y`",
            Plane::Xz => "`x` and `z`",
        }
    }

    /// The cell under a position, if that has both coordinates.
    pub fn cell_under(self, at: &Position) -> Option<Result<Spot, Fault>> {
        let [x, y, z] = [&at.x, &at.y, &at.z].map(|n| n.as_ref().and_then(|n| n.as_f64()));
        let [x, y] = self.flatten([x, y, z]);
        Some(floor(self.scale([x?, y?])))
    }

    /// The cells that a line through `points` passes, in order. To touch a corner is not to pass.
    pub fn cells_along(
        self,
        points: impl IntoIterator<Item = [f64; 3]>,
    ) -> Result<Vec<Spot>, Fault> {
        let mut points = points.into_iter().map(|point| self.scale(self.flatten(point)));
        let Some(mut from) = points.next() else {
            return Ok(Vec::new());
        };
        let mut at = floor(from)?;
        let mut cells = vec![at];
        for to in points {
            let end = floor(to)?;
            while at != end {
                if cells.len() >= COURSE_CELLS {
                    let what = "the number of cells that the course crosses";
                    return Err(Fault::TooLarge { what, limit: named::COURSE_CELLS });
                }
                let (across, down) =
                    (exit(at.x, end.x, from[0], to[0]), exit(at.y, end.y, from[1], to[1]));
                at.x += i64::from(across <= down) * (end.x - at.x).signum();
                at.y += i64::from(down <= across) * (end.y - at.y).signum();
                cells.push(at);
            }
            from = to;
        }
        Ok(cells)
    }

    fn flatten<T>(self, [x, y, z]: [T; 3]) -> [T; 2] {
        match self.plane {
            Plane::Xy => [x, y],
            Plane::Xz => [x, z],
        }
    }

    fn scale(self, point: [f64; 2]) -> [f64; 2] {
        point.map(|coordinate| coordinate / self.cell_size.0)
    }
}

fn floor([x, y]: [f64; 2]) -> Result<Spot, Fault> {
    Spot::new(x.floor() as i64, y.floor() as i64)
}

/// On one axis: how much of the way from `from` to `to` is gone when it leaves `cell` for `last`.
fn exit(cell: i64, last: i64, from: f64, to: f64) -> f64 {
    if cell == last {
        return f64::INFINITY;
    }
    ((cell + i64::from(last > cell)) as f64 - from) / (to - from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn along(ground: Ground, points: &[[f64; 3]]) -> Vec<(i64, i64)> {
        let cells = ground.cells_along(points.iter().copied()).unwrap();
        cells.into_iter().map(|spot| (spot.x, spot.y)).collect()
    }

    #[test]
    fn a_line_passes_every_cell_that_a_fine_sampling_finds_and_no_more_than_it_must() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let [from, to] = [(); 2].map(|()| [(); 3].map(|()| rng.f64() * 20.0 - 10.0));
            let cells = along(Ground::default(), &[from, to]);
            for step in 0..=1000 {
                let at = |n: usize| from[n] + (to[n] - from[n]) * f64::from(step) / 1000.0;
                assert!(cells.contains(&(at(0).floor() as i64, at(1).floor() as i64)));
            }
            let steps = |n: usize| (to[n].floor() - from[n].floor()).abs() as usize;
            assert_eq!(cells.len(), 1 + steps(0) + steps(1));
        }
    }

    #[test]
    fn a_diagonal_slips_between_the_cells_whose_corners_it_touches() {
        let ground = Ground { plane: Plane::Xz, cell_size: CellSize(2.0) };
        let cells = along(ground, &[[-1.0, 50.0, -1.0], [3.0, 90.0, 3.0]]);
        assert_eq!(cells, [(-1, -1), (0, 0), (1, 1)]);
    }
}
