//! `zonemesh demo`, as a user runs it: it counts honestly, and leaves nothing behind.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;
use zonemesh::config::Config;

use crate::support::{BINARY, Player, Zone, eventually_some, exchange};

/// The demo in a process group of its own, as a shell starts it, and with its own `TMPDIR`.
struct Demo {
    process: Child,
    output: Option<BufReader<ChildStdout>>,
    temp: TempDir,
}

struct Ending {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Demo {
    fn start(seconds: &str) -> Self {
        let temp = TempDir::new().unwrap();
        let mut process = Command::new(BINARY)
            .args(["demo", "--seconds", seconds])
            .env("TMPDIR", temp.path())
            .current_dir(temp.path())
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = process.stdout.take().map(BufReader::new);
        Self { process, output, temp }
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// What follows `text` in the next line that has it.
    fn read_past(&mut self, text: &str) -> String {
        let mut lines = self.output.as_mut().unwrap().lines().map(Result::unwrap);
        let rest = lines.find_map(|line| Some(line.split_once(text)?.1.trim().to_owned()));
        rest.unwrap_or_else(|| panic!("no {text:?} before the end: {}", self.end().stderr))
    }

    /// Waits for the end, after which no process and no file of the demo may be left.
    fn end(&mut self) -> Ending {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        if let Some(output) = &mut self.output {
            output.read_to_string(&mut stdout).unwrap();
        }
        let status = eventually_some("the demo ends", || self.process.try_wait().unwrap());
        let errors = self.process.stderr.as_mut().unwrap();
        errors.read_to_string(&mut stderr).unwrap();
        assert_eq!(test_kill_process_group(self.pid()), Err(Errno::SRCH));
        assert_eq!(fs::read_dir(self.temp.path()).unwrap().count(), 0);
        Ending { code: status.code(), stdout, stderr }
    }

    /// Joins the demo's mesh as one more zone, and rewrites a player's state behind the game's back.
    fn tamper(&mut self, player: &str, change: impl FnOnce(&mut Value)) {
        let config = Config::load(&PathBuf::from(self.read_past("--config"))).unwrap();
        self.read_past("players log in");
        // The demo stands still meanwhile, so that it cannot reach its count first.
        kill_process(self.pid(), Signal::STOP).unwrap();
        let mut zone = Zone::connect(config.listen).unwrap();
        let token = &config.zone_tokens[0];
        zone.ok("sign-in", json!({"role": "zone", "token": token}));
        zone.register("Den", json!({"transient": true}));
        // It may have killed the leader already.
        let mut login = eventually_some("the login succeeds", || {
            let reply = zone.call("login", json!({"player": player, "kick": true}));
            Some(reply).filter(|reply| reply["status"] == true)
        });
        change(&mut login["state"]);
        let state = json!({"state": login["state"]});
        zone.ok("logout", Player::of(&login).with(state));
        kill_process(self.pid(), Signal::CONT).unwrap();
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            kill_process_group(self.pid(), Signal::KILL).unwrap();
            self.process.wait().unwrap();
        }
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn game_outlives_a_lost_host_with_every_player_and_coin() {
    let end = Demo::start("12").end();
    assert_eq!(end.code, Some(0), "{}{}", end.stdout, end.stderr);
    let story = ["leader, is killed", "leads the vault now", "players are back", "has caught up"];
    assert_has(&end.stdout, &story);
    assert_has(&end.stdout, &[" walks from ", " gives ", " says "]);
    let count = ["18 of 18 players, 0 lost, 0 doubled", "1800 of 1800 coins"];
    assert_has(&end.stdout, &count);
    assert!(!end.stdout.contains('\x1b'), "a pipe gets plain lines");
}

#[test]
fn lost_host_has_no_process_and_no_state_and_the_others_answer() {
    let mut demo = Demo::start("30");
    let link = demo.read_past("Console: http://");
    let config = PathBuf::from(demo.read_past("--config"));
    demo.read_past("is killed");
    // The demo stands still meanwhile, so that it cannot start the node again.
    kill_process(demo.pid(), Signal::STOP).unwrap();
    let hosts = fs::read_dir(config.ancestors().nth(2).unwrap()).unwrap();
    let mut wiped = Vec::from_iter(hosts.map(|host| host.unwrap().path()));
    wiped.retain(|host| !host.join("state").exists());
    let [wiped] = &wiped[..] else { panic!("these have no state: {wiped:?}") };
    assert!(Zone::connect(Config::load(&wiped.join("peers.toml")).unwrap().listen).is_err());

    let (address, pass) = link.split_once("/#").unwrap();
    let bearer = format!("Authorization: Bearer {pass}");
    exchange(address.parse().unwrap(), "POST /v1/mesh-status", &[&bearer], b"").unwrap().ok();
    kill_process(demo.pid(), Signal::CONT).unwrap();
    kill_process(demo.pid(), Signal::TERM).unwrap();
    demo.end();
}

#[test]
fn missing_coin_fails_the_count() {
    let mut demo = Demo::start("3");
    demo.tamper("Moss", |state| {
        state["coins"] = json!(state["coins"].as_u64().unwrap() - 1);
    });
    let end = demo.end();
    assert_eq!(end.code, Some(1), "{}", end.stdout);
    assert_has(&end.stdout, &["✓ 18 of 18 players", "✗ 1799 of 1800 coins"]);
    assert_has(&end.stderr, &["there are 1799 coins, and 1800 were made"]);
}

#[test]
fn player_without_a_state_fails_the_count() {
    let mut demo = Demo::start("3");
    demo.tamper("Moss", |state| *state = Value::Null);
    let end = demo.end();
    assert_eq!(end.code, Some(1), "{}", end.stdout);
    assert_has(&end.stdout, &["✗ 17 of 18 players, 1 lost"]);
    assert_has(&end.stderr, &["Moss is lost"]);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let mut demo = Demo::start("600");
    demo.read_past("walks from");
    kill_process_group(demo.pid(), Signal::INT).unwrap();
    let end = demo.end();
    assert_eq!(end.code, Some(1));
    assert_has(&end.stderr, &["stopped before the count"]);
}

#[test]
fn signal_to_the_demo_alone_ends_its_nodes_too() {
    for (signal, moment) in [(Signal::TERM, "walks from"), (Signal::HUP, "Three nodes start")] {
        let mut demo = Demo::start("600");
        demo.read_past(moment);
        kill_process(demo.pid(), signal).unwrap();
        assert_has(&demo.end().stderr, &["stopped before the count"]);
    }
}

#[test]
fn closed_pipe_leaves_nothing_behind() {
    let mut demo = Demo::start("600");
    demo.read_past("--config");
    demo.output = None;
    assert_has(&demo.end().stderr, &["Broken pipe"]);
}

#[test]
fn zero_seconds_is_wrong_usage() {
    let end = Demo::start("0").end();
    assert_eq!(end.code, Some(2));
    assert_has(&end.stderr, &["--seconds"]);
}
