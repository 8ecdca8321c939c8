//! The vault in a Galera cluster of three, on loopback.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// A state transfer by `cp`, since Galera's own scripts may listen on every address. The two sides
/// tell each other the joiner's folder and the donor's position in files.
const TRANSFER: &str = r#"#!/bin/sh -e
for word; do
    case $last in --role) role=$word;; --datadir) data=$word;; esac
    last=$word
done
await() { timeout 30 sh -c 'until grep -qs : "$0"; do sleep 0.1; done' "$1"; cat "$1"; rm "$1"; }
if [ $role = joiner ]; then
    echo "$data" > SHARED/joiner
    echo "ready 127.0.0.1"
    await SHARED/position
else
    cd "$data"
    echo "flush tables"
    position=$(await tables_flushed)
    cp -r ibdata1 ib_logfile0 aria_log* mysql game "$(cat SHARED/joiner)"
    echo continue
    echo "$position" > SHARED/position
    echo "done $position"
fi
"#;

struct Cluster {
    members: [MariaDb; 3],
    _ports: [[Port; 2]; 3],
}

fn figure(member: &MariaDb, name: &str) -> String {
    member.sql(&format!("SHOW STATUS LIKE '{name}'")).split('\t').nth(1).unwrap().into()
}

impl Cluster {
    fn start() -> Self {
        let mut members = [(); 3].map(|()| MariaDb::start_as(None));
        let ports = [(); 3].map(|()| [Port::reserve(), Port::reserve()]);
        let all = ports.each_ref().map(|[group, _]| group.address().to_string()).join(",");
        let shared = members[0].folder().display().to_string();
        for (number, (member, [group, transfer])) in members.iter_mut().zip(&ports).enumerate() {
            let (group, transfer) = (group.address(), transfer.address());
            let script = member.folder().join("wsrep_sst_copy");
            fs::write(&script, TRANSFER.replace("SHARED", &shared)).unwrap();
            fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
            member.options = vec![
                "--wsrep-on=ON".into(),
                "--wsrep-provider=/usr/lib/galera/libgalera_smm.so".into(),
                "--wsrep-sst-method=copy".into(),
                "--binlog-format=ROW".into(),
                format!("--wsrep-cluster-address=gcomm://{all}"),
                format!("--wsrep-node-address={group}"),
                format!(
                    "--wsrep-provider-options=gmcast.listen_addr=tcp://{group};\
                     ist.recv_addr={transfer};gcache.size=16M"
                ),
            ];
            member.options.extend((number == 0).then(|| "--wsrep-new-cluster".into()));
            member.restart();
            eventually_eq(|| figure(member, "wsrep_local_state_comment"), "Synced");
        }
        assert_eq!(figure(&members[0], "wsrep_cluster_size"), "3");
        Self { members, _ports: ports }
    }

    fn url(&self, order: &[usize]) -> String {
        let hosts = order.iter().map(|member| self.members[*member].address().to_string());
        database_url(Vec::from_iter(hosts).join(","))
    }

    /// The vault's node prefers the first member, and its standby the second.
    fn mesh(&self) -> Mesh {
        let mut mesh = Mesh::plan(&["alpha", "beta", "gamma"]).timeout("handshake", "2s").build();
        mesh.use_database(&self.url(&[0, 1, 2]), &["beta"]);
        mesh["beta"].write_database_url(&self.url(&[1, 2, 0]));
        mesh["alpha"].start();
        mesh["gamma"].start();
        wait_for_host(&mesh, "alpha");
        mesh.start_all();
        mesh
    }
}

fn wait_for_host(mesh: &Mesh, host: &str) {
    eventually_eq(|| mesh["gamma"].operator().status()["vault_host"].take(), host);
}

/// Each of some players counts one more visit, however long the vault is away.
fn visit(zone: &mut Zone, visits_so_far: u64) {
    for player in 0..5 {
        let login = eventually_some("a login", || {
            Some(zone.call("login", json!({"player": player}))).filter(|it| it["status"] == true)
        });
        assert_eq!(login["state"].as_u64().unwrap_or(0), visits_so_far, "{login}");
        assert_ne!(login["recovered"], true);
        zone.ok("logout", Player::of(&login).with(json!({"state": visits_so_far + 1})));
    }
}

fn play_on_after(harm: impl FnOnce(&mut MariaDb)) {
    let mut cluster = Cluster::start();
    let mesh = cluster.mesh();
    let mut forest = mesh["gamma"].world("Forest");
    (0..3).for_each(|visits| visit(&mut forest, visits));
    // The last logouts are still on their way.
    harm(&mut cluster.members[0]);
    (3..6).for_each(|visits| visit(&mut forest, visits));
    let states = "SELECT GROUP_CONCAT(state) FROM game.zonemesh_players WHERE resting";
    eventually_eq(|| cluster.members[2].sql(states), "6,6,6,6,6");
    assert_eq!(figure(&cluster.members[2], "wsrep_cluster_size"), "2");
    assert_eq!(forest.status()["quarantined"], 0);
}

#[test]
#[ignore = "needs Galera"]
fn nothing_is_lost_with_the_member_in_use_killed() {
    play_on_after(MariaDb::kill);
}

#[test]
#[ignore = "needs Galera"]
fn nothing_is_lost_with_the_member_in_use_frozen() {
    play_on_after(|member| member.signal(Signal::STOP));
}

#[test]
#[ignore = "needs Galera"]
fn a_standby_takes_over_on_another_member_and_every_transaction_is_certified() {
    let cluster = Cluster::start();
    let mesh = cluster.mesh();
    let mut forest = mesh["gamma"].world("Forest");
    visit(&mut forest, 0);
    mesh["alpha"].freeze();
    wait_for_host(&mesh, "beta");
    visit(&mut forest, 1);
    mesh["alpha"].thaw();
    mesh.settle();
    visit(&mut forest, 2);

    let certified = || figure(&cluster.members[1], "wsrep_replicated").parse::<u64>().unwrap();
    let before = certified();
    (0..100).for_each(|_| drop(forest.ok("player-lookup", json!({"player": 0}))));
    assert!(certified() >= before + 100);
}

#[test]
#[ignore = "needs Galera"]
fn a_backup_from_a_member_that_lags_has_all_and_can_be_restored() {
    let cluster = Cluster::start();
    let mut mesh = Mesh::plan(&["alpha"]).build();
    mesh.use_database(&cluster.url(&[0]), &[]);
    mesh.start_all();
    let (alpha, late) = (&mut mesh["alpha"], &cluster.members[2]);
    let mut forest = alpha.world("Forest");
    alpha.write_database_url(&cluster.url(&[2]));
    let sleepers = "SELECT id FROM information_schema.processlist WHERE info = 'SELECT SLEEP(4)'";
    thread::scope(|scope| {
        scope.spawn(|| late.sql("FLUSH TABLES WITH READ LOCK; SELECT SLEEP(4)"));
        eventually("the member applies nothing", || !late.sql(sleepers).is_empty());
        alpha.rest(&mut forest, "ann", json!(1));
        assert!(alpha.cli(&["backup", "now"]).ok().contains(": 1 player"));
    });

    assert!(alpha.terminate().success());
    alpha.cli(&["restore", "now", "--only", "vault"]).ok();
    alpha.start();
    eventually("the vault is adopted", || {
        alpha.cli(&["vault", "adopt", "--yes"]).status == Some(0)
    });
    assert_eq!(alpha.world("Cave").ok("login", json!({"player": "ann"}))["state"], 1);
}
