//! Where Tiled draws things, in each orientation, and which cell lies there.
//!
//! An object's position is in *pixels* along the map's axes. Tiled projects those onto the *screen*,
//! and only there does it turn objects, draw pictures and shift layers.

use anyhow::{Context, bail};

use super::element::Element;
use crate::game::map::Spot;

pub type Point = [f64; 2];

/// A part of a cell, so that a point on a border is in the same cell however it was rounded.
const NUDGE: f64 = 1e-7;

pub struct Grid {
    /// Where one pixel along each of the map's axes leads on the screen.
    axes: [Point; 2],
    layout: Layout,
    pub is_isometric: bool,
}

enum Layout {
    /// Rows and columns of cells of this size in pixels.
    Straight(Point),
    Staggered(Stagger),
}

/// Rows of which every other is shifted by half a cell. If the columns are, x and y trade places.
struct Stagger {
    is_by_column: bool,
    shifts_even: bool,
    is_hexagonal: bool,
    half_width: f64,
    row_height: f64,
    half_height: f64,
}

impl Grid {
    pub fn of(map: &Element) -> anyhow::Result<Self> {
        let size @ [width, height] = map.pair(["tilewidth", "tileheight"]);
        let upright = [[1.0, 0.0], [0.0, 1.0]];
        let orientation = map.get("orientation");
        let (axes, layout) = match orientation {
            "orthogonal" => (upright, Layout::Straight(size)),
            "isometric" => {
                let across = width / height / 2.0;
                ([[across, 0.5], [-across, 0.5]], Layout::Straight([height, height]))
            }
            "oblique" => {
                let [x, y] = map.pair(["skewx", "skewy"]);
                ([[1.0, y / width], [x / height, 1.0]], Layout::Straight(size))
            }
            "staggered" | "hexagonal" => (upright, Layout::Staggered(Stagger::of(map, size))),
            "" => bail!("it has no `orientation`, so it is not a Tiled map"),
            _ => bail!("Tiled has no orientation {orientation:?}"),
        };
        Ok(Self { axes, layout, is_isometric: orientation == "isometric" })
    }

    pub fn on_screen(&self, [x, y]: Point) -> Point {
        [0, 1].map(|i| x * self.axes[0][i] + y * self.axes[1][i])
    }

    pub fn cell_under(&self, screen: Point) -> anyhow::Result<Spot> {
        let cell = match &self.layout {
            Layout::Straight(size) => {
                let ([[a, b], [c, d]], [x, y]) = (self.axes, screen);
                let pixel = [x * d - y * c, y * a - x * b].map(|it| it / (a * d - b * c));
                [0, 1].map(|i| (pixel[i] / size[i] + NUDGE).floor())
            }
            Layout::Staggered(rows) => rows.turned(rows.cell_under(rows.turned(screen))),
        };
        let cell = Some(cell).filter(|cell| cell.iter().all(|it| it.is_finite()));
        let [x, y] = cell.context("the map's tiles have no size; set one in Tiled")?;
        Ok(Spot::new(x as i64, y as i64)?)
    }

    /// The cell that a tile covers most when its layer is shifted. Half a cell leaves it where it is.
    pub fn shifted(&self, spot: Spot, by: Point) -> anyhow::Result<Spot> {
        if by == [0.0; 2] {
            return Ok(spot);
        }
        let cell = [spot.x as f64, spot.y as f64];
        let middle = match &self.layout {
            Layout::Straight(size) => self.on_screen([0, 1].map(|i| (cell[i] + 0.5) * size[i])),
            Layout::Staggered(rows) => rows.turned(rows.middle(rows.turned(cell))),
        };
        let short = 1.0 - 0.01 / by[0].hypot(by[1]).max(1.0);
        self.cell_under([0, 1].map(|i| middle[i] + by[i] * short))
    }
}

impl Stagger {
    fn of(map: &Element, [x, y]: Point) -> Self {
        let is_by_column = map.get("staggeraxis") == "x";
        let is_hexagonal = map.get("orientation") == "hexagonal";
        let [width, height] = if is_by_column { [y, x] } else { [x, y] };
        let side = if is_hexagonal { map.number("hexsidelength") } else { 0.0 };
        // Tiled rounds these to whole pixels, which adds up over a map.
        let (half_width, slope) = ((width / 2.0).trunc(), ((height - side) / 2.0).trunc());
        Self {
            is_by_column,
            shifts_even: map.get("staggerindex") == "even",
            is_hexagonal,
            half_width,
            row_height: slope + side,
            half_height: slope + side / 2.0,
        }
    }

    fn turned(&self, [x, y]: Point) -> Point {
        if self.is_by_column { [y, x] } else { [x, y] }
    }

    fn indent(&self, row: f64) -> f64 {
        if (row % 2.0 == 0.0) == self.shifts_even { self.half_width } else { 0.0 }
    }

    fn middle(&self, [column, row]: Point) -> Point {
        let x = (2.0 * column + 1.0) * self.half_width + self.indent(row);
        [x, row * self.row_height + self.half_height]
    }

    /// The cell with the nearest middle, of the two rows that the point lies between.
    fn cell_under(&self, [x, y]: Point) -> Point {
        let above = ((y - self.half_height) / self.row_height).floor();
        let [upper, lower] = [above, above + 1.0]
            .map(|row| [((x - self.indent(row)) / (2.0 * self.half_width) + NUDGE).floor(), row]);
        let distance = |cell: Point| {
            let middle = self.middle(cell);
            let [across, down] = [x - middle[0], y - middle[1]].map(f64::abs);
            match self.is_hexagonal {
                true => across.hypot(down),
                false => across / self.half_width + down / self.half_height,
            }
        };
        if distance(upper) < distance(lower) - NUDGE { upper } else { lower }
    }
}
