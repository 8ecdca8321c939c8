//! `zonemesh shared export`: the same pages, from the vault or from a backup with no node at all.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use serde_json::json;

use super::Counts;
use crate::cli::lines::{SHARED_FORMAT, Sink};
use crate::cli::operator;
use crate::cli::output::plain;
use crate::host::backup::Contents;
use crate::host::process::block_on;
use crate::wire::shared::{FORMAT, SharedExport, SharedPage};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Read this backup, or the vault.db in this folder, and not the running mesh
    #[arg(long, value_name = "BACKUP")]
    from: Option<PathBuf>,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let mut sink = Sink::open(&args.file)?;
    let counts = match &args.from {
        Some(backup) => {
            let contents = Contents::of(backup)?;
            block_on(write(&mut sink, async |SharedExport { after }| {
                contents.shared(after.as_deref())?.map_err(|no| anyhow!(plain(no.message)))
            }))?
        }
        None => operator::session(config, async |node, _| {
            let page = async |d| node.call("shared-export", d).await.map_err(operator::failure);
            write(&mut sink, page).await
        })?,
    };
    sink.finish(&counts.to_string()).map(drop)
}

async fn write(
    sink: &mut Sink,
    page: impl AsyncFn(SharedExport) -> anyhow::Result<SharedPage>,
) -> anyhow::Result<Counts> {
    sink.put(&json!({SHARED_FORMAT: FORMAT}).to_string())?;
    sink.expect(None);
    let (mut counts, mut after) = (Counts::default(), None);
    loop {
        let SharedPage { entries, next } = page(SharedExport { after }).await?;
        for entry in &entries {
            counts.add(entry);
            sink.put(&serde_json::to_string(entry)?)?;
        }
        if next.is_none() {
            return Ok(counts);
        }
        after = next;
    }
}
