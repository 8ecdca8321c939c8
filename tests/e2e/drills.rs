//! The procedures of `docs/runbook.md`, typed as they stand there.
//!
//! Each node's folder stands for its host, and the harness for `systemctl`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::scene::THREE;
use crate::support::{BINARY, Mesh, Node, Plan, Player, Ran, Zone, code_blocks, eventually};

const RUNBOOK: &str = include_str!("../../docs/runbook.md");

/// Runs the blocks under a heading, and returns what they print.
#[track_caller]
fn follow(mesh: &mut Mesh, heading: &str) -> String {
    let mut sections = RUNBOOK.split("\n## ");
    let section = sections.find(|section| section.lines().next() == Some(heading)).unwrap();
    let mut printed = String::new();
    for block in code_blocks(section, "sh") {
        let mut lines = block.lines();
        let host = lines.next().unwrap().strip_prefix("# on ").unwrap();
        for line in lines {
            match line {
                "systemctl start zonemesh" => mesh[host].start(),
                "systemctl stop zonemesh" => assert!(mesh[host].terminate().success()),
                "systemctl restart zonemesh" => {
                    assert!(mesh[host].terminate().success());
                    mesh[host].start();
                }
                // An operator looks again if the links are not up yet.
                "zonemesh status" => eventually("`status` finds no fault", || {
                    type_line(mesh, host, line).status == Some(0)
                }),
                _ => printed += &type_line(mesh, host, line).ok(),
            }
        }
        wait_for_links(mesh);
    }
    printed
}

fn type_line(mesh: &Mesh, host: &str, line: &str) -> Ran {
    let line =
        line.replace("/var/lib/zonemesh", "state").replace("/var/backups/zonemesh", "backups");
    let stand_ins = r#"zonemesh() { "$0" --config peers.toml "$@"; }"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{stand_ins}\n{line}"), BINARY]);
    shell.current_dir(mesh[host].folder()).env_remove("STATE_DIRECTORY");
    Ran::of(shell)
}

/// Takes the moments that an operator needs to get to the next host.
fn wait_for_links(mesh: &Mesh) {
    let running = || mesh.nodes.iter().filter(|node| node.is_running());
    for node in running() {
        for peer in running().filter(|peer| peer.name != node.name) {
            node.wait_for_route(&peer.name, "direct");
        }
    }
}

/// Three nodes, each with a world of its name and a player in it. `idle` is offline.
struct Game {
    mesh: Mesh,
    zones: BTreeMap<&'static str, (Zone, Player)>,
}

impl Game {
    /// All have the state "last night" in the backup, and "today" in the vault.
    fn after_a_night() -> Self {
        Self::on(Mesh::plan(THREE))
    }

    /// Only alpha has the vault.
    fn with_one_voter() -> Self {
        Self::on(Mesh::plan(THREE).without_vote("gamma"))
    }

    fn on(plan: Plan) -> Self {
        let mut mesh = plan.timeout("resume", "5m").start();
        let mut zones = BTreeMap::new();
        for (node, player) in [("alpha", "ann"), ("beta", "bob"), ("gamma", "gus")] {
            let mut zone = mesh[node].world(node);
            let player = mesh[node].play(&mut zone, player, json!("last night"));
            zones.insert(node, (zone, player));
        }
        mesh["beta"].rest(&mut zones.get_mut("beta").unwrap().0, "idle", json!("last night"));
        follow(&mut mesh, "Back up");
        for (zone, player) in zones.values_mut() {
            zone.save(player, json!("today"));
            mesh["alpha"].wait_for_stored(&player.id, &json!("today"), false);
        }
        // Not on another node, whose outbox might still have the record after the vault is lost.
        mesh["alpha"].rest(&mut zones.get_mut("alpha").unwrap().0, "idle", json!("today"));
        Self { mesh, zones }
    }

    fn zone(&mut self, node: &str) -> &mut Zone {
        &mut self.zones.get_mut(node).unwrap().0
    }

