//! The input and output of servers that were written for a terminal.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{arena, keyed};
use crate::scene::ONE;
use crate::support::{Mesh, Node, eventually, eventually_eq};

fn start(script: &str) -> (Mesh, String) {
    let mesh = Mesh::plan(ONE).build().start_with(&arena(script, ""));
    let started = mesh["alpha"].zone().ok("world-start", keyed("a"));
    (mesh, started["world"].as_str().unwrap().into())
}

fn log(node: &Node, world: &str) -> String {
    node.operator().ok("instance-log", json!({"world": world}))["text"].as_str().unwrap().into()
}

/// A script's wait for [`go`].
const WAIT: &str = "for n in $(seq 1200); do [ -e $ZONEMESH_DATA/go ] && break; sleep 0.1; done";

fn go(node: &Node) {
    fs::write(node.state().join("instances/arena/go"), "").unwrap();
}

#[test]
fn colours_hide_neither_the_ready_line_nor_the_log() {
    let (mesh, world) = start(r#"printf "\033[32mu\033[0mp\r\n"; exec sleep 120"#);
    assert_eq!(log(&mesh["alpha"], &world), "up");
}

#[test]
fn a_ready_line_is_not_held_back_in_the_servers_buffer() {
    // `sed` writes through the C library's buffer, and its input stays open.
    let (mesh, world) = start("(echo down; sleep 120) | sed s/down/up/");
    assert_eq!(log(&mesh["alpha"], &world), "up");
}

#[test]
fn input_does_not_end_and_output_is_kept_while_the_node_is_down() {
    let read = "timeout 0.5 cat; echo cat: $? >/dev/stderr; touch $ZONEMESH_DATA/done";
    let (mut mesh, world) = start(&format!("echo up; {WAIT}; {read}; exec sleep 120"));
    let node = &mut mesh["alpha"];
    node.kill();
    go(node);
    eventually("it has read", || node.state().join("instances/arena/done").exists());
    node.start();
    eventually_eq(|| log(node, &world), "up\ncat: 124");
}

#[test]
fn a_server_that_closes_its_output_keeps_its_input() {
    let (mesh, _) = start("echo up; exec >$ZONEMESH_DATA/out 2>&1; timeout 1 cat; echo $?");
    let out = mesh["alpha"].state().join("instances/arena/out");
    eventually_eq(|| fs::read_to_string(&out).unwrap_or_default(), "124\n");
}

#[test]
fn no_line_is_lost_or_split_at_rotation_even_without_the_node() {
    const LINES: usize = 60_000;
    let flood = format!("seq -f %0100.0f {LINES}");
    let (mut mesh, world) = start(&format!("echo up; {WAIT}; {flood}; exec sleep 120"));
    let node = &mut mesh["alpha"];
    let file = node.operator().ok("instance-log", json!({"world": world}))["file"].take();
    let newer = Path::new(file.as_str().unwrap());
    node.kill();
    go(node);
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    eventually("all is written", || read(newer).ends_with(&format!("{LINES}\n")));

    let parts = [read(&newer.with_extension("old")), read(newer)];
    assert!(parts.iter().all(|part| (1..=4 << 20).contains(&part.len())));
    let numbers = parts.iter().flat_map(|part| part.lines()).skip(1);
    assert!(numbers.eq((1..=LINES).map(|number| format!("{number:0100}"))));
}
