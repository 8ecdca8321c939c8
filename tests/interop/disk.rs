//! A node and its disk, seen from outside: a disk that is really full, and the order of its syncs.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::programs::succeed;
use crate::support::{Mesh, Node, eventually, eventually_some, save_until_the_node_ends};

struct Mounted(PathBuf);

impl Drop for Mounted {
    fn drop(&mut self) {
        succeed(Command::new("umount").arg("--lazy").arg(&self.0));
    }
}

/// Puts the state folder on a disk of its own.
fn mount_state(node: &Node, size: &str) -> Mounted {
    fs::create_dir(node.state()).unwrap();
    let size = format!("size={size}");
    succeed(Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(node.state()));
    Mounted(node.state())
}

#[test]
#[ignore = "needs root and mount"]
fn a_disk_that_is_nearly_full_needs_attention_while_the_node_still_serves() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let _disk = mount_state(node, "200m");
    node.start();
    let mut forest = node.world("Forest");
    eventually("the disk is measured", || forest.status()["disk_free_bytes"].is_u64());
    assert_eq!(forest.status()["attention"], json!([]));

    let ballast = node.state().join("ballast");
    fs::write(&ballast, vec![1; 50 << 20]).unwrap();
    node.wait_for_log("is nearly full");
    assert!(node.paste("zonemesh status").ok().contains("is nearly full, with 1"));
    forest.login("ann");
    fs::remove_file(ballast).unwrap();
    eventually("there is room", || forest.status()["attention"] == json!([]));
}

#[test]
#[ignore = "needs root and mount"]
fn records_without_end_leave_room_for_the_players_and_can_be_deleted() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let _disk = mount_state(node, "200m");
    node.start();
    let mut forest = node.world("Forest");
    let (ann, value) = (forest.login("ann"), "x".repeat(1_000_000));
    let write =
        |key: usize| json!({"records": [{"key": key.to_string(), "version": 0, "value": value}]});
    let mut versions = Vec::new();
    let refusal = loop {
        let mut reply = forest.call("commit", write(versions.len()));
        if reply["status"] == false {
            break reply;
        }
        versions.push(reply["versions"][versions.len().to_string()].take());
    };
    assert_eq!(refusal["limit"], "DISK_RESERVE_BYTES", "{refusal}");
    forest.save(&ann, json!(value));

    for (key, version) in versions.iter().enumerate() {
        let record = json!({"key": key.to_string(), "version": version, "delete": true});
        forest.ok("commit", json!({"records": [record]}));
    }
    eventually("records are taken again", || forest.call("commit", write(0))["status"] == true);
}

#[test]
#[ignore = "needs root and mount"]
fn a_full_disk_ends_the_node_and_with_room_it_starts_with_all_that_it_acknowledged() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let _disk = mount_state(node, "4m");
    let ballast = node.state().join("ballast");
    fs::write(&ballast, vec![1; 2 << 20]).unwrap();
    node.start();
    let saves = save_until_the_node_ends(node);
    node.wait_for_log(".db: cannot write the store: the disk is full");

    fs::remove_file(ballast).unwrap();
    node.start();
    saves.assert_kept_by(node);
}

/// Starts the node under strace, which is its grandchild and ends with it.
fn start_traced(node: &mut Node) {
    let plain = node.command(&["run"]);
    let mut traced = Command::new("strace");
    traced
        .args(["-D", "-f", "-y", "-s", "5000", "-e"])
        .arg("trace=pwrite64,fsync,fdatasync,sendto,write,writev")
        .arg("-o")
        .arg(node.folder().join("trace"))
        .arg(plain.get_program())
        .args(plain.get_args());
    node.spawn_with(traced);
    node.wait_until_listening();
}

#[derive(Debug)]
enum Call {
    /// A write to the log of `vault.db` began, with these bytes.
    Logged(String),
    /// A sync of that log returned.
    Synced,
    /// A write to a socket began.
    Sent(String),
}

