//! The work that zonemesh and its peers do alike: chat, handoffs, and the loss of their leader.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::select_ok;
use tokio::time::{sleep, timeout};

use crate::broker::Broker;
use crate::load::{self, AT_ONCE, STATE_BYTES};
use crate::pipe::block_on;
use crate::store::{Elected, Store};
use crate::support::PATIENCE;
use crate::table::Column;
use crate::{chat, floor, process};

const PACED_RATE: u32 = 2000;

pub fn chat(broker: &dyn Broker, time: Duration, column: &mut Column) -> Result<()> {
    let pids = broker.pids();
    column.add("memory, idle (MiB)", process::mebibytes(&pids, "VmRSS")?);
    column.add("… of that, not code or other files (MiB)", process::mebibytes(&pids, "RssAnon")?);

    let delays = chat::paced(broker, "paced", PACED_RATE, time)?;
    column.add("delay at 2,000 a second, p50 (µs)", delays.micros(0.5));
    column.add("delay at 2,000 a second, p99 (µs)", delays.micros(0.99));

    for (subscribers, to) in [(1, "1 subscriber"), (50, "50 subscribers")] {
        let meter = process::CpuMeter::start(&pids)?;
        let channel = format!("flood{subscribers}");
        let rate = chat::flood(broker, &channel, subscribers, |spent| spent < time)?;
        column.add(format!("messages a second to {to}"), rate);
        column.add("… the generator's share of the CPU (%)", meter.own_percent()?);
    }
    let peak = process::mebibytes(&pids, "VmHWM")?;
    column.add("memory, peak of the floods (MiB)", peak);
    Ok(())
}

pub fn handoffs(store: &impl Store, time: Duration, column: &mut Column) -> Result<()> {
    let mut players = load::players(store, AT_ONCE)?;
    let meter = process::CpuMeter::start(&store.pids())?;
    let crowd = load::handoffs(store, &mut players, STATE_BYTES, time)?;
    column.add("handoffs a second, 256 at once", crowd.rate);
    column.add("… p50 (µs)", crowd.delays.micros(0.5));
    column.add("… p99 (µs)", crowd.delays.micros(0.99));
    column.add("… the generator's share of the CPU (%)", meter.own_percent()?);

    let mut singly = || load::handoffs(store, &mut players[..1], STATE_BYTES, time);
    let quiet = singly()?;
    column.add("handoffs a second, one at a time", quiet.rate);
    column.add("… p50 (µs)", quiet.delays.micros(0.5));
    column.add("… p99 (µs)", quiet.delays.micros(0.99));
    column.add("… the machine's sync (µs)", floor::sync(time / 6)?.micros(0.5));
    column.add("… the machine's round trip (µs)", floor::round_trip(time / 6)?.micros(0.5));

    if let Some(broker) = store.broker() {
        let flooded = under_a_flood(broker, singly)?.delays.micros(0.99);
        column.add("… p99 under a chat flood (µs)", flooded);
        let ratio = flooded / quiet.delays.micros(0.99);
        column.add("handoff p99 under a chat flood over that without", ratio);
    }
    Ok(())
}

fn under_a_flood<T>(broker: &dyn Broker, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (flooding, done) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        let flood = scope.spawn(|| {
            chat::flood(broker, "noise", 1, |_| {
                flooding.store(true, Ordering::Relaxed);
                !done.load(Ordering::Relaxed)
            })
        });
        while !flooding.load(Ordering::Relaxed) && !flood.is_finished() {
            thread::yield_now();
        }
        let outcome = work();
        done.store(true, Ordering::Relaxed);
        chat::join(flood).and(outcome)
    })
}

/// From the kill until the first save succeeds. Every 10 ms another player of the other hosts tries,
/// so the figure does not depend on when a client gives up on a request that the dead leader had.
pub fn failover(mut store: impl Elected, column: &mut Column) -> Result<()> {
    const PAUSE: Duration = Duration::from_millis(10);
    let mut players = load::players(&store, 3 * AT_ONCE)?;
    load::saves(&store, &mut players[..AT_ONCE], Duration::ZERO)?;
    let leader = store.leader()?;
    players.retain(|player| player.host != leader);

    let start = Instant::now();
    store.kill(leader);
    let store = &store;
    let tries = players.iter_mut().zip(0..).map(|(player, turn)| {
        Box::pin(async move {
            sleep(PAUSE * turn).await;
            load::save(store, player).await
        })
    });
    block_on(async { timeout(PATIENCE, select_ok(tries)).await }).context("no save succeeds")??;
    let stop = start.elapsed().as_secs_f64() * 1000.0;
    column.add("writes stop after the leader is killed (ms)", stop);
    Ok(())
}
