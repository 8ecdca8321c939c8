//! `zonemesh restart`: rolling a template's new build out.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{bail, ensure};
use futures_util::StreamExt;
use futures_util::stream::iter;
use serde_json::json;

use super::drain::milliseconds;
use super::operator::{self, exchange};
use super::output::{counted, plain, print};
use crate::client::{Connection, Request};
use crate::model::{NodeName, TemplateName, WorldName};
use crate::wire::instances::{Instance, Listed, Restarted, Started, State};
use crate::wire::status::{Route, Status};

/// The worlds that are replaced at a time, once one has shown that the build starts.
const AT_ONCE: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The template whose program has changed
    template: TemplateName,
    /// Stop old instances that still have players after this long
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = milliseconds)]
    deadline: u32,
    /// Only the instances on this node [default: on all]
    #[arg(long, value_name = "NAME")]
    node: Option<NodeName>,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    operator::change(config, async |connection, _| {
        let replaced = replace_worlds(&connection, args).await?;
        restart_the_rest(&connection, args, &replaced).await
    })
}

/// Returns the worlds that have a successor. Stops at a build that does not get ready.
async fn replace_worlds(node: &Connection, args: &Args) -> anyhow::Result<BTreeSet<WorldName>> {
    let request = json!({"template": args.template, "node": args.node});
    let Listed { mut instances } =
        exchange(node, "instance-list", request).await?.into_result()?.parse()?;
    instances.retain(|instance| instance.state == State::Running && instance.replaceable);
    // The fewest players try the new build first.
    instances.sort_by_key(|instance| instance.online);
    let (total, mut replaced) = (instances.len(), BTreeSet::new());
    let (first, others) = instances.split_at(total.min(1));
    for batch in [first].into_iter().chain(others.chunks(AT_ONCE)) {
        let restart = async |old: &Instance| {
            let request = json!({"world": old.world, "deadline": args.deadline});
            (old.world.clone(), old.online, node.send(Request::new("world-restart", request)).await)
        };
        let (mut replies, mut failure) = (iter(batch).map(restart).buffer_unordered(AT_ONCE), None);
        while let Some((world, online, reply)) = replies.next().await {
            match reply?.into_result() {
                Ok(reply) => {
                    let (Started { node, .. }, shown) = (reply.parse()?, plain(world.as_str()));
                    let (players, done) = (counted(online as u64, "player"), replaced.len() + 1);
                    print(format!(
                        "[{done}/{total}] {shown}: the new build on {node} takes over {players}"
                    ))?;
                    replaced.insert(world);
                }
                // It has stopped by itself meanwhile.
                Err(refusal) if ["no-such-world", "not-allowed"].contains(&&*refusal.code) => {}
                Err(refusal) => failure = Some((world, refusal)),
            }
        }
        if let Some((world, refusal)) = failure {
            let old = counted((total - replaced.len()) as u64, "world");
            let cause = String::from_iter(refusal.to_string().lines().map(|it| plain(it) + "\n"));
            bail!("{world} has no successor: {cause}the old build runs on in {old}");
        }
    }
    Ok(replaced)
}

/// Warm, private and unmodified servers can only stop.
async fn restart_the_rest(
    connection: &Connection,
    Args { template, deadline, node }: &Args,
    except: &BTreeSet<WorldName>,
) -> anyhow::Result<()> {
    let notice = humantime::format_duration(Duration::from_millis((*deadline).into()));
    let status: Status =
        exchange(connection, "mesh-status", json!({})).await?.into_result()?.parse()?;
    let nodes = status.nodes.iter().filter(|it| node.as_ref().is_none_or(|n| *n == it.name));
    let (mut hosts, mut missed) = (0, Vec::new());
    for node in nodes {
        let request = json!({"template": template, "node": node.name, "deadline": deadline, "except": except});
        match connection.send(Request::new("template-restart", request)).await?.into_result() {
            Ok(reply) => {
                let Restarted { stopped, warned } = reply.parse()?;
                hosts += 1;
                if stopped + warned > 0 || except.is_empty() {
                    print(format!(
                        "{}: {stopped} stopped now, {warned} in use and stopped within {notice}",
                        node.name
                    ))?;
                }
            }
            Err(refusal) if refusal.code == "no-such-template" => {}
            Err(_) if node.route == Route::Down => missed.push(format!("{} is down", node.name)),
            Err(refusal) => missed.push(format!("{}: {}", node.name, plain(refusal))),
        }
    }
    if !missed.is_empty() {
        bail!("not restarted everywhere: {}; repeat it with --node", missed.join(", "));
    }
    ensure!(hosts > 0, "no such node runs a template named {template}");
    Ok(())
}