/// Stops the node, and gives what it did in the order in which it did it.
fn stop_traced(node: &mut Node) -> Vec<Call> {
    assert!(node.terminate().success());
    let trace = eventually_some("strace has written all", || {
        let trace = fs::read_to_string(node.folder().join("trace")).unwrap();
        trace.trim_end().ends_with("+++").then_some(trace)
    });
    // When threads overlap, a call is split over two lines.
    let mut syncing = HashMap::new();
    let call = |line: &str| {
        let (thread, call) = line.split_once(' ')?;
        let on_the_log = call.contains("/vault.db-wal>");
        if call.contains("sync(") {
            syncing.insert(thread.to_owned(), on_the_log);
        }
        if call.ends_with("= 0") && syncing.remove(thread) == Some(true) {
            Some(Call::Synced)
        } else if on_the_log && call.contains("pwrite64(") {
            Some(Call::Logged(call.into()))
        } else {
            call.contains("<socket:").then(|| Call::Sent(call.into()))
        }
    };
    trace.lines().filter_map(call).collect()
}

#[test]
#[ignore = "needs strace"]
fn no_save_handoff_or_logout_is_acknowledged_before_its_sync() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    start_traced(node);
    let mut zone = node.world("Forest");
    let _desert = node.world("Desert");
    // Each request has a state of its own, which is also its `id`, and so shows in its reply.
    let mut marks = Vec::new();
    for round in 0..10 {
        let [saver, mover, leaver] =
            ["a", "b", "c"].map(|name| zone.login(&format!("{name}{round}")));
        let [save, handoff, logout] =
            ["save", "handoff", "logout"].map(|c| format!("<{c} {round}>"));
        for request in [
            json!({"c": "save", "id": save, "d": {"players": [saver.with(json!({"state": save}))]}}),
            json!({"c": "handoff", "id": handoff, "d": mover.with(json!({"world": "Desert", "state": handoff}))}),
            json!({"c": "logout", "id": logout, "d": leaver.with(json!({"state": logout}))}),
        ] {
            zone.write(crate::support::frame(request.to_string()));
            let reply = zone.read_packet().unwrap();
            assert_eq!((&reply["id"], &reply["status"]), (&request["id"], &json!(true)), "{reply}");
        }
        marks.extend([save, handoff, logout]);
    }

    let calls = stop_traced(node);
    for mark in &marks {
        let logged = calls
            .iter()
            .position(|call| matches!(call, Call::Logged(bytes) if bytes.contains(mark)));
        let sent =
            calls.iter().position(|call| matches!(call, Call::Sent(bytes) if bytes.contains(mark)));
        let (logged, sent) = (logged.expect(mark), sent.expect(mark));
        let synced =
            logged < sent && calls[logged..sent].iter().any(|call| matches!(call, Call::Synced));
        assert!(synced, "{mark} was acknowledged before it was synced");
    }
    let syncs = calls.iter().filter(|call| matches!(call, Call::Synced)).count();
    println!("{} acknowledgements, each after its sync; {syncs} syncs in all", marks.len());
}

#[test]
#[ignore = "needs strace"]
fn what_a_killed_vault_left_in_its_log_is_synced_before_it_serves() {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    node.rest(&mut node.world("Forest"), "ann", json!("home"));
    node.kill();
    start_traced(node);
    node.zone();
    stop_traced(node);
    let trace = fs::read_to_string(node.folder().join("trace")).unwrap();
    let (start, _) = trace.split_once("node alpha is ready").unwrap();
    let syncs_the_log = |line: &str| line.contains("sync(") && line.contains("/vault.db-wal>");
    assert!(start.lines().any(syncs_the_log), "{start}");
}

#[test]
#[ignore = "needs strace"]
fn an_idle_node_with_a_peer_and_a_player_writes_nothing() {
    let mut mesh = Mesh::plan(&["alpha", "beta"]).build();
    start_traced(&mut mesh["alpha"]);
    mesh["beta"].start();
    mesh.settle();
    let mut forest = mesh["alpha"].world("Forest");
    forest.login("ann");
    // The only sends from now on are heartbeats and their like, so they measure out the idle time.
    eventually("several heartbeats have passed since the last write", || {
        let trace = fs::read_to_string(mesh["alpha"].folder().join("trace")).unwrap();
        let quiet = trace.lines().rev().take_while(|line| !line.contains("/state/"));
        quiet.filter(|line| line.contains("<socket:")).count() >= 12
    });
}
