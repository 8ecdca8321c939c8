//! What waits for a peer, at its bound and just past it. Traffic is slowed long before it gets there, so
//! each test hands a node more than that in one turn.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use zonemesh::mesh::{Input, replica};
use zonemesh::model::limits::{CONTROL_BUFFER_BYTES, RELAY_BUFFER_BYTES, REPLICA_BUFFER_BYTES};

use crate::harness::pair::{ALPHA, BETA, Pair, Remote, name};
use crate::harness::script::{ZONE_VERBS, play};
use crate::harness::wire::frame;

const MIB: usize = 1 << 20;

/// Takes all that a node has told its zones.
fn heard(pair: &mut Pair, side: usize) -> Vec<Value> {
    pair.heard[side].drain(..).map(|packet| serde_json::from_slice(&packet).unwrap()).collect()
}

fn assert_beta_is_served(pair: &mut Pair) {
    play(pair, b"b {\"c\":\"login\",\"d\":{\"player\":\"cy\"}}\nw ....", ZONE_VERBS);
    let login = heard(pair, BETA).into_iter().rfind(|it| it["from"] == "login").unwrap();
    assert_eq!([&login["player"], &login["status"]], [&json!("cy"), &json!(true)]);
}

#[test]
fn a_relay_drops_what_its_link_has_no_room_for() {
    let mut pair = Pair::with_players();
    // Beta has alpha relay to beta itself, which ignores that.
    let mut packet =
        Vec::from(*b"{\"stream\":{\"from\":\"beta\",\"to\":\"beta\",\"header\":{}}}\n");
    packet.resize(MIB, b'x');
    let burst = frame(&packet).repeat(RELAY_BUFFER_BYTES / MIB + 2);
    pair.send(ALPHA, &Remote::Link, burst[..].into());
    let relayed = pair.said.iter().filter(|(_, said)| said.len() == MIB).count();
    assert_eq!(relayed, RELAY_BUFFER_BYTES / MIB);
    assert_beta_is_served(&mut pair);
}

#[test]
fn packets_for_a_copy_are_dropped_when_too_many_wait() {
    let mut pair = Pair::with_players();
    let bytes = Bytes::from(vec![0xff; MIB]);
    for _ in 0..REPLICA_BUFFER_BYTES / MIB + 2 {
        let send = replica::Output::Send { to: name(BETA), bytes: bytes.clone(), bulk: true };
        pair.handle(ALPHA, Input::Replica(send));
    }
    pair.wait(Duration::from_secs(2));
    let carried = pair.replica_packets.iter().filter(|(_, packet)| *packet == bytes).count();
    assert_eq!(carried, REPLICA_BUFFER_BYTES / MIB);
    assert_beta_is_served(&mut pair);
}

#[test]
#[ignore = "slow; `.ci/longer` runs it"]
fn a_peer_that_falls_too_far_behind_gets_a_new_session_and_its_watch_a_gap() {
    let mut pair = Pair::with_players();
    let opening = br#"a {"c":"subscribe","d":{"channel":"$nodes"}}
b {"c":"record-watch","d":{"prefix":"big"}}"#;
    play(&mut pair, opening, ZONE_VERBS);
    // The vault stops waiting for its mirror, and the link has yet to count as dead.
    pair.parted = true;
    pair.wait(Duration::from_millis(1800));
    let value = "x".repeat(MIB - 1000);
    let is_last = |number: &usize| {
        let records = [json!({"key": format!("big{number}"), "version": 0, "value": value})];
        let commit = json!({"c": "commit", "d": {"records": records}}).to_string();
        pair.send(ALPHA, &Remote::Zone, frame(commit.as_bytes()));
        heard(&mut pair, ALPHA).iter().any(|it| it["from"] == "node-down")
    };
    let most = CONTROL_BUFFER_BYTES / MIB;
    assert_eq!((1..most + 9).find(is_last), Some(most + 1));
    pair.parted = false;
    pair.wait(Duration::from_secs(10));
    assert!(heard(&mut pair, BETA).iter().any(|it| it["from"] == "gap" && it["prefix"] == "big"));
    assert_beta_is_served(&mut pair);
}
