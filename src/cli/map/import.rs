//! `zonemesh map import`: the whole file is checked, then sent in parts, which the vault commits as one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde::Serialize;
use serde_json::json;

use super::{csv_file, is_of_kind, tiled};
use crate::cli::operator;
use crate::cli::output::{counted, plain, print, progress_bar};
use crate::cli::typed::Notes;
use crate::client::{self, Connection};
use crate::game::map::{Legend, MapName, Patch, Thing};
use crate::model::limits::named;
use crate::wire::map::{Commit, Imported, MapImport, MapInfo, Square};
use crate::wire::packet::to_json;

/// Small enough that a part does not hold up the players' traffic.
const PART_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The map, which is made if it is missing
    name: MapName,
    /// CSV with a cell's columns, or a map of the Tiled editor as .tmx, .tmj or .json
    file: PathBuf,
    /// Clear the map's cells first, and for a Tiled map its things too
    #[arg(long)]
    replace: bool,
    /// Only check the file
    #[arg(long)]
    dry_run: bool,
}

pub struct Contents {
    pub patch: Patch,
    pub cells: u64,
    /// None if the file is of a kind that cannot have any.
    pub things: Option<Vec<Thing>>,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let (shown, name) = (args.file.display(), &args.name);
    let legend = || operator::session(config, async |node, _| legend_of(&node, name).await);
    let contents = read(&args.file, legend)?;

    let mut what = counted(contents.cells, "cell");
    if let Some(things) = &contents.things {
        what += &format!(" and {}", counted(things.len() as u64, "thing"));
    }
    if args.dry_run {
        return print(format!("{shown} has {what}, and no fault"));
    }
    let imported = operator::change(config, async |node, _| send(&node, args, contents).await)?;
    print(format!("imported {what} into {name}"))?;
    if imported.new_types.is_empty() {
        return Ok(());
    }
    let types = Vec::from_iter(imported.new_types.iter().map(u16::to_string)).join(", ");
    print(format!("these types are new, and `map-create` can name them: {types}"))
}

pub fn read(
    file: &Path,
    legend: impl FnOnce() -> anyhow::Result<Legend>,
) -> anyhow::Result<Contents> {
    let mut notes = Notes::default();
    let contents = if is_of_kind(file, &["tmx", "tmj", "json", "xml", "js"])? {
        tiled::read(file, &legend()?, &mut notes)
    } else {
        read_csv(file, &mut notes)
    };
    let contents = contents
        .map_err(|fault| anyhow!(plain(format!("{fault:#}"))))
        .with_context(|| format!("nothing was imported from {}", file.display()))?;
    notes.print();
    Ok(contents)
}

fn read_csv(file: &Path, notes: &mut Notes) -> anyhow::Result<Contents> {
    // The file may be a pipe, whose size shows only as it is read.
    let (limit, mut bytes) = (named::CSV_BYTES, Vec::new());
    File::open(file)?.take(limit.value as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit.value, "it is past the limit {limit}; import it in parts");
    let text = String::from_utf8(bytes).ok();
    let text = text.context("it is not UTF-8 text; save it as \"CSV UTF-8\"")?;
    let (patch, cells) = csv_file::read(&text, &progress_bar("reading", text.len() as u64), notes)?;
    Ok(Contents { patch, cells, things: None })
}

async fn legend_of(node: &Connection, map: &MapName) -> anyhow::Result<Legend> {
    match node.call::<MapInfo>("map-info", json!({"map": map})).await {
        Err(client::Error::Refused(no)) if no.code == "no-such-map" => Ok(Legend::default()),
        info => Ok(info.map_err(operator::failure)?.legend()?),
    }
}

/// Splits `items` into lists of about [`PART_BYTES`].
fn in_parts<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<Vec<T>> {
    let (mut parts, mut room) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let size = to_json(&item).len();
        match parts.last_mut().filter(|_| size <= room) {
            Some(part) => part.push(item),
            None => {
                parts.push(vec![item]);
                room = PART_BYTES;
            }
        }
        room = room.saturating_sub(size);
    }
    parts
}

async fn send(node: &Connection, args: &Args, contents: Contents) -> anyhow::Result<Imported> {
    let Contents { patch, things, .. } = contents;
    let commit =
        Commit { replace_cells: args.replace, replace_things: args.replace && things.is_some() };
    let squares = patch.into_super_cells().map(|(corner, cells)| Square { corner, cells });
    let terrain = in_parts(squares).into_iter().map(|squares| (squares, Vec::new()));
    let things = in_parts(things.unwrap_or_default()).into_iter().map(|some| (Vec::new(), some));
    let parts = Vec::from_iter(terrain.chain(things));

    let progress = progress_bar("importing", parts.len() as u64 + 1);
    let part = |import, (super_cells, things), commit| MapImport {
        map: args.name.clone(),
        import,
        super_cells,
        things,
        commit,
    };
    let mut import = None;
    for contents in parts {
        let reply = node.call::<Imported>("map-import", part(import, contents, None)).await;
        import = Some(reply.map_err(operator::failure).context("nothing was imported")?.import);
        progress.inc(1);
    }
    let last = part(import, Default::default(), Some(commit));
    node.call("map-import", last).await.map_err(|error| {
        let outcome = match &error {
            client::Error::Refused(no) if no.code != "vault-unreachable" => "nothing was imported",
            _ => "all of the file was imported or none of it; to be sure, import it again",
        };
        operator::failure(error).context(outcome)
    })
}
