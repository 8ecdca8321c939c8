//! `zonemesh players export`: from the vault a page at a time, or from a backup with no node at all.

use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::Context;
use serde_json::json;

use super::line;
use crate::cli::lines::Sink;
use crate::cli::operator;
use crate::cli::output::{counted, print};
use crate::client::Connection;
use crate::host::backup::Contents;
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
    let sink = Sink::open(&args.file)?;
    let mut export = Export { sink, players: 0, online: 0 };
    match &args.from {
        Some(backup) => export.read_backup(backup, &args.players)?,
        None => operator::session(config, async |node, _| {
            export.read_vault(&node, &args.players).await
        })?,
    }
    let Export { sink, players, online } = export;
    if sink.finish(&counted(players, "player"))? && online > 0 {
        print(format!("{online} of them were online, and have their last saved state"))?;
    }
    if args.players.is_empty() {
        eprintln!(
            "note: this is only the players; `zonemesh shared export` has what they share, such as \
             records and leaderboards, and `zonemesh backup` the whole game"
        );
    }
    Ok(())
}

struct Export {
    sink: Sink,
    players: u64,
    online: u64,
}

impl Export {
    async fn read_vault(&mut self, node: &Connection, only: &[PlayerId]) -> anyhow::Result<()> {
        for player in only {
            let reply = node.call("player-get", json!({"player": player})).await;
            self.put(&reply.map_err(operator::failure)?)?;
        }
        let mut next_page = only.is_empty().then(|| json!({}));
        while let Some(request) = next_page {
            let page: Exported =
                node.call("player-export", request).await.map_err(operator::failure)?;
            if page.total.is_some() {
                self.sink.expect(page.total);
            }
            page.players.iter().try_for_each(|player| self.put(player))?;
            next_page = page.next.map(|last| json!({"after": last}));
        }
        Ok(())
    }

    fn read_backup(&mut self, backup: &Path, only: &[PlayerId]) -> anyhow::Result<()> {
        let contents = Contents::of(backup)?;
        for player in only {
            let missing = || format!("{} has no player with the id {player}", backup.display());
            self.put(&contents.player(player)?.with_context(missing)?)?;
        }
        if only.is_empty() {
            self.sink.expect(Some(contents.count_players()?));
            let mut last = None;
            while let Some(stored) = contents.player_after(last.as_ref())? {
                self.put(&stored)?;
                last = Some(stored.player);
            }
        }
        Ok(())
    }

    fn put(&mut self, player: &StoredPlayer) -> anyhow::Result<()> {
        self.players += 1;
        self.online += u64::from(!player.resting);
        self.sink.put(&line::write(player)?)
    }
}