    fn save(&mut self, node: &str, state: &str) {
        let (zone, player) = self.zones.get_mut(node).unwrap();
        zone.save(player, state.into());
    }

    fn lose(&mut self, node: &str) {
        self.mesh[node].kill();
        for other in self.mesh.nodes.iter().filter(|other| other.is_running()) {
            other.wait_for_route(node, "down");
        }
    }

    /// Connects a node's zone again, and returns the players that it still has.
    fn resume(&mut self, node: &str) -> Value {
        let run_id = self.zone(node).run_id.clone();
        *self.zone(node) = self.mesh[node].zone_of_run(&run_id);
        self.zone(node).register(node, json!({}))["players"].take()
    }

    /// Asserts that a node's player was never taken from it, and comes home with `state`.
    #[track_caller]
    fn assert_stayed(&mut self, node: &str, state: &str) {
        self.zone(node).events.retain(|event| event["from"] == "evict");
        assert_eq!(self.zone(node).events.front(), None);
        let player = self.zones[node].1.clone();
        assert_eq!(self.resume(node), json!([player.held()]));
        self.zone(node).err("login", json!({"player": player.id}), "already-online");
        self.zone(node).ok("logout", player.held());
        self.zone(node).expect_login(&player.id, state.into(), false);
    }
}

fn vault_store(node: &Node) -> Value {
    node.operator().ok("vault-adopt", json!({"dry_run": true}))["store"].take()
}

#[test]
fn moving_the_vault_needs_no_adoption_and_recovers_nobody() {
    let mut game = Game::with_one_voter();
    let store = vault_store(&game.mesh["gamma"]);
    follow(&mut game.mesh, "Name another node as the vault");
    eventually("alpha has no copy", || !game.mesh["alpha"].state().join("vault.db").exists());
    game.mesh.settle();

    assert_eq!(vault_store(&game.mesh["gamma"]), store);
    assert_eq!(game.mesh["alpha"].operator().status()["vault"], "beta");
    for node in ["alpha", "beta", "gamma"] {
        game.assert_stayed(node, "today");
    }
    game.mesh["alpha"].kill();
    game.zone("gamma").expect_login("idle", json!("today"), false);
}

#[test]
fn restoring_the_vault_keeps_the_newest_state_of_those_who_were_online() {
    let mut game = Game::with_one_voter();
    let newcomer = game.zone("gamma").login("newcomer");
    let leaver = game.zone("gamma").login("leaver");
    game.lose("alpha");
    game.mesh["alpha"].wipe();
    game.mesh["alpha"].start();
    game.mesh["beta"].wait_for_log("zonemesh vault adopt");
    game.zone("beta").err("login", json!({"player": "idle"}), "vault-unreachable");
    game.save("beta", "after the loss");
    game.zone("gamma").save(&newcomer, json!("new today"));
    game.zone("gamma").ok("logout", leaver.with(json!({"state": "left after the loss"})));

    follow(&mut game.mesh, "Restore the vault");

    assert_eq!(game.resume("alpha"), json!([]));
    game.zone("alpha").expect_login("idle", json!("last night"), true);
    game.zone("alpha").expect_login("ann", json!("last night"), true);
    let leaver = game.zone("alpha").ok("login", json!({"player": "leaver"}));
    assert_eq!(leaver["state"], "left after the loss");
    game.zone("gamma").ok("logout", newcomer.held());
    game.zone("alpha").expect_login("newcomer", json!("new today"), false);
    game.assert_stayed("beta", "after the loss");
    game.assert_stayed("gamma", "today");
}

#[test]
fn the_vault_is_restored_on_another_host_when_its_own_is_gone() {
    let mut game = Game::with_one_voter();
    game.lose("alpha");
    game.save("gamma", "after the loss");
    let backups = |node: &str| game.mesh[node].folder().join("backups");
    fs::rename(backups("alpha"), backups("beta")).unwrap();

    follow(&mut game.mesh, "Restore the vault on another host");

    game.assert_stayed("beta", "today");
    game.assert_stayed("gamma", "after the loss");
    game.zone("gamma").expect_login("ann", json!("last night"), true);
    game.zone("gamma").expect_login("idle", json!("last night"), true);
}

