//! A real node under libfaketime, whose wall clock jumps. The host's own clock is left alone.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::programs::succeed;
use crate::support::{Mesh, Node, Zone, eventually};

/// Makes the node's clock differ from the true one by `offset`, such as `+1d`.
fn set_clock(node: &Node, offset: &str) {
    let [next, current] = ["next-offset", "offset"].map(|name| node.folder().join(name));
    fs::write(&next, offset).unwrap();
    fs::rename(next, current).unwrap();
}

fn start(node: &mut Node) {
    let files = succeed(Command::new("dpkg").args(["-L", "libfaketime"]));
    let library = files.lines().find(|file| file.ends_with("/libfaketimeMT.so.1")).unwrap();
    let mut run = node.command(&["run"]);
    run.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", node.folder().join("offset"));
    run.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    node.spawn_with(run);
    node.wait_until_listening();
}

/// Asserts that ticks come, and that none pays for a minute or is due far from the true time.
fn expect_true_ticks(zone: &mut Zone) {
    for _ in 0..4 {
        let tick = zone.event("tick");
        let off = tick["due"].as_u64().unwrap().abs_diff(zonemesh::host::process::Clock::wall().0);
        assert!(tick["missed"].as_u64().unwrap_or(0) < 120 && off < 60_000, "{tick}");
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_jump_that_is_undone_neither_pays_nor_stops_a_schedule_even_across_a_restart() {
    for jump in ["+1d", "-1d"] {
        let mut mesh = Mesh::plan(&["alpha"]).build();
        let node = &mut mesh["alpha"];
        set_clock(node, "+0");
        start(node);
        let mut zone = node.zone();
        zone.subscribe("bank");
        zone.ok("schedule", json!({"name": "pay", "channel": "bank", "every": 500}));
        let is_doubted = |zone: &mut Zone| zone.status()["attention"].to_string().contains("1day");

        set_clock(node, jump);
        eventually("the jump needs attention", || is_doubted(&mut zone));
        expect_true_ticks(&mut zone);
        node.kill();
        start(node);
        let mut zone = node.zone();
        zone.subscribe("bank");
        expect_true_ticks(&mut zone);
        assert!(is_doubted(&mut zone));

        set_clock(node, "+0");
        eventually("the jump is over", || !is_doubted(&mut zone));
        expect_true_ticks(&mut zone);
    }
}
