//! Three nodes with default settings: what a lost or restarted host costs the others, and a storm of
//! logins.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::batches::{ask_each, log_in_all};
use crate::process;
use crate::support::{Mesh, Player, Zone};
use crate::table::{Column, Delays};

pub const THREE: [&str; 3] = ["alpha", "beta", "gamma"];
const PACE: usize = 500;

/// How long each save of a new player in `zone` takes, one after another, for as long as `work` does.
pub fn saves_during<T>(zone: &mut Zone, work: impl FnOnce() -> T) -> (Delays, T) {
    let (player, is_done) = (zone.login(&fastrand::u64(..).to_string()), AtomicBool::new(false));
    let save = || {
        let start = Instant::now();
        zone.save(&player, json!(1));
        let delay = start.elapsed();
        thread::sleep(Duration::from_millis(1));
        (!is_done.load(Ordering::Relaxed), delay)
    };
    thread::scope(|scope| {
        let saves = scope.spawn(|| {
            let mut goes_on = true;
            let saves = std::iter::repeat_with(save);
            saves
                .map_while(|(more, it)| std::mem::replace(&mut goes_on, more).then_some(it))
                .collect()
        });
        let outcome = work();
        is_done.store(true, Ordering::Relaxed);
        (saves.join().expect("no save fails"), outcome)
    })
}

fn longest_ms(delays: &Delays) -> f64 {
    delays.micros(1.0) / 1000.0
}

/// The leader, and another node.
fn roles(mesh: &Mesh) -> Result<(&'static str, &'static str)> {
    mesh.settle();
    let host = mesh["alpha"].operator().status()["vault_host"].take();
    let leader = THREE.iter().position(|name| host == *name).context("no leader")?;
    Ok((THREE[leader], THREE[(leader + 1) % 3]))
}

/// The leader's host is lost with its disk, or freezes, while it has a player.
pub fn lost_host(is_frozen: bool, resume: &str, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::plan(&THREE).timeout("resume", resume).start();
    let (leader, other) = roles(&mesh)?;
    let (mut doomed, mut saver) =
        (mesh[leader].world("Forest").with_ops(), mesh[other].world("Cave").with_ops());
    let mut refuge = mesh[other].world("Refuge").with_ops();
    mesh[leader].play(&mut doomed, "ann", json!("last save"));
    let (saves, (login, ann)) = saves_during(&mut saver, || {
        let start = Instant::now();
        if is_frozen {
            mesh[leader].freeze();
        } else {
            mesh[leader].kill();
            mesh[leader].wipe();
        }
        let mut log_in = |player| loop {
            let reply = refuge.call("login", json!({"player": player}));
            if reply["status"] == true {
                break (start.elapsed(), reply);
            }
        };
        (log_in("bob").0, log_in("ann"))
    });
    ensure!(ann.1["state"] == "last save", "a save was lost: {}", ann.1);
    let fate = if is_frozen { "freezes" } else { "is lost" };
    column.add(format!("the leader's host {fate}: the longest save (ms)"), longest_ms(&saves));
    column.add("… a login works again (ms)", login.as_secs_f64() * 1000.0);
    column.add("… its own player logs in elsewhere (s)", ann.0.as_secs_f64());
    Ok(())
}

/// The leader is stopped and started, and then the two others. Each time, another node saves.
pub fn restarts(column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::start(&THREE);
    let (leader, other) = roles(&mesh)?;
    let (drained, ()) = saves_during(&mut mesh[other].world("Cave").with_ops(), || {
        mesh[leader].cli(&["drain"]).ok();
        mesh[leader].cli(&["drain", "--cancel"]).ok();
    });
    column.add("the leader drains: the longest save (ms)", longest_ms(&drained));
    let mut longest = 0.0_f64;
    for (stopped, other) in THREE.into_iter().zip(THREE.into_iter().cycle().skip(1)) {
        mesh.settle();
        let (saves, ended) = saves_during(&mut mesh[other].world(other).with_ops(), || {
            let ended = mesh[stopped].terminate();
            mesh[stopped].start();
            mesh.settle();
            ended
        });
        ensure!(ended.success());
        longest = longest.max(longest_ms(&saves));
    }
    column.add("each node restarts in turn: the longest save (ms)", longest);
    Ok(())
}

/// Logs them in, `at_once` of them at a time.
fn rush(zone: &mut Zone, ids: &[usize], at_once: usize) -> (Vec<Player>, Duration) {
    let start = Instant::now();
    let held = ids.chunks(at_once).flat_map(|group| log_in_all(zone, group)).collect();
    (held, start.elapsed())
}

fn log_out_all(zone: &mut Zone, players: &[Player], state_bytes: usize) {
    for group in players.chunks(PACE) {
        ask_each(zone, group, "logout", || json!({"state": "x".repeat(state_bytes)}));
    }
}

/// Two zones on one node log in `count` players, first paced and then all at once.
pub fn storm(count: usize, state_bytes: usize, column: &mut Column) -> Result<()> {
    let mesh = Mesh::start(&THREE);
    let node = &mesh[roles(&mesh)?.1];
    let players = Vec::from_iter(0..count);
    let mut zones = ["Forest", "Cave"].map(|world| node.world(world).with_ops());
    let mut logins: Vec<(Vec<Player>, Duration)> = Vec::new();
    let mut round = |at_once| {
        zones.iter_mut().zip(&logins).for_each(|(zone, it)| log_out_all(zone, &it.0, state_bytes));
        let halves = zones.iter_mut().zip(players.chunks(count / 2));
        logins = thread::scope(|scope| {
            let halves = halves.map(|(zone, half)| scope.spawn(move || rush(zone, half, at_once)));
            Vec::from_iter(
                Vec::from_iter(halves).into_iter().map(|it| it.join().expect("all get in")),
            )
        });
        logins.iter().map(|(_, time)| time.as_secs_f64()).fold(0.0, f64::max)
    };
    // The first round makes the players.
    let [_, paced, at_once] = [PACE / 2, PACE / 2, count].map(&mut round);
    let kib = state_bytes >> 10;
    column.add(format!("{count} logins of {kib} KiB, {PACE} at a time (s)"), paced);
    column.add("… all at once (s)", at_once);
    column.add("… over the paced time", at_once / paced);
    column.add("… the node's memory (MiB)", process::mebibytes(&[process::pid(node)], "VmHWM")?);
    Ok(())
}
