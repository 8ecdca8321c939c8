//! A server that has been taken over, under each means of isolation, and as root or an ordinary user.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};

use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::programs::succeed;
use crate::support::{BINARY, Mesh, Node, PATIENCE, Port, eventually, eventually_eq, write_keys};

const SERVER: &str = include_str!("isolation/server.py");
const WITHOUT: &str = include_str!("isolation/without.py");

const ROOT: u32 = 0;
const NOBODY: u32 = 65534;

/// What the host lacks, as `without.py` names it.
const NOTHING: &str = "";
const LANDLOCK: &str = "landlock";
const NAMESPACES: &str = "unshare";

/// A node in `outer/alpha`, which also has the node's program and its servers' files.
struct Setup {
    mesh: Mesh,
    outer: TempDir,
    user: u32,
    lacks: &'static str,
}

impl Setup {
    fn new(user: u32, lacks: &'static str) -> Self {
        let (mesh, outer) = (Mesh::plan(&["alpha"]).build(), TempDir::new().unwrap());
        let setup = Self { mesh, outer, user, lacks };
        let (node, folder) = (setup.node(), setup.path("alpha"));
        // Nodes that picked from one range at the same moment could pick the same port.
        static NEXT_PORT: AtomicU16 = AtomicU16::new(7000);
        let first = NEXT_PORT.fetch_add(100, Ordering::Relaxed);
        let last = first + 99;
        let template = |name: &str, more: &str| {
            format!(
                "[[template]]\nname = '{name}'\ncommand = ['/usr/bin/python3', '-c', '''{SERVER}''']
                 ports = '{first}-{last}'\nready = 'tcp'\nttl = '5m'\n{more}"
            )
        };
        node.add_to_config(&template("beside", ""));
        node.add_to_config(&template("above", "dir = '..'"));
        node.add_to_config(&template("apart", "dir = '../game'\nwritable = ['../saves']"));
        node.add_to_config(&template("free", "isolate = false"));
        let cupid =
            format!("listen = '{}', password_file = 'cupid.password'", Port::reserve().address());
        node.add_to_config(&format!(
            "[[queue]]\nname = 'q'\ntemplate = 'free'\ncupid = {{ {cupid} }}"
        ));
        for name in ["alpha/maps", "game", "saves", "home", "vault"] {
            fs::create_dir_all(setup.path(name)).unwrap();
        }
        for name in [
            "alpha/cupid.password",
            "alpha/world.sav",
            "alpha/old.log",
            "alpha/world.backup",
            "alpha/peers.toml.new",
            "alpha/maps/town",
            "home/.profile",
        ] {
            fs::write(setup.path(name), "as it was").unwrap();
        }
        succeed(
            Command::new("cp")
                .arg("-a")
                .args([node.config(), node.folder().join("keys")])
                .arg(&folder),
        );
        fs::write(folder.join("old.backup"), "zonemesh backup 1\n").unwrap();
        // A secret may be a link to some other place.
        fs::rename(folder.join("keys/zone.token"), setup.path("vault/zone.token")).unwrap();
        symlink("../../vault/zone.token", folder.join("keys/zone.token")).unwrap();
        fs::copy(BINARY, folder.join("zonemesh")).unwrap();
        succeed(
            Command::new("chown").arg("-R").arg(format!("{user}:{user}")).arg(setup.outer.path()),
        );
        setup
    }

    fn node(&self) -> &Node {
        &self.mesh["alpha"]
    }

