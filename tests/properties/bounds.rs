//! The limits that real processes would take too long to reach, each at its bound and just past it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use zonemesh::mesh::cupid::Answer;
use zonemesh::mesh::{Input, Origin, replica};
use zonemesh::model::limits::{
    CUPID_PLAYERS, IMPORT_PAUSE_TIME, INSTANCES, OPERATOR_LOG_BYTES, PLAYER_VERSIONS, SCHEDULES,
    SPARE_CONNECTIONS,
};

use crate::harness::pair::{ALPHA, BETA, Pair, Remote};
use crate::harness::wire::frame;

const SECOND: Duration = Duration::from_secs(1);

/// Takes all that alpha has told its zones and operators.
fn heard(pair: &mut Pair) -> Vec<Value> {
    pair.heard[ALPHA].drain(..).map(|packet| serde_json::from_slice(&packet).unwrap()).collect()
}

/// The reply to an operator on alpha.
fn ask(pair: &mut Pair, command: &str, d: Value) -> Value {
    let request = json!({"c": command, "id": 7, "d": d}).to_string();
    pair.send(ALPHA, &Remote::Operator, frame(request.as_bytes()));
    for _ in 0..100 {
        if let Some(reply) = heard(pair).into_iter().find(|packet| packet["id"] == 7) {
            return reply;
        }
        pair.wait(SECOND / 10);
    }
    panic!("no reply to {request}");
}

#[track_caller]
fn ok(pair: &mut Pair, command: &str, d: Value) -> Value {
    let reply = ask(pair, command, d);
    assert_eq!(reply["status"], true, "{reply}");
    reply
}

/// Restarts both nodes after a change to a row in which the vault counts what it has.
fn recounted(mut pair: Pair, key: &str, change: impl FnOnce(&mut Value)) -> Pair {
    pair.wait(SECOND);
    let mut pair = pair.restarted(|disk| {
        let row = disk.rows.get_mut(key).expect("the count has another key now");
        let mut counts: Value = serde_json::from_slice(&row.bytes).unwrap();
        change(&mut counts);
        *row = replica::Value::new(key, counts.to_string().into_bytes());
    });
    pair.wait(3 * SECOND);
    pair
}

#[test]
fn the_last_descriptors_go_to_a_few_operators_and_a_few_strangers() {
    let mut pair = Pair::parted();
    let sign_in: &[u8] = br#"{"c":"sign-in","d":{"role":"operator","token":"operator"}}"#;
    for (signs_in, limit) in [(true, "SPARE_CONNECTIONS"), (false, "SPARE_DESCRIPTORS")] {
        for before in 0..=SPARE_CONNECTIONS {
            let conn = pair.connect(ALPHA, &Remote::Stranger(Origin::Local));
            pair.handle(ALPHA, Input::Spare { conn });
            if signs_in {
                pair.handle(ALPHA, Input::Received { conn, bytes: frame(sign_in) });
            }
            pair.wait(Duration::from_millis(1));
            let ended = heard(&mut pair).iter().filter(|it| it["limit"] == limit).count();
            assert_eq!(ended, usize::from(before == SPARE_CONNECTIONS), "{limit} after {before}");
        }
    }
}

#[test]
fn a_full_cupid_port_takes_no_new_name_and_still_serves_the_old() {
    let mut pair = Pair::with_players();
    let mut is_refused = |number: usize| {
        let poller = ("duel".parse().unwrap(), format!("p{number}").parse().unwrap());
        matches!(pair.poll_cupid(ALPHA, poller), Answer::Full)
    };
    assert_eq!((0..=CUPID_PLAYERS).find(|number| is_refused(*number)), Some(CUPID_PLAYERS));
    assert!(!is_refused(0));
}

