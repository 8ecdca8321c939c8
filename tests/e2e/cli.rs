//! `status`, `call` and `watch`: the commands that ask a running node.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{
    Host, Mesh, Node, OPERATOR_TOKEN, Port, Ran, code_blocks, eventually, eventually_some, frame,
    write_keys,
};

fn run(node: &Node, arguments: &[&str]) -> Ran {
    Ran::of(node.command(arguments))
}

fn one_json_line(text: &str) -> Value {
    assert_eq!(text.lines().count(), 1, "{text}");
    serde_json::from_str(text).unwrap()
}

/// The line of a table that starts with `first`, with single spaces.
#[track_caller]
fn row(text: &str, first: &str) -> String {
    let line = text.lines().find(|line| line.starts_with(first));
    Vec::from_iter(line.expect(text).split_whitespace()).join(" ")
}

/// Starts `watch`, and waits until it has subscribed. It ends with its node at the latest.
fn watch(node: &Node, channels: &[&str], stdout: impl Into<Stdio>) -> Child {
    let mut command = node.command(&[&["watch"], channels].concat());
    let mut child = command.stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    let ready = lines.take(channels.len()).map(Result::unwrap);
    let expected = channels.iter().map(|channel| format!("watching {channel:?}"));
    assert_eq!(Vec::from_iter(ready), Vec::from_iter(expected));
    child
}

#[test]
fn status_shows_nodes_links_and_worlds() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let mut zone = mesh["beta"].zone();
    zone.register("Red Forest", json!({"capacity": 100}));
    zone.login("ann");
    eventually("alpha shows the player", || {
        run(&mesh["alpha"], &["status"]).ok().contains("1/100")
    });
    let text = run(&mesh["alpha"], &["status"]).ok();
    assert!(row(&text, "alpha").starts_with("alpha self"), "{text}");
    assert!(row(&text, "beta").starts_with("beta direct"), "{text}");
    assert_eq!(row(&text, "Red"), "Red Forest beta 1/100 127.0.0.1:7777");
    let sample = code_blocks(include_str!("../../docs/operating.md"), "text")[0];
    for heading in ["This", "NODE", "WORLD"] {
        assert_eq!(row(&text, heading), row(sample, heading));
    }

    let status = one_json_line(&run(&mesh["alpha"], &["status", "--json"]).ok());
    assert_eq!(status["node"], "alpha");
    assert_eq!(status["nodes"][1]["route"], "direct");
    assert_eq!(status["worlds"][0]["world"], "Red Forest");
}

#[test]
fn status_fails_with_the_reason_when_a_peer_or_the_vault_is_down() {
    let mut mesh = Mesh::start(&["alpha", "beta", "gamma"]);
    mesh["gamma"].kill();
    mesh["beta"].wait_for_route("gamma", "down");
    let mut operator = mesh["beta"].operator();
    eventually("status shows the reason", || {
        let ran = run(&mesh["beta"], &["status"]).ends(1, &["gamma is down"]);
        let reason = operator.peer("gamma")["reason"].take();
        row(&ran.stdout, "gamma").ends_with(reason.as_str().unwrap())
    });

    mesh["alpha"].kill();
    eventually("the vault is missed", || operator.status()["vault_problem"].is_string());
    let faults = ["alpha is down", "the vault serves no logins"];
    let ran = run(&mesh["beta"], &["status", "--json"]).ends(1, &faults);
    assert_eq!(one_json_line(&ran.stdout)["nodes"][0]["route"], "down");
}

#[test]
fn status_shows_more_worlds_than_one_reply_holds() {
    let mesh = Mesh::start(&["alpha"]);
    let mut zone = mesh["alpha"].zone();
    for n in 0..5 {
        zone.register(&format!("Big {n}"), json!({"meta": "x".repeat(800_000)}));
    }
    zone.err("world-list", json!({}), "too-large");
    assert_eq!(run(&mesh["alpha"], &["status"]).ok().matches("\nBig ").count(), 5);
}

