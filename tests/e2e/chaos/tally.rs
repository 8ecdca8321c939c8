//! How often each command has succeeded, and how often it was refused with each code.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::support::schema;

/// The commands that need not succeed in a run.
const LEFT_OUT: [&str; 7] = [
    // The libraries send it.
    "sign-in",
    // An operator's work on hosts and stores, which `maintenance` and the drills do.
    "drain",
    "peer-forget",
    "vault-adopt",
    "shared-import",
    // It shows packets, and changes nothing.
    "trace",
    // It needs a template whose zone registers. The town's zones replace each other without one.
    "world-restart",
];

#[derive(Default)]
struct Outcomes {
    successes: u64,
    refusals: BTreeMap<String, u64>,
}

/// Its clones count together.
#[derive(Default, Clone)]
pub struct Tally(Arc<Mutex<BTreeMap<String, Outcomes>>>);

impl Tally {
    pub fn add(&self, what: &str, refusal: Option<&str>) {
        let mut all = self.0.lock().unwrap();
        let outcomes = all.entry(what.into()).or_default();
        match refusal {
            None => outcomes.successes += 1,
            Some(code) => *outcomes.refusals.entry(code.into()).or_default() += 1,
        }
    }

    pub fn successes(&self, what: &str) -> u64 {
        self.0.lock().unwrap().get(what).map_or(0, |outcomes| outcomes.successes)
    }

    pub fn total(&self) -> u64 {
        self.0.lock().unwrap().values().map(|outcomes| outcomes.successes).sum()
    }
}

/// The protocol's commands that have succeeded in none of these. A new command needs an errand.
pub fn untried(tallies: &[&Tally]) -> Vec<&'static str> {
    let commands = schema::packets("request").into_keys().filter(|it| !LEFT_OUT.contains(it));
    commands.filter(|it| tallies.iter().all(|tally| tally.successes(it) == 0)).collect()
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (what, Outcomes { successes, refusals }) in &*self.0.lock().unwrap() {
            let refusals = refusals.iter().map(|(code, times)| format!("; {times} {code}"));
            writeln!(f, "{successes:8} {what}{}", String::from_iter(refusals))?;
        }
        Ok(())
    }
}
