//! The daemon as a process: its ports, its signals, its log and what it tells systemd.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixDatagram;
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{EM, Mesh, PATIENCE};

#[test]
fn one_line_says_that_the_node_is_ready_and_where() {
    let mesh = Mesh::start(&["alpha"]);
    let (node, log) = (&mesh["alpha"], mesh["alpha"].log());
    let ready = Vec::from_iter(log.lines().filter(|line| line.contains(" ready")));
    assert_eq!(ready.len(), 1, "{log}");
    for address in [node.address(), node.ssh_address()] {
        assert!(ready[0].contains(&address.to_string()), "{log}");
    }
}

#[test]
fn a_port_in_use_is_named_with_its_setting() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    for (setting, address) in [("listen", node.address()), ("ssh_listen", node.ssh_address())] {
        let _other_program = TcpListener::bind(address).unwrap();
        node.spawn();
        assert_eq!(node.wait_for_exit().code(), Some(1));
        node.wait_for_log(&format!("{address} (the setting `{setting}`): the port is in use"));
    }
}

#[test]
fn sigterm_and_sigint_stop_the_node_cleanly_and_sighup_does_not_stop_it() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    for signal in [Signal::TERM, Signal::INT] {
        node.start();
        let mut zone = node.zone();
        node.signal(Signal::HUP);
        node.wait_for_log("SIGHUP");
        zone.ok("ping", json!({}));
        node.signal(signal);
        assert_eq!(node.wait_for_exit().code(), Some(0));
        for log in ["node.db-wal", "vault.db-wal"] {
            assert!(!node.state().join(log).exists(), "{log} was not folded in");
        }
    }
}

#[test]
fn systemd_hears_that_the_node_is_ready_alive_and_stopping() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let path = node.folder().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut messages = std::iter::repeat_with(|| {
        let mut message = [0; 64];
        let length = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(message[..length].trim_ascii()).into_owned()
    });
    let mut command = node.command(&["run"]);
    command.env("NOTIFY_SOCKET", &path).env("WATCHDOG_USEC", "400000").env_remove("WATCHDOG_PID");
    node.spawn_with(command);

    assert_eq!(messages.next().unwrap(), "READY=1");
    node.operator();
    assert_eq!(Vec::from_iter(messages.by_ref().take(3)), ["WATCHDOG=1"; 3]);
    node.signal(Signal::TERM);
    assert_eq!(messages.find(|message| message != "WATCHDOG=1").unwrap(), "STOPPING=1");
    assert!(node.wait_for_exit().success());
}

#[test]
fn the_journal_gets_priorities_in_place_of_times() {
    use std::os::unix::fs::MetadataExt;

    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let log = std::fs::File::create(node.folder().join("log")).unwrap().metadata().unwrap();
    let mut command = node.command(&["run"]);
    command.env("JOURNAL_STREAM", format!("{}:{}", log.dev(), log.ino()));
    let _other_program = TcpListener::bind(node.address()).unwrap();
    node.spawn_with(command);
    node.wait_for_exit();
    let log = node.log();
    assert!(log.lines().last().unwrap().starts_with("<3>cannot listen"), "{log}");
}

#[test]
fn the_last_words_reach_a_client_that_is_still_sending() {
    let mesh = Mesh::start(&["alpha"]);
    let mut client = TcpStream::connect(mesh["alpha"].address()).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    // More than the kernel buffers, so the node closes long before the last of it is written.
    client.write_all(&vec![b'?'; 16 << 20]).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let mut words = Vec::new();
    client.read_to_end(&mut words).unwrap();
    assert!(String::from_utf8_lossy(&words).contains("\"bad-frame\""));
    assert_eq!(words.last(), Some(&EM));
}

#[test]
fn a_zone_that_floods_does_not_keep_another_waiting() {
    let mesh = Mesh::start(&["alpha"]);
    let (flooder, mut other) = (mesh["alpha"].zone(), mesh["alpha"].zone());
    let flood = crate::support::frame(r#"{"c":"ping","quiet":true}"#).repeat(10_000);
    flooder.socket().write_all(&flood).unwrap();
    thread::scope(|scope| {
        let flooding = scope.spawn(|| while flooder.socket().write_all(&flood).is_ok() {});
        let answered = (0..20).all(|_| other.try_call("ping", json!({})).is_ok());
        let still_flooding = !flooding.is_finished();
        flooder.socket().shutdown(Shutdown::Both).unwrap();
        assert!(answered && still_flooding);
    });
}
