//! Tilesets, and which tile a global id means.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, anyhow, ensure};

use super::element::Element;
use super::files::{Files, beside};
use super::properties::{Classes, Properties};

/// The bits of a global id that are not flags for flipping and turning.
pub const GID_BITS: u32 = 0x0fff_ffff;

#[derive(Default)]
pub struct Tileset {
    pub name: String,
    /// Where an object's position is in its picture, such as `topleft`.
    pub alignment: String,
    /// How far its tiles are drawn from their places, in pixels.
    pub offset: [f64; 2],
    /// A picture that is scaled keeps its proportions.
    pub keeps_aspect: bool,
    tile_size: [f64; 2],
    count: Option<u32>,
    tiles: BTreeMap<u32, Description>,
}

/// What a tileset says of one tile.
#[derive(Default)]
struct Description {
    class: String,
    properties: Properties,
    size: Option<[f64; 2]>,
}

impl Tileset {
    fn read(element: &Element, path: &Path, classes: &mut Classes) -> anyhow::Result<Self> {
        let mut tiles = BTreeMap::<u32, Description>::new();
        for tile in element.all("tile") {
            let described = tiles.entry(tile.whole("id")).or_default();
            // Before Tiled 1.1, properties could also be set on a tile's collision shapes.
            for owner in tile.all("objectgroup").chain([tile]) {
                described.properties.extend(classes.own(owner)?);
            }
            if !tile.class().is_empty() {
                described.class = tile.class().into();
            }
            let picture = || picture_size(tile.child("image")?, path);
            described.size = described.size.or_else(|| size_of(tile)).or_else(picture);
        }
        let tile_size = element.pair(["tilewidth", "tileheight"]);
        let in_picture = || {
            let picture = picture_size(element.child("image")?, path)?;
            let [margin, spacing] = element.pair(["margin", "spacing"]);
            let along = |i: usize| (picture[i] - margin + spacing) / (tile_size[i] + spacing);
            Some((along(0).floor() * along(1).floor()) as u32)
        };
        Ok(Self {
            name: element.get("name").into(),
            alignment: element.get("objectalignment").into(),
            offset: element.child("tileoffset").map_or([0.0; 2], |by| by.pair(["x", "y"])),
            keeps_aspect: element.get("fillmode") == "preserve-aspect-fit",
            tile_size,
            count: element.optional("tilecount").map(|count| count as u32).or_else(in_picture),
            tiles,
        })
    }
}

fn size_of(element: &Element) -> Option<[f64; 2]> {
    Some(element.pair(["width", "height"])).filter(|size| size.iter().all(|side| *side > 0.0))
}

/// Old files leave the size to the picture, which is then looked at if it is there.
fn picture_size(image: &Element, path: &Path) -> Option<[f64; 2]> {
    size_of(image).or_else(|| {
        let path = Some(beside(path, image.get("source"))).filter(|path| path.is_file())?;
        let mut picture = png::Decoder::new(BufReader::new(File::open(path).ok()?));
        let header = picture.read_header_info().ok()?;
        Some([header.width, header.height].map(f64::from))
    })
}

#[derive(Clone)]
pub struct Tile {
    pub set: Rc<Tileset>,
    pub id: u32,
    /// Its id, plus the number of tiles in the tilesets before its own.
    pub number: u64,
    /// Its id is past its tileset's count, as after a gap in a collection of images, so its number
    /// may be that of a later tileset's tile.
    pub is_past_count: bool,
}

impl Tile {
    pub fn class(&self) -> &str {
        self.set.tiles.get(&self.id).map_or("", |tile| &tile.class)
    }

    pub fn properties(&self) -> Properties {
        self.set.tiles.get(&self.id).map(|tile| tile.properties.clone()).unwrap_or_default()
    }

    pub fn size(&self) -> [f64; 2] {
        self.set.tiles.get(&self.id).and_then(|tile| tile.size).unwrap_or(self.set.tile_size)
    }
}

/// A tileset, or why its file cannot be read. That is a fault only once a tile of it is used.
type Loaded = Result<Rc<Tileset>, Rc<str>>;

/// The tilesets that are files of their own. Each is read once, however many templates name it.
#[derive(Default)]
pub struct External(BTreeMap<PathBuf, Loaded>);

impl External {
    fn get(&mut self, path: PathBuf, files: &mut Files, classes: &mut Classes) -> Loaded {
        let load = |path: &PathBuf| {
            let set = files.open(path, "tileset").and_then(|it| Tileset::read(&it, path, classes));
            let why = |fault| {
                let remedy = "put it there, or embed it in the map";
                format!("cannot read the tileset {}: {fault:#}; {remedy}", path.display()).into()
            };
            set.map(Rc::new).map_err(why)
        };
        self.0.entry(path).or_insert_with_key(load).clone()
    }
}

struct Listed {
    set: Loaded,
    count: u32,
    tiles_before: u64,
}

/// The tilesets of one map or template, by their first global ids.
pub struct Tilesets {
    listed: BTreeMap<u32, Listed>,
    tile_count: u64,
}

impl Tilesets {
    pub fn read(
        root: &Element,
        path: &Path,
        external: &mut External,
        files: &mut Files,
        classes: &mut Classes,
    ) -> anyhow::Result<Self> {
        let firsts = BTreeSet::from_iter(root.all("tileset").map(|set| set.whole("firstgid")));
        let (mut listed, mut tiles_before) = (BTreeMap::new(), 0);
        for element in root.all("tileset") {
            let first = element.whole("firstgid");
            ensure!(first > 0, "a tileset has no `firstgid`; save the map again from Tiled");
            let set = match element.get("source") {
                "" => Ok(Rc::new(Tileset::read(element, path, classes)?)),
                // These are built into Tiled, and their tiles have only numbers.
                source if source.starts_with(":/") || source.starts_with("qrc:") => {
                    Ok(Rc::default())
                }
                source => external.get(beside(path, source), files, classes),
            };
            let up_to_next = firsts.range(first..).nth(1).map(|next| next - first);
            let count = set.as_ref().ok().and_then(|set| set.count).or(up_to_next).unwrap_or(0);
            listed.insert(first, Listed { set, count, tiles_before });
            tiles_before += u64::from(count);
        }
        Ok(Self { listed, tile_count: tiles_before })
    }

    pub fn tile_count(&self) -> u64 {
        self.tile_count
    }

    /// `gid` is without its flags.
    pub fn tile(&self, gid: u32) -> anyhow::Result<Tile> {
        let found = self.listed.range(..=gid).next_back();
        let (first, Listed { set, count, tiles_before }) =
            found.with_context(|| format!("no tileset has the tile {gid}; add its tileset"))?;
        let (set, id) = (set.clone().map_err(|why| anyhow!("{why}"))?, gid - first);
        Ok(Tile { set, id, number: tiles_before + u64::from(id), is_past_count: id >= *count })
    }
}
