//! Commits beside plain saves: on keys of their own, and on one key that three writers fight over.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::load::{self, AT_ONCE, STATE_BYTES};
use crate::pipe::block_on;
use crate::store::{Commit, HOSTS, Outcome, Player, Store};
use crate::table::Column;

/// Counts a record up.
struct Writer<'a> {
    player: &'a Player,
    key: String,
    with_player: bool,
    /// The record's version and count, as the writer has last heard of them.
    seen: (u64, u64),
    made: u64,
    conflicts: u64,
}

impl<'a> Writer<'a> {
    fn new(player: &'a Player, key: String, with_player: bool) -> Self {
        Self { player, key, with_player, seen: (0, 0), made: 0, conflicts: 0 }
    }

    async fn write(&mut self, store: &impl Store) -> Result<()> {
        let (version, count) = self.seen;
        let value = &load::padded(count + 1, STATE_BYTES);
        let commit = Commit { key: &self.key, version, value, with_player: self.with_player };
        match store.commit(self.player, &commit).await? {
            Outcome::Made { version } => {
                self.seen = (version, count + 1);
                self.made += 1;
            }
            Outcome::Conflict { version, value } => {
                self.seen = (version, load::count_in(&value)?);
                self.conflicts += 1;
            }
        }
        Ok(())
    }
}

pub fn measure(store: &impl Store, time: Duration, column: &mut Column) -> Result<()> {
    let mut players = load::players(store, AT_ONCE)?;
    let saves = load::saves(store, &mut players, time)?.rate;
    column.add("saves a second, 256 at once", saves);
    for (with_player, what) in [(false, "a record"), (true, "a player and a record")] {
        let writers =
            players.iter().map(|it| Writer::new(it, format!("{what}/{}", it.id), with_player));
        let mut writers = Vec::from_iter(writers);
        let commits = load::repeat(&mut writers, time, async |it| it.write(store).await)?.rate;
        ensure!(writers.iter().all(|it| it.conflicts == 0), "a needless conflict");
        column.add(format!("commits of {what} a second, 256 at once"), commits);
        column.add(format!("commits of {what} over saves"), commits / saves);
    }
    fight(store, &players[..HOSTS], time, column)
}

/// After a conflict, a writer tries again at once.
fn fight(
    store: &impl Store,
    players: &[Player],
    time: Duration,
    column: &mut Column,
) -> Result<()> {
    let hot = |player| Writer::new(player, "hot".into(), false);
    let mut writers = Vec::from_iter(players.iter().map(hot));
    let tries = load::repeat(&mut writers, time, async |it| it.write(store).await)?.rate;
    let made: u64 = writers.iter().map(|it| it.made).sum();
    let conflicts: u64 = writers.iter().map(|it| it.conflicts).sum();
    let mut latecomer = hot(&players[0]);
    block_on(latecomer.write(store))?;
    ensure!(latecomer.seen.1 == made, "the hot key has not counted to {made}");

    let (made, conflicts) = (made as f64, conflicts as f64);
    column
        .add("commits a second on one key, from three writers", tries * made / (made + conflicts));
    column.add("… conflicts for each", conflicts / made);
    let least = writers.iter().map(|it| it.made).min().unwrap_or(0);
    column.add("… the share of the writer with the fewest (%)", 100.0 * least as f64 / made);
    Ok(())
}
