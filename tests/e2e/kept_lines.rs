//! Chat with `keep`, and `channel-history`.

use serde_json::{Value, json};
use zonemesh::model::limits::{KEPT_LINE_BYTES, KEPT_LINES};

use crate::scene::*;
use crate::support::{Link, Mesh, Node, Zone, merged};

fn kept(data: impl Into<Value>) -> Value {
    json!({"channel": "Guild", "data": data.into(), "keep": true})
}

fn history(zone: &mut Zone, more: Value) -> Value {
    zone.ok("channel-history", merged(json!({"channel": "guild"}), more))
}

#[test]
fn kept_lines_are_the_same_on_every_node_and_as_they_were_heard() {
    let mesh = Mesh::start(TWO);
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    cave.ok("login", json!({"player": "ann", "name": "Ann", "operator": true}));
    cave.subscribe("guild");
    let say = |speech| merged(says("ann", speech), json!({"channel": "guild", "keep": true}));
    cave.ok("speak", say("hello"));
    cave.ok("speak", say("@Ann secret"));
    cave.ok("speak", say("#secret"));
    cave.ok("publish", json!({"channel": "guild", "data": "fleeting"}));
    forest.ok("publish", kept(1));

    let events = history(&mut forest, json!({}))["events"].take();
    assert_eq!(history(&mut cave, json!({}))["events"], events);
    assert_eq!(column(&events, "seq"), [1, 2]);
    let [speech, fleeting, message] = ["speech", "message", "message"].map(|it| cave.event(it));
    assert_has(&events[0], json!({"name": "Ann", "speech": "hello", "line": speech["line"]}));
    assert_has(&events[1], json!({"from": "message", "data": 1, "line": message["line"]}));
    assert!(fleeting.get("line").is_none() && speech["line"] != message["line"]);
    assert!(message["line"].as_u64().unwrap() < 1 << 53);
    assert!(events[0]["at"].as_u64().unwrap() <= unix_ms());
    let commands = history(&mut cave, json!({"channel": "$commands"}));
    assert_has(&commands, json!({"events": [], "next": null}));
}

pub fn overflow_and_page_back(zone: &mut Zone) {
    let end = KEPT_LINES + 5;
    let ids = Vec::from_iter((0..end).map(|n| zone.send("publish", kept(n))));
    ids.into_iter().for_each(|id| drop(zone.reply_ok(id)));
    let newest = history(zone, json!({}));
    assert_eq!(column(&newest["events"], "data"), Vec::from_iter(end - 100..end));

    let (mut all, mut before) = (Vec::new(), json!(u64::MAX));
    while !before.is_null() {
        let mut page = history(zone, json!({"limit": 333, "before": before}));
        all.splice(..0, column(&page["events"], "data"));
        before = page["next"].take();
    }
    assert_eq!(all, Vec::from_iter(5..end));
    assert_eq!(column(&history(zone, json!({"limit": u64::MAX}))["events"], "data"), all);
    for before in [0, 3] {
        assert_has(&history(zone, json!({"before": before})), json!({"events": [], "next": null}));
    }
}

#[test]
fn a_channel_keeps_its_newest_lines_and_pages_back_through_them() {
    overflow_and_page_back(&mut Mesh::start(ONE)["alpha"].zone());
}

#[test]
fn a_line_that_is_too_large_to_keep_is_not_heard_and_large_ones_fill_pages() {
    let mesh = Mesh::start(ONE);
    let mut zone = mesh["alpha"].zone();
    zone.subscribe("guild");
    let refusal = zone.err("publish", kept(body_of(KEPT_LINE_BYTES)), "too-large");
    assert_eq!(refusal["limit"], "KEPT_LINE_BYTES");
    zone.expect_no("message");
    zone.err("channel-history", json!({"channel": "guild", "limit": 0}), "bad-request");

    (0..300).for_each(|_| drop(zone.ok("publish", kept(body_of(KEPT_LINE_BYTES - 100)))));
    let page = history(&mut zone, json!({"limit": 300}));
    let numbers = column(&page["events"], "seq");
    assert_eq!(numbers, Vec::from_iter(page["next"].as_u64().unwrap()..=300));
}

