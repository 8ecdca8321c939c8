//! Maps through real nodes: views, changes, and a vault that comes and goes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use zonemesh::model::limits;

use crate::scene::*;
use crate::support::{Mesh, Zone, eventually_eq, merged};

/// A request about the map "land".
pub fn land(d: Value) -> Value {
    merged(json!({"map": "land"}), d)
}

#[track_caller]
pub fn view(zone: &mut Zone, x: i64, y: i64, radius: usize) -> Value {
    zone.ok("map-view", land(json!({"x": x, "y": y, "radius": radius})))
}

#[track_caller]
pub fn cell(zone: &mut Zone, x: i64, y: i64) -> Value {
    view(zone, x, y, 0)["cells"][0][0].take()
}

#[track_caller]
pub fn set(zone: &mut Zone, cells: Value) {
    zone.ok("map-set", land(json!({"cells": cells})));
}

fn cells(view: &Value) -> impl Iterator<Item = &Value> {
    view["cells"].as_array().unwrap().iter().flat_map(|row| row.as_array().unwrap())
}

pub fn line(player: &str, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> Value {
    let (start, end) = (json!({"x": x1, "y": y1, "z": 0}), json!({"x": x2, "y": y2, "z": 0}));
    json!({"player": player, "course": {"startPoint": start, "endPoint": end, "startTime": 0}})
}

pub fn region(world: &str, x: i64, y: i64, width: u64, height: u64) -> Value {
    land(json!({"world": world, "x": x, "y": y, "width": width, "height": height}))
}

/// Forest hosts x 0 to 9 and Cave x 10 to 19, both for y 0 to 9. There is a wall at x 12, y 3.
pub fn two_regions(mesh: &Mesh, settings: Value) -> (Zone, Zone) {
    let (mut forest, mut cave) = forest_and_cave(mesh);
    forest.ok("map-create", land(settings));
    set(&mut forest, json!([{"x": 12, "y": 3, "type": 0}]));
    cave.ok("map-region", region("Cave", 10, 0, 10, 10));
    forest.ok("map-region", region("Forest", 0, 0, 10, 10));
    (forest, cave)
}

#[test]
fn a_view_has_the_one_stored_cell_and_grassland_around_it() {
    let mesh = Mesh::start(TWO);
    let mut zone = mesh["beta"].zone();
    zone.err("map-view", land(json!({"x": 6, "y": 5})), "no-such-map");
    zone.ok("map-create", land(json!({})));
    set(&mut zone, json!([{"x": 7, "y": 6, "type": 4, "desc": "Sparks fly.", "coin": 1.5}]));

    let view = mesh["alpha"].zone().ok("map-view", json!({"map": "LAND", "x": 6, "y": 5}));
    let spots = Vec::from_iter(cells(&view).map(|cell| json!([cell["x"], cell["y"]])));
    let expected = (3..=7).flat_map(|y| (4..=8).map(move |x| json!([x, y])));
    assert_eq!(spots, Vec::from_iter(expected));
    assert_eq!(cells(&view).filter(|c| c["type"] == 1 && c["name"] == "Grassland").count(), 24);
    let shop = json!({
        "x": 7, "y": 6, "type": 4, "name": "Shop", "desc": "Sparks fly.", "image": "",
        "monster": 0, "player": 1, "item": 1, "coin": 1.5, "npc": "blacksmith",
    });
    assert_eq!(view["cells"][3][3], shop);
}

#[test]
fn a_cell_set_back_to_the_default_is_no_longer_stored() {
    let mesh = Mesh::start(ONE);
    let mut operator = mesh["alpha"].operator();
    operator.ok("map-create", land(json!({"default": {"type": 2, "monster": 1}})));
    set(&mut operator, json!([{"x": -1, "y": 70, "type": 1}]));
    assert_has(&cell(&mut operator, 0, 70), json!({"name": "Forest", "monster": 1}));
    assert_eq!(operator.ok("map-export", land(json!({})))["super_cells"][0]["corner"]["x"], -64);

    set(&mut operator, json!([{"x": -1, "y": 70, "type": 2, "name": "Forest", "monster": 1}]));
    assert_eq!(operator.ok("map-export", land(json!({})))["super_cells"], json!([]));
}

/// The plainest thing that could be a map.
#[derive(Default)]
struct Dictionary {
    cells: BTreeMap<(i64, i64), (u16, String)>,
    things: BTreeMap<String, (i64, i64)>,
}

impl Dictionary {
    const NAMES: [&str; 4] = ["impassable", "Grassland", "Forest", "Arena"];

    fn put(&mut self, spot: (i64, i64), kind: u16, name: Option<String>) {
        self.cells.insert(spot, (kind, name.unwrap_or(Self::NAMES[usize::from(kind)].into())));
    }

    fn change(&mut self, rng: &mut fastrand::Rng, zone: &mut Zone) {
        let (x, y) = near_a_corner(rng);
        let thing = format!("t{}", rng.u8(..12));
        match rng.u8(..6) {
            0 | 1 => {
                let one = |_| {
                    let ((x, y), kind) = (near_a_corner(rng), rng.u16(..4));
                    let name = rng.bool().then(|| format!("n{}", rng.u8(..)));
                    self.put((x, y), kind, name.clone());
                    json!({"x": x, "y": y, "type": kind, "name": name})
                };
                set(zone, (0..20).map(one).collect());
            }
            2 => {
                let (width, height) = (rng.i64(1..70), rng.i64(1..7));
                let types = Vec::from_iter((0..width * height).map(|_| rng.u16(..4)));
                for (n, kind) in (0..).zip(&types) {
                    self.put((x + n % width, y + n / width), *kind, None);
                }
                zone.ok(
                    "map-terrain",
                    land(json!({"x": x, "y": y, "width": width, "types": types})),
                );
            }
            3 | 4 => {
                zone.ok("map-place", land(json!({"thing": thing, "x": x, "y": y})));
                self.things.insert(thing, (x, y));
            }
            _ => {
                let reply = zone.ok("map-remove", land(json!({"thing": thing})));
                assert_eq!(reply["removed"], self.things.remove(&thing).is_some());
            }
        }
    }

    fn compare(&self, rng: &mut fastrand::Rng, zone: &mut Zone) {
        let (x, y) = near_a_corner(rng);
        let radius = if rng.u8(..50) == 0 { limits::VIEW_RADIUS } else { rng.usize(..6) };
        let (seen, reach) = (view(zone, x, y, radius), radius as i64);
        let (columns, rows) = (x - reach..=x + reach, y - reach..=y + reach);
        let spots = rows.clone().flat_map(|y| columns.clone().map(move |x| (x, y)));
        let expected = spots.map(|(x, y)| {
            let (kind, name) = self.cells.get(&(x, y)).cloned().unwrap_or((1, "Grassland".into()));
            json!([x, y, kind, name])
        });
        let found = cells(&seen).map(|c| json!([c["x"], c["y"], c["type"], c["name"]]));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));

        let near = self.things.iter().filter(|(_, (x, y))| columns.contains(x) && rows.contains(y));
        let mut expected = Vec::from_iter(near.map(|(thing, (x, y))| (y, x, thing)));
        expected.sort();
        let things = seen["things"].as_array().unwrap().iter();
        let found: Value = things.map(|t| json!([t["y"], t["x"], t["thing"]])).collect();
        assert_eq!(found, json!(expected));
    }
}

