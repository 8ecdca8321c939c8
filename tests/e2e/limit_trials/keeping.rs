//! The trials of what is kept up to a bound, and then given up.

use serde_json::{Value, json};
use zonemesh::model::limits::BODY_BYTES;

use super::stage::{Stage, list};
use crate::scene::{THREE, TWO, assert_has, assert_says, body_of, column, resume};
use crate::support::{Mesh, Player, Zone, eventually, eventually_eq};

/// Ann visits the second copy of each town. A stranger is sent to the first.
pub fn copies(stage: &mut Stage) {
    let towns = 0..=stage.limit.value;
    for town in towns.clone() {
        for copy in ["a", "b"] {
            stage
                .zone
                .register(&format!("{town}{copy}"), json!({"copy_of": format!("Town{town}")}));
        }
    }
    let mut go = |world: &str| {
        let sent = stage.zone.ok("handoff", stage.ann.with(json!({"world": world})));
        let mut arrived = stage.zone.claim(&sent["ticket"]);
        stage.ann = Player::of(&arrived);
        arrived["world"].take()
    };
    towns.for_each(|town| drop(go(&format!("{town}b"))));
    assert_eq!([go("Town1"), go("Town0")], ["1b", "0a"]);
}

/// A damaged record takes one of each currency with it, and each is a finding.
pub fn findings(stage: &mut Stage) {
    let most = stage.limit.value;
    let currencies = String::from_iter((0..most + 2).map(|n| format!("[currency.c{n}]\n")));
    let reload = stage.files("", &currencies);
    stage.ok(reload);
    let ann = stage.ann.held();
    let moves = list(most + 2, |n| json!({"to": ann, "currency": format!("c{n}"), "amount": 1}));
    stage.ok(("commit", json!({"moves": moves})));
    stage.ok(("logout", ann));

    let node = &mut stage.mesh["alpha"];
    node.terminate();
    node.damage_player("ann");
    node.start();
    let mut operator = node.operator();
    operator.ok("player-put", json!({"player": "ann", "state": 1}));
    let findings = operator.audit(json!({}))["findings"].take();
    assert_eq!(findings.as_array().unwrap().len(), most + 1);
    assert_says(&findings[most - 1], "there should be 1");
    assert_says(&findings[most], "there is more");
}

/// Each group of records takes a little more than a quarter of the cache.
pub fn pages(stage: &mut Stage) {
    let (most, io) =
        (stage.limit.value, format!("/proc/{}/io", stage.node().pid().as_raw_nonzero()));
    for group in 0..6 {
        let value = body_of(most / 4000);
        let record = |n| json!({"key": format!("{group}/{n}"), "version": 0, "value": value});
        stage.ok(("commit", json!({"records": list(1000, record)})));
    }
    let read_so_far = || {
        let counts = std::fs::read_to_string(&io).unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    };
    let mut read_for = |groups: usize| {
        let before = read_so_far();
        for group in 0..groups {
            stage.ok(("record-list", json!({"prefix": format!("{group}/"), "limit": 1000})));
        }
        read_so_far() - before
    };
    eventually("two groups are served from the cache", || read_for(2) < most / 32);
    read_for(6);
    assert!(read_for(6) >= most / 2);
}

/// A request that is sent after the last one's reply has a batch of its own.
pub fn batches(stage: &mut Stage) {
    *stage = Stage::among(THREE, stage.limit, stage.cap_mib);
    let gamma = &mut stage.mesh["gamma"];
    let mut cave = gamma.world("Cave");
    let bob = cave.login("bob");
    let grant = |zone: &mut Zone, op: usize| {
        let id = zone.send_op(&op.to_string(), "coins-grant", bob.with(json!({"coins": 1})));
        zone.reply(id)
    };
    for op in 0..=stage.limit.value {
        assert_eq!(grant(&mut cave, op)["status"], true);
    }
    gamma.kill();
    gamma.wipe();
    gamma.start();
    let (mut cave, _) = resume(gamma, &cave, "Cave");
    assert_has(&grant(&mut cave, 1), json!({"status": true, "coins": 2}));
    assert_eq!(grant(&mut cave, 0)["error"], "not-yours");
}

/// Each visit ends on beta while the vault is away, and a forced login then replaces it.
pub fn quarantine(stage: &mut Stage) {
    stage.mesh = Mesh::plan(TWO).timeout("recall", "1s").start();
    let (mesh, most, mut epochs) = (&mut stage.mesh, stage.limit.value, Vec::new());
    for visit in 0..=most {
        let mut cave = mesh["beta"].world(&format!("Cave{visit}"));
        let bob = cave.login("bob");
        epochs.push(Value::from(bob.epoch));
        mesh["alpha"].kill();
        cave.ok("logout", bob.with(json!({"state": visit})));
        mesh["beta"].kill();
        mesh["alpha"].start();
        let mut forest = mesh["alpha"].world(&format!("Forest{visit}"));
        eventually_eq(|| forest.status()["vault_problem"].take(), Value::Null);
        let forced = Player::of(&forest.ok("login", json!({"player": "bob", "force": true})));
        forest.ok("logout", forced.held());
        mesh.start_all();

        let mut operator = mesh["alpha"].operator();
        let kept = || column(&operator.ok("quarantine-list", json!({}))["records"], "epoch");
        eventually_eq(kept, epochs[epochs.len().saturating_sub(most)..].to_vec());
    }
}

/// Gamma misses a little and catches up from the log, and then misses too much.
pub fn log(stage: &mut Stage) {
    *stage = Stage::among(THREE, stage.limit, stage.cap_mib);
    let fetches = |stage: &Stage| stage.mesh["gamma"].log().matches("fetching the vault").count();
    let (most, mut version) = (stage.limit.value / BODY_BYTES, json!(0));
    for (missed, is_fetched) in [(most / 16, false), (most + 1, true)] {
        let before = fetches(stage);
        stage.mesh["gamma"].kill();
        for _ in 0..missed {
            let record = json!({"key": "k", "version": version, "value": body_of(BODY_BYTES)});
            version = stage.ok(("commit", json!({"records": [record]})))["versions"]["k"].take();
        }
        stage.mesh.start_all();
        eventually_eq(|| fetches(stage) > before, is_fetched);
    }
}
