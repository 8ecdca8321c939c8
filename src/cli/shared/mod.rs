//! `zonemesh shared`: what players share, as JSON lines.

mod export;
mod import;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::output::counted;
use crate::wire::shared::Entry;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write what players share to a file, from the vault or from a backup
    Export(export::Args),
    /// Put the entries of a file into the vault, in place of those with their names
    Import(import::Args),
}

pub fn run(config: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Export(args) => export::run(config, &args),
        Command::Import(args) => import::run(config, &args),
    }
}

pub fn check_file(file: &Path) -> anyhow::Result<()> {
    import::check(file)?.0.lines(None)?.try_for_each(|line| line.map(drop))
}

/// How many entries there are of each kind.
#[derive(Default)]
struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    fn add(&mut self, entry: &Entry) {
        *self.0.entry(entry.noun()).or_default() += 1;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &Vec::from_iter(self.0.iter().map(|(noun, count)| counted(*count, noun)))[..] {
            [] => write!(f, "nothing"),
            [only] => write!(f, "{only}"),
            [others @ .., last] => write!(f, "{} and {last}", others.join(", ")),
        }
    }
}
