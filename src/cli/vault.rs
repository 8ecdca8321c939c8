//! `zonemesh vault`: accepting another store as the vault, and moving it to a database.

use std::path::Path;

use serde_json::json;

use super::consent::Consent;
use super::output::print;
use super::{migrate, operator};
use crate::wire::reply::Adopted;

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
    /// Copy the vault from its file into the database, or back, while it is stopped
    Migrate(migrate::Args),
}

pub fn run(config: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Adopt { go_back, consent } => adopt(config, go_back, consent),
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
             - Players who are online are evicted.\n  \
             - Everyone goes back to what this store has of them. If it is from a backup, that is \
             their state at that time; if it is empty, they start as new players.\n\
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
    print(format!("adopted the store {store}"))
}
