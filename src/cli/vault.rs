//! `zonemesh vault`: accepting another store as the vault, and freeing players whom nobody holds.

use std::path::Path;

use serde_json::json;

use super::consent::Consent;
use super::output::{counted, print, table};
use super::{migrate, operator};
use crate::host::stamp;
use crate::wire::reply::{Adopted, Settled, SettledPlayer};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the mesh accept the store that now answers as the vault
    Adopt {
        /// Give up the copies of the present vault that other nodes have, with all that is newer
        #[arg(long)]
        go_back: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Let the players whom no node holds log in from their copies, after a node was wiped or restored
    Settle(Consent),
    /// Copy the vault from its file into the database, or back, while it is stopped
    Migrate(migrate::Args),
}

pub fn run(config: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Adopt { go_back, consent } => adopt(config, go_back, consent),
        Command::Settle(consent) => settle(config, consent),
        Command::Migrate(args) => migrate::run(config, args),
    }
}

fn adopt(config: &Path, go_back: bool, consent: Consent) -> anyhow::Result<()> {
    let ask = |dry_run| {
        operator::ask(config, "vault-adopt", json!({"dry_run": dry_run, "go_back": go_back}))
    };
    let Adopted { store, replaces, changed } = ask(true)?;
    if !changed {
        return print(format!("the store {store} is the vault already"));
    }
    print(match &replaces {
        Some(old) => format!(
            "The store {store} would become the vault, in place of the store {old}.\n  \
             - Players who are online keep their newest state.\n  \
             - All others go back to what this store has of them. If it is from a backup, that is \
             their state at that time; if it is empty, they start as new players.\n  \
             - The old store cannot be the vault again, except through a backup of it.\n\
             If you still have the old vault.db, put that back instead."
        ),
        None => format!(
            "This node knows no vault yet, and the store {store} would become it. If a node that \
             is down knows an earlier one, start that node instead: to this store, every player \
             whom it does not have is new."
        ),
    })?;
    if !consent.is_given("Adopt this store?")? {
        return Ok(());
    }
    let Adopted { store, .. } = ask(false)?;
    print(format!("adopted the store {store}"))?;
    if replaces.is_some() {
        print("Logins go on once every listed node has reported; `zonemesh status` shows that.")?;
    }
    Ok(())
}

fn settle(config: &Path, consent: Consent) -> anyhow::Result<()> {
    let ask = |dry_run| operator::ask(config, "vault-settle", json!({"dry_run": dry_run}));
    let foreseen: Settled = ask(true)?;
    print(forecast(&foreseen))?;
    if foreseen.count == 0 || !consent.is_given("Send them back to their copies?")? {
        return Ok(());
    }
    print(outcome(&ask(false)?))
}

/// Who would go back to their copies, and what that costs them.
pub fn forecast(settled: &Settled) -> String {
    if settled.count == 0 {
        return "No player has to go back to a copy.".into();
    }
    let row = |player: &SettledPlayer| {
        let SettledPlayer { player, name, saved_at } = player;
        [player.as_str().into(), name.as_str().into(), stamp::readable(*saved_at)]
    };
    let mut lines = vec![
        format!(
            "{} would go back to the vault's copy, and lose what came after it:",
            counted(settled.count as u64, "player")
        ),
        table(["PLAYER", "NAME", "COPY SAVED AT"], settled.players.iter().map(row)),
    ];
    let unlisted = settled.count.saturating_sub(settled.players.len());
    lines.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
    lines.join("\n")
}

pub fn outcome(settled: &Settled) -> String {
    let players = counted(settled.count as u64, "player");
    format!("{players} went back to the vault's copy, and can log in without `force`")
}
