//! Whose disk counts when shared data is refused for want of room.

use zonemesh::mesh::{DiskSpace, Input};
use zonemesh::model::limits::DISK_RESERVE_BYTES;

use crate::harness::pair::{ALPHA, BETA, Pair};
use crate::harness::script::{ZONE_VERBS, play};

const GROWING: [&str; 9] = [
    r#""commit","d":{"records":[{"key":"new","version":0,"value":1}]}"#,
    r#""commit","d":{"moves":[{"to":{"container":"chest"},"coins":1}]}"#,
    r#""commit","d":{"things":[{"map":"land","thing":"a","x":0,"y":0}]}"#,
    r#""publish","d":{"channel":"guild","data":1,"keep":true}"#,
    r#""schedule","d":{"name":"dawn","channel":"sky","at":4102444800000}"#,
    r#""map-set","d":{"map":"land","cells":[{"x":0,"y":0,"type":2}]}"#,
    r#""map-place","d":{"map":"land","thing":"b","x":0,"y":0}"#,
    r#""map-import","d":{"map":"land"}"#,
    r#""shared-import","d":{"entries":[]}"#,
];

fn measure(pair: &mut Pair, side: usize, free: usize, reusable: usize) {
    let [free_bytes, reusable_bytes] = [free, reusable].map(|bytes| bytes as u64);
    pair.handle(
        side,
        Input::DiskSpace(DiskSpace { free_bytes, reusable_bytes, total_bytes: 1 << 40 }),
    );
    play(pair, b"w", ZONE_VERBS);
}

/// The reply that a verb of a script gets.
fn ask(pair: &mut Pair, verb: char, request: &str) -> serde_json::Value {
    play(pair, format!(r#"{verb} {{"id":7,"c":{request}}}"#).as_bytes(), ZONE_VERBS);
    let mut heard = pair.heard[BETA].drain(..).map(|it| serde_json::from_slice(&it).unwrap());
    heard.find(|it: &serde_json::Value| it["id"] == 7).unwrap()
}

#[test]
fn the_reserve_of_the_vaults_disk_is_for_players_and_deletions() {
    let mut pair = Pair::with_players();
    let once = r#""commit","op":"1","d":{"records":[{"key":"old","version":0,"value":1}]}"#;
    ask(&mut pair, 'b', r#""map-create","d":{"map":"land"}"#);
    // Beta is only the mirror, which the vault can do without.
    measure(&mut pair, BETA, 0, 0);
    measure(&mut pair, ALPHA, DISK_RESERVE_BYTES, 0);
    let first = ask(&mut pair, 'b', once);
    assert_eq!(first["status"], true, "{first}");

    measure(&mut pair, ALPHA, DISK_RESERVE_BYTES - 1, 0);
    for request in GROWING {
        let reply = ask(&mut pair, 'O', request);
        assert_eq!(reply["limit"], "DISK_RESERVE_BYTES", "{reply}");
        assert!(reply["message"].as_str().unwrap().contains("disk on alpha"), "{reply}");
    }
    assert_eq!(ask(&mut pair, 'b', once), first);
    for request in [
        r#""commit","d":{"records":[{"key":"old","version":$old,"delete":true}]}"#,
        r#""login","d":{"player":"cy"}"#,
        r#""commit","d":{"players":[{"player":"cy","epoch":$epoch,"state":1}]}"#,
        r#""publish","d":{"channel":"guild","data":1}"#,
    ] {
        assert_eq!(ask(&mut pair, 'b', request)["status"], true, "{request}");
    }

    measure(&mut pair, ALPHA, DISK_RESERVE_BYTES - 1, 1);
    for request in GROWING {
        assert_eq!(ask(&mut pair, 'O', request)["status"], true, "{request}");
    }
}
