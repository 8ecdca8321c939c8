//! Runs seeds, on as many threads as asked, and explains the first one that fails.

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use std::{env, fs, thread};

use crate::plan::Plan;
use crate::rng::Rng;
use crate::sim::Sim;
use crate::stats::Stats;
use crate::trace::Detail;

/// Fewer seeds than this may miss a rare path by chance.
const SEEDS_FOR_EVERY_PATH: u64 = 300;
/// A long run goes on after a failure, to show how rare it is and what others there are.
const MOST_FAILURES: usize = 20;
const TRACE_TAIL_LINES: usize = 60;

pub struct Outcome {
    /// The check that fired, or the node's own panic.
    pub failure: Option<String>,
    pub trace: String,
    pub stats: Stats,
}

/// Plays `script` on `sim`, and keeps the trace whatever happens.
pub fn play(mut sim: Sim, script: impl FnOnce(&mut Sim)) -> Outcome {
    let failure = catch_unwind(AssertUnwindSafe(|| script(&mut sim))).err().map(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
    });
    sim.env.trace_moves();
    sim.hosts.iter().for_each(|host| host.count(&mut sim.env));
    Outcome { failure, trace: sim.env.trace.text, stats: sim.env.model.stats }
}

pub fn run_seed(seed: u64, nodes: Option<usize>, detail: Detail) -> Outcome {
    let mut rng = Rng::new(seed).fork();
    let plan = Plan::new(&mut rng, nodes);
    play(Sim::new(plan, rng, detail), |sim| {
        sim.run_for(sim.env.plan.calm_at);
        sim.demand_progress();
    })
}

pub struct Batch {
    pub seeds: Range<u64>,
    pub nodes: Option<usize>,
    pub threads: usize,
    /// Print each seed's trace, whether it fails or not.
    pub detail: Detail,
}

impl Batch {
    /// `seeds`, unless the environment asks for others. `docs/simulator.md` has the variables.
    pub fn from_env(seeds: Range<u64>) -> Self {
        let number = |name: &str, text: &str| -> u64 {
            text.parse().unwrap_or_else(|_| panic!("{name}: {text:?} is not a number"))
        };
        let count = |name| env::var(name).ok().map(|text| number(name, &text) as usize);
        let seeds = env::var("SIM_SEEDS").map_or(seeds, |text| match text.split_once("..") {
            Some((start, end)) => number("SIM_SEEDS", start)..number("SIM_SEEDS", end),
            None => number("SIM_SEEDS", &text)..number("SIM_SEEDS", &text) + 1,
        });
        let detail = match env::var("SIM_TRACE").as_deref() {
            Err(_) => Detail::Off,
            Ok("story") => Detail::Story,
            Ok("wire") => Detail::Wire,
            Ok(other) => panic!("SIM_TRACE: {other:?} is neither \"story\" nor \"wire\""),
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (nodes, threads) = (count("SIM_NODES"), count("SIM_THREADS").unwrap_or(cores));
        assert!(!seeds.is_empty(), "SIM_SEEDS: {seeds:?} holds no seed");
        assert!(nodes != Some(0) && threads > 0, "SIM_NODES and SIM_THREADS must be 1 or more");
        Self { seeds, nodes, threads, detail }
    }

    pub fn run(&self) {
        let started = Instant::now();
        let (next, failed) = (AtomicU64::new(self.seeds.start), Mutex::new(BTreeSet::new()));
        let work = || {
            let mut stats = Stats::default();
            loop {
                let seed = next.fetch_add(1, Relaxed);
                if seed >= self.seeds.end || failed.lock().unwrap().len() >= MOST_FAILURES {
                    return stats;
                }
                let outcome = run_seed(seed, self.nodes, self.detail);
                print!("{}", outcome.trace);
                stats.merge(&outcome.stats);
                if let Some(failure) = outcome.failure {
                    println!("seed {seed} failed: {failure}");
                    failed.lock().unwrap().insert(seed);
                }
            }
        };
        let mut stats = Stats::default();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..self.threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().for_each(|worker| stats.merge(&worker.join().unwrap()));
        });
        if let Some(&first) = failed.into_inner().unwrap().first() {
            panic!("{}", self.explain(first));
        }

        let count = self.seeds.end - self.seeds.start;
        println!(
            "{count} seeds passed in {:.1?} on {} threads\n{stats}",
            started.elapsed(),
            self.threads
        );
        let missed = stats.never_taken();
        assert!(count < SEEDS_FOR_EVERY_PATH || missed.is_empty(), "paths never taken: {missed:?}");
    }

    fn explain(&self, seed: u64) -> String {
        let Outcome { failure, trace, .. } = run_seed(seed, self.nodes, Detail::Story);
        let failure = failure.unwrap_or_else(|| "it passed when run again".into());
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.txt"));
        fs::write(&file, &trace).expect("the trace can be written");
        let lines: Vec<_> = trace.lines().collect();
        let tail = lines[lines.len().saturating_sub(TRACE_TAIL_LINES)..].join("\n");
        let nodes = self.nodes.map(|nodes| format!(" SIM_NODES={nodes}")).unwrap_or_default();
        format!(
            "…\n{tail}\n\nseed {seed} failed: {failure}\nwhole trace: {}\nreplay: SIM_SEEDS={seed}{nodes} \
             SIM_TRACE=story cargo test --test sim seeds_keep -- --nocapture",
            file.display()
        )
    }
}
