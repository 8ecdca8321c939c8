//! A node that has stood still blames nobody for it.

use std::io::Write;
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::scene::*;
use crate::support::{Answer, Mesh, Node, Web, ZONE_TOKEN};

/// Longer than every timeout here, the fixed ones for signing in too.
const PAUSE: Duration = Duration::from_secs(6);

/// Stops the node, and runs `meanwhile` a few times a second.
fn pause(node: &Node, mut meanwhile: impl FnMut()) {
    node.freeze();
    let began = Instant::now();
    while began.elapsed() < PAUSE {
        meanwhile();
        thread::sleep(Duration::from_millis(250));
    }
    node.thaw();
    node.wait_for_log("this node stood still");
}

#[test]
fn zones_that_kept_pinging_keep_their_connections_and_a_silent_one_does_not() {
    let mesh = Mesh::start(ONE);
    let sign_in = |_| {
        let mut zone = mesh["alpha"].connect();
        zone.ok("sign-in", json!({"role": "zone", "token": ZONE_TOKEN, "heartbeat": 3000}));
        zone
    };
    let (mut zones, mut silent) = (Vec::from_iter((0..30).map(sign_in)), sign_in(0));
    pause(&mesh["alpha"], || {
        for zone in &mut zones {
            zone.send("ping", json!({}));
        }
    });
    for zone in &mut zones {
        zone.ok("ping", json!({}));
    }
    silent.expect_fault("heartbeat-timeout");
}

#[test]
fn whoever_stood_still_with_the_node_still_has_their_time() {
    let (mesh, web) = Web::start(Mesh::plan(ONE).timeout("ticket", "4s").timeout("resume", "4s"));
    let node = &mesh["alpha"];
    let [mut forest, mut cave, mut away] = ["Forest", "Cave", "Moor"].map(|name| node.world(name));
    let (ann, bob) = (forest.login("ann"), away.login("bob"));
    let ticket = forest.handoff(&ann, "Cave");
    away.hang_up();
    let mut unsigned = node.connect();
    let mut half_sent = TcpStream::connect(web.address()).unwrap();
    half_sent.write_all(b"GET /healthz HTTP/1.1\r\n").unwrap();
    let session = web.post("/v1/sign-in", ZONE_TOKEN, r#"{"heartbeat":4000}"#).ok();

    pause(node, || {});
    unsigned.ok("sign-in", json!({"role": "zone", "token": ZONE_TOKEN}));
    half_sent.write_all(b"\r\n").unwrap();
    Answer::read(half_sent).unwrap().ok();
    web.post("/v1/ping", session["session"].as_str().unwrap(), "").ok();
    assert_eq!(cave.claim(&ticket)["player"], "ann");
    let resumed = node.zone_of_run(&away.run_id).register("Moor", json!({}));
    assert_eq!(resumed["players"], json!([bob.held()]));
}
