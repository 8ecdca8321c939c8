//! `zonemesh map`: files in and out, as people and programs save them.

use std::fs::{self, File};
use std::io::BufReader;

use serde_json::{Value, json};

use crate::maps::{cell, land, set, view};
use crate::scene::*;
use crate::support::{Mesh, Node, Ran, code_blocks};

const HEADER: &str = "x,y,type,name,desc,image,monster,player,item,coin\n";

fn import(node: &Node, map: &str, file: &str, contents: impl AsRef<[u8]>) -> Ran {
    fs::write(node.folder().join(file), contents).unwrap();
    node.cli(&["map", "import", map, file])
}

#[track_caller]
fn exported(node: &Node, map: &str) -> String {
    node.cli(&["map", "export", map, "out.csv"]).ok();
    fs::read_to_string(node.folder().join("out.csv")).unwrap()
}

#[test]
fn csv_as_spreadsheets_and_databases_save_it_gives_the_same_map() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    let expected = HEADER.to_owned() + "-70,-1,2,Forest,,,1,1,1,1\n7,6,4,Café,,,0,1,1,1.5\n";
    let forms = [
        "x,y,type,name,monster,coin\n7,6,4,Café,0,1.5\n-70,-1,2,,1,\n",
        "\u{feff}X;Y;Type;Name;Monster;Coin\r\n7;6;4;Café;0;1,5\r\n-70;-1;2;;1;\r\n",
        "The land, as of May,,\n\n,,\nx,y,type,name,monster,coin,\n\n7,6,4,Café,FALSE,1.5,\n,,,\n-70,-1,2,,TRUE",
        "id\tcoin\tname\ty\tx\tmonster\ttype\r1\t1.5\tCafé\t6\t7\t0\t4\r2\tNULL\t\\N\t-1\t-70\t1\t2\r",
        "x, y, type, name, monster, coin\n7.0, 6.0, 4, Café, 0, 1.50\n-70, -1, 2, , 1, 1\n",
        "x, y, type, name, monster, coin\n7, 6, 4, \"Café\" , 0, \"1,5\"\n-70, -1, 2, \"\", 1, 1\n",
        "\"The land\nx,y,type,name,monster,coin\n7, 6, 4, Café, 0, 1.5\n\u{feff}X,Y,type,name,monster,coin\n-70,-1,2,,1\n",
        "sep=;\n\"x\";\"y\";\"type\";\"name\";\"monster\";\"coin\"\n\"7\";\"6\";\"4\";\"Café\";\"0\";\"1.5\"\n-70;-1;2;;1\n",
    ];
    for (n, form) in forms.iter().enumerate() {
        let map = format!("m{n}");
        assert!(import(node, &map, "in.csv", form).ok().starts_with("imported 2 cells"), "{form}");
        assert_eq!(exported(node, &map), expected, "{form}");
    }
}

#[test]
fn a_number_may_have_spaces_between_its_thousands_and_a_typeset_minus() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    import(node, "land", "in.csv", "x;y;type;coin\n−70;1\u{a0}200;2;1 000,5\n").ok();
    assert_eq!(exported(node, "land"), HEADER.to_owned() + "-70,1200,2,Forest,,,0,1,1,1000.5\n");
    import(node, "land", "in.csv", "x;y\n1 2;3\n").ends(1, &["\"1 2\" is not a number"]);
}

