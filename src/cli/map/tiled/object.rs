//! One object, with what it takes from its template and its tile, and where Tiled shows its middle.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::element::{Element, deeper, number};
use super::files::{Files, beside};
use super::grid::{Grid, Point};
use super::properties::{Classes, Properties};
use super::tileset::{External, GID_BITS, Tile, Tilesets};

#[derive(Clone, Copy, Default)]
enum Shape {
    /// A rectangle, or the ellipse or capsule that fills one.
    #[default]
    Area,
    /// A point, a polygon or a line, with its middle from the object's position.
    Points(Point),
    Text,
}

/// All of an object but its id and its position, which a template does not give.
#[derive(Clone, Default)]
pub struct Object {
    pub name: String,
    class: String,
    properties: Properties,
    tile: Option<Tile>,
    shape: Shape,
    size: Point,
    degrees: f64,
}

/// Reads objects, and on the way the templates that they name.
pub struct Objects<'a> {
    files: Files,
    classes: Classes<'a>,
    external: External,
    templates: BTreeMap<PathBuf, Object>,
}

impl<'a> Objects<'a> {
    pub fn new(files: Files, classes: Classes<'a>) -> Self {
        Self { files, classes, external: External::default(), templates: BTreeMap::new() }
    }

    pub fn classes(&mut self) -> &mut Classes<'a> {
        &mut self.classes
    }

    pub fn tilesets(&mut self, root: &Element, path: &Path) -> anyhow::Result<Tilesets> {
        Tilesets::read(root, path, &mut self.external, &mut self.files, &mut self.classes)
    }

    /// `path` and `tilesets` are those of the file that the object stands in.
    pub fn read(
        &mut self,
        element: &Element,
        path: &Path,
        tilesets: &Tilesets,
        depth: usize,
    ) -> anyhow::Result<Object> {
        let mut object = match element.get("template") {
            "" => Object::default(),
            template => self.template(beside(path, template), depth)?,
        };
        for (own, text) in
            [(element.get("name"), &mut object.name), (element.class(), &mut object.class)]
        {
            if !own.is_empty() {
                *text = own.into();
            }
        }
        object.properties.extend(self.classes.own(element)?);
        if let gid @ 1.. = element.number("gid") as i64 as u32 & GID_BITS {
            object.tile = Some(tilesets.tile(gid)?);
        }
        let size = element.pair(["width", "height"]);
        if element.get("template").is_empty() || size.iter().all(|side| *side > 0.0) {
            object.size = size;
        }
        object.degrees = element.optional("rotation").unwrap_or(object.degrees);
        for child in &element.children {
            object.shape = match child.tag.as_str() {
                "ellipse" | "capsule" => Shape::Area,
                "point" => Shape::Points([0.0; 2]),
                "polygon" | "polyline" => Shape::Points(middle_of(child.get("points"))?),
                "text" => Shape::Text,
                _ => object.shape,
            };
        }
        Ok(object)
    }

    fn template(&mut self, path: PathBuf, depth: usize) -> anyhow::Result<Object> {
        if let Some(known) = self.templates.get(&path) {
            return Ok(known.clone());
        }
        let object = self.read_template(&path, deeper(depth)?);
        let object = match depth {
            0 => object.with_context(|| format!("cannot read the template {}", path.display()))?,
            _ => object?,
        };
        Ok(self.templates.entry(path).or_insert(object).clone())
    }

    fn read_template(&mut self, path: &Path, depth: usize) -> anyhow::Result<Object> {
        let root = self.files.open(path, "template")?;
        let tilesets = self.tilesets(&root, path)?;
        self.read(root.child("object").context("it has no object")?, path, &tilesets, depth)
    }
}

/// The middle of the rectangle around `points`.
fn middle_of(points: &str) -> anyhow::Result<Point> {
    let mut bounds = None;
    for point in points.split_whitespace() {
        let read = point.split_once(',').and_then(|(x, y)| Some([number(x)?, number(y)?]));
        let point =
            read.with_context(|| format!("its point \"{point:.40}\" is not two numbers"))?;
        let (low, high): (Point, Point) = bounds.unwrap_or((point, point));
        bounds =
            Some(([0, 1].map(|i| low[i].min(point[i])), [0, 1].map(|i| high[i].max(point[i]))));
    }
    let (low, high) = bounds.unwrap_or_default();
    Ok([0, 1].map(|i| low[i].midpoint(high[i])))
}

impl Object {
    pub fn class(&self) -> &str {
        self.tile.as_ref().filter(|_| self.class.is_empty()).map_or(&self.class, Tile::class)
    }

    /// Its own properties over its template's, over its tile's, over its class's.
    pub fn properties(&self, classes: &mut Classes) -> anyhow::Result<Properties> {
        let mut all = classes.defaults(self.class(), "object")?;
        all.extend(self.tile.iter().flat_map(Tile::properties).chain(self.properties.clone()));
        Ok(all)
    }

    /// Where its middle is on the screen, if it stands at `position`.
    pub fn middle(&self, position: Point, grid: &Grid) -> Point {
        let half = self.size.map(|side| side / 2.0);
        let [x, y] = match (&self.tile, self.shape) {
            (Some(tile), _) => self.middle_of_picture(tile, grid),
            (None, Shape::Text) => half,
            (None, Shape::Area) => grid.on_screen(half),
            (None, Shape::Points(middle)) => grid.on_screen(middle),
        };
        let ([left, top], (sin, cos)) =
            (grid.on_screen(position), self.degrees.to_radians().sin_cos());
        [left + x * cos - y * sin, top + x * sin + y * cos]
    }

    fn middle_of_picture(&self, tile: &Tile, grid: &Grid) -> Point {
        let anchor = match tile.set.alignment.as_str() {
            "topleft" => [0.0, 0.0],
            "top" => [0.5, 0.0],
            "topright" => [1.0, 0.0],
            "left" => [0.0, 0.5],
            "center" => [0.5, 0.5],
            "right" => [1.0, 0.5],
            "bottomleft" => [0.0, 1.0],
            "bottom" => [0.5, 1.0],
            "bottomright" => [1.0, 1.0],
            _ if grid.is_isometric => [0.5, 1.0],
            _ => [0.0, 1.0],
        };
        let natural = tile.size();
        let size = [0, 1].map(|i| if self.size[i] == 0.0 { natural[i] } else { self.size[i] });
        let mut scale = [0, 1].map(|i| if natural[i] > 0.0 { size[i] / natural[i] } else { 1.0 });
        if tile.set.keeps_aspect {
            scale = [scale[0].min(scale[1]); 2];
        }
        [0, 1].map(|i| (0.5 - anchor[i]) * size[i] + tile.set.offset[i] * scale[i])
    }
}
