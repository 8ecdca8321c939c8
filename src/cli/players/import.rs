//! `zonemesh players import`: the whole file is checked before the first player is sent.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{bail, ensure};
use futures_util::{StreamExt, stream};

use super::line;
use crate::cli::lines::Spool;
use crate::cli::operator;
use crate::cli::output::{counted, plain, print, progress_bar};
use crate::cli::support::movements;
use crate::cli::typed::Notes;
use crate::client::{self, Connection};
use crate::wire::request::PlayerPut;
use crate::wire::support::PlayerStored;

/// Requests on their way at once, so that many share one sync of the vault's disk.
const IN_FLIGHT: usize = 32;
const SAMPLE: &str = r#"{"player":"7","state":{"gold":3}}"#;

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines as `players export` writes them, or - for standard input
    file: PathBuf,
    /// Only check the file
    #[arg(long)]
    dry_run: bool,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let mut spool = check(&args.file)?;
    let (shown, players) = (args.file.display(), spool.count);
    if args.dry_run {
        return print(format!("{shown} has {}, and no fault", counted(players, "player")));
    }
    let (skipped, left_out) = operator::change(config, async |node, _| {
        let first = send(&node, &mut spool, None).await?;
        if first.incomplete.is_empty() {
            return Ok((first.skipped, 0));
        }
        // An item that was with someone else may have been freed by a later line.
        let second = send(&node, &mut spool, Some(&first.incomplete)).await?;
        Ok((first.skipped + second.skipped, second.left_out))
    })?;
    let without = match left_out {
        0 => String::new(),
        count => format!(", without {} that others have", counted(count, "item")),
    };
    print(format!("imported {}{without}", counted(players - skipped, "player")))?;
    ensure!(skipped == 0, "{} had to be skipped; see above", counted(skipped, "player"));
    Ok(())
}

pub fn check(file: &Path) -> anyhow::Result<Spool<PlayerPut>> {
    let (mut ids, mut names, mut notes) = (HashMap::new(), HashMap::new(), Notes::default());
    let spool = Spool::fill(file, SAMPLE, |line| {
        let put = line::read(&line, &mut notes)?;
        if let Some(first) = ids.insert(put.player.clone(), line.number) {
            bail!("player {} is on line {first} too; keep one", put.player);
        }
        // An export may have two spellings of one name. The vault knows if they may keep them.
        if let Some(name) = &put.name
            && let Some(first) = names.insert(name.caseless(), line.number)
        {
            bail!("the name {name} is on line {first} too; change one");
        }
        Ok(Some(put))
    })?;
    ensure!(spool.count > 0, "nothing was imported from {}: it has no players", file.display());
    notes.print();
    Ok(spool)
}

#[derive(Default)]
struct Pass {
    /// The players that the vault would not take.
    skipped: u64,
    /// The items that were left out, because someone else has them.
    left_out: u64,
    /// The numbers of their lines.
    incomplete: BTreeSet<u64>,
}

/// Sends all lines, or some `again`. Only then is an item that is left out worth a word.
async fn send(
    node: &Connection,
    spool: &mut Spool<PlayerPut>,
    again: Option<&BTreeSet<u64>>,
) -> anyhow::Result<Pass> {
    let progress = progress_bar("importing", again.map_or(spool.count, |lines| lines.len() as u64));
    let requests = stream::iter(spool.lines(again)?).map(async |line| {
        let (number, put) = line?;
        anyhow::Ok((number, node.call("player-put", &put).await, put.player))
    });
    let (mut replies, mut pass) = (requests.buffered(IN_FLIGHT), Pass::default());
    while let Some(reply) = replies.next().await {
        let (number, reply, player) = reply?;
        progress.inc(1);
        let why = match reply {
            Ok(PlayerStored { elsewhere }) => {
                pass.incomplete.extend((!elsewhere.is_empty()).then_some(number));
                pass.left_out += elsewhere.len() as u64;
                for item in elsewhere.iter().filter(|_| again.is_some()) {
                    let [what, _, owner] = movements::cells(item).map(plain);
                    let note = format!("left out {what}, which {owner} has");
                    progress.suspend(|| eprintln!("line {number}, player {player}: {note}"));
                }
                continue;
            }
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
        pass.skipped += 1;
        progress.suspend(|| eprintln!("skipped line {number}, player {player}: {why}"));
    }
    Ok(pass)
}