#[test]
fn a_bad_file_names_the_row_and_the_column_and_imports_nothing() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    let faults: [(&[u8], &str); 19] = [
        (b"x,y,type\n1,1,2\n\r\n2,2,two\n", "row 4, column type: \"two\" is not a number"),
        (b"x,y,desc\r\n1,1,\"a\r\nb\"\r\n2,2.5,c\r\n", "row 3, column y"),
        (b"x,y,monster\n1,1,2\n", "row 2, column monster"),
        (b"x;y;coin\n1;1;1.500\n", "thousands"),
        (b"x,y\n1.23457E+11,1\n", "row 2, column x"),
        (b"x,y,type\n,1,2\n", "row 2, column x: it is empty"),
        (b"x,y,name\n1,1,Oak, old\n", "row 2, column 4"),
        (b"x,y,type\n1,1,2\n1,1,3\n", "row 3, x 1, y 1: an earlier row"),
        (b"title\nx,y,monstr\n1,1,1\n", "row 2: a cell has no column \"monstr\""),
        (b"x,y,Description\n", "name it desc"),
        (b"x,y,cell type\n", "name it type"),
        (b"x,y,img\n", "name it image"),
        (include_bytes!("../fixtures/maps/open-quote.csv"), "row 2, column 4: a quotation opens"),
        (b"x,y,name\n0,0,\"Oak\n1,0,\"Wall\"\n", "row 2, column 3: a quotation opens"),
        (b"x,y,name\n0,0,\"Oak\n1,0,Nail 6\"\n", "row 2, column name: a quotation opens"),
        (b"x,y,remarks\n0,0,\"Oak\n1,0,6\"\n", "row 2, column remarks: a quotation opens"),
        (b"x,y,name\n0,0,\"Old\" Oak\n", "row 2, column 3: the text goes on"),
        (b"1,1,2\n", "no row names the columns x and y"),
        (b"x,y,name\n1,1,Caf\xe9\n", "CSV UTF-8"),
    ];
    for (file, cause) in faults {
        import(node, "land", "in.csv", file).ends(1, &["nothing was imported", cause]);
    }
    import(node, "land", "in.xlsx", "").ends(1, &[".csv or a .tmx"]);
    assert_eq!(node.operator().ok("map-list", json!({}))["maps"], json!([]));
}

#[test]
fn quotation_marks_after_a_space_are_no_part_of_the_text() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    import(node, "land", "in.csv", include_bytes!("../fixtures/maps/padded-quote.csv")).ok();
    assert_eq!(exported(node, "land"), HEADER.to_owned() + "0,0,2,Old Oak,,,0,1,1,1\n");
}

#[test]
fn a_column_that_a_cell_does_not_have_is_skipped_and_named() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    let file = "x, y, z, layer, type, name, Remarks\n0, 0, 9, top, 2, \"Oak, old\", ask Ann\n";
    import(node, "land", "in.csv", file).ends(0, &["skipped the column \"remarks\"", "\"layer\""]);
    assert_eq!(exported(node, "land"), HEADER.to_owned() + "0,0,2,\"Oak, old\",,,0,1,1,1\n");
}

#[test]
fn an_import_that_the_vault_refuses_or_that_breaks_off_changes_nothing() {
    let mut mesh = Mesh::start(TWO);
    let node = &mesh["beta"];
    import(node, "land", "in.csv", "x,y,type\n0,0,2\n").ok();
    let before = exported(node, "land");

    let wordy = (0..1100).map(|n| format!("{},{},1,w{n:2000}\n", 64 + n % 64, n / 64));
    let file = String::from("x,y,type,desc\n0,0,99,\n") + &String::from_iter(wordy);
    fs::write(node.folder().join("in.csv"), file).unwrap();
    let replace = ["map", "import", "land", "in.csv", "--replace"];
    node.cli(&replace).ends(1, &["nothing was imported", "SUPER_CELL_BYTES"]);
    let mut operator = node.operator();
    assert_eq!(operator.ok("map-info", land(json!({})))["types"].as_array().unwrap().len(), 12);

    let square =
        json!({"corner": {"x": 0, "y": 0}, "cells": {"palette": [{"type": 3}], "rows": ["1"]}});
    let begun = operator.ok("map-import", land(json!({"super_cells": [square]})));
    assert_eq!(exported(node, "land"), before);
    mesh["alpha"].restart();
    mesh.settle();
    operator.err("map-import", land(json!({"import": begun["import"], "commit": {}})), "timeout");
    assert_eq!(exported(&mesh["beta"], "land"), before);
}

