//! `zonemesh backup`: the whole game in one file, whether the node runs or not.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anstream::eprintln;

use super::output::{counted, print};
use crate::config::Config;
use crate::host::backup::{self, Written};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write; with --keep, the folder
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Write a dated backup into a folder, and remove all but this node's last N there
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
}

pub fn run(config: &Path, args: Args) -> anyhow::Result<()> {
    let config = Config::load(config)?;
    let Some(keep) = args.keep else {
        return report(&args.path, &backup::write(&config, &args.path)?);
    };
    let dated = match backup::write_dated(&config, &args.path, keep) {
        // The package's timer runs on every host.
        Err(error @ backup::Error::NoCopy) => return print(error),
        dated => dated?,
    };
    report(&dated.path, &dated.written)?;
    for old in &dated.spared {
        print(format!("kept {}: it may have another vault; remove it yourself", old.display()))?;
    }
    dated.removed.iter().try_for_each(|old| print(format!("removed {}", old.display())))
}

fn report(path: &Path, written: &Written) -> anyhow::Result<()> {
    if written.is_unadopted {
        eprintln!(
            "warning: the mesh has not accepted this vault.db as its vault, so keep the earlier \
             backups; see `zonemesh status`"
        );
    } else if written.is_behind {
        eprintln!(
            "warning: this node's copy of the vault is behind, so the backup lacks the latest \
             changes; take another once `zonemesh status` is well, or on another node"
        );
    }
    if let Some(cause) = &written.unlisted {
        eprintln!(
            "warning: the state folder cannot be written ({cause}), so game servers may be able \
             to read this backup; move it off this host"
        );
    }
    print(format!("wrote {}: {}", path.display(), counted(written.players, "player")))
}
