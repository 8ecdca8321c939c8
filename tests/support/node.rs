//! One `zonemesh run` process, with its folder: `peers.toml`, `keys/`, `state/` and `log`.

use std::fs::{self, File};
use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use russh::keys::PrivateKey;
use russh::keys::ssh_key::{LineEnding, private::Ed25519Keypair};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use super::{Port, Zone, eventually, eventually_eq, eventually_some};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zonemesh");
pub const ZONE_TOKEN: &str = "zone-token-for-tests-0123456789abcdef";
pub const OPERATOR_TOKEN: &str = "operator-token-for-tests-0123456789abcdef";

/// How much of a node's log a failing test shows.
const LOG_LINES_SHOWN: usize = 60;

/// Fills `folder` with a new node key and the two tokens, and returns the public key.
pub fn write_keys(folder: &Path) -> String {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).unwrap();
    let key = PrivateKey::from(Ed25519Keypair::from_seed(&seed));
    fs::create_dir_all(folder).unwrap();
    for (name, text) in [
        ("node", key.to_openssh(LineEnding::LF).unwrap().trim_end()),
        ("zone.token", ZONE_TOKEN),
        ("operator.token", OPERATOR_TOKEN),
    ] {
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        writeln!(options.open(folder.join(name)).unwrap(), "{text}").unwrap();
    }
    key.public_key().to_openssh().unwrap()
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    /// As `peers.toml` lists it.
    pub public_key: String,
    folder: TempDir,
    port: Port,
    ssh_port: Port,
    process: Option<Child>,
}

impl Node {
    pub(super) fn new(name: &str) -> Self {
        let folder = TempDir::with_prefix(format!("zonemesh-{name}-")).unwrap();
        Self {
            name: name.into(),
            public_key: write_keys(&folder.path().join("keys")),
            folder,
            port: Port::reserve(),
            ssh_port: Port::reserve(),
            process: None,
        }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn config(&self) -> PathBuf {
        self.folder().join("peers.toml")
    }

    pub fn state(&self) -> PathBuf {
        self.folder().join("state")
    }

    /// The peering port, where zones connect.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn ssh_address(&self) -> SocketAddr {
        self.ssh_port.address()
    }

