//! Every row of `docs/limits.md`, tried at its bound and just past it, on a node with a cap on its memory.
//!
//! `LIMITS=all` adds the slow trials, and `LIMITS=MAPS,TTL_MS` runs only those.

mod client;
mod closing;
mod elsewhere;
mod keeping;
mod quick;
mod slow;
mod stage;
mod waiting;

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, prlimit};
use serde_json::json;
use zonemesh::model::limits::{BODY_BYTES, Limit, named};

use self::stage::Stage;
use crate::scene::body_of;

type Trial = fn(&mut Stage);

const QUICK_MIB: u64 = 128;

#[test]
fn each_limit_holds_at_its_bound_and_just_past_it() {
    let wanted = std::env::var("LIMITS").ok();
    let is_wanted = |limit: Limit, is_quick| match wanted.as_deref() {
        None => is_quick,
        Some(names) => names.split(',').any(|name| name == "all" || name == limit.name),
    };
    let quick = quick::TRIALS.iter().map(|&(limit, trial)| (limit, QUICK_MIB, trial));
    let quick = quick.filter(|(limit, ..)| is_wanted(*limit, true));
    let slow = slow::TRIALS.iter().copied().filter(|(limit, ..)| is_wanted(*limit, false));
    let trials = Vec::from_iter(quick.chain(slow));
    assert!(!trials.is_empty(), "LIMITS names no trial");

    let fails = |&(limit, cap_mib, trial): &(Limit, u64, Trial)| {
        let run = || {
            let (started, mut stage) = (Instant::now(), Stage::new(limit, cap_mib));
            trial(&mut stage);
            stage.node().zone().ok("ping", json!({}));
            let peak = stage.node().memory("VmHWM") >> 20;
            println!("{}: {:.1?}, {peak} of {cap_mib} MiB", limit.name, started.elapsed());
        };
        catch_unwind(run).is_err().then(|| println!("{}: FAILED", limit.name)).map(|()| limit.name)
    };
    let failed = Vec::from_iter(trials.iter().filter_map(fails));
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn the_cap_on_memory_ends_a_node_that_needs_more() {
    let mut stage = Stage::new(named::META_BYTES, QUICK_MIB);
    let cap = |bytes| Rlimit { current: Some(bytes), maximum: Some(bytes) };
    let lower = cap(stage.node().memory("VmData") + 2 * BODY_BYTES as u64);
    let before = prlimit(Some(stage.node().pid()), Resource::Data, lower).unwrap();
    assert_eq!(before, cap(QUICK_MIB << 20));

    let world =
        |n: usize| json!({"world": n.to_string(), "address": "a", "meta": body_of(BODY_BYTES)});
    assert!((0..16).any(|n| stage.zone.try_call("world-register", world(n)).is_err()));
    assert!(!stage.mesh["alpha"].wait_for_exit().success());
}

#[test]
fn each_row_of_the_page_has_a_trial_or_a_named_test() {
    let tried = quick::TRIALS.iter().map(|it| it.0).chain(slow::TRIALS.iter().map(|it| it.0));
    let mut covered = BTreeSet::from_iter(tried.map(|limit| limit.name));
    for line in elsewhere::TESTS.trim().lines() {
        let [file, test, limits @ ..] = &Vec::from_iter(line.split(' '))[..] else {
            panic!("{line:?} is not a file, a test and its limits");
        };
        let source = std::fs::read_to_string(file).unwrap();
        assert!(source.contains(&format!("fn {test}(")), "{file} has no test {test}");
        covered.extend(limits);
    }
    let page = include_str!("../../../docs/limits.md").lines();
    let rows =
        BTreeSet::from_iter(page.filter_map(|line| line.strip_prefix("| `")?.split('`').next()));
    let odd = Vec::from_iter(rows.symmetric_difference(&covered));
    assert!(odd.is_empty(), "each of {odd:?} needs both a row and a trial");
}