#[test]
fn a_node_has_a_most_of_instances_of_all_templates() {
    let mut pair = Pair::with_players();
    pair.reload(BETA, |settings| settings.templates.clear());
    pair.reload(ALPHA, |settings| {
        let arena = Arc::make_mut(&mut settings.templates[0]);
        (arena.max, arena.lifetimes.ttl) = (INSTANCES, None);
    });
    pair.wait(SECOND);
    for key in 0..INSTANCES {
        ok(&mut pair, "world-start", json!({"template": "arena", "key": key.to_string()}));
    }
    let reply = ask(&mut pair, "world-start", json!({"template": "inn", "key": "k"}));
    assert_eq!([&reply["error"], &reply["limit"]], ["no-room", "INSTANCES"], "{reply}");
}

#[test]
fn an_import_that_pauses_for_too_long_loses_its_parts() {
    let mut pair = Pair::with_players();
    let [timely, late] = ["land", "sea"].map(|map| {
        let import = ok(&mut pair, "map-import", json!({"map": map}))["import"].take();
        json!({"map": map, "import": import})
    });
    pair.wait(IMPORT_PAUSE_TIME - SECOND);
    ok(&mut pair, "map-import", timely);
    pair.wait(2 * SECOND);
    assert_eq!(ask(&mut pair, "map-import", late)["error"], "timeout");
}

/// Thinning and age keep a player below the bound, unless the expiry of old versions lags. Each new
/// version takes two expired ones away, so those of many other players hold it up.
#[test]
fn a_player_has_a_most_of_versions() {
    let mut pair = Pair::with_players();
    for other in 0..2 * PLAYER_VERSIONS {
        ok(&mut pair, "player-put", json!({"player": format!("p{other}"), "state": 1}));
    }
    let mut epochs = Vec::new();
    for day in 0..=PLAYER_VERSIONS {
        ok(&mut pair, "player-put", json!({"player": "di", "state": day}));
        let versions = ok(&mut pair, "player-history", json!({"player": "di"}))["versions"].take();
        let kept =
            Vec::from_iter(versions.as_array().unwrap().iter().map(|it| it["epoch"].clone()));
        epochs.insert(0, kept[0].clone());
        epochs.truncate(PLAYER_VERSIONS);
        assert_eq!(kept, epochs, "on day {day}");
        pair.stand_still(86_400 * SECOND);
    }
}

#[test]
fn a_full_timetable_takes_no_new_schedule_and_still_changes_the_old() {
    let plan =
        |name: &str, at: u64| json!({"name": name, "channel": "c", "at": 4_102_444_800_000 + at});
    let mut pair = Pair::with_players();
    ok(&mut pair, "schedule", plan("first", 0));
    let mut pair = recounted(pair, "schedule-counts/all", |counts| {
        (counts["running"], counts["spent"]) = (json!(SCHEDULES - 11), json!(10));
    });
    ok(&mut pair, "schedule", plan("last", 0));
    let reply = ask(&mut pair, "schedule", plan("one more", 0));
    assert_eq!([&reply["error"], &reply["limit"]], ["over-limit", "SCHEDULES"], "{reply}");
    ok(&mut pair, "schedule", plan("first", 1));
}

#[test]
fn a_full_operators_log_drops_its_oldest_action() {
    // All these actions have one size. Returns whom the log names, newest first.
    let act = |pair: &mut Pair, player: &str| {
        ok(pair, "player-put", json!({"player": player, "state": 1}));
        let actions = ok(pair, "operator-log", json!({}))["actions"].take();
        Vec::from_iter(actions.as_array().unwrap().iter().map(|action| action["player"].clone()))
    };
    let mut pair = Pair::with_players();
    assert_eq!(act(&mut pair, "p0"), ["p0"]);
    let mut pair = recounted(pair, "standing/actions", |extent| {
        extent["bytes"] = json!(OPERATOR_LOG_BYTES as u64 - extent["bytes"].as_u64().unwrap());
    });
    assert_eq!(act(&mut pair, "p1"), ["p1", "p0"]);
    assert_eq!(act(&mut pair, "p2"), ["p2", "p1"]);
}
