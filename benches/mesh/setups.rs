//! The same play on other meshes: one node, hosts that are far apart, and a vault in a database.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::load::{self, AT_ONCE, Load, STATE_BYTES};
use crate::losses::THREE;
use crate::store::{HOSTS, Player, Store};
use crate::support::{MariaDb, Mesh, database_url};
use crate::table::Column;
use crate::zonemesh::{self, Zones};

/// The columns of the table, and the milliseconds of a round trip between any two hosts.
pub const DISTANCES: [(&str, u64); 3] = [("5 ms", 5), ("40 ms", 40), ("150 ms", 150)];
pub const ELECTIONS: &str = "elections meanwhile";

pub fn one_node(program: &Path, time: Duration, column: &mut Column) -> Result<()> {
    let zones = zonemesh::one_node(program)?;
    let players = &mut load::players(&zones, AT_ONCE)?;
    for (count, how) in [(AT_ONCE, "256 at once"), (1, "one at a time")] {
        let saves = load::saves(&zones, &mut players[..count], time)?;
        column.add(format!("saves a second on one node, {how}"), saves.rate);
        let handoffs = load::handoffs(&zones, &mut players[..count], STATE_BYTES, time)?;
        column.add(format!("handoffs a second on one node, {how}"), handoffs.rate);
    }
    Ok(())
}

pub fn apart(round_trip_ms: u64, time: Duration, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::plan(&THREE).proxied().build();
    for link in THREE.iter().flat_map(|name| mesh.links_of(name)) {
        link.delay(Duration::from_millis(round_trip_ms) / 2);
    }
    mesh.start_all();
    let zones = Zones::on(mesh)?;
    let before = terms(&zones.mesh);
    let round_trip = zones.mesh["alpha"].operator().peer("beta")["rtt_ms"].as_f64();
    column.add("a round trip, as the nodes see it (ms)", round_trip.context("no `rtt_ms`")?);
    play(&zones, time, column)?;
    column.add(ELECTIONS, (terms(&zones.mesh) - before) as f64);
    Ok(())
}

/// How often a node has begun to lead.
fn terms(mesh: &Mesh) -> usize {
    let lines = mesh.nodes.iter().map(|it| it.log().matches("this node serves the vault").count());
    let terms = lines.sum();
    assert!(terms > 0, "the line that a new leader logs has changed");
    terms
}

pub fn built_in(time: Duration, column: &mut Column) -> Result<()> {
    play(&zonemesh::three_nodes()?, time, column)
}

pub fn in_mariadb(time: Duration, column: &mut Column) -> Result<()> {
    let (server, mut mesh) = (MariaDb::start(), Mesh::plan(&THREE).build());
    mesh.use_database(&database_url(server.address()), &["beta"]);
    mesh.start_all();
    play(&Zones::on(mesh)?, time, column)
}

/// Times one player on each host, and then counts what 256 get done.
fn play(zones: &Zones, time: Duration, column: &mut Column) -> Result<()> {
    type Work = fn(&Zones, &mut [Player], Duration) -> Result<Load>;
    let handoffs: Work = |zones, players, time| load::handoffs(zones, players, STATE_BYTES, time);
    let works: [(_, Work); 3] = [("save", load::saves), ("login", logins), ("handoff", handoffs)];
    let players = &mut load::players(zones, AT_ONCE)?;
    for (what, work) in works {
        let delays = work(zones, &mut players[..HOSTS], time)?.delays;
        column.add(format!("a {what}, p50 (ms)"), delays.micros(0.5) / 1000.0);
        column.add(format!("… {what}s a second, 256 at once"), work(zones, players, time)?.rate);
    }
    Ok(())
}

/// All players log out, and then in again. Only that is timed.
fn logins(zones: &Zones, players: &mut [Player], time: Duration) -> Result<Load> {
    let (start, mut seconds, mut delays) = (Instant::now(), 0.0, Vec::new());
    while start.elapsed() < time {
        load::once(players, async |player| zones.log_out(player).await)?;
        let round = load::once(players, async |player| zones.log_in(player).await)?;
        seconds += players.len() as f64 / round.rate;
        delays.extend(round.delays.0);
    }
    Ok(Load { rate: delays.len() as f64 / seconds, delays: delays.into_iter().collect() })
}
