//! Starts that fail: each has its own message, and the player stays where they were.

use serde_json::json;

use super::*;
use crate::scene::*;
use crate::support::{Port, eventually, eventually_some};

/// The message with which a handoff to Grove fails under `template`.
#[track_caller]
fn refusal(template: &str, error: &str) -> (Mesh, Value) {
    let mesh = Mesh::plan(ONE).build().start_with(template);
    let mut town = mesh["alpha"].world("Town");
    let ann = town.login("ann");
    let message = town.err("handoff", to_grove(&ann), error)["message"].take();
    town.save(&ann, json!("still here"));
    eventually("nothing is left", || town.status()["instances"] == 0);
    assert_eq!(mesh.servers().len(), 0);
    (mesh, message)
}

#[test]
fn a_missing_program_is_named_by_check_and_by_the_start() {
    for (program, cause) in [
        ("./zone", r#"the program "./zone" is missing"#),
        ("no-such-zone", "missing from every folder of PATH"),
        ("./peers.toml", "chmod +x"),
    ] {
        let (mesh, message) = refusal(&grove("").replace("sleep", program), "start-failed");
        assert_says(&message, cause);
        mesh["alpha"].cli(&["check"]).ends(78, &["the template forest", cause]);
    }
}

#[test]
fn a_range_with_no_free_port_says_so() {
    let held = Port::reserve();
    let template = grove("").replace(PORTS, &format!("ports = '{}'", held.number()));
    assert_says(&refusal(&template, "no-room").1, "is free on both TCP and UDP");
}

#[test]
fn a_server_that_never_gets_ready_is_stopped_and_quoted() {
    let more = "worlds = ['Grove']\nstart_timeout = '1s'";
    let (_, message) = refusal(&arena("echo loading; exec sleep 120", more), "start-failed");
    assert_says(&message, "was not ready within 1s");
    assert_says(&message, "loading");
}

#[test]
fn a_server_that_ends_gives_its_status_and_its_last_lines() {
    let script = "seq 1000; echo no such map >&2; exit 3";
    let (mesh, message) = refusal(&arena(script, "worlds = ['Grove']"), "start-failed");
    assert_says(&message, "with exit status 3");
    assert!(message.as_str().unwrap().ends_with("1000\nno such map"), "{message}");
    assert_eq!(mesh["alpha"].cli(&["logs", "grove", "-n", "2"]).ok(), "1000\nno such map\n");
}

#[test]
fn a_template_that_keeps_failing_backs_off_and_recovers() {
    let script = format!("test -e mended || exit 1; {SERVE}");
    let mesh = Mesh::plan(ONE).build().start_with(&arena(&script, ""));
    let mut lobby = mesh["alpha"].zone();
    let resting = eventually_some("it backs off", || {
        Some(lobby.err("world-start", keyed("a"), "start-failed"))
            .filter(|it| it["retry_in"].is_u64())
    });
    assert_says(&resting["message"], "exit status 1");
    assert_says(&lobby.status()["attention"][0], "the template arena keeps failing");

    std::fs::write(mesh["alpha"].folder().join("mended"), "").unwrap();
    eventually("it starts", || lobby.call("world-start", keyed("a"))["status"] == true);
    assert_eq!(lobby.status()["attention"], json!([]));
}

#[test]
fn a_faulty_template_is_refused_with_its_line_and_a_remedy() {
    let mesh = Mesh::plan(ONE).build();
    let node = &mesh["alpha"];
    let sound = std::fs::read_to_string(node.config()).unwrap();
    for (template, says) in [
        (grove("").replace("['sleep', '120']", "'sleep 120'"), "one text for each word"),
        (grove("").replace("'120'", "120"), "write text in quotes"),
        (grove("").replace("10000-14999", "5000-4000"), "not a range of ports"),
        (grove("").replace("Grove", "--help"), "for an option"),
        (grove("").replace("'120'", "'--port={PORT}'"), "write {port}"),
        (grove("env = { A = '${PORT}', MAP = '{World}' }"), "write {world}"),
        (grove("ready = 'http'"), "no sign of readiness"),
        (grove("idle = '5'"), "a number and a unit"),
        (grove("max = '5'"), "without quotes"),
        (grove("warm = 51"), "more than `max`"),
        (grove("port_span = 0"), "from 1 to 256"),
        (grove("port_span = 3").replace("14999", "10001"), "widen `ports`"),
        (grove("env = { QUERY = '{port+1}' }"), "set `port_span = 2`"),
        (grove("port_span = 2\nenv = { QUERY = '{PORT + 1}' }"), "for {port+1}"),
        (grove("nodes = ['omega']"), "not a [[peer]]"),
        (grove("env = { PORT = 5 }"), "write text in quotes"),
        (grove("tll = '1h'"), "unknown setting `tll`"),
        (grove(&grove("")), "two templates"),
        (grove(&arena(SERVE, "worlds = ['GROVE']")), "listed twice"),
    ] {
        std::fs::write(node.config(), format!("{sound}\n{template}")).unwrap();
        node.cli(&["check"]).ends(78, &["peers.toml, line ", says]);
    }
}
