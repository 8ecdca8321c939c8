//! A real MariaDB server, on a free port and in a folder of its own. With `TEST_MYSQLD` set to the
//! path of a `mysqld`, it is that MySQL server instead.
//!
//! Its defaults are the worst that a game's database may have: a collation that ignores case,
//! accents and trailing spaces, a charset with no emoji, and a mode that takes '' for NULL.

use std::env;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Mesh, Node, Port, eventually};

pub const PASSWORD: &str = "s3cret/hunter2";

pub struct MariaDb {
    folder: TempDir,
    port: Port,
    process: Option<Child>,
    mysqld: Option<String>,
    /// More options for the next start.
    pub options: Vec<String>,
}

impl MariaDb {
    /// Has the database `game` and the user `zonemesh`, made as the manual says.
    pub fn start() -> Self {
        Self::start_as(env::var("TEST_MYSQLD").ok())
    }

    /// MySQL, if `mysqld` is given.
    pub fn start_as(mysqld: Option<String>) -> Self {
        let folder = TempDir::with_prefix("zonemesh-mariadb-").unwrap();
        let port = Port::reserve();
        let mut server = Self { folder, port, process: None, mysqld, options: Vec::new() };
        let mut install = server.program("mariadb-install-db");
        match server.mysqld {
            Some(_) => install.arg("--initialize-insecure"),
            None => install.args(["--skip-test-db", "--auth-root-authentication-method=normal"]),
        };
        let installed = install.output().expect("the server is installed");
        assert!(installed.status.success(), "{installed:?}");
        server.restart();
        let page = include_str!("../../docs/database.md");
        let setup = page.split("```sql\n").nth(1).unwrap().split("```").next().unwrap();
        server.sql(&setup.replace("PASSWORD", PASSWORD));
        server
    }

    pub fn is_mysql(&self) -> bool {
        self.mysqld.is_some()
    }

    fn program(&self, of_mariadb: &str) -> Command {
        let mut command = Command::new(self.mysqld.as_deref().unwrap_or(of_mariadb));
        let path = format!("{}:/usr/sbin:{}", env::var("PATH").unwrap(), self.folder().display());
        command.env("PATH", path);
        command.arg("--no-defaults").arg(format!("--datadir={}", self.data().display()));
        match self.mysqld {
            Some(_) => {
                command.args(["--innodb-redo-log-capacity=32M", "--mysqlx=OFF", "--sql-mode=ANSI"])
            }
            None => command.args(["--innodb-log-file-size=32M"]),
        };
        // A server that starts deletes the temporary tables in this folder, whosever they are.
        command.arg(format!("--tmpdir={}", self.folder().display()));
        command.args(rustix::process::geteuid().is_root().then_some("--user=root"));
        command
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn data(&self) -> PathBuf {
        self.folder().join("data")
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    /// Starts it, and waits for nothing.
    pub fn spawn(&mut self) {
        self.kill();
        let log = File::options().create(true).append(true).open(self.folder().join("log"));
        let mut server = self.program("mariadbd");
        server.args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--socket=socket"]);
        server.args(["--character-set-server=latin1", "--collation-server=latin1_swedish_ci"]);
        server.arg("--default-storage-engine=MyISAM");
        server.args(self.mysqld.is_none().then_some("--sql-mode=ANSI,EMPTY_STRING_IS_NULL"));
        // This runs for every user but root.
        server.arg("--init-connect=SET sql_select_limit=1, max_join_size=1, completion_type=2");
        server.arg(format!("--port={}", self.port.number())).args(&self.options);
        self.process = Some(server.stderr(log.unwrap()).spawn().unwrap());
    }

    pub fn restart(&mut self) {
        self.spawn();
        eventually("MariaDB answers", || self.client("DO 1").output().unwrap().status.success());
    }

    fn client(&self, statements: &str) -> Command {
        let mut client = Command::new("mariadb");
        client.args(["--no-defaults", "--user=root", "--batch", "--raw", "--skip-column-names"]);
        client.args([
            "--default-character-set=utf8mb4",
            "--init-command=SET sql_mode = 'ANSI_QUOTES'",
        ]);
        client.arg("--socket").arg(self.data().join("socket")).args(["--execute", statements]);
        client
    }

    /// Runs statements as root, and returns what they print.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        let output = self.client(statements).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }
}

impl Drop for MariaDb {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder().join("log")).unwrap_or_default();
            eprintln!("---- end of the database's log ----");
            Vec::from_iter(log.lines().rev().take(20))
                .iter()
                .rev()
                .for_each(|line| eprintln!("{line}"));
        }
    }
}

/// The URL of a [`MariaDb`], or of a proxy for one.
pub fn database_url(address: impl Display) -> String {
    format!("mysql://zonemesh:{}@{address}/game", PASSWORD.replace('/', "%2F"))
}

impl Node {
    pub fn write_database_url(&self, url: &str) {
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        writeln!(options.open(self.folder().join("keys/database.url")).unwrap(), "{url}").unwrap();
    }
}

impl Mesh {
    /// Adds `[database]` to every file. Only the first node, the vault, and `standby` get the URL.
    pub fn use_database(&self, url: &str, standby: &[&str]) {
        for (index, node) in self.nodes.iter().enumerate() {
            let table =
                format!("[database]\nurl_file = \"keys/database.url\"\nstandby = {standby:?}");
            node.edit_config("[node]", &format!("{table}\n\n[node]"));
            if index == 0 || standby.contains(&node.name.as_str()) {
                node.write_database_url(url);
            }
        }
    }

    pub fn drop_database(&self) {
        for node in &self.nodes {
            let text = fs::read_to_string(node.config()).unwrap();
            let table = &text[text.find("[database]").unwrap()..text.find("[node]").unwrap()];
            node.edit_config(table, "");
        }
    }
}