#[test]
fn the_last_of_three_copies_becomes_a_new_vault() {
    let mut game = Game::after_a_night();
    let has_all = || {
        game.mesh["gamma"].cli(&["backup", "probe"]).ok();
        let export = ["players", "export", "-", "--player", "idle", "--from", "probe"];
        game.mesh["gamma"].cli(&export).ok().contains("today")
    };
    eventually("gamma's copy has caught up", has_all);
    game.lose("alpha");
    game.lose("beta");
    game.zone("gamma").err("player-lookup", json!({"player": "idle"}), "vault-unreachable");
    game.mesh["gamma"].cli(&["status"]).ends(1, &["the vault serves no logins"]);

    follow(&mut game.mesh, "Go on with the last copy");

    game.assert_stayed("gamma", "today");
    for player in ["idle", "ann", "bob"] {
        game.zone("gamma").expect_login(player, json!("today"), true);
    }
}

#[test]
fn going_back_to_a_backup_replaces_every_copy_and_keeps_them() {
    let mut game = Game::after_a_night();
    eventually("alpha's outbox is empty", || game.zone("alpha").status()["outboxes"] == json!([]));
    game.mesh.nodes.iter_mut().for_each(|node| assert!(node.terminate().success()));

    follow(&mut game.mesh, "Go back to a backup");

    game.mesh.start_all();
    game.mesh["gamma"].wait_for_log("it is kept in");
    game.resume("gamma");
    game.zone("gamma").expect_login("idle", json!("last night"), true);
}

#[test]
fn forgetting_a_node_sends_only_its_players_back_to_their_copies() {
    let mut game = Game::after_a_night();
    game.lose("gamma");

    let printed = follow(&mut game.mesh, "Forget a node");

    let listed = |player: &str| printed.lines().any(|line| line.starts_with(player));
    assert!(listed("gus ") && !listed("bob ") && !listed("idle "), "{printed}");
    assert!(printed.contains("\nzonemesh peer remove gamma\n"), "{printed}");
    assert!(!game.mesh["alpha"].cli(&["peer", "list"]).ok().contains("gamma"));
    game.assert_stayed("alpha", "today");
    game.assert_stayed("beta", "today");
    game.zone("beta").expect_login("gus", json!("today"), true);
    game.zone("beta").expect_login("idle", json!("today"), false);
}

#[test]
fn a_node_with_a_damaged_store_starts_anew_and_its_players_are_freed() {
    let mut game = Game::after_a_night();
    follow(&mut game.mesh, "Replace a node's store");
    assert_eq!(game.resume("gamma"), json!([]));
    game.zone("gamma").expect_login("gus", json!("today"), true);
    game.assert_stayed("beta", "today");
}

#[test]
fn one_player_comes_back_from_a_backup_and_all_move_out_and_in() {
    let mut mesh = Mesh::start(&["alpha"]);
    let mut forest = mesh["alpha"].world("Forest");
    for state in ["sound", "spoilt"] {
        mesh["alpha"].rest(&mut forest, "ann", state.into());
        mesh["alpha"].rest(&mut forest, "bob", state.into());
        if state == "sound" {
            follow(&mut mesh, "Back up");
        }
    }
    follow(&mut mesh, "Bring back one player");
    assert!(follow(&mut mesh, "Move players in and out").ends_with("imported 2 players\n"));
    forest.expect_login("ann", json!("sound"), false);
    forest.expect_login("bob", json!("spoilt"), false);

    fs::write(mesh["alpha"].folder().join("sample"), code_blocks(RUNBOOK, "json")[0]).unwrap();
    mesh["alpha"].cli(&["players", "import", "sample"]).ends(1, &["line 1", "name"]);
    mesh["alpha"].operator().ok("player-delete", json!({"player": "ann"}));
    mesh["alpha"].cli(&["players", "import", "sample"]).ok();
    forest.expect_login("7", json!({"gold": 12}), false);
}