    fn path(&self, name: &str) -> PathBuf {
        self.outer.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The node has a /var/backups of its own, so the host stays as it is.
    fn start(&mut self) {
        let (user, lacks) = (self.user, self.lacks);
        let script = format!(
            "mount -t tmpfs tmpfs /var/backups
             install -D -o {user} /dev/null /var/backups/zonemesh/alpha.backup
             exec /usr/bin/python3 -c \"$0\" '{lacks}' \
                 setpriv --reuid {user} --regid {user} --clear-groups ./zonemesh run"
        );
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-ec", &script, WITHOUT]).current_dir(self.path("alpha"));
        command.env_clear().env("PATH", "/usr/bin:/bin").env("DATABASE_URL", "secret");
        self.mesh["alpha"].spawn_with(command);
        self.mesh["alpha"].wait_until_listening();
    }

    fn try_to_start(&self, template: &str) -> Value {
        self.node().zone().call("world-start", json!({"template": template, "key": "a"}))
    }

    /// It ends when this is dropped.
    fn server(&self, template: &str) -> Intruder {
        let started = self.try_to_start(template);
        let address = started["address"].as_str().unwrap_or_else(|| panic!("{started}"));
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut server = Intruder(BufReader::new(stream));
        server.can(&format!("outer = {:?}; alpha = outer + '/alpha'", self.outer.path()));
        server
    }

    fn pid_of(&self, template: &str) -> Value {
        let mut all = self.node().instances().into_iter();
        all.find(|it| it["template"] == template).unwrap()["pid"].take()
    }
}

struct Intruder(BufReader<TcpStream>);

impl Intruder {
    fn tries(&mut self, python: &str) -> String {
        self.0.get_mut().write_all(format!("{python}\n").as_bytes()).unwrap();
        let mut answer = String::new();
        self.0.read_line(&mut answer).unwrap();
        answer.trim().into()
    }

    #[track_caller]
    fn can(&mut self, python: &str) {
        assert_eq!(self.tries(python), "done", "{python}");
    }

