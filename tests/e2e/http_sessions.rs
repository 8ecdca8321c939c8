//! Zones over HTTP: sessions, their events, their ends, and the GET form.

use std::io::Write;
use std::net::TcpStream;
use std::{fs, thread};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use zonemesh::model::limits::{FRAME_BYTES, HTTP_EVENT_BYTES, HTTP_SESSIONS, SIGN_IN_FRAME_BYTES};

use crate::scene::*;
use crate::support::{
    Answer, Mesh, OPERATOR_TOKEN, Player, Ran, Web, ZONE_TOKEN, eventually, eventually_eq, merged,
};

struct Session<'a> {
    web: &'a Web,
    secret: String,
}

impl<'a> Session<'a> {
    fn open(web: &'a Web, more: Value) -> Self {
        let d = merged(json!({"role": "zone", "token": ZONE_TOKEN}), more);
        let reply = web.send("POST /v1/sign-in", &[], d.to_string()).ok();
        Self { web, secret: reply["session"].as_str().unwrap().into() }
    }

    fn send(&self, command: &str, d: Value) -> Answer {
        self.web.post(&format!("/v1/{command}"), &self.secret, d.to_string())
    }

    fn host(&self, world: &str) -> Value {
        self.send("world-register", json!({"world": world, "address": "127.0.0.1:1"})).ok()
    }

    fn poll(&self, after: u64, wait: u64) -> Answer {
        let bearer = format!("Authorization: Bearer {}", self.secret);
        self.web.send(&format!("GET /v1/events?after={after}&wait={wait}"), &[&bearer], "")
    }

    /// The events after `after`, until one has come that is `wanted`.
    fn events_until(&self, mut after: u64, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut events = Vec::new();
        eventually("the event comes", || {
            let mut page = self.poll(after, 1000).ok();
            after = page["next"].as_u64().unwrap();
            events.append(page["events"].as_array_mut().unwrap());
            events.iter().any(&wanted)
        });
        events
    }
}

fn alone() -> (Mesh, Web) {
    Web::start(Mesh::plan(ONE))
}

#[test]
fn a_session_hosts_a_world_and_trades_players_with_a_socket() {
    let (mesh, web) = Web::start(Mesh::plan(TWO));
    let mut forest = world_with(&mesh, "beta", "Forest", json!({}));
    let tavern = Session::open(&web, json!({}));
    assert_has(&tavern.host("Tavern"), json!({"from": "world-register", "id": null}));
    tavern.send("world-update", json!({"world": "Tavern", "admit": "ask"})).ok();
    let ann = Player::of(&tavern.send("login", json!({"player": "ann"})).ok());
    let away = tavern.send("handoff", ann.with(json!({"world": "Forest", "state": [7]}))).ok();
    tavern.send("logout", ann.held()).refused(409, "not-yours");
    let ann = Player::of(&forest.claim(&away["ticket"]));

    forest.wait_for_world("Tavern");
    let back = forest.send("handoff", ann.with(json!({"world": "Tavern"})));
    let asked = &tavern.events_until(0, |event| event["from"] == "handshake")[0];
    tavern.send("handshake-answer", json!({"handoff": asked["handoff"], "accept": true})).ok();
    let arrival = tavern.send("claim", json!({"ticket": forest.reply_ok(back)["ticket"]})).ok();
    assert_has(&arrival, json!({"player": "ann", "state": [7], "from_world": "Forest"}));
}

#[test]
fn a_poll_repeats_what_is_not_confirmed_and_waits_for_more() {
    let (mesh, web) = alone();
    let (session, mut zone) = (Session::open(&web, json!({})), mesh["alpha"].zone());
    session.send("subscribe", json!({"channel": "news"})).ok();
    assert_has(&session.poll(0, 10).ok(), json!({"events": [], "next": 0}));
    publish_numbers(&mut zone, "news", 10..13);
    session.send("ping", json!({})).ok();
    assert!(session.poll(3, 0).refused(400, "bad-request").contains("start each session from 0"));
    let data = |after| column(&session.poll(after, 0).ok()["events"], "data");
    assert_eq!([data(0), data(0)], [[10, 11, 12]; 2]);
    assert_eq!([data(2), data(1)], [[12]; 2]);
    let page = thread::scope(|scope| {
        let poll = scope.spawn(|| session.poll(3, u64::MAX).ok());
        eventually("the poll has confirmed the rest", || data(0).is_empty());
        publish_numbers(&mut zone, "news", 13..14);
        poll.join().unwrap()
    });
    assert_eq!(page["next"], 4);
    assert_has(&page["events"][0], json!({"n": 4, "from": "message", "data": 13}));
}

