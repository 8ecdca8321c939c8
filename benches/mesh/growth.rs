//! How costs grow: each workload at a usual size, and at ten times that.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::broker::Broker;
use crate::load::{self, AT_ONCE, STATE_BYTES};
use crate::losses::THREE;
use crate::process::{self, pid};
use crate::store::{Elected, Player};
use crate::support::{Mesh, Port};
use crate::table::{Column, Delays};
use crate::zonemesh::{self, Zones};

/// The columns of the table.
pub const SIZES: [(&str, usize); 2] = [("usual", 1), ("ten times", 10)];

/// How often a player saves, where a rate of saves is given in players.
const SAVE_SECONDS: f64 = 10.0;

fn mesh_of(nodes: usize) -> Mesh {
    let names = Vec::from_iter((0..nodes).map(|number| format!("n{number}")));
    Mesh::start(&Vec::from_iter(names.iter().map(String::as_str)))
}

pub fn idle(time: Duration, column: &mut Column) -> Result<()> {
    let (mut three, ports) = (Mesh::plan(&THREE).build(), THREE.map(|_| Port::reserve()));
    // HTTP is on by default.
    for (node, port) in three.nodes.iter().zip(&ports) {
        node.edit_config("\"off\"", &format!("\"{}\"", port.address()));
    }
    three.start_all();
    rest(three, "three", time, column)?;
    rest(mesh_of(11), "eleven", time, column)
}

fn rest(mesh: Mesh, count: &str, time: Duration, column: &mut Column) -> Result<()> {
    // The last lazy write of a start is out after one beat, and the second links are closed.
    thread::sleep(time.min(Duration::from_secs(2)));
    let pids = mesh.pids();
    let written = || pids.iter().copied().map(process::written).sum::<Result<u64>>();
    let (start, busy, before) = (Instant::now(), process::busy(pids[0])?, written()?);
    thread::sleep(time);
    let share = (process::busy(pids[0])? - busy).div_duration_f64(start.elapsed());
    column.add(format!("an idle node of {count} (MiB)"), process::mebibytes(&pids, "VmRSS")?);
    column.add("… the leader's share of a core (%)", 100.0 * share);
    column.add(format!("bytes that {count} idle nodes write"), (written()? - before) as f64);
    Ok(())
}

/// One player's handoffs, and then those of 256 at once.
fn handoffs(
    zones: &Zones,
    players: &mut [Player],
    state_bytes: usize,
    time: Duration,
    column: &mut Column,
) -> Result<()> {
    let single = load::handoffs(zones, &mut players[..1], state_bytes, time)?;
    column.add("… a handoff, p50 (µs)", single.delays.micros(0.5));
    let crowd = load::handoffs(zones, &mut players[..AT_ONCE], state_bytes, time)?;
    column.add("… handoffs a second, 256 at once", crowd.rate);
    Ok(())
}

pub fn nodes(count: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mesh = mesh_of(count);
    let mut watchers = Vec::from_iter(mesh.nodes.iter().map(|node| node.zone()));
    watchers.iter_mut().for_each(|watcher| drop(watcher.subscribe("$worlds")));
    let (mut zone, mut worlds) = (mesh["n1"].zone(), 0..);
    let spread = Delays::of(time, || {
        zone.register(&format!("w{}", worlds.next().unwrap_or(0)), json!({}));
        watchers.iter_mut().for_each(|watcher| drop(watcher.event("world-up")));
        let world = format!("w{}", worlds.start - 1);
        zone.ok("world-unregister", json!({"world": world}));
    });
    column.add("nodes", count as f64);
    column.add("… a new world is known everywhere, slowest (ms)", spread.micros(1.0) / 1000.0);

    let mut sent = || {
        let nodes = zone.status()["nodes"].take();
        nodes
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["sent_bytes"].as_f64())
            .sum::<f64>()
    };
    let (before, start) = (sent(), Instant::now());
    thread::sleep(time);
    let rate = (sent() - before) / start.elapsed().as_secs_f64();
    column.add("… bytes a second that an idle node sends to each peer", rate / (count - 1) as f64);

    drop(watchers);
    let zones = Zones::on(mesh)?;
    handoffs(&zones, &mut load::players(&zones, AT_ONCE)?, STATE_BYTES, time, column)
}

/// Where the one leader is full: all players save in turn, about a thousand at once.
fn capacity(
    zones: &Zones,
    players: &mut [Player],
    time: Duration,
    column: &mut Column,
) -> Result<()> {
    let mut groups = Vec::from_iter(players.chunks_mut(players.len().div_ceil(1000)));
    let leader = pid(&zones.mesh.nodes[zones.leader()?]);
    let (start, busy) = (Instant::now(), process::busy(leader)?);
    let saves = load::repeat(&mut groups, time, async |group| {
        group.rotate_left(1);
        load::save(zones, &mut group[0]).await
    })?;
    let cores = (process::busy(leader)? - busy).div_duration_f64(start.elapsed());
    column.add("… saves a second, by all in turn", saves.rate);
    column.add("… that is, players who save every ten seconds", saves.rate * SAVE_SECONDS);
    column.add("… the leader's CPU time for a save (µs)", 1e6 * cores / saves.rate);
    Ok(())
}

/// Three nodes have the players and the vault. A fourth joins them at the end.
pub fn online(count: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::plan(&["alpha", "beta", "gamma", "delta"]).without_vote("delta").start();
    mesh["delta"].kill();
    let (mut zone, mut zones) = (mesh["alpha"].zone(), Zones::on(mesh)?);
    let start = Instant::now();
    let mut players = load::players(&zones, count)?;
    column.add("players online", count as f64);
    column.add("… their first logins a second", count as f64 / start.elapsed().as_secs_f64());
    handoffs(&zones, &mut players, STATE_BYTES, time, column)?;
    capacity(&zones, &mut players, 4 * time, column)?;
    let finds = Delays::of(time / 3, || {
        zone.ok("player-find", json!({"player": fastrand::usize(..count)}));
    });
    column.add("… `player-find`, p50 (µs)", finds.micros(0.5));

    let (mesh, start) = (&mut zones.mesh, Instant::now());
    mesh.start_all();
    column.add("… a joining node has caught up (ms)", start.elapsed().as_secs_f64() * 1000.0);
    mesh["delta"].operator().ok("player-find", json!({"player": count - 1}));
    let lapsed = mesh.nodes.iter().any(|node| node.log().contains("nothing was heard"));
    ensure!(!lapsed, "a link's heartbeats have lapsed");
    Ok(())
}

pub fn connections(count: usize, column: &mut Column) {
    let mesh = mesh_of(1);
    let node = &mesh["n0"];
    drop(node.zone());
    let before = node.memory("VmRSS");
    let zones = Vec::from_iter((0..count).map(|_| node.zone()));
    let each = node.memory("VmRSS").saturating_sub(before) as f64 / zones.len() as f64;
    column.add("zone connections", count as f64);
    column.add("… memory for each (KiB)", each / 1024.0);
}

pub fn state(kibibytes: usize, time: Duration, column: &mut Column) -> Result<()> {
    let zones = zonemesh::three_nodes()?;
    column.add("state (KiB)", kibibytes as f64);
    handoffs(&zones, &mut load::players(&zones, AT_ONCE)?, kibibytes << 10, time, column)
}
