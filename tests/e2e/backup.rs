//! `backup` and `restore`: what they write, what they refuse, and what an interruption leaves.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::formats::fixture;
use crate::support::{BINARY, Mesh, Node, Ran, eventually};

/// A stopped vault with `first.backup`, in which ann has the state 1. She has 2 since.
fn backed_up() -> Mesh {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    let mut forest = node.world("Forest");
    node.rest(&mut forest, "ann", json!(1));
    node.cli(&["backup", "first.backup"]).ok();
    node.rest(&mut forest, "ann", json!(2));
    assert!(node.terminate().success());
    mesh
}

/// Every file and folder below `folder`, with what each file holds.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(tree(&path));
        }
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Runs a command that the kernel kills once it writes past `kib` in any file.
fn killed_at(kib: usize, node: &Node, arguments: &[&str]) {
    let mut shell = Command::new("sh");
    let script = format!("ulimit -c 0; ulimit -f {}; exec \"$0\" \"$@\"", 2 * kib);
    shell.args(["-c", &script, BINARY, "--config", "peers.toml"]).args(arguments);
    shell.current_dir(node.folder()).env_remove("STATE_DIRECTORY");
    assert_eq!(Ran::of(shell).status, None);
}

#[test]
fn a_backup_of_a_stopped_node_is_private_and_leaves_the_stores_as_they_were() {
    let mut mesh = backed_up();
    let node = &mut mesh["alpha"];
    let before = tree(&node.state());
    let printed = node.cli(&["backup", "first.backup"]).ok();
    assert!(printed.ends_with(": 1 player\n"), "{printed}");
    assert!(tree(&node.state()) == before);
    let mode = fs::metadata(node.folder().join("first.backup")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    node.cli(&["restore", "first.backup"]).ok();
    node.start();
    node.world("Forest").expect_login("ann", json!(2), true);
}

#[test]
fn backups_during_trades_never_have_half_of_one_or_miss_what_was_acknowledged() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    let mut forest = node.world("Forest");
    let (ann, bob) = (forest.login("ann"), forest.login("bob"));
    let mut gold = 0;
    let mut trade = || {
        gold += 1;
        let sides = [ann.with(json!({"state": gold})), bob.with(json!({"state": -gold}))];
        forest.ok("save", json!({"players": sides}));
        gold
    };
    for _ in 0..5 {
        let acknowledged: i64 = trade();
        thread::scope(|scope| {
            let backup = scope.spawn(|| node.cli(&["backup", "busy.backup"]).ok());
            while !backup.is_finished() {
                trade();
            }
        });
        let lines = node.cli(&["players", "export", "--from", "busy.backup"]).ok();
        let state = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["state"].take();
        let states = Vec::from_iter(lines.lines().map(|line| state(line).as_i64().unwrap()));
        assert!(states[0] >= acknowledged && states[1..] == [-states[0]], "{lines}");
    }
}

#[test]
fn a_killed_backup_leaves_the_last_one_whole_and_the_next_tidies_up() {
    let mesh = backed_up();
    let node = &mesh["alpha"];
    let (before, listed) =
        (fs::read(node.folder().join("first.backup")).unwrap(), names(node.folder()));
    killed_at(8, node, &["backup", "first.backup"]);
    assert!(fs::read(node.folder().join("first.backup")).unwrap() == before);
    node.cli(&["backup", "first.backup"]).ok();
    assert_eq!(names(node.folder()), listed);
}

#[test]
fn backup_refuses_what_it_would_destroy_or_cannot_trust() {
    let mesh = backed_up();
    let node = &mesh["alpha"];
    let before = tree(node.folder());
    node.cli(&["backup", "state/vault.db"]).ends(1, &["is not a backup"]);
    node.cli(&["backup", "state"]).ends(1, &["is a folder", "--keep"]);
    node.cli(&["backup", "missing/file"]).ends(1, &["cannot write missing/file"]);
    node.cli(&["backup", "--keep", "0", "backups"]).ends(2, &["--keep"]);
    assert!(tree(node.folder()) == before);

    let (vault, first) = (node.state().join("vault.db"), node.folder().join("first.backup"));
    for kept in [0, before[&vault].len() / 2] {
        fs::write(&vault, &before[&vault][..kept]).unwrap();
        node.cli(&["backup", "first.backup"]).ends(1, &["vault.db: the store is damaged"]);
    }
    node.wipe();
    node.cli(&["backup", "first.backup"]).ends(1, &["there is no store", "`state`"]);
    assert!(fs::read(&first).unwrap() == before[&first] && !node.state().exists());
}

