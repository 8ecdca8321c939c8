//! `zonemesh instances` and `logs`: the game servers that the mesh has started.

use std::path::Path;
use std::time::Duration;

use anstream::eprintln;
use serde_json::json;
use serde_json::value::RawValue;

use super::operator;
use super::output::{json_line, plain, print, table};
use crate::host::process::Clock;
use crate::model::{NodeName, TemplateName, WorldName};
use crate::wire::instances::{Instance, Listed, Log};

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only the instances of this template
    template: Option<TemplateName>,
    /// Only the instances on this node
    #[arg(long, value_name = "NAME")]
    node: Option<NodeName>,
    /// Print the reply to instance-list
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct LogArgs {
    /// The instance's world
    world: WorldName,
    /// How many of the last lines to print
    #[arg(long, short = 'n', value_name = "COUNT", default_value = "200")]
    lines: usize,
    /// The node that ran it, if it has ended and that was not this one
    #[arg(long, value_name = "NAME")]
    node: Option<NodeName>,
}

pub fn list(config: &Path, args: ListArgs) -> anyhow::Result<()> {
    let request = json!({"template": args.template, "node": args.node});
    let reply: Box<RawValue> = operator::ask(config, "instance-list", request)?;
    if args.json {
        return print(json_line(reply.get()));
    }
    let Listed { instances } = serde_json::from_str(reply.get())?;
    if instances.is_empty() {
        return print("No instance is running.");
    }
    let heading = ["WORLD", "TEMPLATE", "NODE", "STATE", "PLAYERS", "PORT", "PID", "AGE"];
    print(table(heading, instances.iter().map(row)))
}

fn row(instance: &Instance) -> [String; 8] {
    let age = Duration::from_secs(Clock::wall().0.saturating_sub(instance.started.0) / 1000);
    [
        instance.world.as_str().into(),
        instance.template.to_string(),
        instance.node.to_string(),
        instance.state.as_str().into(),
        instance.online.to_string(),
        instance.port.to_string(),
        instance.pid.to_string(),
        humantime::format_duration(age).to_string(),
    ]
}

pub fn logs(config: &Path, args: LogArgs) -> anyhow::Result<()> {
    let request = json!({"world": args.world, "lines": args.lines, "node": args.node});
    let Log { node, file, text } = operator::ask(config, "instance-log", request)?;
    eprintln!("{} on {node}:", plain(file));
    text.lines().try_for_each(|line| print(plain(line.replace('\t', "    "))))
}
