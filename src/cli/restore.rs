//! `zonemesh restore`: the vault of a stopped node from a backup, and what happens next.

use std::path::{Path, PathBuf};

use super::output::{counted, print};
use crate::config::Config;
use crate::host::backup::{self, Archive, Scope};
use crate::host::stamp;

#[derive(clap::Args)]
pub struct Args {
    /// A backup, from any node of this mesh
    file: PathBuf,
    /// Take the whole mesh back to the backup, even if other nodes have newer data
    #[arg(long, conflicts_with = "only")]
    go_back: bool,
    /// Leave node.db as it is, and so this node's running game servers
    #[arg(long, value_name = "STORE", value_parser = ["vault"])]
    only: Option<String>,
}

pub fn run(path: &Path, args: Args) -> anyhow::Result<()> {
    let config = Config::load(path)?;
    let scope = match (args.go_back, args.only) {
        (true, _) => Scope::Mesh,
        (false, None) => Scope::Host,
        (false, Some(_)) => Scope::Vault,
    };
    let mut archive = Archive::open(&args.file)?;
    let restored = backup::restore(&config, &mut archive, scope)?;
    print(format!(
        "restored into {}, from the backup of {} taken at {}: {}",
        config.state.display(),
        archive.manifest.node,
        stamp::readable(archive.manifest.taken),
        counted(restored.players, "player")
    ))?;
    restored.kept.iter().try_for_each(print)?;
    print(match scope {
        _ if config.peers.is_empty() => "Start the node.",
        Scope::Mesh => "Start the node. Every player is evicted, and the whole mesh goes back.",
        _ if config.database.is_some() => "Start the node. It serves once every listed node is up.",
        _ => {
            "Start the node. If another node still has the vault, that newer copy is used, and this \
             one is set aside; to go back all the same, restore with `--go-back`."
        }
    })
}