fn near_a_corner(rng: &mut fastrand::Rng) -> (i64, i64) {
    const CORNERS: [(i64, i64); 6] =
        [(0, 0), (0, 0), (64, -64), (-64, 0), (-128, 64), (1 << 45, -(1 << 45))];
    let (x, y) = CORNERS[rng.usize(..CORNERS.len())];
    (x + rng.i64(-5..5), y + rng.i64(-5..5))
}

#[test]
fn views_agree_with_a_dictionary_on_all_sides_of_zero_and_across_corners() {
    let mut mesh = Mesh::start(TWO);
    let (mut rng, mut model) = (fastrand::Rng::with_seed(6), Dictionary::default());
    let mut zone = mesh["beta"].zone();
    zone.ok("map-create", land(json!({})));
    for _ in 0..200 {
        model.change(&mut rng, &mut zone);
        (0..2).for_each(|_| model.compare(&mut rng, &mut zone));
    }
    // Those views came from a cache that followed the changes. These come from the disk.
    mesh["alpha"].restart();
    mesh.settle();
    let mut zone = mesh["alpha"].zone();
    (0..100).for_each(|_| model.compare(&mut rng, &mut zone));
}

#[test]
fn a_change_reaches_the_cache_and_the_subscribers_of_another_node() {
    let mesh = Mesh::start(THREE);
    let (mut writer, mut reader) = (mesh["beta"].zone(), mesh["gamma"].zone());
    reader.subscribe("$map/Land");
    writer.ok("map-create", land(json!({})));
    reader.event("map-redrawn");
    assert_eq!(cell(&mut reader, 0, 0)["type"], 1);

    set(&mut writer, json!([{"x": 0, "y": 0, "type": 7}]));
    assert_eq!(reader.next_event()["cells"], json!([{"x": 0, "y": 0, "type": 7}]));
    assert_eq!(cell(&mut reader, 0, 0)["name"], "Tavern");
    writer.ok("map-create", land(json!({"types": [{"type": 7, "name": "Inn", "npc": "host"}]})));
    reader.event("map-redrawn");
    assert_has(&cell(&mut reader, 0, 0), json!({"name": "Inn", "npc": "host"}));

    let wolf = json!({"thing": "wolf", "kind": "creature", "x": 0, "y": 0, "data": {"hp": 3}});
    writer.ok("map-place", land(wolf.clone()));
    assert_has(&reader.event("map-place"), wolf.clone());
    assert_eq!(view(&mut reader, 0, 0, 0)["things"], json!([wolf]));
    writer.ok("map-remove", land(wolf.clone()));
    assert_has(&reader.event("map-remove"), wolf);

    writer.err("map-delete", land(json!({})), "forbidden");
    mesh["beta"].operator().ok("map-delete", land(json!({})));
    reader.event("map-redrawn");
    reader.err("map-view", land(json!({"x": 0, "y": 0})), "no-such-map");
    writer.ok("map-create", land(json!({})));
    assert_eq!(cell(&mut writer, 0, 0)["type"], 1);
}

