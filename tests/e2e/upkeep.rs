//! `key`, `drain`, and what `status` says of them. `chaos::maintenance` runs them under load.

use std::fs;
use std::thread;

use serde_json::json;

use crate::support::{Host, Mesh, eventually, peer_add_line, write_keys};

#[test]
fn a_key_changes_only_once_every_peer_accepts_the_new_one() {
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let (alpha, beta) = (&mesh["alpha"], &mesh["beta"]);
    let key_file = || fs::read_to_string(beta.folder().join("keys/node")).unwrap();
    let (old, finish) = (key_file(), "zonemesh key rotate --finish");
    beta.paste(finish).ends(1, &["first run `zonemesh key rotate`"]);
    let add = beta.paste("zonemesh key rotate").ok();
    assert_eq!(beta.paste("zonemesh key rotate").ok(), add);
    beta.paste(finish).ends(1, &["alpha: ", "refused this node's key", "--force"]);
    assert_eq!(key_file(), old);

    alpha.paste(&add).ok();
    let remove = beta.paste(finish).ok();
    assert_ne!(key_file(), old);
    assert!(!beta.folder().join("keys/node.next").exists());
    assert!(alpha.paste(&remove).ok().contains("removed a key of beta"));
    for node in [alpha, beta] {
        assert!(!fs::read_to_string(node.config()).unwrap().contains(&beta.public_key));
        node.paste("zonemesh doctor").ok();
    }
    mesh.settle();
    mesh["beta"].restart();
    mesh.settle();
}

#[test]
fn a_peer_that_cannot_be_asked_takes_force() {
    let mesh = Mesh::plan(&["alpha", "beta"]).without_address("alpha").start();
    let (alpha, beta) = (&mesh["alpha"], &mesh["beta"]);
    alpha.paste(&beta.paste("zonemesh key rotate").ok()).ok();
    beta.paste("zonemesh key rotate --finish").ends(1, &["alpha: it has no `address`"]);
    alpha.paste(&beta.paste("zonemesh key rotate --finish --force").ok()).ok();
    alpha.wait_for_log("its key is no longer listed");
    mesh.settle();
}

#[test]
fn key_edits_keep_the_rest_of_the_file_and_leave_no_node_without_a_key() {
    let host = Host::empty();
    let [own, first, second, third] = ["keys", "1", "2", "3"].map(|at| write_keys(&host.path(at)));
    let key = |verb, name, key: &str| host.run(&["key", verb, name, key]);
    let file = format!(
        "\u{feff}[[peer]]\r\nname = \"alpha\"\r\nkey = \"{own} me\" # mine\r\n\
         [[peer]]\r\nname = \"beta\"\r\nkey = [\r\n  # old\r\n  \"{first}\",\r\n]\r\n"
    );
    host.write("peers.toml", &file);
    key("add", "alpha", &second).ok();
    key("add", "beta", &third).ok();
    key("add", "beta", &second).ends(1, &["listed twice"]);
    key("add", "omega", &second).ends(1, &["omega is not listed"]);
    key("remove", "alpha", &own).ends(1, &["this node uses that key"]);
    key("remove", "alpha", &second).ok();
    key("remove", "beta", &third).ok();
    key("remove", "beta", &first).ends(1, &["beta's only key"]);
    assert_eq!(host.read("peers.toml"), file);
}

#[test]
fn the_openssh_route_is_set_up_by_pasting() {
    let (beta, alpha) = (Host::empty(), Host::empty());
    let host_key = write_keys(&beta.path("sshd"));
    let init = format!("zonemesh init --name beta --sshd mesh --sshd-host-key '{host_key}'");
    beta.paste(&init).ends(1, &["add --address"]);
    beta.paste(&init.replace("mesh --sshd-h", "'a,*' --sshd-h")).ends(2, &["not a user name"]);
    let printed = beta.paste(&format!("{init} --address beta.example.com:22")).ok();
    assert!(beta.read("peers.toml").contains("ssh_listen = \"off\""));
    assert_eq!(beta.run(&["check"]).ends(0, &[]).stderr, "");

    let alpha_printed = alpha.paste("zonemesh init --name alpha").ok();
    alpha.run(&["sshd-config"]).ends(1, &["alpha has no `sshd` table"]);
    alpha.paste(&printed).ok();
    assert!(alpha.paste(peer_add_line(&printed)).ok().contains("already"));
    assert!(alpha.run(&["peer", "list"]).ok().contains("mesh@beta.example.com:22"));
    assert!(beta.paste(peer_add_line(&alpha_printed)).ok().contains("zonemesh sshd-config keys >"));
    let config = beta.run(&["sshd-config"]).ok();
    let keys = Vec::from_iter(config.lines().filter(|line| line.starts_with("restrict,")));
    assert!(matches!(keys[..], [key] if key.contains(alpha.read("keys/node.pub").trim())));
    assert!(config.contains("\nMatch User mesh\n") && config.contains("PermitOpen [::1]:5005"));
}