#[test]
fn dated_backups_push_out_only_this_nodes_oldest_and_none_of_another_vault() {
    let mut mesh = backed_up();
    let node = &mut mesh["alpha"];
    let folder = node.folder().join("nightly");
    let dated = |year| format!("alpha-{year}-01-01T030000Z.backup");
    let others = ["alpha-2-2001-01-01T030000Z.backup", "alpha-by-hand.backup", "notes"];
    fs::create_dir(&folder).unwrap();
    for name in [2001, 2002, 9998, 9999].map(dated).iter().map(String::as_str).chain(others) {
        fs::copy(node.folder().join("first.backup"), folder.join(name)).unwrap();
    }
    let printed = node.cli(&["backup", "--keep", "2", "nightly"]).ok();
    let new = printed.strip_prefix("wrote nightly/").unwrap().split(':').next().unwrap();
    let mut expected = Vec::from([2002, 9998, 9999].map(dated));
    expected.extend(others.into_iter().chain([new]).map(String::from));
    expected.sort();
    assert_eq!(names(&folder), expected);

    fs::remove_file(folder.join(new)).unwrap();
    fs::remove_file(node.state().join("vault.db")).unwrap();
    node.start();
    node.wait_for_log("zonemesh vault adopt");
    node.cli(&["backup", "--keep", "1", "nightly"]).ends(0, &["keep the earlier backups"]);
    node.kill();
    node.wipe();
    node.start();
    mesh.settle();
    let node = &mesh["alpha"];
    assert!(node.cli(&["backup", "--keep", "1", "nightly"]).ok().contains(&dated(2002)));
    assert!(folder.join(dated(2002)).exists());
}

#[test]
fn a_backup_that_is_cut_off_damaged_or_newer_is_refused_and_nothing_is_changed() {
    let mesh = backed_up();
    let node = &mesh["alpha"];
    let sound = fs::read(node.folder().join("first.backup")).unwrap();
    let old = fs::read(fixture("2", "alpha.backup")).unwrap();
    let last_image = old.windows(15).rposition(|bytes| bytes == b"SQLite format 3").unwrap();
    let old_with = |at: usize, byte: u8| [&old[..at], &[byte], &old[at + 1..]].concat();
    let with = |at: usize, byte: u8| [&sound[..at], &[byte], &sound[at + 1..]].concat();
    let flipped = |at: usize| with(at, sound[at] ^ 1);
    let resealed = |bytes: Vec<u8>| {
        let body = &bytes[..bytes.len() - 32];
        [body, &Sha256::digest(body)[..]].concat()
    };
    let cuts = [0, 5, 17, 40, sound.len() / 2, sound.len() - 32, sound.len() - 1];
    let mut cases = Vec::from(cuts.map(|at| (sound[..at].to_vec(), "the backup is cut off")));
    cases.extend([
        (flipped(18), "its head cannot be read"),
        (flipped(28), "its checksum is wrong"),
        (flipped(sound.len() / 2), "its checksum is wrong"),
        (flipped(sound.len() - 1), "its checksum is wrong"),
        ([&sound[..], b"\n"].concat(), "the backup is damaged"),
        (with(16, b'3'), "the backup has format version 3, and this zonemesh reads up to 2"),
        (resealed(old_with(last_image + 63, 4)), "the store has format version 4"),
        (resealed(old_with(last_image + 4096, 0xff)), "the backup is damaged"),
        (fs::read(node.state().join("vault.db")).unwrap(), "not a zonemesh backup"),
    ]);
    let before = tree(&node.state());
    for (bytes, why) in cases {
        fs::write(node.folder().join("bad"), bytes).unwrap();
        node.cli(&["restore", "bad"]).ends(1, &[why, "nothing was changed"]);
        assert!(tree(&node.state()) == before, "{why}");
    }
    node.cli(&["restore", "missing"]).ends(1, &["missing: cannot read the backup"]);
    node.cli(&["restore", "keys"]).ends(1, &["not a regular file"]);
}

#[test]
fn any_node_with_the_vault_makes_a_small_backup_that_a_stopped_one_restores() {
    let mut mesh = Mesh::plan(&["alpha", "beta", "gamma"]).without_vote("gamma").start();
    let mut forest = mesh["gamma"].world("Forest");
    mesh["gamma"].play(&mut forest, "ann", json!("x".repeat(1_000_000)));
    mesh["gamma"].cli(&["backup", "own"]).ends(1, &["no copy of the vault"]);
    assert!(mesh["gamma"].cli(&["backup", "--keep", "1", "nightly"]).ok().contains("no copy"));
    eventually("the mirror's backup has the player who is online", || {
        mesh["beta"].cli(&["backup", "own"]).ok();
        mesh["beta"].cli(&["players", "export", "--from", "own"]).ok().len() > 1_000_000
    });
    let betas = mesh["beta"].folder().join("own");
    assert!(fs::metadata(&betas).unwrap().len() < 10_000);

    let restore = ["restore", betas.to_str().unwrap()];
    mesh["alpha"].cli(&restore).ends(1, &["the node is running", "stop it"]);
    mesh["alpha"].kill();
    assert!(mesh["alpha"].cli(&restore).ok().contains("from the backup of beta"));
}

