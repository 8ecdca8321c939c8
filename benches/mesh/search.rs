//! `player-search` among many players, and what it costs those who play meanwhile.

use std::time::Duration;

use ::zonemesh::host::store::{Image, Store};
use ::zonemesh::mesh::vault::{Tables, index_players};
use ::zonemesh::model::{Epoch, Record, UnixMs};
use anyhow::{Result, ensure};
use serde_json::json;

use crate::losses::{THREE, saves_during};
use crate::support::{Mesh, Node, Zone};
use crate::table::{Column, Delays};

/// Such as "Kelomira 4711".
fn name_of(number: usize) -> String {
    const SYLLABLES: [&str; 8] = ["ke", "lo", "mi", "ra", "an", "tu", "gor", "sha"];
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let word = String::from_iter((0..4).filter_map(|_| rng.choice(SYLLABLES)));
    format!("{}{} {number}", word[..1].to_uppercase(), &word[1..])
}

fn searches(operator: &mut Zone, time: Duration, text: impl Fn() -> String) -> Delays {
    Delays::of(time, || {
        let reply = operator.ok("player-search", json!({"text": text()}));
        assert!(reply["players"][0].is_object(), "{reply}");
    })
}

/// Writes the players into a stopped node's vault, since a million requests take many minutes.
fn fill(node: &Node, count: usize) -> Result<()> {
    let mut players =
        Vec::from_iter((0..count).map(|n| (format!("{:016x}", fastrand::u64(..)), name_of(n))));
    players.sort_unstable();
    let record = |(id, name): &(String, String)| {
        Ok(Record::new(id.parse()?, name.parse()?, Epoch(1), UnixMs(0)))
    };
    let store = Image::open(&node.state().join(Store::Vault.file()))?;
    for group in players.chunks(100_000) {
        let records = group.iter().map(record).collect::<Result<Vec<_>>>()?;
        store.edit(|tables| records.iter().try_for_each(|record| tables.put_record(record)))?;
    }
    Ok(store.edit(|tables| index_players(tables, players))?)
}

pub fn measure(count: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mut mesh = Mesh::plan(&THREE).without_vote("beta").without_vote("gamma").start();
    ensure!(mesh["alpha"].terminate().success());
    fill(&mesh["alpha"], count)?;
    mesh["alpha"].start();
    mesh.settle();
    let (mut zone, mut operator) =
        (mesh["beta"].world("Forest").with_ops(), mesh["beta"].operator());
    column.add("players to search", count as f64);

    let rare = || name_of(fastrand::usize(..count))[3..].to_owned();
    let (saves, one) = saves_during(&mut zone, || searches(&mut operator, time, rare));
    column.add("… `player-search` for one of them, p50 (ms)", one.micros(0.5) / 1000.0);
    column.add("… saves meanwhile, p99 (µs)", saves.micros(0.99));
    let most = searches(&mut operator, time, || "a".into());
    column
        .add("… `player-search` for a letter that most have, p50 (ms)", most.micros(0.5) / 1000.0);
    Ok(())
}