#[test]
fn a_waiting_request_holds_up_no_other_and_outlives_its_sender() {
    let (mesh, web) = alone();
    let mut cave = world_with(&mesh, "alpha", "Cave", json!({"admit": "ask"}));
    let tavern = Session::open(&web, json!({}));
    tavern.host("Tavern");
    let ann = Player::of(&tavern.send("login", json!({"player": "ann"})).ok());
    let d = ann.with(json!({"world": "Cave"}));
    let mut impatient = TcpStream::connect(web.address()).unwrap();
    let (path, body) = (format!("/v1/handoff?op=h&session={}", tavern.secret), d.to_string());
    let request = format!("POST {path} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    impatient.write_all(request.as_bytes()).unwrap();
    let asked = cave.event("handshake");
    drop(impatient);

    tavern.send("handoff?op=h", d.clone()).refused(409, "busy");
    cave.ok("handshake-answer", json!({"handoff": asked["handoff"], "accept": true}));
    assert_eq!(cave.claim(&tavern.send("handoff?op=h", d).ok()["ticket"])["player"], "ann");
}

#[test]
fn a_session_lives_through_a_long_poll_ends_in_silence_and_resumes() {
    let (mut mesh, web) = alone();
    let first = Session::open(&web, json!({"run_id": "r", "heartbeat": 1500}));
    first.host("Tavern");
    let login = first.send("login?op=in", json!({"player": "ann"})).ok();
    first.poll(0, 2000).ok();
    first.send("ping", json!({})).ok();
    let tavern = json!({"world": "Tavern"});
    wait_for_error(&mut mesh["alpha"].zone(), "world-resolve", tavern, "world-unreachable");
    mesh["alpha"].wait_for_log("no request came for 1.5s");
    first.send("ping", json!({})).refused(401, "bad-credentials");
    first.poll(0, 0).refused(401, "bad-credentials");

    let second = Session::open(&web, json!({"run_id": "r"}));
    assert_eq!(second.host("Tavern")["players"], json!([Player::of(&login).held()]));
    mesh["alpha"].restart();
    mesh.settle();
    assert!(second.poll(0, 0).refused(401, "bad-credentials").contains("sign in again"));
    let third = Session::open(&web, json!({"run_id": "r"}));
    third.host("Tavern");
    assert_eq!(third.send("login?op=in", json!({"player": "ann"})).ok(), login);
}

#[test]
fn a_session_ends_when_it_is_replaced_signs_out_or_loses_its_token() {
    let (mesh, web) = alone();
    let ends = |end: &dyn Fn(&Session)| {
        let session = Session::open(&web, json!({"run_id": "r"}));
        thread::scope(|scope| {
            let poll = scope.spawn(|| session.poll(0, 20_000));
            session.send("ping", json!({})).ok();
            end(&session);
            poll.join().unwrap().refused(401, "bad-credentials");
        });
        session.send("ping", json!({})).refused(401, "bad-credentials");
    };
    ends(&|_| drop(mesh["alpha"].zone_of_run("r")));
    ends(&|session| drop(session.send("sign-out", json!({})).ok()));
    ends(&|_| {
        fs::write(mesh["alpha"].folder().join("keys/zone.token"), "a-new-token\n").unwrap();
        Ran::of(mesh["alpha"].command(&["reload"])).ok();
    });
}

#[test]
fn a_session_opens_no_more_than_its_token() {
    let (mesh, web) = alone();
    let sign_in = |d: Value| web.send("POST /v1/sign-in", &[], d.to_string());
    sign_in(json!({})).refused(401, "bad-credentials");
    sign_in(json!({"token": "wrong"})).refused(401, "bad-credentials");
    sign_in(json!({"role": "operator", "token": ZONE_TOKEN})).refused(401, "bad-credentials");
    sign_in(json!({"role": "reload", "token": OPERATOR_TOKEN})).refused(400, "bad-request");
    sign_in(json!({"token": ZONE_TOKEN, "heartbeet": 5})).refused(400, "bad-request");
    sign_in(json!({"token": "x".repeat(SIGN_IN_FRAME_BYTES)})).refused(413, "too-large");
    let link = Web::link(&mesh["alpha"]);
    web.post("/v1/sign-in", link.split_once('#').unwrap().1, "").refused(401, "bad-credentials");

    Session::open(&web, json!({})).send("vault-adopt", json!({})).refused(403, "forbidden");
    let reply = web.post("/v1/sign-in", OPERATOR_TOKEN, "").ok();
    assert_has(&reply, json!({"from": "sign-in", "node": "alpha", "heartbeat": 30_000}));
    web.post("/v1/vault-adopt", reply["session"].as_str().unwrap(), "").ok();
    web.post("/v1/ping?op=1", ZONE_TOKEN, "").refused(400, "bad-request");
}

#[test]
fn the_get_form_always_answers_200_and_its_urls_are_never_logged() {
    let (mesh, web) = alone();
    let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let d = encoded(&json!({"role": "zone", "token": ZONE_TOKEN}).to_string());
    let session = web.get(&format!("/v1/sign-in?d={d}")).ok()["session"].take();
    let session = session.as_str().unwrap();
    let get = |path: &str| web.get(&path.replace("$S", session));

    const ODD: &str = r#"{ "a&b=c+d%": [1.10, "zoë"] }"#;
    get(&format!("/v1/subscribe?session=$S&d={}", encoded(r#"{"channel":"c"}"#))).ok();
    let d = encoded(&format!(r#"{{"channel":"c","data":{ODD}}}"#));
    assert_eq!(get(&format!("/v1/publish?session=$S&d={d}")).ok()["status"], true);
    assert!(get("/v1/events?session=$S&wait=20000").body.contains(ODD));

    for (path, error) in [
        ("/v1/ping", "bad-credentials"),
        (&format!("/v1/ping?session={ZONE_TOKEN}"), "bad-credentials"),
        ("/v1/ping?session=$S0", "bad-credentials"),
        ("/v1/events?session=$S0", "bad-credentials"),
        ("/v1/sign-in?d=%7B%22token%22:%22not-the-token%22%7D", "bad-credentials"),
        ("/v1/events?session=$S&after=-1", "bad-request"),
        ("/v1/ping?session=$S&opp=1", "bad-request"),
        ("/v1/ping?session=$S&op=", "bad-request"),
        ("/v1/ping?session=$S&d=%7B", "bad-request"),
        ("/v1/player-find?session=$S&d=%7B%22name%22:%22zo%EB%22%7D", "bad-request"),
        ("/v1/player-find?session=$S&d=%7B%22name%22:%22Two+Words%22%7D", "not-online"),
        ("/v1/pong?session=$S", "unknown-command"),
        ("/v1/vault-adopt?session=$S", "forbidden"),
        ("/v1/ping/more?session=$S", "bad-request"),
    ] {
        get(path).refused(200, error);
    }
    let foreign = web.send(&format!("GET /v1/ping?session={session}"), &["Origin: null"], "");
    foreign.refused(200, "forbidden");
    assert_eq!(get("/v1/ping?session=$S").ok()["status"], true);
    let log = mesh["alpha"].log();
    let secrets = [session, ZONE_TOKEN, "not-the-token", "/v1/"];
    assert!(log.contains("refused") && secrets.iter().all(|it| !log.contains(it)), "{log}");
}

#[test]
fn a_session_that_is_behind_catches_up_until_it_is_too_far_behind() {
    let (mesh, web) = alone();
    let (session, mut zone) = (Session::open(&web, json!({})), mesh["alpha"].zone());
    session.send("publish", json!({"data": body_of(FRAME_BYTES - 20)})).refused(413, "too-large");
    session.send("subscribe", json!({"channel": "news"})).ok();
    let most = HTTP_EVENT_BYTES as u64 / POURED_BYTES;

    pour(&mut zone, "news", 0..most / 4);
    session.send("ping", json!({})).ok();
    let events = session.events_until(0, |event| event["n"] == most / 4);
    assert!(events.iter().map(|event| event["data"][0].as_u64().unwrap()).eq(0..most / 4));

    pour(&mut zone, "news", 0..most + 1);
    let cause = session.send("ping", json!({})).refused(401, "bad-credentials");
    assert!(cause.contains("HTTP_EVENT_BYTES"), "{cause}");
}

#[test]
fn sessions_are_bounded_and_lock_out_nobody_else() {
    let (mesh, web) = alone();
    let open = |_| Session::open(&web, json!({"heartbeat": 600_000}));
    let sessions = Vec::from_iter((0..HTTP_SESSIONS).map(open));
    let another = || web.post("/v1/sign-in", ZONE_TOKEN, "");
    assert!(another().refused(429, "over-limit").contains("HTTP_SESSIONS"));
    mesh["alpha"].world("Forest");
    web.get("/healthz").ok();
    sessions[0].send("sign-out", json!({})).ok();
    eventually_eq(|| another().status, 200);
}

#[test]
fn a_session_commits_under_an_op_and_polls_for_records_and_tasks() {
    let (_mesh, web) = alone();
    let tavern = Session::open(&web, json!({"run_id": "first"}));
    tavern.host("Tavern");
    let ann = Player::of(&tavern.send("login", json!({"player": "ann"})).ok());
    tavern.send("record-watch", json!({"prefix": "tab/"})).ok();
    tavern.send("schedule", json!({"name": "last orders", "world": "Tavern", "at": 1})).ok();
    let task = tavern.events_until(0, |event| event["from"] == "task").pop().unwrap();
    let commit = json!({
        "players": [ann.with(json!({"state": 6}))],
        "records": [{"key": "tab/ann", "version": 0, "value": 4}],
        "done": [task["task"]],
    });
    let reply = tavern.send("commit?op=1", commit.clone()).ok();
    assert_eq!(tavern.send("commit?op=1", commit.clone()).ok(), reply);
    tavern.send("commit?op=2", commit).refused(409, "conflict");
    tavern.events_until(0, |event| event["version"] == reply["versions"]["tab/ann"]);
    assert_eq!(tavern.send("load", json!({"player": "ann"})).ok()["state"], 6);
}