#[test]
fn an_import_adds_to_a_map_unless_it_is_to_replace_it() {
    let mesh = Mesh::start(TWO);
    let (node, mut zone) = (&mesh["beta"], mesh["beta"].zone());
    import(node, "land", "in.csv", "x,y,type\n0,0,2\n1,0,2\n900,900,2\n").ok();
    zone.ok("map-place", land(json!({"thing": "key", "x": 0, "y": 0})));
    let types =
        |zone: &mut _| [(0, 0), (1, 0), (900, 900)].map(|(x, y)| cell(zone, x, y)["type"].take());
    assert_eq!(types(&mut zone), [2, 2, 2]);
    import(node, "land", "in.csv", "x,y,type\n0,0,3\n").ok();
    assert_eq!(types(&mut zone), [3, 2, 2]);
    node.cli(&["map", "import", "land", "in.csv", "--replace", "--dry-run"]).ok();
    assert_eq!(types(&mut zone), [3, 2, 2]);
    node.cli(&["map", "import", "land", "in.csv", "--replace"]).ok();
    assert_eq!(types(&mut zone), [3, 1, 1]);
    assert_eq!(view(&mut zone, 0, 0, 0)["things"][0]["thing"], "key");
}

#[test]
fn an_export_comes_back_as_the_same_map_and_has_no_formula() {
    let mesh = Mesh::start(ONE);
    let (node, mut zone) = (&mesh["alpha"], mesh["alpha"].zone());
    zone.ok("map-create", land(json!({"types": [{"type": 40, "name": "Swamp", "monster": 1}]})));
    let names =
        ["=1+1", "'=1", "'Tis", "@a", "-b", " +c", "NULL", " ", "a,\"b\"\r\nc; ", "龍", "a\n1,2"];
    let named = (0..).zip(names).map(|(x, name)| json!({"x": x - 5, "y": 0, "name": name}));
    let swamp = json!({"x": 0, "y": -1, "type": 40, "item": 1.125, "coin": 1e-7, "player": 0});
    set(&mut zone, named.chain([swamp]).collect());
    // More than a page of the export, and a part of the import.
    for band in 0..2 {
        let wordy = |n: i64| json!({"x": n % 64, "y": 640 * (band + 1) + n / 64, "desc": format!("w{n:1900}")});
        set(&mut zone, (0..900).map(wordy).collect());
    }

    let file = exported(node, "land");
    assert!(file.contains("\n-5,0,1,'=1+1,") && file.contains("\n-3,0,1,'Tis,"), "{file:.900}");
    let said = import(node, "copy", "in.csv", &file).ok();
    assert!(said.contains("1812 cells") && said.ends_with(": 40\n"), "{said}");
    assert!(exported(node, "copy") == file);
    let copy = zone.ok("map-view", json!({"map": "copy", "x": 0, "y": 0, "radius": 6}));
    assert_eq!(copy["cells"], view(&mut zone, 0, 0, 6)["cells"]);
}

#[test]
fn a_picture_has_a_square_of_pixels_for_each_cell() {
    let mesh = Mesh::start(ONE);
    let node = &mesh["alpha"];
    import(node, "land", "in.csv", "x,y,type\n-1,-1,0\n1,0,2\n").ok();
    node.cli(&["map", "export", "land", "land.PNG", "--scale", "2"]).ok();
    let file = BufReader::new(File::open(node.folder().join("land.PNG")).unwrap());
    let (mut picture, mut pixels) = (png::Decoder::new(file).read_info().unwrap(), [0; 6 * 4 * 3]);
    let frame = picture.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (6, 4));
    let colors = node.zone().ok("map-info", land(json!({})))["colors"].take();
    let expected = [[0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 2, 2], [1, 1, 1, 1, 2, 2]];
    for (pixel, kind) in pixels.chunks(3).zip(expected.as_flattened()) {
        assert_eq!(format!("#{}", hex::encode(pixel)), colors[*kind]);
    }

    import(node, "land", "in.csv", "x,y,type\n1000000000,0,2\n").ok();
    node.cli(&["map", "export", "land", "far.png"]).ends(1, &["--area"]);
    assert!(!node.folder().join("far.png").exists());
    node.cli(&["map", "export", "land", "far.png", "--area", "-5", "-5", "10", "10"]).ok();
}