#[test]
fn a_node_serves_what_it_has_while_cut_off_and_then_catches_up() {
    let mesh = Mesh::plan(TWO).timeout("handshake", "2s").proxied().start();
    let (mut forest, mut cave) = two_regions(&mesh, json!({}));
    assert_eq!(cell(&mut cave, 12, 3)["type"], 0);
    cave.subscribe("$map/land");
    let ann = cave.login("ann");

    mesh.link("alpha", "beta").cut();
    eventually_eq(|| view(&mut cave, 12, 3, 0)["stale"].take(), true);
    set(&mut forest, json!([{"x": 12, "y": 3, "type": 2}]));
    forest.ok("map-region", region("Swamp", 0, 10, 1, 1));
    cave.err("handoff", ann.with(land(json!({"x": 12, "y": 3}))), "impassable");
    let unknown = cave.send("map-view", land(json!({"x": 500, "y": 500})));
    cave.err("wtl", line("ann", [12.0, 0.0], [12.0, 900.0]), "impassable");
    // Neither a course nor a handoff that names its world waits for a cell that is not at hand.
    cave.ok("wtl", line("ann", [13.0, 0.0], [13.0, 900.0]));
    cave.ok("handoff", ann.with(json!({"world": "Cave", "x": 500, "y": 500})));
    cave.reply_err(unknown, "vault-unreachable");

    mesh.link("alpha", "beta").heal();
    assert_has(&cave.event("gap"), json!({"channel": "$map/land", "node": "alpha"}));
    let fresh = view(&mut cave, 12, 3, 0);
    assert_eq!((&fresh["cells"][0][0]["type"], fresh.get("stale")), (&json!(2), None));
    assert_eq!(cave.ok("map-info", land(json!({})))["regions"][2]["world"], "Swamp");
}

