//! `zonemesh players`: the stored players as JSON lines, so that a game can move in and out.

mod export;
mod import;
mod line;

use std::path::Path;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write players to a file, from the vault or from a backup; `shared export` has what they share
    Export(export::Args),
    /// Put the players of a file into the vault; those who are online are skipped
    Import(import::Args),
}

pub fn run(config: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Export(args) => export::run(config, args),
        Command::Import(args) => import::run(config, &args),
    }
}

pub fn check_file(file: &Path) -> anyhow::Result<()> {
    import::check(file)?.lines(None)?.try_for_each(|line| line.map(drop))
}
