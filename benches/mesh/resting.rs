//! A vault with many players at rest: in its file, on its way to a wiped node, on its way into MariaDB, and there.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use ::zonemesh::host::store::{Image, Store};
use ::zonemesh::mesh::vault::Tables;
use ::zonemesh::model::{Epoch, Json, Record, UnixMs};
use anyhow::{Result, ensure};
use serde_json::json;

use crate::losses::{THREE, saves_during};
use crate::process;
use crate::support::{MariaDb, Mesh, Node, Zone, database_url, eventually};
use crate::table::{Column, Delays};

const STATE_BYTES: usize = 256;

fn fill(node: &Node, count: usize) -> Result<()> {
    let state: Json = json!("x".repeat(STATE_BYTES)).to_string().parse()?;
    let store = Image::open(&node.state().join(Store::Vault.file()))?;
    for group in Vec::from_iter(0..count).chunks(10_000) {
        let records = group.iter().map(|number| {
            let id = format!("{number:07}");
            let record = Record::new(id.parse()?, id.parse()?, Epoch(1), UnixMs(0));
            Ok(Record { state: Some(state.clone()), ..record })
        });
        let records = records.collect::<Result<Vec<_>>>()?;
        store.edit(|tables| records.iter().try_for_each(|record| tables.put_record(record)))?;
    }
    Ok(())
}

/// A visit of a player picked at random.
fn visit(zone: &mut Zone, count: usize) {
    let player = zone.login(&format!("{:07}", fastrand::usize(..count)));
    zone.ok("logout", player.held());
}

fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// Gives all three a copy, wipes one while a player saves, and leaves the vault to alpha again.
fn catch_up(mesh: &mut Mesh, zone: &mut Zone, column: &mut Column) -> Result<()> {
    let wait_for = |mesh: &Mesh, words| {
        while !mesh["alpha"].cli(&["status"]).stdout.contains(words) {
            thread::sleep(Duration::from_millis(50));
        }
    };
    for node in &mesh.nodes {
        node.edit_config("votes = false\n", "");
        node.cli(&["reload"]).ok();
    }
    wait_for(mesh, "the loss of any one");
    mesh["gamma"].kill();
    mesh["gamma"].wipe();
    wait_for(mesh, "can spare none");
    let (saves, time) = saves_during(zone, || {
        let start = Instant::now();
        mesh["gamma"].start();
        wait_for(mesh, "the loss of any one");
        start.elapsed()
    });
    column.add("… a wiped node has caught up (s)", time.as_secs_f64());
    column.add("… saves meanwhile, p99 (µs)", saves.micros(0.99));
    let peak = process::mebibytes(&Vec::from_iter(mesh.nodes.iter().map(process::pid)), "VmHWM")?;
    column.add("… the most memory of any node (MiB)", peak);
    ["beta", "gamma"].into_iter().for_each(|name| mesh.take_vote(name));
    wait_for(mesh, "only on alpha");
    Ok(())
}

pub fn measure(count: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::plan(&THREE).without_vote("beta").without_vote("gamma").start();
    let mut zone = mesh["beta"].world("Forest").with_ops();
    ensure!(mesh["alpha"].terminate().success());
    fill(&mesh["alpha"], count)?;
    let start = Instant::now();
    mesh["alpha"].start();
    mesh["alpha"].zone();
    column.add("players at rest", count as f64);
    column.add("… start-up (ms)", millis(start));
    mesh.settle();
    let visits = Delays::of(time, || visit(&mut zone, count));
    column.add("… a login and logout, p50 (µs)", visits.micros(0.5));
    column.add(
        "… the vault's memory (MiB)",
        process::mebibytes(&[process::pid(&mesh["alpha"])], "VmHWM")?,
    );

    catch_up(&mut mesh, &mut zone, column)?;

    let server = MariaDb::start();
    ensure!(mesh["alpha"].terminate().success());
    mesh.use_database(&database_url(server.address()), &["beta"]);
    let (start, mut peak) = (Instant::now(), 0.0);
    let mut migrate = mesh["alpha"].command(&["vault", "migrate"]).stdout(Stdio::null()).spawn()?;
    while migrate.try_wait()?.is_none() {
        // A process that has just ended has no memory to report.
        peak = process::mebibytes(&[migrate.id()], "VmHWM").unwrap_or(peak);
        thread::sleep(Duration::from_millis(10));
    }
    ensure!(migrate.wait()?.success(), "the migration has failed");
    column.add("… their move into MariaDB (s)", millis(start) / 1000.0);
    column.add("… its memory (MiB)", peak);

    mesh.start_all();
    mesh["beta"].restart();
    mesh.settle();
    let mut zone = mesh["beta"].world("Cave").with_ops();
    let visits = Delays::of(time, || visit(&mut zone, count));
    column.add("… a login and logout in MariaDB, p50 (µs)", visits.micros(0.5));
    let start = Instant::now();
    mesh["alpha"].kill();
    eventually("the standby serves", || {
        zone.call("login", json!({"player": "new"}))["status"] == true
    });
    column.add("… logins work again after the vault's node is killed (ms)", millis(start));
    Ok(())
}
