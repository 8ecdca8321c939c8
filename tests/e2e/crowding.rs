//! However full a node is, the operator and its peers get in, and the operator learns what is full.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;
use zonemesh::model::limits::{
    BODY_BYTES, CONNECTIONS, HTTP_CONNECTIONS, HTTP_SESSIONS, OPERATOR_CONNECTIONS,
};

use crate::limits::raise_open_files;
use crate::scene::*;
use crate::support::{Answer, Mesh, Node, OPERATOR_TOKEN, Web, ZONE_TOKEN, Zone, eventually};

/// A new zone, or the limit that keeps it out.
fn try_zone(node: &Node) -> Result<Zone, String> {
    let mut zone = node.connect();
    let reply = zone.call("sign-in", json!({"role": "zone", "token": ZONE_TOKEN}));
    reply["limit"].as_str().map_or(Ok(zone), |limit| Err(limit.into()))
}

/// Asserts that each of the operator's ways in works, and that they show failures at `limit`.
#[track_caller]
fn expect_operator_sees(node: &Node, web: &Web, limit: &str, text: &str) {
    let status = node.cli(&["status"]).ok();
    assert!(status.contains("failed lately with `") && status.contains(text), "{status}");
    web.get("/healthz").ok();
    let metrics = web.get("/metrics").body;
    assert!(metrics.contains(&format!(r#",limit="{limit}"}} "#)), "{metrics}");
    let attention = web.post("/v1/mesh-status", OPERATOR_TOKEN, "").ok()["attention"].to_string();
    assert!(attention.contains(text), "{attention}");
    web.post("/v1/sign-in", OPERATOR_TOKEN, "").ok();
}

/// Only beta dials, and it is not started yet.
fn alpha_after(preparation: &str) -> (Mesh, Web) {
    raise_open_files();
    let mut mesh = Mesh::plan(TWO).without_address("beta").build();
    let node = &mut mesh["alpha"];
    let web = Web::open(node);
    node.spawn_with(node.run_after(preparation));
    node.wait_until_listening();
    (mesh, web)
}

#[test]
fn with_every_place_taken_a_zone_is_refused_and_the_operator_and_a_peer_get_in() {
    let (mut mesh, web) = alpha_after("true");
    let mut operators = Vec::from_iter((0..OPERATOR_CONNECTIONS).map(|_| mesh["alpha"].operator()));
    let mut zones = Vec::from_iter((0..CONNECTIONS).map(|_| mesh["alpha"].zone()));
    assert_says(&zones[0].status()["attention"].to_string().into(), "4096 zones' connections");
    assert_eq!(try_zone(&mesh["alpha"]).err().unwrap(), "CONNECTIONS");

    operators[0].ok("ping", json!({}));
    mesh["beta"].start();
    mesh.settle();
    expect_operator_sees(&mesh["alpha"], &web, "CONNECTIONS", "too many connections");
    assert_eq!(operators[1].expect_fault("over-limit")["limit"], "OPERATOR_CONNECTIONS");
    operators[0].ok("ping", json!({}));
    zones.pop();
    eventually("there is room", || try_zone(&mesh["alpha"]).is_ok());
}

#[test]
fn with_no_descriptor_left_for_zones_the_operator_and_a_peer_get_in() {
    let (mut mesh, web) = alpha_after("ulimit -n 300");
    mesh["alpha"].wait_for_log("may open 300 files");
    let zones = Vec::from_iter((0..300).map_while(|_| try_zone(&mesh["alpha"]).ok()));
    assert_eq!(try_zone(&mesh["alpha"]).err().unwrap(), "SPARE_DESCRIPTORS");
    let ports = [mesh["alpha"].address(), mesh["alpha"].ssh_address(), web.address()];
    let idle =
        Vec::from_iter(ports.repeat(100).into_iter().map(|at| TcpStream::connect(at).unwrap()));

    mesh["beta"].start();
    mesh.settle();
    expect_operator_sees(&mesh["alpha"], &web, "SPARE_DESCRIPTORS", "raise its `ulimit -n`");
    assert!(!mesh["alpha"].log().contains("cannot accept"));
    drop((zones, idle));
    eventually("there is room", || try_zone(&mesh["alpha"]).is_ok());
}

#[test]
fn with_every_session_taken_the_operator_gets_in() {
    let (mesh, web) = Web::start(Mesh::plan(ONE));
    let sign_in = || web.post("/v1/sign-in", ZONE_TOKEN, r#"{"heartbeat":600000}"#);
    (0..HTTP_SESSIONS).for_each(|_| drop(sign_in().ok()));
    sign_in().refused(429, "over-limit");
    expect_operator_sees(&mesh["alpha"], &web, "HTTP_SESSIONS", "too many sessions");
}

#[test]
fn a_health_check_is_not_displaced_by_zones_that_crowd_the_http_port() {
    let (mesh, web) = Web::start(Mesh::plan(ONE));
    let watch = |_| web.post("/watch", ZONE_TOKEN, r#"{"channels":["news"]}"#);
    let _earlier = Vec::from_iter((0..HTTP_CONNECTIONS).map(watch));
    let mut check = TcpStream::connect(web.address()).unwrap();
    let _later = Vec::from_iter((0..8).map(watch));
    check.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    Answer::read(check).unwrap().ok();
    expect_operator_sees(&mesh["alpha"], &web, "HTTP_CONNECTIONS", "too many HTTP connections");
}

#[test]
fn a_request_past_a_limit_needs_attention_and_one_that_the_game_refuses_does_not() {
    let (mesh, web) = Web::start(Mesh::plan(ONE));
    let mut forest = mesh["alpha"].world("Forest");
    let ann = forest.login("ann");
    forest.err("login", json!({"player": "ann"}), "already-online");
    assert_eq!(forest.status()["attention"], json!([]));
    forest.err("logout", ann.with(json!({"state": body_of(BODY_BYTES + 1)})), "too-large");
    expect_operator_sees(&mesh["alpha"], &web, "BODY_BYTES", "for logout");
}
