//! `zonemesh players export`: from the vault a page at a time, or from a backup with no node at all.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use indicatif::ProgressBar;
use serde_json::json;

use super::{is_standard, line};
use crate::cli::operator;
use crate::cli::output::{counted, json_line, print, progress_bar};
use crate::client::Connection;
use crate::host::backup::Players;
use crate::host::scratch::WholeFile;
use crate::model::PlayerId;
use crate::wire::reply::{Exported, StoredPlayer};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Read this backup, or the vault.db in this folder, and not the running mesh
    #[arg(long, value_name = "BACKUP")]
    from: Option<PathBuf>,
    /// Only this player; may be given several times
    #[arg(long = "player", value_name = "ID")]
    players: Vec<PlayerId>,
}

pub fn run(config: &Path, mut args: Args) -> anyhow::Result<()> {
    args.players.sort();
    args.players.dedup();
    let is_same =
        |a: &Path, b: &Path| a.canonicalize().is_ok_and(|a| b.canonicalize().ok() == Some(a));
    if args.from.as_ref().is_some_and(|backup| is_same(backup, &args.file)) {
        bail!("the export would replace the backup that it is read from; name another file");
    }
    let mut sink = Sink::open(args.file)?;
    match &args.from {
        Some(backup) => from_backup(backup, &args.players, &mut sink)?,
        None => operator::session(config, async |connection, _| {
            from_vault(&connection, &args.players, &mut sink).await
        })?,
    }
    sink.finish()
}

async fn from_vault(node: &Connection, only: &[PlayerId], sink: &mut Sink) -> anyhow::Result<()> {
    for player in only {
        let reply = node.call("player-get", json!({"player": player})).await;
        sink.put(&reply.map_err(operator::failure)?)?;
    }
    let mut next_page = only.is_empty().then(|| json!({}));
    while let Some(request) = next_page {
        let page: Exported =
            node.call("player-export", request).await.map_err(operator::failure)?;
        page.total.into_iter().for_each(|total| sink.expect(total));
        page.players.iter().try_for_each(|player| sink.put(player))?;
        next_page = page.next.map(|last| json!({"after": last}));
    }
    Ok(())
}

fn from_backup(backup: &Path, only: &[PlayerId], sink: &mut Sink) -> anyhow::Result<()> {
    let players = Players::of(backup)?;
    for player in only {
        let missing = || format!("{} has no player with the id {player}", backup.display());
        sink.put(&players.get(player)?.with_context(missing)?)?;
    }
    if only.is_empty() {
        sink.expect(players.count()?);
        let mut last = None;
        while let Some(stored) = players.after(last.as_ref())? {
            sink.put(&stored)?;
            last = Some(stored.player);
        }
    }
    Ok(())
}

/// Where the lines go. A file appears only when it has them all.
struct Sink {
    path: PathBuf,
    file: Option<WholeFile>,
    to_terminal: bool,
    progress: ProgressBar,
    online: u64,
}

impl Sink {
    fn open(path: PathBuf) -> anyhow::Result<Self> {
        let file = (!is_standard(&path)).then(|| WholeFile::create(&path));
        let file = file.transpose().with_context(|| unwritable(&path))?;
        let to_terminal = file.is_none() && io::stdout().is_terminal();
        Ok(Self { path, file, to_terminal, progress: ProgressBar::hidden(), online: 0 })
    }

    fn expect(&mut self, players: u64) {
        if !self.to_terminal {
            self.progress = progress_bar("exporting", players);
        }
    }

    fn put(&mut self, player: &StoredPlayer) -> anyhow::Result<()> {
        let line = line::write(player)?;
        self.progress.inc(1);
        self.online += u64::from(!player.resting);
        match &mut self.file {
            Some(file) => writeln!(file, "{line}").with_context(|| unwritable(&self.path)),
            None if self.to_terminal => print(json_line(&line)),
            None => print(line),
        }
    }

    fn finish(self) -> anyhow::Result<()> {
        let players = counted(self.progress.position(), "player");
        self.progress.finish_and_clear();
        let Some(file) = self.file else {
            return Ok(());
        };
        file.finish().with_context(|| unwritable(&self.path))?;
        print(format!("exported {players} to {}", self.path.display()))?;
        match self.online {
            0 => Ok(()),
            online => {
                print(format!("{online} of them were online, and have their last saved state"))
            }
        }
    }
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
