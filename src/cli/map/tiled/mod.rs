//! A map from the Tiled editor: its tile layers become cells, and its objects things.
//!
//! Where Tiled's reference is silent, this does what its own reader and renderers do.

mod blocks;
mod element;
mod files;
mod grid;
mod json;
mod object;
mod properties;
mod terrain;
mod things;
mod tileset;
mod xml;

use std::path::Path;

use anyhow::Context;

use self::element::Element;
use self::files::Files;
use self::grid::{Grid, Point};
use self::object::Objects;
use self::properties::Classes;
use self::terrain::Terrain;
use super::import::Contents;
use crate::cli::typed::Notes;
use crate::game::map::Legend;

/// `legend` gives a meaning to tiles whose class is the name of a type.
pub fn read(path: &Path, legend: &Legend, notes: &mut Notes) -> anyhow::Result<Contents> {
    let mut files = Files::new();
    let map = files.open(path, "map")?;
    let grid = Grid::of(&map)?;
    let project = files::project_of(path, &mut files, notes);
    let mut objects = Objects::new(files, Classes::of(project.as_ref()));
    let tilesets = objects.tilesets(&map, path)?;
    let layers = layers_of(&map, [0.0; 2]);

    let terrain = Terrain::of(&layers)?;
    let meanings = terrain.meanings(&tilesets, legend, objects.classes(), notes)?;
    let (patch, cells) = terrain.draw(&grid, &meanings)?;
    let things = things::read(&map, path, &layers, &grid, &tilesets, &mut objects)?;
    Ok(Contents { patch, cells, things: Some(things) })
}

/// A layer of tiles or of objects.
struct Layer<'a> {
    element: &'a Element,
    /// How far it and its groups are shifted on the screen.
    offset: Point,
}

impl Layer<'_> {
    /// Names this layer in a fault of `work`.
    fn doing<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        work().with_context(|| format!("layer {:?}", self.element.get("name")))
    }
}

/// From the bottom up, with the groups opened.
fn layers_of(parent: &Element, outer: Point) -> Vec<Layer<'_>> {
    let mut layers = Vec::new();
    for element in &parent.children {
        let own = element.pair(["offsetx", "offsety"]);
        let offset = [0, 1].map(|i| outer[i] + own[i]);
        match element.tag.as_str() {
            "group" => layers.extend(layers_of(element, offset)),
            "layer" | "objectgroup" => layers.push(Layer { element, offset }),
            _ => {}
        }
    }
    layers
}