#[test]
fn many_views_of_cold_land_are_all_answered() {
    let mesh = Mesh::start(TWO);
    let mut zone = mesh["beta"].zone();
    zone.ok("map-create", land(json!({})));
    let far = |n: i64| land(json!({"x": 128 * (n % 400), "y": 0, "radius": 1}));
    for (n, id) in (0..).zip(Vec::from_iter((0..800).map(|n| zone.send("map-view", far(n))))) {
        assert_eq!(zone.reply_ok(id)["cells"][1][1]["x"], far(n)["x"]);
    }
}

#[test]
fn a_bad_change_is_refused_whole() {
    let mesh = Mesh::start(ONE);
    let mut zone = mesh["alpha"].zone();
    zone.ok("map-create", land(json!({})));
    let faults = [
        (json!({"x": 900, "y": 0, "type": 12}), "no type 12"),
        (json!({"x": 900, "y": 0, "monstr": 1}), "monstr"),
        (json!({"x": 900, "y": 0, "monster": 2}), "0 or 1"),
        (json!({"x": 900, "y": 0, "coin": -1}), "from 0 up"),
        (json!({"x": 0.5, "y": 0}), "cells[1].x"),
        (json!({"x": i64::MIN, "y": 0}), "MAP_COORDINATE"),
    ];
    for (bad, cause) in faults {
        let d = land(json!({"cells": [{"x": 0, "y": 0, "type": 2}, bad]}));
        assert_says(&zone.err("map-set", d, "bad-request")["message"], cause);
    }
    let ragged = land(json!({"x": 0, "y": 0, "width": 2, "types": [2, 2, 2]}));
    zone.err("map-terrain", ragged, "bad-request");
    zone.err("map-create", land(json!({"types": [{"type": 12}]})), "bad-request");
    zone.err("map-create", land(json!({"cell_size": 0})), "bad-request");
    zone.err("map-create", json!({"map": "m".repeat(124)}), "bad-request");

    // The second super-cell overflows only once the first has been worked out.
    let wordy = |n: i64| json!({"x": 64 + n % 64, "y": n / 64, "desc": format!("{n:2000}")});
    let cells = [json!({"x": 0, "y": 0, "type": 2})].into_iter().chain((0..1100).map(wordy));
    let refusal = zone.err("map-set", land(json!({"cells": Value::from_iter(cells)})), "too-large");
    assert_eq!(refusal["limit"], "SUPER_CELL_BYTES");
    assert_eq!(cell(&mut zone, 0, 0)["type"], 1);
}

#[test]
fn a_radius_or_a_block_past_its_limit_is_refused_without_the_vault() {
    let mut mesh = Mesh::start(TWO);
    mesh["alpha"].kill();
    let mut zone = mesh["beta"].zone();
    for radius in [limits::VIEW_RADIUS + 1, usize::MAX] {
        let refusal =
            zone.err("map-view", land(json!({"x": 0, "y": 0, "radius": radius})), "too-large");
        assert_eq!(refusal["limit"], "VIEW_RADIUS");
    }
    let types = vec![1; limits::TERRAIN_CELLS + 1];
    let block = land(json!({"x": 0, "y": 0, "width": 1, "types": types}));
    assert_eq!(zone.err("map-terrain", block, "too-large")["limit"], "TERRAIN_CELLS");
}

#[test]
fn a_backup_holds_the_maps_and_a_restore_reaches_every_cache() {
    let mut mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = two_regions(&mesh, json!({}));
    forest.ok("map-place", land(json!({"thing": "key", "x": 12, "y": 3})));
    mesh["alpha"].cli(&["backup", "maps.backup"]).ok();
    set(&mut cave, json!([{"x": 12, "y": 3, "type": 2}]));
    assert_eq!(cell(&mut cave, 12, 3)["type"], 2);

    mesh["alpha"].kill();
    mesh["alpha"].wipe();
    mesh["alpha"].cli(&["restore", "--go-back", "maps.backup"]).ok();
    mesh["alpha"].start();
    eventually_eq(|| cell(&mut cave, 12, 3)["type"].take(), 0);
    assert_eq!(view(&mut cave, 12, 3, 0)["things"][0]["thing"], "key");
    let regions = cave.ok("map-info", land(json!({})))["regions"].take();
    assert_eq!(column(&regions, "world"), ["Cave", "Forest"]);
}