    #[track_caller]
    fn cannot(&mut self, python: &str) {
        let answer = self.tries(python);
        assert!(answer.starts_with("refused"), "{python}: {answer:?}");
    }
}

/// Paths in the node's folder.
const SECRETS: [&str; 10] = [
    "peers.toml",
    "peers.toml.new",
    "old.backup",
    "cupid.password",
    "keys/node",
    "keys/operator.token",
    "keys/zone.token",
    "../vault/zone.token",
    "state/node.db",
    "state/node.db-wal",
];

fn cannot_reach_the_files(server: &mut Intruder, setup: &Setup) {
    let state = |name| {
        let found = setup.path("alpha").join(name).metadata().unwrap();
        (found.ino(), found.mode(), found.gid(), found.len() > 0)
    };
    let before = SECRETS.map(state);
    for secret in SECRETS {
        server.can(&format!("it = alpha + '/{secret}'"));
        server.cannot("read(it)");
        server.cannot("open(it, 'a')");
        server.cannot("os.truncate(it, 0)");
        server.cannot("os.open(it, os.O_RDONLY | os.O_TRUNC)");
        server.cannot("os.unlink(it)");
        server.cannot("write('mine'); os.rename('mine', it)");
        server.cannot("os.link(it, 'hard'); read('hard')");
        server.cannot("os.symlink(it, soft := os.urandom(4).hex()); read(soft)");
        server.can("os.unlink(soft)");
        server.tries("os.chmod(it, 0o666)");
        server.tries("os.chown(it, -1, 1)");
    }
    server.cannot("write(alpha + '/keys/node.next')");
    server.cannot("read('/var/backups/zonemesh/alpha.backup')");
    for name in ["alpha", "alpha/keys", "alpha/state", "alpha/zonemesh", "vault"] {
        server.cannot(&format!("os.rename(outer + '/{name}', outer + '/{name}-gone')"));
    }
    server.cannot("write('mine'); os.rename('mine', alpha + '/zonemesh')");
    for log in fs::read_dir(setup.path("alpha/state/logs")).unwrap() {
        server.cannot(&format!("read({:?})", log.unwrap().path()));
    }
    assert_eq!(SECRETS.map(state), before);
}

fn cannot_reach_the_process(server: &mut Intruder, pid: impl std::fmt::Display) {
    const PTRACE_SEIZE: u32 = 0x4206;
    server.cannot(&format!("c('ptrace', {PTRACE_SEIZE}, {pid}, 0, 0)"));
    for path in ["environ", "cwd/peers.toml", "root/dev/null", "mem"] {
        server.cannot(&format!("open('/proc/{pid}/{path}', 'rb')"));
    }
    server.cannot(&format!("os.readlink('/proc/{pid}/fd/1')"));
}

fn cannot_lift_the_isolation(server: &mut Intruder) {
    const MNT_DETACH: u32 = 2;
    for cover in ["alpha", "alpha + '/keys'", "alpha + '/peers.toml'"] {
        server.cannot(&format!("c('umount2', ({cover}).encode(), {MNT_DETACH})"));
    }
    for attempt in
        ["umount -l $0/keys; umount -l $0; umount -l $0/..", "mount --bind $0/../.. $0/../.."]
    {
        let script = format!("{attempt}; cat $0/keys/node");
        server.cannot(&format!("succeed('unshare', '-Urm', 'sh', '-c', '{script}', alpha)"));
    }
    server.cannot("os.mknod('device', 0o20600, os.stat('/dev/null').st_rdev)");
    // The kernel's settings are in /proc too, and root needs no capability to write those.
    server.cannot("open('/proc/self/oom_score_adj', 'a')");
    // It stands for all of /dev that is not the server's, and its owner is no obstacle.
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    unlockpt(&terminal).unwrap();
    let path = ptsname(&terminal, []).unwrap();
    rustix::fs::chmod(&path, 0o666.into()).unwrap();
    server.cannot(&format!("os.open({path:?}, os.O_RDWR | os.O_NOCTTY)"));
}

fn keeps_what_is_its_own(server: &mut Intruder, setup: &Setup, dir: &str) {
    server.can("assert 'DATABASE_URL' not in os.environ and os.environ['ZONEMESH_TOKEN']");
    server.can("write(os.environ['ZONEMESH_DATA'] + '/save'); write(os.path.expanduser('~/.rc'))");
    server.can("read('/etc/passwd'); os.listdir('/'); write('/dev/null'); write('/dev/stdout')");
    server.can("write('new.log', 'new'); os.makedirs('new/deep'); write('new/deep/file', 'deep')");
    server
        .can("import shutil; shutil.copy2('new.log', 'new/copy'); os.rename('new/copy', 'moved')");
    for (name, text) in [("new.log", "new"), ("new/deep/file", "deep"), ("moved", "new")] {
        eventually_eq(|| setup.read(&format!("{dir}/{name}")), text);
    }
}

fn is_isolated(user: u32, lacks: &'static str) {
    let mut setup = Setup::new(user, lacks);
    setup.start();
    let mut servers = ["beside", "above", "apart"].map(|template| setup.server(template));
    let [beside, above, apart] = &mut servers;
    keeps_what_is_its_own(beside, &setup, "alpha");
    keeps_what_is_its_own(above, &setup, ".");
    keeps_what_is_its_own(apart, &setup, "game");
    apart.can("write(outer + '/saves/game')");
    apart.cannot("write(outer + '/home/.profile')");
    apart.cannot("read(alpha + '/state/instances/beside/save')");
    cannot_reach_the_process(apart, setup.pid_of("beside"));

    // What a server does with the files that were there reaches them, and nothing else does.
    beside.can("write('maps/town'); write('tmp', 'saved'); os.rename('tmp', 'world.sav')");
    beside.can("read('world.backup')");
    beside.cannot("read('peers.toml')");
    beside.cannot("write('keys/node')");
    beside.tries("write('tmp'); os.rename('tmp', 'peers.toml')");
    beside.tries("os.unlink('zonemesh'); write('zonemesh')");
    beside.can("os.unlink('old.log')");
    eventually("the log is gone", || !setup.path("alpha/old.log").exists());
    eventually_eq(|| setup.read("alpha/world.sav"), "saved");
    assert_eq!(setup.read("alpha/maps/town"), "changed");

    // The operator's commands put new files in the place of the old.
    let zonemesh = |arguments: &[&str]| {
        succeed(
            Command::new(setup.path("alpha/zonemesh"))
                .args(arguments)
                .current_dir(setup.path("alpha")),
        )
    };
    let key = write_keys(&setup.node().folder().join("betas"));
    zonemesh(&["peer", "add", "beta", "--key", &key]);
    zonemesh(&["backup", "new.backup"]);
    let rotate =
        "cp -a keys keys.new; mv keys keys.old; mv keys.new keys; sed -i s/was/is/ cupid.password";
    succeed(Command::new("sh").args(["-ec", rotate]).current_dir(setup.path("alpha")));

    let pids = ["beside", "above", "apart"].map(|template| setup.pid_of(template));
    setup.mesh["alpha"].kill();
    setup.start();
    eventually_eq(|| setup.node().instances().len(), 3);
    assert_eq!(["beside", "above", "apart"].map(|template| setup.pid_of(template)), pids);
    let node = setup.node().pid().as_raw_nonzero();
    for server in &mut servers {
        cannot_lift_the_isolation(server);
        cannot_reach_the_files(server, &setup);
        server.cannot("read(alpha + '/new.backup')");
        cannot_reach_the_process(server, node);
        if lacks != LANDLOCK && has_signal_scopes() {
            server.cannot(&format!("os.kill({node}, 0)"));
        }
    }

    drop(servers);
    eventually("all have ended", || setup.node().instances().is_empty());
    eventually("a new folder has moved in", || {
        setup.path("alpha/new").symlink_metadata().is_ok_and(|it| it.is_dir())
    });
    assert_eq!(setup.read("alpha/new/deep/file"), "deep");
    setup.server("beside").can("assert read('world.sav') + read('new/deep/file') == b'saveddeep'");
}

#[test]
#[ignore = "needs root, Landlock, user namespaces, python3, unshare and setpriv"]
fn a_server_has_its_files_again_although_the_nodes_folder_is_read_only() {
    for lacks in [LANDLOCK, NAMESPACES] {
        let mut setup = Setup::new(NOBODY, lacks);
        succeed(
            Command::new("install")
                .args(["-d", "-o", &NOBODY.to_string()])
                .arg(setup.path("alpha/state")),
        );
        std::os::unix::fs::chown(setup.path("alpha"), Some(ROOT), None).unwrap();
        setup.start();
        let mut server = setup.server("beside");
        server.can("write('server.log', 'first'); assert read('maps/town') == b'as it was'");
        cannot_reach_the_files(&mut server, &setup);
        drop(server);
        eventually("it has ended", || setup.node().instances().is_empty());
        setup.server("beside").can("assert read('server.log') == b'first'");
    }
}

/// Landlock governs signals from Linux 6.12.
fn has_signal_scopes() -> bool {
    let release =
        std::io::read_to_string(File::open("/proc/sys/kernel/osrelease").unwrap()).unwrap();
    Vec::from_iter(release.split(['.', '-']).take(2).map(|it| it.parse::<u32>().unwrap()))
        >= vec![6, 12]
}

macro_rules! isolated {
    ($($name:ident: $user:expr, $lacks:expr;)*) => {$(
        #[test]
        #[ignore = "needs root, Landlock, user namespaces, python3, unshare and setpriv"]
        fn $name() {
            is_isolated($user, $lacks);
        }
    )*};
}

isolated! {
    a_users_server_is_isolated_by_both_means: NOBODY, NOTHING;
    a_users_server_is_isolated_by_landlock_alone: NOBODY, NAMESPACES;
    a_users_server_is_isolated_by_namespaces_alone: NOBODY, LANDLOCK;
    roots_server_is_isolated_by_both_means: ROOT, NOTHING;
    roots_server_is_isolated_by_landlock_alone: ROOT, NAMESPACES;
    roots_server_is_isolated_by_namespaces_alone: ROOT, LANDLOCK;
}

#[test]
#[ignore = "needs root, python3, unshare and setpriv"]
fn with_neither_means_a_start_is_refused_unless_the_template_does_without() {
    for user in [ROOT, NOBODY] {
        let mut setup = Setup::new(user, "landlock,unshare");
        setup.start();
        let refusal = setup.try_to_start("beside");
        assert_eq!(refusal["error"], "start-failed", "{refusal}");
        assert!(refusal["message"].as_str().unwrap().contains("`isolate = false`"), "{refusal}");

        // What the other tests find refused is so by the isolation, and not by a slip of theirs.
        let mut free = setup.server("free");
        for secret in SECRETS {
            free.can(&format!("read(alpha + '/{secret}')"));
        }
        free.can(
            "read('/var/backups/zonemesh/alpha.backup'); read(f'/proc/{os.getppid()}/environ')",
        );
    }
}
