//! A vault that is asked more than it can answer in time.

use std::time::Duration;

use serde_json::Value;
use zonemesh::mesh::Input;
use zonemesh::model::Timeouts;
use zonemesh::model::limits::{REQUESTS_IN_FLIGHT, VAULT_QUEUE};

use crate::harness::pair::{ALPHA, BETA, Pair, Remote};
use crate::harness::script::{ZONE_VERBS, play};
use crate::harness::wire::frame;

const SECOND: Duration = Duration::from_secs(1);

const QUESTIONS: [&str; 6] = [
    r#""record-get","d":{"keys":["a"]}"#,
    r#""record-watch","d":{"prefix":"a"}"#,
    r#""player-lookup","d":{"player":"ann"}"#,
    r#""channel-history","d":{"channel":"guild"}"#,
    r#""map-view","d":{"map":"land","x":0,"y":0}"#,
    r#""login","d":{"player":"cy"}"#,
];

fn with_a_slow_vault() -> Pair {
    let mut pair = Pair::with_players();
    play(&mut pair, br#"a {"c":"map-create","d":{"map":"land"}}"#, ZONE_VERBS);
    pair.jobs = Some(Default::default());
    pair
}

/// An operator on the vault's host asks for a record again and again.
fn crowd(pair: &mut Pair, count: usize) {
    let conn = pair.connect(ALPHA, &Remote::Operator);
    let bytes = frame(format!(r#"{{"c":{}}}"#, QUESTIONS[0]).as_bytes()).repeat(count);
    pair.handle(ALPHA, Input::Received { conn, bytes: bytes[..].into() });
    pair.run_jobs(0);
}

/// The `error` of each reply, while the vault does so many jobs a second.
fn errors(pair: &mut Pair, questions: &[&str], jobs: usize, time: Duration) -> Vec<Value> {
    for question in questions {
        play(pair, format!(r#"b {{"id":7,"c":{question}}}"#).as_bytes(), ZONE_VERBS);
    }
    for _ in 0..time.as_secs() {
        pair.wait(SECOND);
        pair.run_jobs(jobs);
    }
    let heard = pair.heard[BETA].iter().map(|it| serde_json::from_slice::<Value>(it).unwrap());
    heard.filter(|it| it["id"] == 7).map(|mut it| it["error"].take()).collect()
}

#[test]
fn questions_wait_for_a_vault_that_is_behind_but_not_for_one_that_stands_still() {
    let time = Timeouts::default().handshake * 6;
    for (jobs, error) in [(1, Value::Null), (0, "vault-unreachable".into())] {
        let mut pair = with_a_slow_vault();
        crowd(&mut pair, time.as_secs() as usize / 2);
        assert_eq!(errors(&mut pair, &QUESTIONS, jobs, time), vec![error; QUESTIONS.len()]);
    }
}

#[test]
fn an_unknown_ticket_is_refused_by_a_vault_that_is_behind_and_not_put_off_for_ever() {
    let time = Timeouts::default().handshake * 6;
    let claim = format!(r#""claim","d":{{"ticket":"{}"}}"#, "0".repeat(32));
    for (jobs, error) in [(1, "bad-ticket"), (0, "in-transit")] {
        let mut pair = with_a_slow_vault();
        crowd(&mut pair, time.as_secs() as usize / 2);
        assert_eq!(errors(&mut pair, &[&claim], jobs, time), [error]);
    }
}

#[test]
fn a_question_past_the_vaults_queue_times_out_though_the_vault_works_on() {
    let mut pair = with_a_slow_vault();
    (0..VAULT_QUEUE / REQUESTS_IN_FLIGHT).for_each(|_| crowd(&mut pair, REQUESTS_IN_FLIGHT));
    let time = Timeouts::default().handshake + SECOND;
    assert_eq!(errors(&mut pair, &QUESTIONS[..1], 1, time), ["vault-unreachable"]);
    assert!(pair.jobs.unwrap().len() <= VAULT_QUEUE);
}
