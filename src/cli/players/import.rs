//! `zonemesh players import`: the whole file is checked before the first player is sent.
//!
//! What was checked waits in a temporary file, so the input may be a pipe, and may be of any size.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;

use super::{is_standard, line};
use crate::cli::operator;
use crate::cli::output::{counted, plain, print, progress_bar};
use crate::cli::typed::Notes;
use crate::client::{self, Connection};
use crate::model::limits::FRAME_BYTES;
use crate::wire::request::PlayerPut;

/// Requests on their way at once, so that many share one sync of the vault's disk.
const IN_FLIGHT: usize = 32;
const SPOOL_FAILED: &str = "cannot use the temporary folder; make room there, or set TMPDIR";

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines as `players export` writes them, or - for standard input
    file: PathBuf,
    /// Only check the file
    #[arg(long)]
    dry_run: bool,
}

/// A line's number, and the request that it comes to.
type Checked = (u64, PlayerPut);

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let shown = args.file.display();
    let input: Box<dyn Read> = match is_standard(&args.file) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(&args.file).with_context(|| format!("cannot read {shown}"))?),
    };
    let checked = check(BufReader::new(input));
    let (spool, players) = checked.with_context(|| format!("nothing was imported from {shown}"))?;
    if args.dry_run {
        return print(format!("{shown} has {}, and no fault", counted(players, "player")));
    }
    let skipped =
        operator::session(config, async |connection, _| send(&connection, spool, players).await)?;
    print(format!("imported {}", counted(players - skipped, "player")))?;
    ensure!(skipped == 0, "{} had to be skipped; see above", counted(skipped, "player"));
    Ok(())
}

fn check(mut input: impl BufRead) -> anyhow::Result<(File, u64)> {
    let mut spool = BufWriter::new(tempfile::tempfile().context(SPOOL_FAILED)?);
    let (mut ids, mut names, mut text) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut notes = Notes::default();
    for number in 1_u64.. {
        text.clear();
        let bytes = input.by_ref().take(FRAME_BYTES as u64).read_until(b'\n', &mut text)?;
        if bytes == 0 {
            break;
        }
        ensure!(bytes < FRAME_BYTES, "line {number} is too long for one player; write one a line");
        let read = line::read(&text, &mut notes);
        let Some(put) = read.map_err(|e| anyhow!("line {number}: {}", plain(format!("{e:#}"))))?
        else {
            continue;
        };
        if let Some(first) = ids.insert(put.player.clone(), number) {
            bail!("line {number}: player {} is on line {first} too; keep one", put.player);
        }
        // An export may have two spellings of one name. The vault knows if they may keep them.
        if let Some(name) = &put.name
            && let Some(first) = names.insert(name.caseless(), number)
        {
            bail!("line {number}: the name {name} is on line {first} too; change one");
        }
        serde_json::to_writer(&mut spool, &(number, put)).context(SPOOL_FAILED)?;
    }
    ensure!(!ids.is_empty(), "it has no players");
    notes.print();
    spool.flush().and_then(|()| spool.rewind()).context(SPOOL_FAILED)?;
    Ok((spool.into_parts().0, ids.len() as u64))
}

/// Returns the number of players that the vault would not take.
async fn send(node: &Connection, spool: File, players: u64) -> anyhow::Result<u64> {
    let progress = progress_bar("importing", players);
    let lines = serde_json::Deserializer::from_reader(BufReader::new(spool)).into_iter();
    let requests = stream::iter(lines).map(async |line: serde_json::Result<Checked>| {
        let (number, put) = line.context(SPOOL_FAILED)?;
        anyhow::Ok((number, node.call("player-put", &put).await, put.player))
    });
    let (mut replies, mut skipped) = (requests.buffered(IN_FLIGHT), 0);
    while let Some(reply) = replies.next().await {
        let (number, reply, player) = reply?;
        progress.inc(1);
        let why = match reply {
            Ok(IgnoredAny) => continue,
            Err(client::Error::Refused(refusal)) if refusal.code == "already-online" => {
                "they are online; kick them or wait, and import their line again".into()
            }
            Err(client::Error::Refused(refusal)) if refusal.code == "name-taken" => {
                plain(refusal.message)
            }
            Err(error) => bail!(
                "the import stopped at line {number}, and may be run again: {}",
                operator::failure(error)
            ),
        };
        skipped += 1;
        progress.suspend(|| eprintln!("skipped line {number}, player {player}: {why}"));
    }
    Ok(skipped)
}
