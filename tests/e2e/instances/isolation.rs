//! Isolation, by whichever means this host has. `tests/interop/isolation.rs` tries each, in depth.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{SERVE, arena, keyed};
use crate::scene::ONE;
use crate::support::{Mesh, eventually};

/// The secrets that a server can read, with these settings.
fn secrets_read(settings: &str) -> String {
    let script = format!(
        "for it in keys/node keys/operator.token state/node.db peers.toml /proc/$PPID/environ
         do cat $it >/dev/null 2>&1 && echo ${{it##*/}}; done; echo ${{PASSWORD:-none}}; {SERVE}"
    );
    let mut mesh = Mesh::plan(ONE).build();
    let node = &mut mesh["alpha"];
    node.add_to_config(&arena(&script, settings));
    node.spawn_with(node.run_after("export PASSWORD=swordfish"));
    node.wait_until_listening();
    let world = node.zone().ok("world-start", keyed("a"))["world"].take();
    let log = node.operator().ok("instance-log", json!({"world": world}));
    log["text"].as_str().unwrap().replace('\n', " ")
}

#[test]
fn a_server_gets_the_nodes_secrets_only_if_its_template_says_so() {
    assert_eq!(secrets_read(""), "none up");
    let all = "node operator.token node.db peers.toml environ swordfish up";
    assert_eq!(secrets_read("isolate = false"), all);
}

#[test]
fn a_server_reads_no_backup_wherever_it_was_written_and_changes_no_login_script() {
    let script = format!(
        "for it in nightly.bak backups/* .bashrc; do cat $it >/dev/null 2>&1 && echo read $it; done
         for it in .bashrc .profile; do (echo evil >>$it) 2>/dev/null; done; {SERVE}"
    );
    let mut mesh = Mesh::plan(ONE).build();
    let node = &mut mesh["alpha"];
    fs::write(node.folder().join(".bashrc"), "").unwrap();
    node.add_to_config(&arena(&script, ""));
    node.spawn_with(node.run_after(&format!("export HOME='{}'", node.folder().display())));
    node.wait_until_listening();
    node.zone().ok("world-list", json!({}));
    node.cli(&["backup", "nightly.bak"]).ok();
    node.cli(&["backup", "--keep", "3", "backups"]).ok();

    let world = node.zone().ok("world-start", keyed("a"))["world"].take();
    let log = node.operator().ok("instance-log", json!({"world": world}));
    assert_eq!(log["text"].as_str().unwrap().trim(), "read .bashrc\nup");
    mesh.servers().iter().for_each(|server| server.kill());
    let node = &mesh["alpha"];
    eventually("it has ended", || node.instances().is_empty());
    assert_eq!(fs::read_to_string(node.folder().join(".bashrc")).unwrap(), "");
    assert!(!node.folder().join(".profile").exists());
}

#[test]
fn a_launch_leaves_the_stores_locked_even_with_a_backup_beside_them() {
    let mesh = Mesh::plan(ONE).build().start_with(&arena(SERVE, ""));
    let node = &mesh["alpha"];
    node.cli(&["backup", "state/first.bak"]).ok();
    node.zone().ok("world-start", keyed("a"));
    // A program that finds a store unlocked deletes its log when it is done.
    node.cli(&["backup", "second.bak"]).ok();
    assert!(node.state().join("node.db-wal").exists());
    assert!(node.state().join("vault.db-wal").exists());
}

#[test]
fn commands_still_find_a_node_that_has_started_a_server() {
    let mesh = Mesh::plan(ONE).build().start_with(&arena(SERVE, ""));
    let node = &mesh["alpha"];
    node.zone().ok("world-start", keyed("a"));
    let findings = format!("{:?}", node.cli(&["doctor"]));
    assert!(findings.contains("the node answers on"), "{findings}");
}

#[test]
fn a_folder_that_cannot_be_given_to_a_server_fails_its_start() {
    for (setting, cause) in [
        ("dir = 'keys'", "is where the node keeps its keys or stores"),
        ("writable = ['state']", "is where the node keeps its keys or stores"),
        ("writable = ['saves']", "saves is missing; make it, or correct `writable`"),
    ] {
        let mesh = Mesh::plan(ONE).build().start_with(&arena(SERVE, setting));
        let reply = mesh["alpha"].zone().call("world-start", keyed("a"));
        assert!(reply["message"].as_str().unwrap().contains(cause), "{reply}");
    }
}

#[test]
fn isolate_is_true_or_false() {
    let mesh = Mesh::plan(ONE).build();
    mesh["alpha"].add_to_config(&arena(SERVE, "isolate = 'no'"));
    mesh["alpha"].cli(&["check"]).ends(78, &["bad `isolate`", "write true or false"]);
}

#[test]
fn many_servers_share_the_nodes_folder_and_leave_only_their_files_in_it() {
    const SERVERS: usize = 12;
    let script = "echo $ZONEMESH_PORT >>visits; mkdir -p saves; touch saves/$ZONEMESH_PORT";
    let mesh = Mesh::plan(ONE).build().start_with(&arena(&format!("{script}; {SERVE}"), ""));
    let (folder, mut zone) = (mesh["alpha"].folder(), mesh["alpha"].zone());
    let starts =
        Vec::from_iter((0..SERVERS).map(|n| zone.send("world-start", keyed(&n.to_string()))));
    starts.into_iter().for_each(|start| drop(zone.reply_ok(start)));
    mesh.servers().iter().for_each(|server| server.kill());
    eventually("all have ended", || mesh["alpha"].instances().is_empty());

    assert_eq!(fs::read_to_string(folder.join("visits")).unwrap().lines().count(), SERVERS);
    assert_eq!(fs::read_dir(folder.join("saves")).unwrap().count(), SERVERS);
    let mut names = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name()));
    names.sort();
    assert_eq!(names, ["keys", "log", "peers.toml", "saves", "state", "visits"]);
}

#[test]
fn a_killed_servers_temporary_files_go_and_its_data_stays_also_after_a_restart_of_the_node() {
    let script = format!("touch $HOME/saved && mktemp; {SERVE}");
    let mut mesh = Mesh::plan(ONE).build().start_with(&arena(&script, ""));
    let node = &mut mesh["alpha"];
    let world = node.zone().ok("world-start", keyed("a"))["world"].take();
    let log = node.operator().ok("instance-log", json!({"world": world}));
    let temporary = Path::new(log["text"].as_str().unwrap().lines().next().unwrap());
    node.kill();
    node.start();
    assert!(temporary.exists(), "{log}");

    mesh.servers().iter().for_each(|server| server.kill());
    let node = &mesh["alpha"];
    eventually("it has ended", || node.instances().is_empty());
    let left = fs::read_dir(node.state().join("instances/arena")).unwrap();
    assert_eq!(Vec::from_iter(left.map(|it| it.unwrap().file_name())), ["saved"]);
}
