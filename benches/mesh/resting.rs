//! A vault with many players at rest: in its file, on its way into MariaDB, and there.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use ::zonemesh::host::store::{Image, Store};
use ::zonemesh::mesh::vault::{Entry, Tables};
use ::zonemesh::model::{Epoch, Json, Record, UnixMs};
use anyhow::{Result, ensure};
use serde_json::json;

use crate::process;
use crate::support::{MariaDb, Mesh, Node, Zone, database_url, eventually};
use crate::table::{Column, Delays};

const STATE_BYTES: usize = 256;

fn fill(node: &Node, count: usize) -> Result<()> {
    let state: Json = json!("x".repeat(STATE_BYTES)).to_string().parse()?;
    let store = Image::open(&node.state().join(Store::Vault.file()), Store::Vault)?;
    for group in Vec::from_iter(0..count).chunks(10_000) {
        let entries = group.iter().map(|number| {
            let id = format!("{number:07}");
            let record = Record::new(id.parse()?, id.parse()?, Epoch(1), UnixMs(0));
            Ok(Entry { record: Record { state: Some(state.clone()), ..record }, resting: true })
        });
        let entries = entries.collect::<Result<Vec<_>>>()?;
        store.edit(|tables| entries.iter().try_for_each(|entry| tables.put_entry(entry)))?;
    }
    Ok(())
}

/// A visit of a player picked at random. It includes the logout, which the next login waits for.
fn visit(zone: &mut Zone, count: usize) {
    let player = zone.login(&format!("{:07}", fastrand::usize(..count)));
    zone.ok("logout", player.held());
}

fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

pub fn measure(count: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let mut zone = mesh["beta"].world("Forest");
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
    let mut zone = mesh["beta"].world("Cave");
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
