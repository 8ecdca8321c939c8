//! Real game servers that know nothing of the mesh, started from the manual's templates.

use std::env;
use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::process::Command;

use serde_json::json;

use crate::programs::succeed;
use crate::support::{Mesh, PATIENCE, code_blocks, eventually};

/// Starts the manual's template `name`, has `greet` talk to it, and waits for it to be stopped by
/// its setting `limit`.
fn serves_until(limit: &str, name: &str, greet: impl FnOnce(&str)) {
    // wesnothd listens on every address, so the test runs again where loopback is the only one.
    const APART: &str = "ZONEMESH_TEST_APART";
    if env::var_os(APART).is_none() {
        let mut again = Command::new("unshare");
        again.args(["--net", "sh", "-ec", "ip link set lo up; exec \"$@\"", "sh"]).env(APART, "1");
        again
            .arg(env::current_exe().unwrap())
            .arg("--ignored")
            .arg(format!("game_servers::{name}"));
        return assert!(succeed(&mut again).contains(" 1 passed"));
    }
    let templates = code_blocks(include_str!("../../docs/instances.md"), "toml");
    let template = templates.iter().find(|it| it.contains(&format!("name = {name:?}"))).unwrap();
    let short = format!("{limit} = '5s'");
    let lines = template.lines().map(|line| if line.starts_with(limit) { &short } else { line });
    let template = Vec::from_iter(lines).join("\n").replace("0.0.0.0", "127.0.0.1");
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    node.add_to_config(&template);
    node.cli(&["check"]).ok();
    // As under the unit, so that whatever the server keeps in its home is the test's.
    let mut run = node.command(&["run"]);
    run.env("STATE_DIRECTORY", node.state());
    node.spawn_with(run);
    node.wait_until_listening();

    let started = mesh["alpha"].zone().ok("world-start", json!({"template": name, "key": "a"}));
    let server = mesh.new_server(&[]);
    greet(started["address"].as_str().unwrap());
    server.wait_for_end();
    assert!(mesh["alpha"].log().contains(&format!("its `{limit}`")));
    eventually("it is forgotten", || mesh["alpha"].instances().is_empty());
}

#[test]
#[ignore = "needs teeworlds-server, root, unshare and ip"]
fn teeworlds_starts_on_demand_answers_and_is_gone_at_its_ttl() {
    serves_until("ttl", "teeworlds", |address| {
        // A control packet that asks for a token: no token of the server's yet, then ours, padded.
        let ours = [1, 2, 3, 4];
        let request = [&[0x04, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x05][..], &ours, &[0; 508]].concat();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.send_to(&request, address).unwrap();
        let mut answer = [0; 64];
        socket.recv(&mut answer).unwrap();
        assert_eq!((&answer[3..7], answer[7]), (&ours[..], 0x05));
    });
}

#[test]
#[ignore = "needs wesnoth-1.16-server, root, unshare and ip"]
fn wesnoth_starts_on_demand_answers_and_stops_once_its_client_has_left() {
    serves_until("idle", "wesnoth", |address| {
        // The answer to four zeros is a number for the connection, a length, and gzipped text.
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(&[0; 4]).unwrap();
        let mut answer = [0; 10];
        stream.read_exact(&mut answer).unwrap();
        assert_eq!(answer[8..], [0x1f, 0x8b]);
    });
}
