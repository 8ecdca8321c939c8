//! The unit files, as systemd's own tools judge them. `.ci/installs` tests the Debian package.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::programs::succeed;
use crate::support::{BINARY, Mesh, code_blocks};

const UNITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/systemd");

#[test]
#[ignore = "needs systemd-analyze"]
fn every_unit_passes_verify_without_a_remark() {
    let folder = tempfile::tempdir().unwrap();
    let mut verify = Command::new("systemd-analyze");
    verify.args(["verify", "--man=no"]);
    for unit in fs::read_dir(UNITS).unwrap().map(|entry| entry.unwrap().path()) {
        if unit.extension().is_some_and(|kind| kind == "sysusers" || kind == "tmpfiles") {
            continue;
        }
        // `verify` insists on finding the program, which is not installed here.
        let text = fs::read_to_string(&unit).unwrap();
        let text = ["ExecStart", "ExecReload"].iter().fold(text, |text, key| {
            text.replace(&format!("{key}=zonemesh "), &format!("{key}={BINARY:?} "))
        });
        let copy = folder.path().join(unit.file_name().unwrap());
        fs::write(&copy, text).unwrap();
        verify.arg(copy);
    }
    let remarks = succeed(&mut verify);
    assert!(!remarks.contains("zone"), "{remarks}");
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_sandboxes_are_rated_three_or_lower() {
    for unit in ["zonemesh.service", "zonemesh-backup.service"] {
        // The threshold is in tenths.
        let arguments = ["security", "--offline=true", "--threshold=30"];
        succeed(Command::new("systemd-analyze").args(arguments).arg(Path::new(UNITS).join(unit)));
    }
}

#[test]
#[ignore = "needs systemd-socket-activate"]
fn the_first_zone_to_connect_starts_a_node_that_systemd_holds_the_port_for() {
    let mut mesh = Mesh::plan(&["alpha"]).build();
    let node = &mut mesh["alpha"];
    let mut activate = Command::new("systemd-socket-activate");
    activate.arg(format!("--listen={}", node.address()));
    activate.args([BINARY, "run", "--config"]).arg(node.config());
    node.spawn_with(activate);
    node.wait_for_log("Listening on");
    assert!(!node.state().exists());
    node.world("Forest");
}

#[test]
#[ignore = "needs root, unshare, setpriv and systemd's programs"]
fn the_documented_install_by_hand_gives_the_units_user_a_sound_configuration() {
    let (_, by_hand) = include_str!("../../docs/systemd.md").split_once("## Without").unwrap();
    let install = code_blocks(by_hand, "sh")[0];
    let checkout = tempfile::tempdir().unwrap();
    let release = checkout.path().join("target/dist");
    fs::create_dir_all(&release).unwrap();
    symlink(BINARY, release.join("zonemesh")).unwrap();
    symlink(UNITS, checkout.path().join("systemd")).unwrap();
    // In a mount namespace of its own, and on a copy of /etc, so the host stays as it is.
    let script = format!(
        "cp -a /etc etc
         rm -rf etc/zonemesh
         mount --bind etc /etc
         mount -t tmpfs tmpfs /usr/local/bin
         mount -t tmpfs tmpfs /var
         {install}
         systemd-analyze verify --man=no /etc/systemd/system/zonemesh.service
         cd /
         setpriv --reuid zonemesh --regid zonemesh --clear-groups zonemesh check"
    );
    let mut shell = Command::new("unshare");
    shell
        .current_dir(&checkout)
        .env("SYSTEMD_OFFLINE", "1")
        .env("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    let printed = succeed(shell.args(["--mount", "sh", "-ec", &script]));
    assert!(!printed.contains("warning"), "{printed}");
}
