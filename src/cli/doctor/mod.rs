//! `zonemesh doctor`: tries this host, and the way to each peer, one step at a time.
//!
//! It changes nothing, and needs no running node. A peer's steps end at the first that fails.

mod local;
mod peers;

use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use futures_util::future::join_all;

use super::output::{plain, print};
use crate::config::Config;
use crate::host::process::block_on;

enum Verdict {
    Good,
    /// Worth knowing, though nothing is broken.
    Note,
    Fault,
}

struct Finding {
    step: &'static str,
    verdict: Verdict,
    /// For a fault, the cause and then the remedy.
    text: String,
}

impl Finding {
    fn good(step: &'static str, text: impl Into<String>) -> Self {
        Self { step, verdict: Verdict::Good, text: text.into() }
    }

    fn note(step: &'static str, text: impl Into<String>) -> Self {
        Self { step, verdict: Verdict::Note, text: text.into() }
    }

    fn fault(step: &'static str, text: impl Into<String>) -> Self {
        Self { step, verdict: Verdict::Fault, text: text.into() }
    }

    fn line(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Good => "ok",
            Verdict::Note => "note",
            Verdict::Fault => "FAIL",
        };
        format!("  {verdict:<5} {:<12} {}", self.step, plain(&self.text)).trim_end().into()
    }
}

pub fn run(path: &Path) -> anyhow::Result<()> {
    let config = Arc::new(Config::load(path)?);
    let database = local::database(&config);
    let sections = block_on(async {
        let (mut findings, status) = local::examine(&config).await;
        findings.extend(database);
        let peers = config.peers.values().map(async |peer| {
            (peer.name.to_string(), peers::examine(&config, peer, status.as_ref()).await)
        });
        let mut sections = vec![(format!("{} (this node)", config.name), findings)];
        sections.extend(join_all(peers).await);
        anyhow::Ok(sections)
    })?;
    let (mut report, mut faults) = (Vec::new(), Vec::new());
    for (subject, findings) in &sections {
        report.push(subject.clone());
        report.extend(findings.iter().map(Finding::line));
        let failed = findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Fault));
        faults.extend(failed.map(|finding| format!("{subject} at {}", finding.step)));
    }
    let printed = print(report.join("\n"));
    faults.dedup();
    ensure!(faults.is_empty(), "failed: {}", faults.join(", "));
    printed
}