fn tmx(infinite: u8, layers: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" width="3" height="2" tilewidth="16" tileheight="16" infinite="{infinite}">
 <tileset firstgid="1" name="land" tilewidth="16" tileheight="16" tilecount="16" columns="4">
  <image source="land.png" width="64" height="64"/>
  <tile id="13" type="tavern"/>
  <tile id="14"><properties>
   <property name="type" type="int" value="2"/><property name="Name" value="Old Oak"/>
   <property name="monster" type="bool" value="true"/><property name="coin" type="float" value="0.1"/>
  </properties></tile>
 </tileset>
 {layers}
</map>"#
    )
}

fn types(view: &Value) -> Vec<Vec<Value>> {
    view["cells"].as_array().unwrap().iter().map(|row| column(row, "type")).collect()
}

#[test]
fn a_tiled_map_gives_cells_and_things() {
    let mesh = Mesh::start(ONE);
    let (node, mut zone) = (&mesh["alpha"], mesh["alpha"].zone());
    let layers = r#"
 <layer id="1" name="Ground" width="3" height="2"><data encoding="csv">1,3,3,
0,2147483652,16</data></layer>
 <group id="2" name="Above">
  <layer id="3" name="Houses" width="3" height="2"><data encoding="csv">0,14,15,0,0,0</data></layer>
  <objectgroup id="4" name="Creatures" offsetx="16">
   <object id="1" name="wolf" x="1" y="17"><point/></object>
   <object id="2" name="wolf" x="16" y="0" width="16" height="16"/>
  </objectgroup>
 </group>
 <objectgroup id="5" name="Loot">
  <object id="3" name="chest" type="box" gid="1" x="0" y="16" width="16" height="16">
   <properties><property name="gold" type="int" value="7"/></properties>
  </object>
 </objectgroup>"#;
    let said = import(node, "land", "land.tmx", tmx(0, layers)).ok();
    assert!(said.starts_with("imported 5 cells and 3 things"), "{said}");
    let seen = view(&mut zone, 1, 1, 1);
    assert_eq!(types(&seen), [[0, 7, 2], [1, 3, 15], [1, 1, 1]]);
    assert_has(&seen["cells"][0][2], json!({"name": "Old Oak", "monster": 1, "coin": 0.1}));
    let things = json!([
        {"thing": "chest", "kind": "object", "x": 0, "y": 0, "data": {"class": "box", "gold": 7}},
        {"thing": "wolf#2", "kind": "creature", "x": 2, "y": 0, "data": null},
        {"thing": "wolf#1", "kind": "creature", "x": 1, "y": 1, "data": null},
    ]);
    assert_eq!(seen["things"], things);

    let infinite = r#"<layer id="1" name="Ground" width="3" height="2"><data encoding="csv">
 <chunk x="-2" y="-1" width="2" height="2">3,4,0,5</chunk></data></layer>"#;
    fs::write(node.folder().join("land.tmx"), tmx(1, infinite)).unwrap();
    node.cli(&["map", "import", "land", "land.tmx", "--replace"]).ok();
    assert_eq!(types(&view(&mut zone, -1, 0, 1)), [[2, 3, 1], [1, 4, 1], [1, 1, 1]]);
    assert_eq!(view(&mut zone, 1, 1, 1)["things"], json!([]));

    let short =
        r#"<layer id="1" name="Cut" width="3" height="2"><data encoding="csv">1,2</data></layer>"#;
    let refused = import(node, "land", "land.tmx", tmx(0, short));
    assert!(!refused.ends(1, &["layer \"Cut\"", "fewer tiles"]).stderr.contains("panic"));
}

#[test]
fn the_commands_on_the_page_of_maps_print_what_it_says() {
    let mesh = Mesh::start(ONE);
    let page = fs::read_to_string("docs/maps.md").unwrap();
    fs::write(mesh["alpha"].folder().join("valley.csv"), code_blocks(&page, "csv")[0]).unwrap();
    let [session] = code_blocks(&page, "console")[..] else { panic!("one session is expected") };
    let (typed, printed): (Vec<_>, Vec<_>) =
        session.lines().partition(|line| line.starts_with("$ "));
    let typed = Vec::from_iter(typed.iter().map(|line| &line[2..])).join("\n");
    assert_eq!(Vec::from_iter(mesh["alpha"].paste(&typed).ok().lines()), printed);
}
