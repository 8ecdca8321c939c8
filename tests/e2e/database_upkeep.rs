//! The vault's store on the move: into a real MariaDB and out of it, and back in time.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::contents;
use crate::database::{PAGE, mesh_on, wait_for_host, wait_for_problem};
use crate::scene::{ONE, THREE};
use crate::support::*;

#[test]
#[ignore = "needs MariaDB"]
fn a_database_that_has_gone_backwards_is_refused_until_it_is_restored() {
    let mut server = MariaDb::start();
    let mut mesh = mesh_on(&database_url(server.address()));
    let mut forest = mesh["gamma"].world("Forest");
    mesh["gamma"].rest(&mut forest, "ann", json!("early"));
    server.kill();
    let replica = server.folder().join("replica");
    assert!(
        Command::new("cp").arg("-a").arg(server.data()).arg(&replica).status().unwrap().success()
    );
    server.restart();
    mesh.settle();
    let ann = mesh["gamma"].play(&mut forest, "ann", json!("late"));
    mesh["gamma"].rest(&mut forest, "bob", json!("unheard of"));

    server.kill();
    fs::remove_dir_all(server.data()).unwrap();
    fs::rename(replica, server.data()).unwrap();
    server.restart();
    let problem = wait_for_problem(&mesh["gamma"], "has gone back in time");
    assert!(problem.contains("zonemesh restore"), "{problem}");
    forest.err("login", json!({"player": "bob"}), "vault-unreachable");
    let save = forest.send("save", json!({"players": [ann.with(json!({"state": "latest"}))]}));

    for name in ["alpha", "beta"] {
        assert!(mesh[name].terminate().success());
    }
    mesh["alpha"].cli(&["backup", "now"]).ok();
    let said = mesh["alpha"].cli(&["restore", "now", "--only", "vault"]).ok();
    assert!(said.contains("is in the tables zonemesh_replaced"), "{said}");
    mesh["alpha"].start();
    mesh["beta"].start();
    forest.reply_err(save, "not-yours");
    mesh.settle();
    forest.expect_login("ann", json!("early"), true);
    let mut operator = mesh["gamma"].operator();
    assert_eq!(operator.ok("player-get", ann.held())["state"], "latest");
}

#[test]
#[ignore = "needs MariaDB"]
fn the_vault_moves_into_the_database_and_back_while_players_are_online() {
    let server = MariaDb::start();
    let [there, back] = code_blocks(PAGE, "sh")[..] else { panic!("a block is not run") };
    let mut mesh = Mesh::plan(THREE).items().start();
    contents::fill(&mesh["gamma"]);
    let mut forest = mesh["gamma"].world("Forest");
    mesh["gamma"].rest(&mut forest, "ann", json!("in the file"));
    let bob = mesh["gamma"].play(&mut forest, "bob", json!(0));
    mesh["alpha"].paste(there).ends(1, &["no [database]"]);
    mesh.take_vote("beta");
    mesh.take_vote("gamma");
    eventually("alpha is the one voter", || {
        mesh["alpha"].cli(&["status"]).stdout.contains("The vault is only on alpha")
    });
    mesh.use_database(&database_url(server.address()), &["beta"]);
    assert!(mesh["alpha"].cli(&["reload"]).stderr.contains("`database`"));
    mesh["alpha"].paste(there).ends(1, &["stop it first"]);

    assert!(mesh["alpha"].terminate().success());
    let logout = forest.send("logout", bob.with(json!({"state": "left meanwhile"})));
    let file = mesh["alpha"].state().join("vault.db");
    let source = fs::read(&file).unwrap();
    assert!(mesh["alpha"].paste(there).ok().contains("copied 4 players"));
    assert!(fs::read(&file).unwrap() == source, "the source has changed");
    mesh["alpha"].paste(there).ends(1, &["add --yes"]);
    mesh["beta"].restart();
    mesh.start_all();
    forest.reply_ok(logout);
    forest.expect_login("bob", json!("left meanwhile"), false);
    let ann = forest.expect_login("ann", json!("in the file"), false);
    forest.ok("logout", ann.with(json!({"state": "in the database"})));
    mesh["gamma"].wait_for_stored("ann", &json!("in the database"), true);
    assert!(mesh["beta"].cli(&["backup", "live"]).ok().contains(": 4 players"));
    contents::expect_filled(&mesh["gamma"]);
    contents::spend(&mesh["gamma"]);

    assert!(mesh["alpha"].terminate().success());
    wait_for_host(&mesh["gamma"], "beta");
    mesh["alpha"].paste(back).ends(1, &["beta serves the vault"]);
    assert!(mesh["beta"].terminate().success());
    let said = mesh["alpha"].paste(&format!("{} --yes", back.trim())).ok();
    assert!(said.contains("replaced-"), "{said}");
    mesh.drop_database();
    drop(server);
    mesh.start_all();
    forest.expect_login("ann", json!("in the database"), false);
    forest.ok("load", json!({"player": "bob"}));
    contents::expect_spent(&mesh["gamma"]);
}

#[test]
#[ignore = "needs MariaDB"]
fn one_copy_of_several_is_not_moved_into_the_database() {
    let server = MariaDb::start();
    let mut mesh = Mesh::start(THREE);
    assert!(mesh["alpha"].terminate().success());
    mesh.use_database(&database_url(server.address()), &[]);

    mesh["alpha"].cli(&["vault", "migrate"]).ends(1, &["other nodes have the vault too"]);
}

#[test]
#[ignore = "needs MariaDB"]
fn a_move_asks_before_it_replaces_a_database_that_has_only_a_map() {
    let server = MariaDb::start();
    let url = database_url(server.address());
    let (mut in_file, mut in_database) = (Mesh::start(ONE), Mesh::plan(ONE).build());
    assert!(in_file["alpha"].terminate().success());
    in_file.use_database(&url, &[]);
    in_database.use_database(&url, &[]);
    in_database.start_all();
    in_database["alpha"].zone().ok("map-create", json!({"map": "land"}));
    assert!(in_database["alpha"].terminate().success());

    in_file["alpha"].cli(&["vault", "migrate"]).ends(1, &["add --yes"]);
    server.sql("DELETE FROM game.zonemesh_shelves");
    in_file["alpha"].cli(&["vault", "migrate"]).ok();
}
