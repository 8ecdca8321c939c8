//! The procedures of `docs/runbook.md` and `docs/moving-players.md`, typed as they stand there.
//!
//! Each node's folder stands for its host, and the harness for `systemctl`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::scene::{THREE, TWO};
use crate::support::{BINARY, Mesh, Player, Ran, Zone, code_blocks, eventually};

const RUNBOOK: &str =
    concat!(include_str!("../../docs/runbook.md"), include_str!("../../docs/moving-players.md"));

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
    let backups = fs::read_dir(mesh[host].folder().join("backups")).into_iter().flatten();
    shell.envs(backups.map(|entry| ("BACKUP", entry.unwrap().path())).max());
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

/// Nodes with a world of their name each, and a player in it. `idle` is offline.
struct Game {
    mesh: Mesh,
    zones: BTreeMap<&'static str, (Zone, Player)>,
}

impl Game {
    /// All have the state "last night" in the backup, and "today" in the vault.
    fn after_a_night(nodes: &[&'static str]) -> Self {
        let mut mesh = Mesh::plan(nodes).timeout("resume", "5m").start();
        let mut zones = BTreeMap::new();
        for (node, player) in nodes.iter().copied().zip(["ann", "bob", "gus"]) {
            let mut zone = mesh[node].world(node);
            let player = mesh[node].play(&mut zone, player, json!("last night"));
            zones.insert(node, (zone, player));
        }
        mesh["beta"].rest(&mut zones.get_mut("beta").unwrap().0, "idle", json!("last night"));
        eventually("alpha's backup has all", || {
            let printed = follow(&mut mesh, "Back up");
            let file = printed.strip_prefix("wrote ").unwrap().split(':').next().unwrap();
            let lines = mesh["alpha"].cli(&["players", "export", "--from", file]).ok();
            lines.matches("last night").count() == nodes.len() + 1
        });
        for (zone, player) in zones.values_mut() {
            zone.save(player, json!("today"));
        }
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

#[test]
fn the_node_that_founded_the_vault_is_retired() {
    for nodes in [TWO, THREE] {
        let mut game = Game::after_a_night(nodes);
        let ann = game.zones["alpha"].1.clone();
        game.zone("alpha").ok("logout", ann.held());
        follow(&mut game.mesh, "Retire a host");
        if nodes == THREE {
            game.mesh["gamma"].cli(&["peer", "remove", "alpha"]).ok();
        }
        eventually("`status` finds no fault", || {
            game.mesh["beta"].cli(&["status"]).status == Some(0)
        });
        game.assert_stayed("beta", "today");
        game.mesh["beta"].restart();
        game.resume("beta");
        game.zone("beta").expect_login("ann", json!("today"), false);
    }
}

#[test]
fn the_survivor_of_two_plays_on_and_then_takes_over() {
    let mut game = Game::after_a_night(TWO);
    game.lose("alpha");
    game.save("beta", "after the loss");
    game.mesh["beta"].cli(&["status"]).ends(1, &["alpha is down"]);

    let printed = follow(&mut game.mesh, "Forget a node");

    assert!(printed.contains("Its last change is from 20"), "{printed}");
    game.assert_stayed("beta", "after the loss");
    game.zone("beta").expect_login("ann", json!("today"), true);
    game.zone("beta").expect_login("idle", json!("today"), false);
}

#[test]
fn the_last_of_three_copies_becomes_the_vault() {
    let mut game = Game::after_a_night(THREE);
    let has_all = || {
        let export = ["players", "export", "-", "--player", "idle", "--from", "state"];
        game.mesh["beta"].cli(&export).ok().contains("today")
    };
    eventually("beta's copy has caught up", has_all);
    game.lose("alpha");
    game.lose("gamma");
    game.zone("beta").err("player-lookup", json!({"player": "idle"}), "vault-unreachable");
    game.mesh["beta"].cli(&["peer", "forget", "alpha", "--yes"]).ends(1, &["peer remove gamma"]);

    follow(&mut game.mesh, "Go on with the last copy");

    game.assert_stayed("beta", "today");
    for player in ["idle", "ann", "gus"] {
        game.zone("beta").expect_login(player, json!("today"), false);
    }
}

#[test]
fn a_restore_by_habit_loses_to_the_newer_data_of_the_other_nodes() {
    for nodes in [TWO, THREE] {
        let mut game = Game::after_a_night(nodes);
        game.lose("alpha");
        game.mesh["alpha"].wipe();
        game.mesh["alpha"].start();
        follow(&mut game.mesh, "Restore a backup");
        game.mesh["alpha"].cli(&["vault", "adopt", "--yes"]).ok();
        game.assert_stayed("beta", "today");
        game.zone("beta").expect_login("idle", json!("today"), false);
    }
}

#[test]
fn a_backup_is_restored_when_every_disk_is_lost_and_serves_once_every_node_is_up() {
    let mut game = Game::after_a_night(THREE);
    for node in &mut game.mesh.nodes {
        node.kill();
        node.wipe();
    }
    let backup = fs::read_dir(game.mesh["alpha"].folder().join("backups")).unwrap();
    let backup = backup.map(|entry| entry.unwrap().path()).max().unwrap();
    game.mesh["alpha"].cli(&["restore", backup.to_str().unwrap()]).ok();
    game.mesh["alpha"].start();
    game.mesh["beta"].start();
    game.resume("beta");
    let is_waiting =
        |zone: &mut Zone| zone.status()["vault_problem"].to_string().contains("from a backup");
    eventually("the restored vault waits", || is_waiting(game.zone("beta")));
    game.mesh["beta"]
        .cli(&["vault", "adopt", "--yes"])
        .ends(1, &["gamma may have a copy", "--go-back"]);
    game.mesh.start_all();
    game.zone("beta").expect_login("gus", json!("last night"), true);
}

#[test]
fn a_backup_replaces_a_vault_that_was_founded_meanwhile_only_if_that_is_blank() {
    for is_blank in [true, false] {
        let mut game = Game::after_a_night(THREE);
        game.mesh.nodes.iter_mut().for_each(|node| node.kill());
        game.mesh.nodes.iter().for_each(|node| node.wipe());
        game.mesh.start_all();
        game.resume("beta");
        if !is_blank {
            game.zone("beta").login("newcomer");
        }
        follow(&mut game.mesh, "Restore a backup");
        if is_blank {
            eventually("the backup is used", || {
                game.zone("beta").call("player-lookup", json!({"player": "idle"}))["status"] == true
            });
        } else {
            eventually("`status` says that it is not", || {
                game.mesh["alpha"].cli(&["status"]).stdout.contains("restored here is not used")
            });
        }
    }
}

#[test]
fn a_backup_on_the_survivor_of_two_has_what_it_has_acknowledged_alone() {
    let mut game = Game::after_a_night(TWO);
    game.lose("alpha");
    game.save("beta", "alone");
    game.mesh["beta"].cli(&["backup", "now"]).ok();
    let lines = game.mesh["beta"].cli(&["players", "export", "--from", "now"]).ok();
    assert_eq!(lines.matches("alone").count(), 1, "{lines}");
}

#[test]
fn going_back_takes_the_whole_mesh_to_the_backup_and_keeps_what_it_replaces() {
    let mut game = Game::after_a_night(THREE);

    follow(&mut game.mesh, "Go back to a backup");

    assert_eq!(game.zone("gamma").event("evict")["player"], "gus");
    for player in ["idle", "ann", "bob", "gus"] {
        game.zone("gamma").expect_login(player, json!("last night"), true);
    }
    let log = game.mesh["gamma"].log();
    let kept = log.split("it is kept in ").nth(1).unwrap().lines().next().unwrap();
    let lines = game.mesh["gamma"].cli(&["players", "export", "--from", kept]).ok();
    assert_eq!(lines.matches("today").count(), 4);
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
