//! zonemesh beside Valkey, etcd and NATS, its services, and how its costs grow.
//! `docs/performance.md` has the method.
//!
//! In the race, a workload knows no protocol and a system no workload. Another system joins by
//! implementing [`broker::Broker`] or [`store::Store`], and gets a line in [`run`].

mod bags;
mod batches;
mod books;
mod broker;
mod chat;
mod commits;
mod crowds;
mod etcd;
mod floor;
mod frames;
mod growth;
mod load;
mod losses;
mod maps;
mod markets;
mod matches;
mod moves;
mod nats;
mod offers;
mod pipe;
mod process;
mod race;
mod records;
mod resting;
mod scores;
mod search;
mod servers;
mod setups;
mod stamp;
mod starts;
mod store;
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;
mod targets;
mod valkey;
mod zonemesh;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::{Parser, ValueEnum};

use self::losses::THREE;
use self::support::{BINARY, Mesh};
use self::table::{Column, Table};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Workload {
    Chat,
    Handoffs,
    Commits,
    Failover,
    OneNode,
    Idle,
    Offers,
    Books,
    Distance,
    Database,
    Matches,
    Moves,
    Starts,
    Losses,
    Storms,
    Rollouts,
    Nodes,
    Online,
    Connections,
    State,
    Maps,
    Resting,
    Search,
    Records,
    Markets,
    Lines,
    Bags,
    Scores,
}

impl Workload {
    /// Comparisons are repeated, since the machine's speed changes from one turn to the next. An
    /// election's timeout is random as well.
    fn runs(self) -> u32 {
        match self {
            Self::Failover => 7,
            Self::Chat | Self::Handoffs | Self::Commits | Self::OneNode => 3,
            _ => 1,
        }
    }
}

#[derive(Parser)]
struct Options {
    /// What to measure; everything if none is named
    workloads: Vec<Workload>,
    /// Leave out the other systems, as when profiling
    #[arg(long)]
    alone: bool,
    /// Another zonemesh program, which `one-node` measures by turns with this build
    #[arg(long, value_name = "PATH", value_parser = |path: &str| std::fs::canonicalize(path))]
    beside: Option<PathBuf>,
    /// How long each measurement lasts [default: 3s]
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// How often each workload runs [default: 7 for `failover`, 3 for `chat`, `handoffs`, `commits`
    /// and `one-node`, or else 1]
    #[arg(long)]
    runs: Option<u32>,
    /// Passed by `cargo bench`. Without it, as under `cargo test`, there is one brief, small run.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn size<T>(&self, full: T, brief: T) -> T {
        if self.bench { full } else { brief }
    }
}

fn main() -> Result<()> {
    if std::env::var_os(starts::SERVER).is_some() {
        return starts::serve();
    }
    let options = Options::parse();
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    tempfile::env::override_temp_dir(folder).map_err(|other| anyhow!("{other:?} is in use"))?;
    ::zonemesh::host::process::raise_descriptor_limit();

    let named = &options.workloads[..];
    let workloads = if named.is_empty() { Workload::value_variants() } else { named };
    let failed = Vec::from_iter(workloads.iter().filter(|it| !report(**it, &options)));
    ensure!(failed.is_empty(), "these workloads have failed: {failed:?}");
    Ok(())
}

/// Prints a workload's figures, or as many as there were before it failed. Returns whether it worked.
fn report(workload: Workload, options: &Options) -> bool {
    let (start, mut table) = (Instant::now(), Table::default());
    let runs = options.runs.unwrap_or(options.size(workload.runs(), 1));
    let all_runs = || (0..runs).try_for_each(|_| run(workload, options, &mut table));
    let outcome = catch_unwind(AssertUnwindSafe(all_runs));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("see the panic above")));
    let seconds = start.elapsed().as_secs_f64();
    print!("## {workload:?} ({seconds:.1} s)\n\n{table}{}", targets::judge(&table));
    outcome.inspect_err(|error| eprintln!("{workload:?} has failed: {error:#}\n")).is_ok()
}

/// Gives a system its column, unless it is to be left out.
struct Turns<'a> {
    options: &'a Options,
    table: &'a mut Table,
}

impl Turns<'_> {
    fn ours(&mut self, work: impl FnOnce(&mut Column) -> Result<()>) -> Result<()> {
        work(&mut self.table.column("zonemesh"))
    }

    fn peer(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&mut Column) -> Result<()>,
    ) -> Result<()> {
        if self.options.alone { Ok(()) } else { work(&mut self.table.column(name)) }
    }

    /// At the usual size, and in a full run at ten times that.
    fn sizes(
        &mut self,
        full: usize,
        brief: usize,
        work: impl Fn(usize, &mut Column) -> Result<()>,
    ) -> Result<()> {
        let usual = self.options.size(full, brief);
        let mut sizes = growth::SIZES.into_iter().take(self.options.size(2, 1));
        sizes.try_for_each(|(name, times)| work(times * usual, &mut self.table.column(name)))
    }
}

