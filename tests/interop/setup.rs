//! `zonemesh setup` from an operator's machine, over real OpenSSH, to hosts that are namespaces.
//!
//! They have no systemd, so a script stands in for `systemctl`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::lan::{Lan, Namespace};
use crate::openssh::keygen;
use crate::programs::Running;
use crate::support::{BINARY, Host, Ran, code_blocks, eventually};

const NAMES: [&str; 5] = ["alpha", "beta", "gamma", "delta", "laptop"];

const SYSTEMCTL: &str = r#"#!/bin/sh
[ "$1" = start ] || exit 0
setsid flock -n /run/node zonemesh run --config /etc/zonemesh/peers.toml >>/run/log 2>&1 </dev/null &
"#;

struct Site {
    _servers: Vec<Running>,
    machines: [Namespace; 5],
    _lan: Lan,
    folder: Host,
}

impl Site {
    fn new() -> Self {
        let ((_lan, machines), folder) = (Lan::of(NAMES), Host::empty());
        let here = folder.folder().display().to_string();
        let host_key = keygen("ed25519", &folder.path("host_key"));
        keygen("ed25519", &folder.path("key"));
        folder.write("hosts", &_lan.names);
        folder.write("known", format!("* {host_key}\n"));
        let client =
            format!("IdentityFile {here}/key\nUserKnownHostsFile {here}/known\nBatchMode yes\n");
        folder.write("ssh_config", client + "Host fourth\nHostName delta.example.com\n");
        folder.write("systemctl", SYSTEMCTL);
        folder.set_mode("systemctl", 0o755);
        let programs = Path::new(BINARY).parent().unwrap().display();
        folder.write("sshd_config", format!(
            "HostKey {here}/host_key\nAuthorizedKeysFile {here}/key.pub\nStrictModes no\nPidFile none\n\
             SetEnv PATH={here}:{programs}:/usr/bin:/bin\n"
        ));
        let _servers = Vec::from_iter(NAMES[..4].iter().zip(&machines).map(|(name, machine)| {
            // Its own /etc is the folder NAME/etc, over this machine's. All its processes end with it.
            let boot = format!(
                "mkdir -p {name}/etc {name}/work {name}/lib
                 mount -t overlay overlay /etc -o lowerdir=/etc,upperdir={name}/etc,workdir={name}/work
                 mount --bind hosts /etc/hosts; mount --bind {name}/lib /var/lib
                 mount -t tmpfs none /run; mkdir /run/sshd
                 exec /usr/sbin/sshd -D -f {here}/sshd_config -E {here}/{name}/log"
            );
            let mut command = folder.here(Command::new("ip"));
            command.args(["netns", "exec", &machine.0, "unshare", "--pid", "--kill-child", "--mount-proc"]);
            Running::start(command.args(["sh", "-ec", &boot]).stdin(Stdio::null()))
        }));
        for name in &NAMES[..4] {
            let log =
                || fs::read_to_string(folder.path(&format!("{name}/log"))).unwrap_or_default();
            eventually("sshd listens", || log().contains("Server listening"));
        }
        Self { _servers, machines, _lan, folder }
    }

    fn on_the_laptop(&self, line: &str) -> Ran {
        let script = format!(
            "mount --bind hosts /etc/hosts; mount --bind ssh_config /etc/ssh/ssh_config
             zonemesh() {{ \"$0\" \"$@\"; }}\n{line}"
        );
        let mut command = self.folder.here(Command::new("ip"));
        command.args(["netns", "exec", &self.machines[4].0, "sh", "-ec", &script, BINARY]);
        Ran::of(command)
    }

    fn on(&self, name: &str, line: &str) -> String {
        self.on_the_laptop(&format!("ssh root@{name}.example.com sh -e <<'END'\n{line}\nEND")).ok()
    }
}

#[test]
#[ignore = "needs root, ip netns, mount, sshd and ssh"]
fn setup_makes_a_mesh_and_adds_a_host_and_names_what_fails() {
    let site = Site::new();
    let readme = code_blocks(include_str!("../../README.md"), "sh");
    let three = readme.iter().find(|block| block.starts_with("zonemesh setup")).unwrap().trim();

    let unreachable = site.on_the_laptop(&format!("{three} root@laptop.example.com"));
    unreachable.ends(1, &["root@laptop.example.com: cannot read its configuration", "refused"]);
    assert!(!site.folder.path("alpha/etc/zonemesh").exists());

    let printed = site.on_the_laptop(three).ok();
    assert!(printed.contains("The vault is on alpha, beta and gamma"), "{printed}");
    let catalogue = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/items.toml");
    for name in &NAMES[..3] {
        site.on(
            name,
            &format!(
                "cd /etc/zonemesh; cp {catalogue} .; echo \"# it's \\$HOME\" >>items.toml
             sed -i '1i items = \"items.toml\"' peers.toml; chmod 640 peers.toml; zonemesh reload"
            ),
        );
    }
    site.on("beta", r#"zonemesh call player-put '{"player":"ann","state":7}'"#);
    let secrets = || site.on("beta", "cat /etc/zonemesh/keys/*");
    let before = secrets();

    let too_few =
        site.on_the_laptop("zonemesh setup root@alpha.example.com root@delta.example.com");
    too_few.ends(1, &["root@alpha.example.com: it lists beta; name that host too"]);
    let four = format!("{three} --port 6022 delta=root@fourth");
    let printed = site.on_the_laptop(&four).ok();
    assert!(printed.contains("is now the node delta, at delta.example.com:6022"), "{printed}");
    assert!(!printed.contains("another catalogue") && printed.contains("\ndelta "), "{printed}");
    assert!(
        site.on("delta", r#"zonemesh call player-get '{"player":"ann"}'"#).contains(r#""state":7"#)
    );
    let items = |name| site.folder.read(&format!("{name}/etc/zonemesh/items.toml"));
    assert_eq!(items("delta"), items("alpha"));
    assert_eq!(site.folder.mode("delta/etc/zonemesh/peers.toml"), 0o640);

    assert!(site.on_the_laptop(&four).ok().starts_with("This node is alpha."));
    assert_eq!(secrets(), before);
    site.on("delta", "zonemesh init --address 10.0.0.4:6022");
    assert!(
        site.on_the_laptop(&four)
            .ok()
            .contains("root@beta.example.com: changed the address of delta")
    );
    site.on("delta", "rm /etc/zonemesh/keys/node*");
    site.on_the_laptop(&four).ends(1, &["root@fourth", "with a key that this host lacks"]);
}