#[test]
fn restore_keeps_what_it_replaces_however_damaged() {
    let mut mesh = backed_up();
    let node = &mut mesh["alpha"];
    fs::write(node.state().join("vault.db"), "rubble").unwrap();
    fs::rename(node.state().join("node.db"), node.state().join("node.db-wal")).unwrap();
    let printed = node.cli(&["restore", "first.backup"]).ok();
    let kept = printed.lines().find_map(|line| line.strip_prefix("what was replaced is in "));
    let kept = Path::new(kept.unwrap());
    assert_eq!(names(kept), ["node.db-wal", "vault.db"]);
    assert_eq!(fs::read_to_string(kept.join("vault.db")).unwrap(), "rubble");

    node.cli(&["restore", "first.backup"]).ok();
    assert_eq!(names(&node.state()).len(), 4, "each restore keeps its own");
    node.start();
    node.world("Forest").expect_login("ann", json!(1), true);
}

#[test]
fn an_interrupted_restore_changes_all_or_nothing() {
    let mut mesh = backed_up();
    let node = &mut mesh["alpha"];
    let state = node.state();
    let stores = || ["node.db", "vault.db"].map(|name| fs::read(state.join(name)).unwrap());
    let old = stores();
    killed_at(16, node, &["restore", "first.backup"]);
    assert!(stores() == old);
    node.cli(&["restore", "first.backup"]).ok();
    assert_eq!(names(&state).len(), 3, "what the killed one left is gone");
    let new = stores();

    // The renames that follow the point of no return, stopped after each in turn.
    let steps = [
        ("node.db", "restoring/node.db"),
        ("restoring/node.db.new", "node.db"),
        ("vault.db", "restoring/vault.db"),
        ("restoring/vault.db.new", "vault.db"),
    ];
    for done in 0..=steps.len() {
        node.wipe();
        fs::create_dir_all(state.join("restoring")).unwrap();
        for ((from, _), bytes) in steps.iter().zip([&old[0], &new[0], &old[1], &new[1]]) {
            fs::write(state.join(from), bytes).unwrap();
        }
        for (from, to) in &steps[..done] {
            fs::rename(state.join(from), state.join(to)).unwrap();
        }
        node.cli(&["backup", "second.backup"]).ends(1, &["has not finished"]);
        node.start();
        node.world("Forest").expect_login("ann", json!(1), true);
        let kept = names(&state).into_iter().find(|name| name.starts_with("replaced-")).unwrap();
        assert!(tree(&state.join(kept)).into_values().eq(old.clone()));
        node.kill();
    }
}

#[test]
fn a_restore_evicts_who_is_online_keeps_their_record_readable_and_uses_no_epoch_again() {
    let mut mesh = backed_up();
    let node = &mut mesh["alpha"];
    node.start();
    let mut forest = node.world("Forest");
    (0..100).for_each(|_| node.rest(&mut forest, "ann", json!(3)));
    let ann = node.play(&mut forest, "ann", json!(4));
    node.kill();
    node.cli(&["restore", "--only", "vault", "first.backup"]).ok();
    node.start();
    let mut operator = node.operator();
    eventually("her record is set aside", || operator.status()["quarantined"] == 1);
    assert_eq!(operator.ok("player-get", ann.held())["state"], 4);
    let mut forest = node.zone_of_run(&forest.run_id);
    assert_eq!(forest.register("Forest", json!({}))["players"], json!([]));
    assert!(forest.expect_login("ann", json!(1), true).epoch > ann.epoch);
}

#[test]
fn a_restore_uses_no_version_of_a_worlds_state_again() {
    let mut mesh = Mesh::start(&["alpha"]);
    let node = &mut mesh["alpha"];
    let save = |node: &Node| {
        let mut forest = node.world("Forest");
        let version = forest.ok("world-load", json!({"world": "Forest"}))["version"].take();
        let saved =
            forest.ok("world-save", json!({"world": "Forest", "state": 1, "version": version}));
        forest.ok("world-unregister", json!({"world": "Forest"}));
        saved["version"].as_u64().unwrap()
    };
    node.cli(&["backup", "first.backup"]).ok();
    let lost = save(node);
    assert!(node.terminate().success());
    node.cli(&["restore", "first.backup"]).ok();
    node.start();
    assert!(save(node) > lost);
}
