//! A change that the vault has made, and whose reply has not reached its node.

use std::time::Duration;

use serde_json::{Value, json};
use zonemesh::model::Timeouts;

use crate::harness::pair::{BETA, Pair};
use crate::harness::script::{ZONE_VERBS, play};

fn add_one(pair: &mut Pair, op: &str) {
    let d = json!({"board": "wins", "player": "bob", "score": 1, "keep": "sum"});
    let request = json!({"c": "score-set", "op": op, "d": d});
    play(pair, format!("b {request}").as_bytes(), ZONE_VERBS);
}

/// The `score` or the `error` of each reply so far.
fn outcomes(pair: &Pair) -> Vec<Value> {
    let heard = pair.heard[BETA].iter().map(|it| serde_json::from_slice::<Value>(it).unwrap());
    let replies = heard.filter(|it| it["from"] == "score-set");
    replies.map(|it| it.get("error").unwrap_or(&it["score"]).clone()).collect()
}

#[test]
fn its_repeat_waits_out_an_outage_after_a_crash_or_a_lost_connection() {
    let Timeouts { handshake, resume, ticket, .. } = Timeouts::default();
    for loss in [b"K", b"Z"] {
        let mut pair = Pair::with_players();
        pair.wait(resume + ticket);
        pair.jobs = Some(Default::default());
        add_one(&mut pair, "first");
        pair.parted = true;
        pair.run_jobs(1);
        pair.jobs = None;
        pair.wait(handshake * 2);

        play(&mut pair, loss, ZONE_VERBS);
        add_one(&mut pair, "first");
        pair.wait(resume + ticket);
        // This one is too late to be a repeat.
        add_one(&mut pair, "second");
        pair.wait(handshake * 2);
        assert_eq!(outcomes(&pair), ["vault-unreachable"]);
        pair.parted = false;
        pair.wait(Duration::from_secs(30));
        assert_eq!(outcomes(&pair), [json!("vault-unreachable"), json!(1)]);
    }
}
