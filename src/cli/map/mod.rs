//! `zonemesh map`: looking at a map, and moving one in and out.

mod csv_file;
mod csv_rows;
mod export;
mod fields;
mod import;
mod show;
mod tiled;

use std::path::Path;

use anyhow::bail;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Draw the cells around one, and list the things there
    Show(show::Args),
    /// Read a CSV file or a Tiled map into a map: all of it, or nothing
    Import(import::Args),
    /// Write a map's stored cells as CSV, or as a PNG picture
    Export(export::Args),
}

pub fn run(config: &Path, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Show(args) => show::run(config, &args),
        Command::Import(args) => import::run(config, &args),
        Command::Export(args) => export::run(config, &args),
    }
}

pub fn check_file(file: &Path) -> anyhow::Result<()> {
    import::read(file, || Ok(Default::default())).map(drop)
}

/// Whether a file's name ends in one of `extensions`, of which a message names the first. Any other
/// file is CSV, unless its name says otherwise.
fn is_of_kind(file: &Path, extensions: &[&str]) -> anyhow::Result<bool> {
    const OTHER_KINDS: [&str; 13] = [
        "tmx", "tmj", "tsx", "tsj", "tx", "tj", "world", "json", "png", "jpg", "xls", "xlsx", "ods",
    ];
    let found = file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_listed = extensions.contains(&found.as_str());
    if !is_listed && OTHER_KINDS.contains(&found.as_str()) {
        bail!("this command takes a .csv or a .{} file, and not .{found}", extensions[0]);
    }
    Ok(is_listed)
}
