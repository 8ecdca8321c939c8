//! SIGKILL straight after a successful reply loses nothing, and zones resume with their players.

use serde_json::json;

use crate::scene::*;
use crate::support::{Mesh, Player, Zone};

/// The vault, the node of "Forest", the node of "Cave", and all three at once.
const VICTIMS: [&[&str]; 4] = [&["alpha"], &["beta"], &["gamma"], THREE];

struct Game {
    mesh: Mesh,
    forest: Zone,
    cave: Zone,
}

impl Game {
    fn start() -> Self {
        let mesh = Mesh::start(THREE);
        let (forest, cave) = forest_and_cave(&mesh);
        Self { mesh, forest, cave }
    }

    /// Kills and restarts `victims`. Returns whom "Forest" and "Cave" hold when they have resumed.
    fn crash(&mut self, victims: &[&str]) -> [Vec<Player>; 2] {
        victims.iter().for_each(|name| self.mesh[name].kill());
        victims.iter().for_each(|name| self.mesh[name].start());
        let (forest, in_forest) = resume(&self.mesh["beta"], &self.forest, "Forest");
        let (cave, in_cave) = resume(&self.mesh["gamma"], &self.cave, "Cave");
        (self.forest, self.cave) = (forest, cave);
        self.mesh.settle();
        [in_forest, in_cave]
    }
}

#[test]
fn a_save_survives_the_death_of_any_node() {
    let mut game = Game::start();
    let ann = game.forest.login("ann");
    for victims in VICTIMS {
        game.forest.save(&ann, json!(victims));
        assert_eq!(game.crash(victims), [vec![ann.clone()], vec![]]);
        assert_eq!(game.forest.ok("load", json!({"player": "ann"}))["state"], json!(victims));
        game.cave.err("login", json!({"player": "ann"}), "already-online");
    }
}

#[test]
fn a_handoff_and_its_ticket_survive_the_death_of_any_node() {
    let mut game = Game::start();
    for victims in VICTIMS {
        let ann = game.forest.login("ann");
        game.forest.wait_for_world("Cave");
        let sent = game.forest.ok("handoff", ann.with(json!({"world": "Cave", "state": victims})));
        assert_eq!(game.crash(victims), [[], []]);
        let arrived = game.cave.claim(&sent["ticket"]);
        assert_has(&arrived, json!({"state": victims, "epoch": ann.epoch + 1}));
        game.cave.ok("logout", Player::of(&arrived).held());
    }
}

#[test]
fn a_claim_survives_the_death_of_any_node_and_its_ticket_stays_used() {
    let mut game = Game::start();
    for victims in VICTIMS {
        let ann = game.forest.login("ann");
        let ticket = game.forest.handoff(&ann, "Cave");
        let ann = Player::of(&game.cave.claim(&ticket));
        assert_eq!(game.crash(victims), [vec![], vec![ann.clone()]]);
        game.cave.err("claim", json!({"ticket": ticket}), "bad-ticket");
        game.cave.ok("logout", ann.held());
    }
}

#[test]
fn a_logout_survives_the_death_of_any_node() {
    let mut game = Game::start();
    let mut ann = game.forest.login("ann");
    for victims in VICTIMS {
        game.forest.ok("logout", ann.with(json!({"state": victims})));
        assert_eq!(game.crash(victims), [[], []]);
        let back = game.forest.ok("login", json!({"player": "ann"}));
        assert_has(&back, json!({"state": victims, "recovered": false}));
        assert!(Player::of(&back).epoch > ann.epoch);
        ann = Player::of(&back);
    }
}

#[test]
fn a_clean_stop_keeps_the_players_too() {
    let mut mesh = Mesh::start(ONE);
    let mut forest = mesh["alpha"].world("Forest");
    let ann = login_with(&mut forest, "ann", json!(1));
    assert!(mesh["alpha"].terminate().success());
    mesh["alpha"].start();
    assert_eq!(resume(&mesh["alpha"], &forest, "Forest").1, [ann]);
}

#[test]
fn players_go_home_if_their_zone_does_not_return_after_a_restart() {
    let mut mesh = Mesh::plan(TWO).timeout("resume", "1s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    login_with(&mut cave, "ann", json!("saved"));
    mesh["beta"].restart();
    mesh.settle();
    assert_has(&login_once_free(&mut forest, "ann"), json!({"state": "saved", "recovered": false}));
}

#[test]
fn while_the_vault_is_away_changes_wait_and_chat_goes_on() {
    let plan = Mesh::plan(THREE).without_vote("beta").without_vote("gamma");
    let mut mesh = plan.timeout("handshake", "2s").start();
    let (mut forest, mut cave) = forest_and_cave(&mesh);
    let (ann, bob) = (forest.login("ann"), cave.login("bob"));
    mesh["alpha"].kill();
    assert_eq!(forest.event("vault-away")["saves_wait"], true);

    let handoff = forest.send("handoff", ann.with(json!({"world": "Cave", "state": 1})));
    let logout = cave.send("logout", bob.with(json!({"state": 2})));
    forest.subscribe("global");
    cave.ok("publish", json!({"channel": "global", "data": "still here"}));
    assert_eq!(forest.event("message")["data"], "still here");
    let lookup = forest.send("player-lookup", json!({"player": "ann"}));
    forest.err("login", json!({"player": "cat"}), "vault-unreachable");
    forest.reply_err(lookup, "vault-unreachable");
    assert_has(&forest.status(), json!({"journal": 1, "on_one_disk": false}));

    mesh["alpha"].start();
    forest.event("vault-back");
    assert_eq!(cave.claim(&forest.reply_ok(handoff)["ticket"])["state"], 1);
    cave.reply_ok(logout);
    forest.expect_login("bob", json!(2), false);
}

#[test]
fn a_login_waits_for_a_vault_that_is_restarting() {
    let mut mesh = Mesh::plan(TWO).timeout("handshake", "30s").start();
    let mut cave = mesh["beta"].world("Cave");
    mesh["alpha"].kill();
    mesh["beta"].wait_for_route("alpha", "down");
    let login = cave.send("login", json!({"player": "ann"}));
    mesh["alpha"].start();
    assert_eq!(cave.reply_ok(login)["player"], "ann");
}
