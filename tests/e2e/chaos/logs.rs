//! One folder for the logs of the nodes, the zones and the faults. It stays unless the run passes.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::thread;
use std::time::SystemTime;

use tempfile::TempDir;

use crate::support::Mesh;

const FAULTS: &str = "faults.log";
const FAULTS_SHOWN: usize = 30;

pub struct Logs {
    folder: TempDir,
    faults: File,
}

impl Logs {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix_in("chaos-", env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { faults: File::create(folder.path().join(FAULTS)).unwrap(), folder }
    }

    /// For a mesh that has not been started.
    pub fn gather(&self, mesh: &Mesh) {
        for node in &mesh.nodes {
            let log = self.folder().join(format!("{}.log", node.name));
            symlink(log, node.folder().join("log")).unwrap();
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// With the time as the nodes write it, so that `sort` merges all logs.
    pub fn note_fault(&self, what: &str) {
        let now = humantime::format_rfc3339_millis(SystemTime::now());
        writeln!(&self.faults, "{now} FAULT {what}").unwrap();
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        if thread::panicking() {
            self.folder.disable_cleanup(true);
            let faults = fs::read_to_string(self.folder().join(FAULTS)).unwrap_or_default();
            let faults = Vec::from_iter(faults.lines());
            let last = faults[faults.len().saturating_sub(FAULTS_SHOWN)..].join("\n");
            eprintln!("{last}\nthe whole logs are kept in {}", self.folder().display());
        }
    }
}
