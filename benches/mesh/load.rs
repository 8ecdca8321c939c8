//! Players who each do the same thing again and again, as soon as the last has ended.
//!
//! Every state is a count, padded to its size, so a handoff that brings an old one is noticed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tokio::time::timeout;

use crate::pipe::block_on;
use crate::store::{HOSTS, Player, Store};
use crate::support::PATIENCE;
use crate::table::Delays;

pub const AT_ONCE: usize = 256;
pub const STATE_BYTES: usize = 1024;
const DIGITS: usize = 20;

pub struct Load {
    /// Steps a second.
    pub rate: f64,
    pub delays: Delays,
}

pub fn padded(count: u64, bytes: usize) -> String {
    format!("{count:0DIGITS$}") + &"x".repeat(bytes - DIGITS)
}

pub fn count_in(text: &str) -> Result<u64> {
    Ok(text.get(..DIGITS).context("a value is cut short")?.parse()?)
}

pub fn next_state(player: &mut Player, bytes: usize) -> String {
    player.count += 1;
    padded(player.count, bytes)
}

/// Has all workers take steps for `time`, and at least one each.
pub fn repeat<W>(
    workers: &mut [W],
    time: Duration,
    step: impl AsyncFn(&mut W) -> Result<()>,
) -> Result<Load> {
    let start = Instant::now();
    let work = async |worker: &mut W| {
        let mut delays = Vec::new();
        while delays.is_empty() || start.elapsed() < time {
            let began = Instant::now();
            step(worker).await?;
            delays.push(began.elapsed());
        }
        anyhow::Ok(delays)
    };
    let all = try_join_all(workers.iter_mut().map(work));
    let delays = block_on(async { timeout(time + PATIENCE, all).await });
    let delays = delays.context("a request was never answered")??.concat();
    let rate = delays.len() as f64 / start.elapsed().as_secs_f64();
    Ok(Load { rate, delays: Delays::from_iter(delays) })
}

/// Has all workers take one step, at once.
pub fn once<W>(workers: &mut [W], step: impl AsyncFn(&mut W) -> Result<()>) -> Result<Load> {
    repeat(workers, Duration::ZERO, step)
}

/// Logs in so many new players, on the hosts in turn.
pub fn players(store: &impl Store, count: usize) -> Result<Vec<Player>> {
    let new = |id| Player { id, host: id % HOSTS, epoch: 0, count: 0 };
    let mut players = Vec::from_iter((0..count).map(new));
    for group in players.chunks_mut(4 * AT_ONCE) {
        once(group, async |player| store.log_in(player).await)?;
    }
    Ok(players)
}

pub fn saves(store: &impl Store, players: &mut [Player], time: Duration) -> Result<Load> {
    repeat(players, time, async |player| save(store, player).await)
}

pub async fn save(store: &impl Store, player: &mut Player) -> Result<()> {
    let state = next_state(player, STATE_BYTES);
    store.save(player, &state).await
}

/// The players go round the hosts, so every pair of hosts has the same share.
pub fn handoffs(
    store: &impl Store,
    players: &mut [Player],
    state_bytes: usize,
    time: Duration,
) -> Result<Load> {
    repeat(players, time, async |player| {
        let state = next_state(player, state_bytes);
        let arrived = store.hand_off(player, &state).await?;
        ensure!(arrived == state, "player {} arrived with another state", player.id);
        Ok(())
    })
}
