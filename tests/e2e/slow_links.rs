//! Requests whose bytes take longer to cross a link than their timeouts allow.

use serde_json::{Value, json};

use crate::scene::*;
use crate::support::Mesh;

/// On the throttled link, a body of this size takes twice the `handshake` time.
const BYTES_PER_S: u32 = 100_000;
const LARGE: usize = 400_000;

fn mesh() -> Mesh {
    Mesh::plan(TWO).proxied().without_address("beta").timeout("handshake", "2s").start()
}

#[track_caller]
fn assert_no_link_was_lost(mesh: &Mesh) {
    for node in &mesh.nodes {
        assert_has(&node.operator().status()["counters"], json!({"links_lost": 0, "resends": 0}));
    }
}

fn sent_to_beta(mesh: &Mesh) -> usize {
    mesh["alpha"].operator().peer("beta")["sent_bytes"].as_u64().unwrap() as usize
}

#[test]
fn a_large_call_and_its_answer_arrive_and_a_small_call_passes_them() {
    let mesh = mesh();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    mesh.link("alpha", "beta").throttle(BYTES_PER_S);
    let bodies = [body_of(LARGE), json!("small")];
    let calls =
        bodies.each_ref().map(|it| forest.send("world-call", json!({"world": "Cave", "data": it})));
    for (call, body) in calls.into_iter().zip(&bodies).rev() {
        let ring = cave.event("call");
        assert!(ring["data"] == *body);
        cave.ok("world-answer", json!({"call": ring["call"], "data": body}));
        assert!(forest.reply_ok(call)["data"] == *body);
    }
    assert_no_link_was_lost(&mesh);
}

#[test]
fn a_large_piece_of_a_map_is_waited_for_and_fetched_once() {
    let mesh = mesh();
    let (mut near, mut far) = (mesh["alpha"].zone(), mesh["beta"].zone());
    let place = json!({"map": "land", "thing": "statue", "x": 5, "y": 5, "data": body_of(LARGE)});
    far.ok("map-create", json!({"map": "land"}));
    mesh.link("alpha", "beta").throttle(BYTES_PER_S);
    far.ok("map-place", place);

    let (view, before) = (json!({"map": "land", "x": 5, "y": 5}), sent_to_beta(&mesh));
    let things: Value = far.ok("map-view", view.clone())["things"].take();
    assert!(things[0]["data"] == body_of(LARGE) && near.ok("map-view", view)["things"] == things);
    assert!(sent_to_beta(&mesh) - before < LARGE * 3 / 2);
    assert_no_link_was_lost(&mesh);
}

#[test]
fn a_link_that_slows_down_is_kept_while_one_ssh_packet_trickles_in() {
    let mesh = mesh();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let mut call = |bytes| {
        forest.send("world-call", json!({"world": "Cave", "data": body_of(bytes)}));
        let ring = cave.event("call")["call"].take();
        cave.ok("world-answer", json!({"call": ring, "data": 0}));
    };
    // These widen the window and the packets, so that the next call is one packet of five seconds.
    call(1 << 20);
    call(1 << 20);
    mesh.link("alpha", "beta").throttle(12_000);
    call(60_000);
    assert_no_link_was_lost(&mesh);
}
