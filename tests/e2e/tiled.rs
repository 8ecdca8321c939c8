//! `zonemesh map import` of Tiled's maps: every form of file, and each thing where Tiled shows it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::maps::view;
use crate::scene::*;
use crate::support::{Mesh, Ran};

const SQUARE: &str = r#"orientation="orthogonal" tilewidth="16" tileheight="16""#;
const TILESET: &str = r#"<tileset firstgid="1" tilewidth="16" tileheight="16" tilecount="8"/>"#;

fn tmx(attributes: &str, body: &str) -> String {
    format!("<map {attributes}>{body}</map>")
}

fn layer(attributes: &str, tiles: &str) -> String {
    let width = tiles.split(',').count();
    let data = format!(r#"<data encoding="csv">{tiles}</data>"#);
    format!(r#"<layer width="{width}" height="1" {attributes}>{data}</layer>"#)
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("tests/fixtures/maps/{name}")).unwrap()
}

/// A node whose map `land` is replaced by each import.
struct Importer(Mesh);

impl Importer {
    fn start() -> Self {
        Self(Mesh::start(ONE))
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.0["alpha"].folder().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn import(&self, file: &str, contents: impl AsRef<[u8]>) -> Ran {
        self.write(file, contents);
        self.0["alpha"].cli(&["map", "import", "land", file, "--replace"])
    }

    /// The types of the first cells of row 0.
    fn types<const N: usize>(&self) -> [Value; N] {
        let seen = view(&mut self.0["alpha"].zone(), 8, 8, 8);
        std::array::from_fn(|x| seen["cells"][0][x]["type"].clone())
    }

    fn things(&self) -> BTreeMap<String, Value> {
        let seen = view(&mut self.0["alpha"].zone(), 0, 0, 20);
        let things = seen["things"].as_array().unwrap().iter();
        things.map(|thing| (thing["thing"].as_str().unwrap().into(), thing.clone())).collect()
    }

    /// The cell of the one thing.
    #[track_caller]
    fn place(&self) -> [i64; 2] {
        let things = Vec::from_iter(self.things().into_values());
        let [thing] = &things[..] else { panic!("one thing is expected: {things:?}") };
        ["x", "y"].map(|axis| thing[axis].as_i64().unwrap())
    }
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

#[test]
fn every_format_encoding_and_compression_gives_the_same_cells() {
    let land = Importer::start();
    for file in ["no-tilecount.tmx", "xml-tiles.tmx", "plain.tmj"] {
        land.import(file, fixture(file)).ok();
        assert_eq!(land.types(), [2, 3], "{file}");
    }

    let plain = [0xf000_0003_u32, 4].map(u32::to_le_bytes).concat();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&plain).unwrap();
    let zstd = zstd::encode_all(&plain[..], 0).unwrap();
    let packed = [("zlib", zlib(&plain)), ("gzip", gzip.finish().unwrap()), ("zstd", zstd)];
    let mut files = Vec::new();
    for (compression, bytes) in packed.into_iter().chain([("", plain)]) {
        let data = BASE64_STANDARD.encode(bytes);
        let (wrapped, size) =
            (format!("\n {}\r\n {}", &data[..4], &data[4..]), r#"width="2" height="1""#);
        let start = format!(r#"<data encoding="base64" compression="{compression}">"#);
        let whole = format!("<layer {size}>{start}{wrapped}</data></layer>");
        let chunked = format!("<layer>{start}<chunk {size}>{data}</chunk></data></layer>");
        files.extend([whole, chunked].map(|layer| tmx(SQUARE, &format!("{TILESET}{layer}"))));

        let mut map: Value = serde_json::from_slice(&fixture("plain.tmj")).unwrap();
        let chunk = json!({"x": 0, "y": 0, "width": 2, "height": 1, "data": data});
        for mut layer in [chunk.clone(), json!({"chunks": [chunk], "startx": -16})] {
            layer["type"] = "tilelayer".into();
            (layer["encoding"], layer["compression"]) = ("base64".into(), compression.into());
            map["layers"] = json!([{"type": "group", "layers": [layer]}]);
            files.push(format!("\u{feff}{map:#}"));
        }
    }
    let json = String::from_utf8(fixture("plain.tmj")).unwrap();
    files.push(format!("(function(name,data){{}})(\"land\",\n{json});"));
    for file in files {
        assert!(land.import("land.json", &file).ok().starts_with("imported 2 cells"), "{file}");
        assert_eq!(land.types(), [2, 3], "{file}");
    }
}

#[test]
fn xml_is_read_in_the_character_set_that_it_declares() {
    let land = Importer::start();
    let map = tmx(SQUARE, r#"<objectgroup><object name="Café &amp; bar"/></objectgroup>"#);
    let declared = |set| format!(r#"<?xml version="1.0" encoding="{set}"?><!DOCTYPE map>{map}"#);
    let latin = Vec::from_iter(declared("ISO-8859-1").chars().map(|c| c as u8));
    let wide = format!("\u{feff}{}", declared("UTF-16"));
    for file in [latin, wide.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        land.import("land.tmx", file).ok();
        assert!(land.things().contains_key("Café & bar"));
    }
}

#[test]
fn a_thing_is_on_the_cell_under_the_middle_of_what_tiled_draws() {
    let land = Importer::start();
    for (file, place) in [("rotated.tmx", [5, 7]), ("aligned.tmx", [5, 5]), ("polygon.tmx", [5, 5])]
    {
        land.import(file, fixture(file)).ok();
        assert_eq!(land.place(), place, "{file}");
    }

    let tilesets = r#"
        <tileset firstgid="1" tilewidth="64" tileheight="32" tilecount="1"/>
        <tileset firstgid="2" tilewidth="16" tileheight="16" objectalignment="center">
         <tileoffset x="16" y="-16"/></tileset>
        <tileset firstgid="3"><tile id="0"><image source="gone.png" width="96" height="96"/></tile>
        </tileset>"#;
    let wide = |orientation: &str| format!(r#"tilewidth="64" tileheight="32" {orientation}"#);
    let isometric = &wide(r#"orientation="isometric""#);
    let oblique = &wide(r#"orientation="oblique" skewx="32""#);
    let staggered = &wide(r#"orientation="staggered""#);
    let by_column = &wide(r#"orientation="staggered" staggeraxis="x" staggerindex="even""#);
    let hexagonal = &wide(r#"orientation="hexagonal" hexsidelength="16""#);
    for (map, group, object, place) in [
        (SQUARE, "", r#"x="-1" y="16"><point/>"#, [-1, 1]),
        (SQUARE, "", r#"width="70" height="40"><text>Hi</text>"#, [2, 1]),
        (SQUARE, "", r#"x="8" y="8" rotation="180"><polyline points="0,0 64,0 0,32"/>"#, [-2, -1]),
        (SQUARE, r#"offsetx="32" offsety="-16""#, r#"width="16" height="16"><ellipse/>"#, [2, -1]),
        (SQUARE, "", r#"gid="2147483651" y="100">"#, [3, 3]),
        (SQUARE, "", r#"gid="2" x="88" y="88" width="32" height="48">"#, [7, 2]),
        (SQUARE, "", r#"gid="1" x="8" y="8" rotation="90">"#, [1, 2]),
        (isometric, "", r#"x="64" y="96" width="32" height="32">"#, [2, 3]),
        (isometric, "", r#"gid="1" x="96" y="128">"#, [2, 3]),
        (isometric, r#"offsetx="64""#, r#"x="80" y="112">"#, [3, 2]),
        (isometric, "", r#"x="24" y="24" width="128" rotation="90">"#, [2, 3]),
        (oblique, r#"offsety="64""#, r#"x="100" y="16">"#, [0, 2]),
        (staggered, "", r#"x="96" y="48">"#, [1, 2]),
        (staggered, "", r#"x="68" y="34">"#, [0, 1]),
        (staggered, "", r#"x="2" y="2">"#, [-1, -1]),
        (by_column, "", r#"x="96" y="64">"#, [2, 1]),
        (hexagonal, "", r#"x="130" y="90">"#, [1, 3]),
        (hexagonal, "", r#"gid="1" x="64" y="80">"#, [1, 2]),
    ] {
        let objects = format!("<objectgroup><object {object}</object></objectgroup>");
        land.import("land.tmx", tmx(map, &format!("{tilesets}<group {group}>{objects}</group>")))
            .ok();
        assert_eq!(land.place(), place, "{map} {group} {object}");
    }
}

#[test]
fn a_shifted_layer_keeps_its_tiles_under_its_objects() {
    let land = Importer::start();
    let chest = r#"<objectgroup><object x="8" y="8"/></objectgroup>"#;
    let moved = format!(r#"<group offsetx="32">{}{chest}</group>"#, layer("", "3"));
    let (nudged, placed) = (layer(r#"offsetx="8" offsety="-8""#, "4"), layer(r#"x="3""#, "5"));
    land.import("land.tmx", tmx(SQUARE, &format!("{TILESET}{moved}{nudged}{placed}"))).ok();
    assert_eq!(land.types(), [3, 1, 2, 4]);
    assert_eq!(land.place(), [2, 0]);
}

#[test]
fn objects_whose_ids_or_names_are_missing_or_repeated_are_all_kept() {
    let land = Importer::start();
    land.import("land.tmx", fixture("no-object-ids.tmx")).ok();
    assert_eq!(Vec::from_iter(land.things().keys()), ["door", "well"]);

    let long = "w".repeat(300);
    let objects = format!(
        r#"<objectgroup><object id="2" name="wolf"/><object id="2" name="wolf"/><object/>
           <object id="1" name="wolf#2"/><object name="{long}"/><object name="{long}"/></objectgroup>"#
    );
    land.import("land.tmx", tmx(SQUARE, &objects)).ok();
    let cut = [5, 6].map(|number| format!("{long:.126}#{number}"));
    let expected = ["4", "wolf#2", "wolf#3", "wolf#7", &cut[0], &cut[1]];
    assert_eq!(Vec::from_iter(land.things().keys()), expected);
}

#[test]
fn different_tiles_never_share_a_number() {
    let land = Importer::start();
    let gap = String::from_utf8(fixture("collection-gap.tmx")).unwrap();
    land.import("land.tmx", &gap).ends(0, &["tile 4 of the tileset \"props\" has the type 12"]);
    assert_eq!(land.types(), [12, 4]);
    land.import("land.tmx", gap.replace("5,8", "5,6")).ok();
    assert_eq!(land.types(), [4, 2]);

    let uncounted = r#"<tileset firstgid="1" tilewidth="16" tileheight="16">
        <image source="gone.png"/></tileset><tileset firstgid="31"/><tileset firstgid="99999"/>"#;
    land.import("land.tmx", tmx(SQUARE, &(uncounted.to_owned() + &layer("", "3,33,99999")))).ok();
    assert_eq!(land.types(), [2, 32, 65535]);
}

#[test]
fn a_tiles_property_that_means_something_else_is_skipped_and_named() {
    let land = Importer::start();
    let mut map: Value = serde_json::from_slice(&fixture("plain.tmj")).unwrap();
    map["tilesets"][0]["tiles"] = json!({"3": {"type": "Bank"}});
    map["tilesets"][0]["tileproperties"] = json!({"2": {"type": "tavern", "monster": "orc"}});
    land.import("old.json", map.to_string()).ends(0, &["skipped the property monster", "\"orc\""]);
    assert_eq!(land.types(), [7, 6]);
}

#[test]
fn an_object_inherits_from_its_template_its_tile_and_its_class() {
    let land = Importer::start();
    land.import("land.tmx", fixture("inherited.tmx")).ok();
    let data = json!({"class": "wolf", "hp": 9, "kind": "creature"});
    assert_has(&land.things()["wolf"], json!({"kind": "creature", "data": data}));

    let from = |source: &str, names: &[&str]| -> Value {
        names.iter().map(|name| json!({"name": name, "type": "string", "value": source})).collect()
    };
    let loot =
        json!([{"name": "gold", "type": "int", "value": 1}, {"name": "gem", "value": false}]);
    let classes = json!([
        {"type": "class", "name": "Wolf", "useAs": ["object"], "members": from("class", &["a", "b"])},
        {"type": "class", "name": "Loot", "useAs": ["property"], "members": loot},
    ]);
    land.write(
        "game.tiled-project",
        json!({"folders": ["maps"], "propertyTypes": classes}).to_string(),
    );
    let tile = json!({"id": 1, "type": "Wolf", "properties": from("tile", &["b", "c"])});
    land.write("art/beasts.tsj", json!({"type": "tileset", "tiles": [tile]}).to_string());
    land.write(
        "art/wolf.tx",
        r#"<template><tileset firstgid="7" source="beasts.tsj"/>
           <object name="wolf" gid="8" width="64" height="32"><properties>
           <property name="c" value="template"/><property name="d" value="template"/>
           </properties></object></template>"#,
    );
    let in_xml = r##"<objectgroup><object template="../art/wolf.tx" y="40"><properties>
        <property name="d">two&#10;lines &lt;</property>
        <property name="tint" type="color" value="#00FF00"/>
        <property name="way" type="list"><item type="float" value="0.1"/></property>
        <property name="loot" type="class" propertytype="Loot"><properties>
         <property name="gold" type="int" value="7"/></properties></property>
        </properties></object></objectgroup>"##;
    let object = json!({"template": "../art/wolf.tx", "y": 40, "properties": [
        {"name": "d", "type": "string", "value": "two\nlines <"},
        {"name": "tint", "type": "color", "value": "#00FF00"},
        {"name": "way", "type": "list", "value": [{"type": "float", "value": 0.1}]},
        {"name": "loot", "type": "class", "propertytype": "Loot", "value": {"gold": 7}},
    ]});
    let in_json = json!({"orientation": "orthogonal", "tilewidth": 16, "tileheight": 16,
        "layers": [{"type": "objectgroup", "objects": [object]}]});
    let data = json!({"class": "Wolf", "a": "class", "b": "tile", "c": "template",
        "d": "two\nlines <", "tint": "#ff00ff00", "way": [0.1], "loot": {"gold": 7, "gem": false}});
    for (file, map) in [("maps/a.tmx", tmx(SQUARE, in_xml)), ("maps/a.tmj", in_json.to_string())] {
        land.import(file, map).ok();
        let expected = json!({"thing": "wolf", "kind": "object", "x": 2, "y": 1, "data": data});
        assert_eq!(land.things()["wolf"], expected, "{file}");
    }
}

#[test]
fn a_missing_file_is_refused_only_if_the_map_uses_it() {
    let land = Importer::start();
    let tilesets = format!(r#"{TILESET}<tileset firstgid="9" source="gone.tsx"/>"#);
    land.write("other.tiled-project", "{");
    land.import("land.tmx", tmx(SQUARE, &(tilesets.clone() + &layer("", "3"))))
        .ends(0, &["skipped the project", "other.tiled-project"]);
    land.import("land.tmx", tmx(SQUARE, &(tilesets + &layer("", "4,9"))))
        .ends(1, &["nothing was imported", "x 1, y 0", "gone.tsx", "put it there"]);
    let object = r#"<objectgroup><object template="gone.tx"/></objectgroup>"#;
    land.import("land.tmx", tmx(SQUARE, object)).ends(1, &["object 1", "gone.tx"]);
    assert_eq!(land.types(), [2]);
}

#[test]
fn a_damaged_or_boundless_file_is_refused_with_its_cause() {
    let land = Importer::start();
    land.write("a.tx", r#"<template><object template="a.tx"/></template>"#);
    let member = json!([{"name": "next", "type": "class", "propertyType": "Ring", "value": {}}]);
    let ring = json!({"type": "class", "name": "Ring", "useAs": ["object"], "members": member});
    land.write("a.tiled-project", json!({"folders": ["."], "propertyTypes": [ring]}).to_string());
    let zeros = BASE64_STANDARD.encode(zlib(&vec![0; 1 << 22]));
    let packed = |side: u32, data: &str| {
        let data = format!(r#"<data encoding="base64" compression="zlib">{data}</data>"#);
        format!(r#"{TILESET}<layer width="{side}" height="{side}">{data}</layer>"#)
    };
    let object = |attributes| format!("<objectgroup><object {attributes}/></objectgroup>");
    for (body, cause) in [
        (packed(2, &zeros), "more tiles than 2 by 2"),
        (packed(2000, &zeros), "fewer tiles"),
        (packed(1024, &zeros[..400]), "damaged"),
        (packed(u32::MAX, &zeros), "TILED_TILES"),
        (layer("", "1"), "no tileset has the tile 1"),
        (layer("", "0,one"), "\"one\" is not a number"),
        ("<group>".repeat(100_000), "TILED_DEPTH"),
        ("\n\n<layer>".into(), "line 3"),
        (object(r#"template="a.tx""#), "contains itself"),
        (object(r#"type="Ring""#), "contains itself"),
        (object(r#"template="/dev/zero""#), "not a plain file"),
        (object(r#"x="1e300""#), "past the edge"),
    ] {
        land.import("land.tmx", tmx(SQUARE, &body)).ends(1, &["nothing was imported", cause]);
    }
    let groups = r#"{"type":"group","layers":["#.repeat(5000) + &"]}".repeat(5000);
    land.import("land.tmj", groups).ends(1, &["TILED_DEPTH"]);
    land.import("land.tmx", "").ends(1, &["it is empty"]);
    land.import("land.json", r#"{"type":"tileset"}"#).ends(1, &["not a Tiled map"]);
    land.import("land.json", r#"{"layers":["#).ends(1, &["not JSON", "line 1"]);
}
