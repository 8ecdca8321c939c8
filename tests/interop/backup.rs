//! Backups among other users, on a full disk, and the operator's commands at a terminal.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::programs::succeed;
use crate::support::{BINARY, Mesh, Node};

const NOBODY: u32 = 65534;

/// Starts the node from a copy of the binary, since the build's folder may be closed to that user.
fn start_as_nobody(node: &mut Node) {
    let mut run = Command::new(node.folder().join("zonemesh"));
    run.args(["run", "--config", "peers.toml"]).current_dir(node.folder()).env_clear();
    run.uid(NOBODY).gid(NOBODY);
    node.spawn_with(run);
    node.wait_until_listening();
}

#[test]
#[ignore = "needs root"]
fn what_root_backs_up_and_restores_stays_usable_for_the_nodes_user() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    succeed(Command::new("cp").arg(BINARY).arg(node.folder().join("zonemesh")));
    succeed(Command::new("chown").args(["-R", "65534:65534"]).arg(node.folder()));
    start_as_nobody(node);
    node.rest(&mut node.world("Forest"), "ann", json!(1));
    node.kill();
    node.cli(&["backup", "all"]).ok();
    start_as_nobody(node);

    let losses: [fn(&Node); 3] = [
        |_| {},
        Node::wipe,
        |node| {
            node.wipe();
            fs::create_dir_all(node.state().join("lost+found")).unwrap();
            chown(node.state(), Some(0), Some(0)).unwrap();
        },
    ];
    for lose in losses {
        node.kill();
        lose(node);
        node.cli(&["restore", "all"]).ok();
        assert_eq!(fs::metadata(node.state().join("vault.db")).unwrap().uid(), NOBODY);
        start_as_nobody(node);
        node.cli(&["vault", "adopt", "--yes"]).ok();
        node.world("Forest").expect_login("ann", json!(1), true);
    }
}

#[test]
#[ignore = "needs root, unshare and mount"]
fn a_backup_to_a_full_disk_says_so_and_leaves_nothing_there() {
    let mesh = Mesh::start(&["alpha"]);
    let node = &mesh["alpha"];
    fs::create_dir(node.folder().join("small")).unwrap();
    // Too small for the copy of the node's store, and then for the vault's beside it.
    for size in ["16k", "32k"] {
        let script = format!(
            "mount -t tmpfs -o size={size} tmpfs small
             if \"$0\" --config peers.toml backup small/all; then exit 1; fi
             test -z \"$(ls -A small)\""
        );
        let mut shell = Command::new("unshare");
        shell.args(["--mount", "sh", "-ec", &script, BINARY]).current_dir(node.folder());
        let printed = succeed(shell.env_remove("STATE_DIRECTORY"));
        assert!(
            printed.contains("cannot write small/all") && printed.contains("space"),
            "{printed}"
        );
    }
}

/// Runs `zonemesh ARGUMENTS` at a terminal, and types `typed`. Returns its success, and the screen.
fn at_a_terminal(node: &Node, arguments: &str, typed: &str) -> (bool, String) {
    let line = format!("stty cols 80 rows 24; \"$ZONEMESH\" --config peers.toml {arguments}");
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    script.env("ZONEMESH", BINARY).env("TERM", "xterm").current_dir(node.folder());
    let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = script.stdin.take().unwrap();
    keyboard.write_all(typed.as_bytes()).unwrap();
    let output = script.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
#[ignore = "needs script"]
fn at_a_terminal_only_a_yes_goes_ahead_and_progress_is_shown() {
    let mut mesh = Mesh::plan(&["alpha", "beta"]).build();
    let node = &mut mesh["alpha"];
    node.start();
    for (typed, goes_ahead) in [("\n", false), ("no\n", false), ("Y\n", true)] {
        let (succeeded, screen) = at_a_terminal(node, "vault adopt", typed);
        assert!(screen.contains("Adopt this store? [y/N]") && succeeded == goes_ahead, "{screen}");
        let pending = node.operator().ok("vault-adopt", json!({"dry_run": true}))["changed"].take();
        assert_eq!(pending, !goes_ahead);
    }
    node.operator().ok("player-put", json!({"player": "ann"}));
    for (command, doing) in
        [("players export all", "exporting"), ("players import all", "importing")]
    {
        let (succeeded, screen) = at_a_terminal(node, command, "");
        assert!(succeeded && screen.contains(doing) && screen.contains("1/1"), "{screen}");
    }
}
