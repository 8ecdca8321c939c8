//! Each node's resident memory and the size of its state folder, sampled every second. The vault's
//! copies move from node to node, so they are left out of that, and the largest is a gauge of its own.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fmt, fs};

use super::faults::SURVIVOR;
use crate::support::Mesh;

const PERIOD: Duration = Duration::from_secs(1);
/// In a shorter run, buffers and logs are still filling up to their bounds.
const SAMPLES_TO_JUDGE: usize = 300;
const MIB: f64 = (1 << 20) as f64;

struct Gauge {
    node: String,
    what: &'static str,
    bytes: Vec<u64>,
}

impl Gauge {
    /// The peak of each third of the run, in MiB.
    fn peaks(&self) -> [f64; 3] {
        [0, 1, 2].map(|third| {
            let [from, to] = [third, third + 1].map(|edge| self.bytes.len() * edge / 3);
            let peak = self.bytes[from..to].iter().max();
            peak.map_or(0.0, |&bytes| bytes as f64 / MIB)
        })
    }
}

pub struct Gauges {
    nodes: Vec<[Gauge; 2]>,
    vault: Gauge,
    next: Instant,
}

impl Gauges {
    pub fn new(mesh: &Mesh) -> Self {
        let nodes = mesh.nodes.iter().map(|node| {
            ["memory", "store"].map(|what| Gauge {
                node: node.name.clone(),
                what,
                bytes: Vec::new(),
            })
        });
        let vault = Gauge { node: "the vault".into(), what: "largest copy", bytes: Vec::new() };
        Self { nodes: nodes.collect(), vault, next: Instant::now() }
    }

    pub fn tick(&mut self, mesh: &Mesh) {
        if Instant::now() < self.next {
            return;
        }
        self.next += PERIOD;
        for (node, [memory, store]) in mesh.nodes.iter().zip(&mut self.nodes) {
            let measurable = node.is_running() && cfg!(target_os = "linux");
            let resident = measurable.then(|| node.memory("VmRSS"));
            memory.bytes.push(resident.unwrap_or(0));
            store.bytes.push(size_of_files(&node.state(), false));
        }
        let copies = mesh.nodes.iter().map(|node| size_of_files(&node.state(), true));
        self.vault.bytes.push(copies.max().unwrap_or(0));
    }

    /// For the line of progress.
    pub fn latest(&self) -> String {
        let mib = |gauge: &Gauge| gauge.bytes.last().map_or(0.0, |&bytes| bytes as f64 / MIB);
        let [memory, stores] =
            [0, 1].map(|it| self.nodes.iter().map(|node| mib(&node[it])).sum::<f64>());
        format!(
            "MiB: {memory:.0} of memory, {stores:.0} of stores, {:.0} of vault",
            mib(&self.vault)
        )
    }

    /// The last third of a long run may need little more than what came before it. The store
    /// of a node that is killed shows no trend: a wipe empties it, and each start keeps its replies for
    /// `op` for their whole time again, so it peaks wherever restarts come close together.
    pub fn assert_flat(&self) {
        let gauges = self.nodes.iter().flatten().chain([&self.vault]);
        let gauges = gauges.filter(|gauge| gauge.what != "store" || gauge.node == SURVIVOR);
        for gauge in gauges.filter(|gauge| gauge.bytes.len() >= SAMPLES_TO_JUDGE) {
            let ([first, second, last], Gauge { node, what, .. }) = (gauge.peaks(), gauge);
            let allowed = first.max(second) * 1.1 + 1.0;
            assert!(last <= allowed, "the {what} of {node} grows:\n{self}");
        }
    }
}

fn size_of_files(folder: &Path, of_vault: bool) -> u64 {
    // The folder may have been wiped, and a file may go between being listed and being measured.
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let files =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("vault.db") == of_vault);
    files.flat_map(|file| file.metadata()).map(|m| m.len()).sum()
}

impl fmt::Display for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "peak MiB in each third of the run ({SURVIVOR} is never killed):")?;
        for [memory, store] in &self.nodes {
            let (node, memory, store) = (&memory.node, memory.peaks(), store.peaks());
            writeln!(f, "{node:>8} memory {memory:5.1?} store {store:5.1?}")?;
        }
        writeln!(f, "the largest copy of the vault {:5.1?}", self.vault.peaks())
    }
}
