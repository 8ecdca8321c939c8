//! The metrics, and the samples in docs/monitoring.md, as Prometheus and curl take them.

use std::fs::File;
use std::process::Command;

use crate::programs::succeed;
use crate::support::{BINARY, Host, Mesh, Web, code_blocks};

const PAGE: &str = include_str!("../../docs/monitoring.md");

/// A peer and the vault go down after five minutes.
const OUTAGE: &str = r#"
rule_files: [zonemesh.rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'zonemesh_peer_up{instance="a",peer="beta"}', values: 1x4 0x20 }
      - { series: 'zonemesh_vault_up{instance="a"}', values: 1x4 0x20 }
      - { series: 'zonemesh_vault_spare_copies{instance="a"}', values: 1x4 0x20 }
    promql_expr_test:
      - { eval_time: 4m, expr: ALERTS, exp_samples: [] }
      - eval_time: 20m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="ZonemeshPeerDown"}', value: 1 }
          - { labels: '{alertname="ZonemeshVaultDown"}', value: 1 }
          - { labels: '{alertname="ZonemeshNoSpareCopy"}', value: 1 }
"#;

fn promtool(host: &Host, arguments: &[&str]) -> Command {
    let mut command = host.here(Command::new("promtool"));
    command.args(arguments);
    command
}

#[test]
#[ignore = "needs promtool"]
fn promtool_finds_no_fault_in_the_metrics() {
    let (_mesh, web) = Web::start(Mesh::plan(&["alpha", "beta"]));
    let (host, metrics) = (Host::empty(), web.get("/metrics").body);
    assert!(metrics.contains(r#"zonemesh_peer_up{peer="beta"} 1"#), "{metrics}");
    host.write("metrics", metrics);
    let metrics = File::open(host.path("metrics")).unwrap();
    assert_eq!(succeed(promtool(&host, &["check", "metrics"]).stdin(metrics)), "");
}

#[test]
#[ignore = "needs promtool"]
fn the_documented_rules_are_valid_and_fire_in_an_outage() {
    let [config, rules] = code_blocks(PAGE, "yaml")[..] else { panic!("expected two samples") };
    let host = Host::empty();
    host.write("prometheus.yml", config);
    host.write("zonemesh.rules.yml", rules);
    host.write("outage.yml", OUTAGE);
    succeed(&mut promtool(&host, &["check", "rules", "--lint-fatal", "zonemesh.rules.yml"]));
    succeed(&mut promtool(&host, &["check", "config", "prometheus.yml"]));
    succeed(&mut promtool(&host, &["test", "rules", "outage.yml"]));
}

#[test]
#[ignore = "needs curl"]
fn the_documented_commands_work() {
    let (mesh, web) = Web::start(Mesh::plan(&["alpha"]));
    let _forest = mesh["alpha"].world("Red Forest");
    let script = code_blocks(PAGE, "sh").concat();
    let script = script.replace("127.0.0.1:5080", &web.address().to_string());
    let mut shell = Command::new("sh");
    shell.current_dir(mesh["alpha"].folder()).env("no_proxy", "*");
    let script = format!("zonemesh() {{ \"$0\" --config peers.toml \"$@\"; }}\n{script}");
    let printed = succeed(shell.args(["-ec", &script, BINARY]));
    for part in ["/#console.", r#""faults":[]"#, r#""world":"Red Forest""#] {
        assert!(printed.contains(part), "no {part} in {printed}");
    }
}