#[test]
fn a_line_is_heard_while_the_vault_is_away_and_kept_once_through_a_crash() {
    let mut mesh = Mesh::plan(THREE).proxied().without_vote("gamma").start();
    let mut zone = mesh["gamma"].zone_of_run("run");
    zone.subscribe("guild");
    mesh.links_of("gamma").for_each(Link::cut);
    zone.send_op("line", "publish", kept(1));
    assert_eq!(zone.event("message")["data"], 1);
    mesh["gamma"].restart();
    let mut zone = mesh["gamma"].zone_of_run("run");
    let again = zone.send_op("line", "publish", kept(1));
    mesh.links_of("gamma").for_each(Link::heal);
    zone.reply_ok(again);
    assert_eq!(column(&history(&mut mesh["alpha"].zone(), json!({}))["events"], "data"), [1]);
}

#[test]
fn a_line_is_kept_once_though_it_is_repeated_to_a_node_that_has_lost_its_disk() {
    let mut mesh = Mesh::plan(THREE).proxied().without_vote("gamma").start();
    let mut zone = mesh["gamma"].zone_of_run("run");
    let first = zone.send_op("first", "publish", kept(1));
    zone.reply_ok(first);
    mesh.links_of("gamma").for_each(Link::cut);
    mesh["gamma"].kill();
    mesh["gamma"].wipe();
    mesh["gamma"].start();
    let mut zone = mesh["gamma"].zone_of_run("run");
    let ids = [("first", 1), ("second", 2)].map(|(op, n)| zone.send_op(op, "publish", kept(n)));
    zone.ok("ping", json!({}));
    mesh.links_of("gamma").for_each(Link::heal);
    ids.into_iter().for_each(|id| drop(zone.reply_ok(id)));
    assert_eq!(column(&history(&mut zone, json!({}))["events"], "data"), [1, 2]);
}

fn kept_speech(player: &str, speech: impl ToString) -> Value {
    merged(says(player, &speech.to_string()), json!({"channel": "guild", "keep": true}))
}

pub fn delete_a_speaker(node: &Node) {
    let mut zone = node.world("Guildhall");
    ["ann", "bob"].into_iter().for_each(|player| drop(zone.login(player)));
    let speaker = |number| if number % 150 < 3 { "bob" } else { "ann" };
    let ids = Vec::from_iter((0..400).map(|n| zone.send("speak", kept_speech(speaker(n), n))));
    ids.into_iter().for_each(|id| drop(zone.reply_ok(id)));
    zone.ok("speak", merged(kept_speech("ann", "psst"), json!({"channel": "thieves"})));
    node.operator().ok("player-delete", json!({"player": "ann"}));

    let (mut all, mut before) = (Vec::new(), json!(u64::MAX));
    while !before.is_null() {
        let mut page = history(&mut zone, json!({"limit": 2, "before": before}));
        all.splice(..0, column(&page["events"], "speech"));
        before = page["next"].take();
    }
    assert_eq!(all, ["0", "1", "2", "150", "151", "152", "300", "301", "302"]);
    assert_eq!(history(&mut zone, json!({"channel": "thieves"}))["events"], json!([]));
}

#[test]
fn a_deleted_players_lines_go_from_every_channel_and_pages_pass_over_the_gaps() {
    let mesh = Mesh::start(ONE);
    delete_a_speaker(&mesh["alpha"]);
    let exported = mesh["alpha"].cli(&["shared", "export"]).ok();
    assert!(exported.contains("bob") && !exported.contains(r#""ann""#), "{exported}");
}

#[test]
fn a_line_that_is_on_its_way_while_its_speaker_is_deleted_is_not_kept() {
    let mesh = Mesh::plan(THREE).proxied().without_vote("gamma").start();
    let mut zone = mesh["gamma"].world("Forest");
    zone.login("ann");
    zone.subscribe("guild");
    mesh.links_of("gamma").for_each(Link::cut);
    let late = zone.send("speak", kept_speech("ann", "my address"));
    zone.event("speech");
    mesh["alpha"].operator().ok("player-delete", json!({"player": "ann"}));
    mesh.links_of("gamma").for_each(Link::heal);
    zone.reply(late);
    zone.event("evict");

    // Whoever has the id next is heard again.
    login_once_free(&mut zone, "ann");
    zone.ok("speak", kept_speech("ann", "I am new"));
    assert_eq!(column(&history(&mut zone, json!({}))["events"], "speech"), ["I am new"]);
}