#[test]
fn names_with_escape_codes_or_line_breaks_stay_text() {
    let mesh = Mesh::start(&["alpha"]);
    let name = "a\n\u{1b}[2J\u{9b}\u{202e}";
    let mut zone = mesh["alpha"].zone();
    zone.register(name, json!({"address": "x\r\u{7}"}));
    zone.register("森の国", json!({}));
    let text = run(&mesh["alpha"], &["status"]).ok();
    let table = r"
WORLD                       NODE   PLAYERS  ADDRESS
a\n\u{1b}[2J\u{9b}\u{202e}  alpha  0        x\r\u{7}
森の国                      alpha  0        127.0.0.1:7777
";
    assert!(text.ends_with(table), "{text}");
    for arguments in [["status", "--json"], ["call", "world-list"]] {
        let line = run(&mesh["alpha"], &arguments).ok();
        assert!(!line.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{line:?}");
        assert_eq!(one_json_line(&line)["worlds"][0]["world"], name);
    }
}

#[test]
fn a_node_that_does_not_answer_is_explained() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let address = node.address().to_string();
    for arguments in [&["status"][..], &["call", "ping"], &["watch", "global"]] {
        run(node, arguments).ends(1, &["not running", &address, "zonemesh run"]);
    }
    node.start();
    node.freeze();
    run(node, &["status"]).ends(1, &["nothing answers", &address]);
}

#[test]
fn a_node_that_freezes_ends_a_read_and_is_waited_for_by_a_change() {
    let mesh = Mesh::plan(&["alpha"]).timeout("handshake", "60s").start();
    let (node, mut forest) = (&mesh["alpha"], mesh["alpha"].world("Forest"));
    let mut read = watch(node, &["news"], Stdio::null());
    let log = node.folder().join("warned");
    let mut change = node.command(&["call", "world-call", r#"{"world":"Forest","data":1}"#]);
    change.stdout(Stdio::null()).stderr(File::create(&log).unwrap());
    let mut change = change.spawn().unwrap();
    let call = forest.event("call");
    node.freeze();

    eventually("the read ends", || read.try_wait().unwrap().is_some());
    let ended = read.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("stopped answering"), "{ended:?}");
    eventually("the change warns", || fs::read_to_string(&log).unwrap().contains("may yet"));
    node.thaw();
    forest.ok("world-answer", json!({"call": call["call"], "data": 2}));
    assert!(change.wait().unwrap().success());
}

#[test]
fn the_operator_needs_only_the_file_and_a_token_that_the_node_knows() {
    let mesh = Mesh::start(&["alpha"]);
    let host = Host::empty();
    fs::copy(mesh["alpha"].config(), host.path("peers.toml")).unwrap();
    host.run(&["status"]).ends(78, &["operator.token"]);
    fs::create_dir(host.path("keys")).unwrap();
    host.write("keys/operator.token", "newer");
    host.run(&["status"]).ends(1, &["knows no token in keys/operator.token"]);
    host.write("keys/operator.token", format!("newer\n{OPERATOR_TOKEN}"));
    host.run(&["status"]).ok();

    let other = write_keys(&host.path("other"));
    let listen = Port::reserve().address();
    let entry = format!("[[peer]]\nname = 'b'\nkey = '{other}'\nlisten = '{listen}'\n");
    host.write("peers.toml", host.read("peers.toml") + &entry);
    host.run(&["status"]).ends(78, &["differ in `listen`", "keys/node.pub"]);
    host.write("keys/node.pub", &mesh["alpha"].public_key);
    host.run(&["status"]).ok();
}

#[test]
fn call_prints_the_reply_and_fails_with_a_refusal() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    assert!(one_json_line(&run(node, &["call", "ping"]).ok())["time"].is_u64());
    let ran = run(node, &["call", "world-resolve", r#"{"world": "Nowhere"}"#]);
    let ran = ran.ends(1, &["no-such-world"]);
    assert_eq!(one_json_line(&ran.stdout)["error"], "no-such-world");
    for bad in ["{world: Nowhere}", "[]"] {
        run(node, &["call", "ping", bad]).ends(2, &["JSON object"]);
    }
}

#[test]
fn watch_prints_an_event_a_line_until_the_node_stops() {
    let mut mesh = Mesh::start(&["alpha"]);
    let output = mesh["alpha"].folder().join("watched");
    let mut child = watch(&mesh["alpha"], &["$worlds", "news"], File::create(&output).unwrap());
    let mut zone = mesh["alpha"].world("Forest");
    let pretty = "{\r\n  \"n\": 1.50\n}";
    let request = format!(r#"{{"c":"publish","d":{{"channel":"news","data":{pretty}}}}}"#);
    zone.write(frame(request));
    let text = eventually_some("both events are printed", || {
        Some(fs::read_to_string(&output).unwrap()).filter(|text| text.matches('\n').count() >= 2)
    });
    let events = Vec::from_iter(text.lines().map(one_json_line));
    assert_eq!(events[0]["from"], "world-up");
    assert_eq!(events[1]["data"], json!({"n": 1.5}));
    assert!(text.contains("1.50"), "{text}");
    mesh["alpha"].kill();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn watch_ends_quietly_when_its_reader_has_had_enough() {
    let mesh = Mesh::start(&["alpha"]);
    let mut child = watch(&mesh["alpha"], &["news"], Stdio::piped());
    drop(child.stdout.take());
    let mut zone = mesh["alpha"].zone();
    eventually("watch ends", || {
        zone.ok("publish", json!({"channel": "news", "data": 1}));
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn the_commands_in_the_guide_work() {
    let blocks = code_blocks(include_str!("../../docs/operating.md"), "sh");
    // `interop` runs the three blocks of the set-up by hand, on hosts of their own.
    let [set_up, _, _, _, ask] = blocks[..] else {
        panic!("the guide has a block that no test runs");
    };
    let host = Host::empty();
    host.paste(set_up).ok();

    let mut mesh = Mesh::start(&["alpha"]);
    fs::copy(mesh["alpha"].config(), host.path("peers.toml")).unwrap();
    host.write("keys/operator.token", OPERATOR_TOKEN);
    let (once, watch) = ask.split_at(ask.find("zonemesh watch").unwrap());
    host.paste(once).ok();
    let log = host.path("log");
    std::thread::scope(|scope| {
        scope.spawn(|| host.paste(&format!("exec 2>log\n{watch}")).ends(1, &[]));
        let is_ready = || fs::read_to_string(&log).is_ok_and(|text| text.contains("\"global\""));
        // Dropped on a failure too, which ends `watch`.
        let _node = mesh.nodes.remove(0);
        eventually("watch has subscribed", is_ready);
    });
    assert!(host.read("log").starts_with("watching \"$nodes\""));
}
