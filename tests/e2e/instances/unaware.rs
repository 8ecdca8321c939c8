//! Servers that know nothing of the mesh: their ports, and when they end. The tests bind for them.

use std::net::{TcpListener, TcpStream, UdpSocket};

use zonemesh::config::PeersFile;

use super::*;
use crate::scene::*;
use crate::support::{eventually, eventually_eq};

/// Starts an instance, and returns its process.
fn start(mesh: &Mesh, key: &str) -> Server {
    let world = mesh["alpha"].zone().ok("world-start", keyed(key))["world"].take();
    mesh.servers().into_iter().find(|server| world == server.world()).unwrap()
}

fn listen(port: u16) -> TcpListener {
    TcpListener::bind(("127.0.0.1", port)).unwrap()
}

#[test]
fn servers_that_also_bind_the_next_port_all_run() {
    let template = arena(SERVE, "").replace(PORTS, "ports = '9100-9105'");
    let mesh = Mesh::plan(ONE).build().start_with(&template);
    let ports = ["a", "b", "c"].map(|key| start(&mesh, key).port());
    drop(ports.map(|port| [listen(port), listen(port + 1)]));
}

#[test]
fn a_span_of_ports_is_an_instances_until_it_ends_even_through_a_restart() {
    const SPAN: &str = "port_span = 3\nenv = { MORE = '{port+1} {port+2}' }";
    let template = arena(SERVE, SPAN).replace(PORTS, "ports = '9110-9116'");
    let mut mesh = Mesh::plan(ONE).build().start_with(&template);
    let mut servers = ["a", "b"].map(|key| start(&mesh, key));
    servers.sort_by_key(Server::port);
    assert_eq!(servers.each_ref().map(Server::port), [9110, 9113]);
    assert_eq!(servers[1].env["MORE"], "9114 9115");
    let refusal = mesh["alpha"].zone().err("world-start", keyed("c"), "no-room");
    assert_says(&refusal["message"], "no span of 3 ports from 9110 to 9116");

    mesh["alpha"].edit_config(SPAN, "");
    mesh["alpha"].restart();
    assert_eq!(start(&mesh, "c").port(), 9116);
    mesh["alpha"].zone().err("world-start", keyed("d"), "no-room");
    servers[0].kill();
    eventually_eq(|| mesh["alpha"].instances().len(), 2);
    let mut ports = ["d", "e", "f"].map(|key| start(&mesh, key).port());
    ports.sort();
    assert_eq!(ports, [9110, 9111, 9112]);
}

#[test]
fn idle_stops_a_tcp_server_without_a_connection_and_no_server_that_may_have_players() {
    let mut mesh = Mesh::plan(ONE).build().start_with(&arena(SERVE, "idle = '500ms'"));
    let busy = start(&mesh, "busy");
    let listener = listen(busy.port());
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let on_udp = start(&mesh, "with a console on TCP");
    let _sockets = (UdpSocket::bind(("127.0.0.1", on_udp.port())).unwrap(), listen(on_udp.port()));

    // Each empty one has started after the others, and so has had less time.
    for key in ["before a restart", "after it"] {
        let empty = start(&mesh, key);
        let _listener = listen(empty.port());
        empty.wait_for_end();
        assert!(busy.is_running() && on_udp.is_running());
        mesh["alpha"].wait_for_log("it has been empty for its `idle` time");
        mesh["alpha"].restart();
    }
    drop(client);
    busy.wait_for_end();
    assert!(on_udp.is_running());
}

#[test]
fn a_drain_ends_once_the_last_client_of_a_tcp_server_has_left() {
    let mesh = Mesh::plan(ONE).build().start_with(&arena(SERVE, "worlds = ['Grove']"));
    let mut operator = mesh["alpha"].operator();
    operator.ok("world-resolve", json!({"world": "Grove", "start": true}));
    let server = mesh.new_server(&[]);
    let _listener = listen(server.port());
    operator.ok("drain", json!({}));
    server.wait_for_end();
    mesh["alpha"].wait_for_log("\"Grove\": the node is draining");
}

#[test]
fn the_default_ttl_is_twelve_hours_unless_the_template_sets_one() {
    let default = |more| {
        let template = PeersFile::parse(&arena(SERVE, more)).unwrap().templates.remove(0);
        template.lifetimes.default_ttl.map(|ttl| ttl.as_secs() / 3600)
    };
    assert_eq!(["", "ttl = 'off'", "ttl = '1d'"].map(default), [Some(12), None, None]);
}

#[test]
fn a_warm_server_that_quits_by_itself_is_replaced_and_is_no_failed_start() {
    let mesh = Mesh::plan(ONE).build().start_with(&arena("echo up; sleep 1.5", "warm = 1"));
    let mut operator = mesh["alpha"].operator();
    eventually("four have quit", || operator.status()["counters"]["starts"].as_u64() > Some(4));
    let status = operator.status();
    assert_eq!(status["counters"]["failed_starts"], 0);
    assert_eq!(status["attention"], json!([]));
    operator.ok("world-start", keyed("a"));
}

#[test]
fn a_warm_server_that_crashes_once_it_is_ready_needs_attention() {
    let template = arena("echo up; sleep 0.7; echo no licence; exit 1", "warm = 1");
    let mesh = Mesh::plan(ONE).build().start_with(&template);
    let mut operator = mesh["alpha"].operator();
    eventually("it keeps failing", || operator.status()["attention"] != json!([]));
    assert_says(&operator.status()["templates"][0]["problem"], "no licence");
}
