//! Joining a match that has begun.

use super::*;
use crate::scene::*;
use crate::support::Player;

/// The settings of the page's sample, for four players and with time to spare.
fn late() -> String {
    let sample = samples()[1].replace("max = 16", "max = 4").replace("2m", "1h");
    sample[sample.find("min =").unwrap()..].into()
}

#[test]
fn latecomers_are_let_into_a_match_on_another_node_until_it_is_full() {
    let template = format!("{PLAYED}nodes = ['beta']\n");
    let mesh = mesh_led_by("alpha", Mesh::plan(THREE), &template, &late());
    let (mut first, mut town) = (mesh["alpha"].zone(), mesh["gamma"].world("Town"));
    join(&mut first, &["ann", "bob"]);
    let server = mesh.new_server(&[]);
    join(&mut town, &["cy"]);
    wait_for_queue(&mut town, "starting", 3);
    let (mut arena, world) = (server.zone(), server.world());
    assert_eq!(first.event("match-found")["players"], json!(["ann", "bob"]));
    let found = json!({"world": world, "players": ["ann", "bob", "cy"], "yours": ["cy"]});
    assert_has(&town.event("match-found"), found);

    let di = town.login("di");
    town.err("handoff", di.with(json!({"world": world})), "not-allowed");
    join(&mut town, &["di"]);
    assert_has(&town.event("match-found"), json!({"world": world, "yours": ["di"]}));
    first.err("match-join", party(&["di"]), "already-matched");
    let ticket = town.ok("handoff", di.with(json!({"world": world})))["ticket"].take();
    assert_eq!(Player::of(&arena.claim(&ticket)).id, "di");
    first.expect_no("match-found");

    join(&mut town, &["ed"]);
    join(&mut town, &["flo"]);
    let _next = mesh.new_server(&[&server]).zone();
    assert_eq!(town.event("match-found")["players"], json!(["ed", "flo"]));
}

#[test]
fn one_who_has_given_a_match_up_is_not_sent_back_to_it() {
    let mesh = mesh_with(ONE, ARENA, &late());
    let mut zone = mesh["alpha"].zone();
    join(&mut zone, &["ann", "bob"]);
    let world = zone.event("match-found")["world"].take();
    zone.ok("match-cancel", one("bob"));
    join(&mut zone, &["bob"]);
    join(&mut zone, &["cy"]);
    assert_has(&zone.event("match-found"), json!({"world": world, "yours": ["cy"]}));
    wait_for_queue(&mut zone, "waiting", 1);
}

#[test]
fn a_latecomer_waits_again_if_the_match_fails_to_start_or_is_about_to_stop() {
    let mesh = mesh_with(ONE, PLAYED, &late());
    let mut zone = mesh["alpha"].zone();
    join(&mut zone, &["ann", "bob"]);
    let failing = mesh.new_server(&[]);
    join(&mut zone, &["cy"]);
    wait_for_queue(&mut zone, "starting", 3);
    failing.kill();
    assert_eq!(zone.event("match-failed")["players"], json!(["ann", "bob"]));
    join(&mut zone, &["di"]);
    let retiring = mesh.new_server(&[&failing]);
    let _arena = retiring.zone();
    assert_eq!(zone.event("match-found")["players"], json!(["cy", "di"]));

    mesh["alpha"].cli(&["restart", "arena", "--deadline", "1h"]).ok();
    join(&mut zone, &["ann", "bob"]);
    let fresh = mesh.new_server(&[&failing, &retiring]);
    let _arena = fresh.zone();
    assert_eq!(zone.event("match-found")["world"], fresh.world());
}