    /// Replaces `old`, which must be there, in this node's `peers.toml`.
    #[track_caller]
    pub fn edit_config(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.config()).unwrap();
        assert!(text.contains(old), "{old:?} is not in:\n{text}");
        fs::write(self.config(), text.replace(old, new)).unwrap();
    }

    /// `zonemesh ARGUMENTS --config …`, for this node.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).arg("--config").arg(self.config());
        // The tests may themselves run as a service.
        for variable in
            ["NOTIFY_SOCKET", "STATE_DIRECTORY", "CREDENTIALS_DIRECTORY", "JOURNAL_STREAM"]
        {
            command.env_remove(variable);
        }
        command
    }

    /// `zonemesh run`, in place of a shell that has first run `preparation`, such as a `ulimit`.
    pub fn run_after(&self, preparation: &str) -> Command {
        let run = self.command(&["run"]);
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{preparation} && exec \"$@\""), "sh"]);
        shell.arg(run.get_program()).args(run.get_args());
        for (removed, _) in run.get_envs() {
            shell.env_remove(removed);
        }
        shell
    }

    /// Starts the node, and waits until zones can connect.
    pub fn start(&mut self) {
        self.spawn();
        self.wait_until_listening();
    }

    /// Starts the node, and waits for nothing.
    pub fn spawn(&mut self) {
        self.spawn_with(self.command(&["run"]));
    }

    /// Starts `command` as this node: for another environment, or a wrapper that ends in `exec`.
    pub fn spawn_with(&mut self, command: Command) {
        self.spawn_with_input(command, Stdio::null());
    }

    pub fn spawn_with_input(&mut self, mut command: Command, input: impl Into<Stdio>) {
        assert!(!self.is_running(), "{} is running already", self.name);
        let log =
            File::options().create(true).append(true).open(self.folder().join("log")).unwrap();
        command.stdin(input).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(command.spawn().unwrap());
    }

    pub fn wait_until_listening(&mut self) {
        eventually(&format!("{} listens", self.name), || {
            assert_eq!(self.exited(), None, "{} ended as it started", self.name);
            TcpStream::connect(self.address()).is_ok()
        });
    }

    /// Whether it was started, and has not been seen to end.
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// How the process ended, if it has.
    pub fn exited(&mut self) -> Option<ExitStatus> {
        let process = self.process.as_mut().expect("the node is not running");
        process.try_wait().unwrap().inspect(|_| self.process = None)
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        eventually_some(&format!("{} ends", self.name), || self.exited())
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().expect("the node is not running"))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let mut process = self.process.take().expect("the node is not running");
        process.kill().unwrap();
        process.wait().unwrap();
    }

    /// SIGTERM.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait_for_exit()
    }

    /// SIGSTOP.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// SIGCONT.
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// SIGKILL, then a new start.
    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    /// Deletes the state of a stopped node, as the loss of its disk would.
    pub fn wipe(&self) {
        assert!(!self.is_running(), "{} is still running", self.name);
        // An instance outlives its node, and may be making its log just now.
        eventually("the state is deleted", || fs::remove_dir_all(self.state()).is_ok());
    }

    /// Makes a player's row unreadable. The node must be stopped.
    pub fn damage_player(&self, player: &str) {
        let db = rusqlite::Connection::open(self.state().join("vault.db")).unwrap();
        let damage = "UPDATE rows SET value = x'00' WHERE key = 'players/' || ?";
        assert_eq!(db.execute(damage, [player]), Ok(1));
    }

    /// What all its runs have printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder().join("log")).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        eventually(&format!("{} logs {text:?}", self.name), || self.log().contains(text));
    }

    /// Waits until this node's route to `peer` is `direct`, `relayed` or `down`.
    #[track_caller]
    pub fn wait_for_route(&self, peer: &str, route: &str) {
        let mut operator = self.operator();
        eventually_eq(|| operator.peer(peer)["route"].take(), route);
    }

    /// Waits until `peer` is `down` here for `cause`, and asserts that the `reason` has `remedy` too.
    #[track_caller]
    pub fn wait_for_reason(&self, peer: &str, cause: &str, remedy: &str) {
        let mut operator = self.operator();
        let reason = eventually_some(&format!("{peer} is down for {cause:?}"), || {
            let peer = operator.peer(peer);
            let reason = peer["reason"].as_str()?.to_owned();
            (peer["route"] == "down" && reason.contains(cause)).then_some(reason)
        });
        assert!(reason.contains(remedy), "{reason}");
    }

    /// A line of Linux's `/proc/PID/status` in bytes: `VmRSS` for now, `VmHWM` for the peak.
    pub fn memory(&self, field: &str) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.pid().as_raw_nonzero())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
    }

    /// A connection that has not signed in.
    #[track_caller]
    pub fn connect(&self) -> Zone {
        Zone::connect(self.address()).unwrap()
    }

    #[track_caller]
    pub fn operator(&self) -> Zone {
        let mut operator = self.connect();
        operator.ok("sign-in", json!({"role": "operator", "token": OPERATOR_TOKEN}));
        operator
    }

    /// A zone that has just started: signed in with a new `run_id`.
    #[track_caller]
    pub fn zone(&self) -> Zone {
        self.zone_of_run(&format!("run-{:x}", getrandom::u64().unwrap()))
    }

    #[track_caller]
    pub fn zone_of_run(&self, run_id: &str) -> Zone {
        let mut zone = self.connect();
        zone.ok("sign-in", json!({"role": "zone", "token": ZONE_TOKEN, "run_id": run_id}));
        zone.run_id = run_id.into();
        zone
    }

    /// A new zone that hosts `world`, with the default settings.
    #[track_caller]
    pub fn world(&self, world: &str) -> Zone {
        let mut zone = self.zone();
        zone.register(world, json!({}));
        zone
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.is_running() {
            self.kill();
        }
        self.kill_servers();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let shown = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("---- log of {} ----\n{}", self.name, shown.join("\n"));
        }
    }
}