#[expect(clippy::unit_arg, reason = "the workloads that return nothing fail by a panic")]
fn run(workload: Workload, options: &Options, table: &mut Table) -> Result<()> {
    let time = options.time.unwrap_or(Duration::from_millis(options.size(3000, 100)));
    let mut turns = Turns { options, table };
    match workload {
        Workload::Chat => {
            turns.ours(|it| race::chat(&Mesh::start(&THREE), time, it))?;
            turns.peer("NATS", |it| race::chat(&nats::start()?, time, it))?;
            turns.peer("Valkey", |it| race::chat(&valkey::tunnelled()?, time, it))
        }
        Workload::Handoffs => {
            turns.ours(|it| race::handoffs(&zonemesh::three_nodes()?, time, it))?;
            turns.peer("Valkey", |it| race::handoffs(&valkey::replicated()?, time, it))?;
            turns.peer("etcd", |it| race::handoffs(&etcd::start()?, time, it))
        }
        Workload::Commits => {
            turns.ours(|it| commits::measure(&zonemesh::three_nodes()?, time, it))?;
            turns.peer("Valkey", |it| commits::measure(&valkey::replicated()?, time, it))?;
            turns.peer("etcd", |it| commits::measure(&etcd::start()?, time, it))
        }
        Workload::Failover => {
            turns.ours(|it| race::failover(zonemesh::three_nodes()?, it))?;
            turns.peer("etcd", |it| race::failover(etcd::start()?, it))
        }
        Workload::OneNode => {
            turns.ours(|it| setups::one_node(Path::new(BINARY), time, it))?;
            let Some(other) = &options.beside else { return Ok(()) };
            setups::one_node(other, time, &mut table.column("beside"))
        }
        Workload::Idle => turns.ours(|it| growth::idle(time, it)),
        Workload::Offers => {
            let each = options.size(16, 1);
            turns.ours(|it| offers::zonemesh(each, time, it))?;
            turns.peer("Valkey", |it| offers::valkey(each, time, it))
        }
        Workload::Books => {
            let (players, finds) = options.size((256, 30), (8, 1));
            turns.ours(|it| books::measure(players, finds, time, it))
        }
        Workload::Distance => {
            let mut distances = setups::DISTANCES.into_iter().take(options.size(3, 1));
            distances.try_for_each(|(name, ms)| setups::apart(ms, time, &mut table.column(name)))
        }
        Workload::Database => {
            setups::in_mariadb(time, &mut table.column("MariaDB"))?;
            setups::built_in(time, &mut table.column("built in"))
        }
        Workload::Matches => turns.ours(|it| matches::measure(options.size(10_000, 200), it)),
        Workload::Moves => turns.ours(|it| moves::measure(options.size(5000, 50), time, it)),
        Workload::Starts => turns.ours(|it| starts::measure(options.size(30, 2), it)),
        Workload::Losses => turns.ours(|it| {
            losses::lost_host(false, options.size("20s", "1s"), it)?;
            losses::lost_host(true, options.size("20s", "1s"), it)?;
            losses::restarts(it)
        }),
        Workload::Storms => turns.ours(|it| {
            losses::storm(options.size(20_000, 40), 10 << 10, it)?;
            losses::storm(options.size(4000, 4), 100 << 10, it)
        }),
        Workload::Rollouts => turns.ours(|it| Ok(crowds::rollout(time, it))),
        Workload::Nodes => turns.sizes(5, 3, |n, it| growth::nodes(n, time, it)),
        Workload::Online => turns.sizes(10_000, 300, |n, it| growth::online(n, time, it)),
        Workload::Connections => turns.sizes(100, 100, |n, it| Ok(growth::connections(n, it))),
        Workload::State => turns.sizes(10, 2, |n, it| growth::state(n, time, it)),
        Workload::Maps => turns.sizes(1_000_000, 10_000, |n, it| maps::measure(n, time, it)),
        Workload::Resting => turns.sizes(100_000, 100, |n, it| resting::measure(n, time, it)),
        Workload::Search => turns.sizes(100_000, 200, |n, it| search::measure(n, time, it)),
        Workload::Records => turns.sizes(100_000, 200, |n, it| Ok(records::measure(n, time, it))),
        Workload::Markets => turns.sizes(10_000, 400, |n, it| Ok(markets::measure(n, time, it))),
        Workload::Lines => turns.sizes(10_000, 100, |n, it| Ok(crowds::line(n, time, it))),
        Workload::Bags => turns.sizes(100, 100, |n, it| Ok(bags::measure(n, time, it))),
        Workload::Scores => turns.sizes(100_000, 100, |n, it| Ok(scores::measure(n, time, it))),
    }
}