#[test]
fn drain_counts_down_the_players_and_then_the_journal() {
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let mut forest = mesh["beta"].world("Forest");
    let ann = forest.login("ann");
    let out = mesh["beta"].folder().join("out");
    let shows = |text: &str| {
        eventually(text, || fs::read_to_string(&out).is_ok_and(|out| out.contains(text)));
    };
    let mut drain = mesh["beta"].command(&["drain"]);
    let mut drain = drain.stdout(fs::File::create(&out).unwrap()).spawn().unwrap();
    forest.event("draining");
    shows("left: 1 in worlds, 0 arriving\n");
    forest.err("login", json!({"player": "bob"}), "world-unreachable");
    eventually("alpha shows it", || {
        mesh["alpha"].paste("zonemesh status").stdout.contains("draining")
    });

    mesh["alpha"].kill();
    forest.ok("logout", ann.held());
    shows("left: 0 in worlds, 0 arriving, 1 changes for the vault\n");
    assert!(mesh["beta"].paste("zonemesh status").stdout.contains("their saves are on one disk"));
    assert_eq!(drain.try_wait().unwrap(), None);
    mesh["alpha"].start();
    shows("beta is drained");
    assert!(drain.wait().unwrap().success());
}

#[test]
fn a_drain_can_be_cancelled_and_a_deadline_evicts() {
    let mesh = Mesh::plan(&["alpha"]).timeout("recall", "1s").start();
    let alpha = &mesh["alpha"];
    let mut forest = alpha.world("Forest");
    forest.login("ann");
    thread::scope(|scope| {
        scope.spawn(|| alpha.paste("zonemesh drain").ends(1, &["cancelled"]));
        forest.event("draining");
        alpha.paste("zonemesh drain --cancel").ok();
    });
    forest.login("bob");
    alpha.paste("zonemesh drain --deadline soon").ends(2, &["such as 90s"]);
    alpha.paste("zonemesh drain --deadline 1s --cancel").ends(2, &[]);
    let printed = alpha.paste("zonemesh drain --deadline 100ms").ok();
    assert!(printed.contains("alpha is drained") && printed.contains("cannot do without it"));
    forest.event("evict");
}

#[test]
fn a_drain_and_its_deadline_last_through_a_restart_and_so_does_its_end() {
    let mut mesh = Mesh::start(&["alpha"]);
    let alpha = &mut mesh["alpha"];
    let mut forest = alpha.world("Forest");
    forest.login("ann");
    alpha.operator().ok("drain", json!({"deadline": 4000}));
    let deadline = forest.event("draining")["deadline"].take();
    alpha.restart();
    let mut forest = alpha.zone_of_run(&forest.run_id);
    forest.register("Forest", json!({}));
    assert_eq!(forest.event("draining")["deadline"], deadline);
    assert_eq!(
        forest.err("login", json!({"player": "bob"}), "world-unreachable")["draining"],
        true
    );
    assert_eq!(forest.event("evict")["player"], "ann");

    alpha.paste("zonemesh drain --cancel").ok();
    alpha.restart();
    alpha.world("Cave").login("bob");
}

#[test]
fn status_says_whose_file_differs_and_no_record_moves_to_another_vaults_node() {
    let mesh = Mesh::start(&["alpha", "beta"]);
    let beta = &mesh["beta"];
    let (mut forest, _cave) = (mesh["alpha"].world("Forest"), beta.world("Cave"));
    let ann = forest.login("ann");
    forest.wait_for_world("Cave");
    beta.edit_config("vault = \"alpha\"", "vault = \"omega\"");
    let key = write_keys(&beta.folder().join("spare"));
    beta.paste(&format!("zonemesh peer add omega --key '{key}'")).ok();
    eventually("alpha shows both differences", || {
        let text = mesh["alpha"].paste("zonemesh status").stdout;
        text.contains("lists other peers, names another vault")
            && text.contains("Needs attention:\n- ")
    });
    let refusal = forest.err("handoff", ann.with(json!({"world": "Cave"})), "world-unreachable");
    assert!(refusal["message"].to_string().contains("the `vault` is omega on beta"), "{refusal}");
    forest.save(&ann, json!("still here"));
}
