//! `zonemesh shared import`: the whole file is checked, and then sent in its order, a page at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use serde::de::IgnoredAny;

use super::Counts;
use crate::cli::lines::{Line, SHARED_FORMAT, Spool};
use crate::cli::operator;
use crate::cli::output::{counted, print, progress_bar};
use crate::client::Connection;
use crate::mesh::vault::check_entry;
use crate::model::limits::{BODY_BYTES, PAGE_SHARED};
use crate::model::{BoardName, ChannelName};
use crate::wire::shared::{Entry, FORMAT, ScoreEntry, SharedImport, SharedImported, StockEntry};

const SAMPLE: &str = r#"{"record":{"key":"guild/bank","value":{"gold":3}}}"#;

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines as `shared export` writes them, or - for standard input
    file: PathBuf,
    /// Only check the file
    #[arg(long)]
    dry_run: bool,
}

pub fn run(config: &Path, args: &Args) -> anyhow::Result<()> {
    let (shown, (mut spool, counts)) = (args.file.display(), check(&args.file)?);
    if args.dry_run {
        return print(format!("{shown} has {counts}, and no fault"));
    }
    let SharedImported { expired, ended, elsewhere, .. } =
        operator::change(config, async |node, _| {
            let (first, incomplete) = send(&node, &mut spool, None).await?;
            if incomplete.is_empty() {
                return Ok(first);
            }
            // An item that was with another owner may have been freed by a later line.
            let (second, _) = send(&node, &mut spool, Some(&incomplete)).await?;
            Ok(SharedImported { expired: first.expired, ..second })
        })?;
    print(format!("imported {counts}"))?;
    for (count, noun, why) in [
        (expired, "record", "whose `expires_at`, in Unix milliseconds, has passed"),
        (ended, "offer", "that ended since an earlier import, or whose items others have"),
        (elsewhere, "item", "that another owner has by now"),
    ] {
        if count > 0 {
            print(format!("but left out {} {why}", counted(count as u64, noun)))?;
        }
    }
    Ok(())
}

pub(super) fn check(file: &Path) -> anyhow::Result<(Spool<Entry>, Counts)> {
    let (shown, mut seen) = (file.display(), Seen::default());
    let spool = Spool::fill(file, SAMPLE, |line| seen.check(&line))?;
    ensure!(spool.count > 0 || seen.has_format, "nothing was imported from {shown}: it is empty");
    Ok((spool, seen.counts))
}

/// What the lines so far have had.
#[derive(Default)]
struct Seen {
    has_format: bool,
    counts: Counts,
    /// The line of each entry, by its noun and by what makes it the same as another.
    lines: HashMap<(&'static str, String), u64>,
    /// Whether each board ranks the lowest first, and the line that said so.
    boards: BTreeMap<BoardName, (bool, u64)>,
    channels: BTreeSet<ChannelName>,
}

impl Seen {
    fn check(&mut self, line: &Line) -> anyhow::Result<Option<Entry>> {
        let fields = line.fields();
        if let Some(format) = fields.get(SHARED_FORMAT) {
            self.has_format = true;
            check_format(format.get())?;
        }
        ensure!(!fields.contains_key("player"), "this is a player; use `zonemesh players import`");
        ensure!(fields.len() <= 1, "it must have one field, the entry's kind, as in {SAMPLE}");
        if fields.contains_key(SHARED_FORMAT) {
            return Ok(None);
        }
        if fields.is_empty() {
            // What is wrong with the line as JSON says more than that it is no entry.
            line.parse::<IgnoredAny>()?;
        }
        let mut entry: Entry = line.parse()?;
        check_entry(&entry).map_err(|failure| anyhow!(failure.message))?;
        self.counts.add(&entry);
        let identity = match &mut entry {
            Entry::Record(record) => record.key.as_str().into(),
            Entry::Score(score) => {
                self.check_order(score, line.number)?;
                format!("{} {}", score.player, score.board.folded())
            }
            Entry::Chat(chat) => {
                chat.first = self.channels.insert(chat.channel.clone());
                return Ok(Some(entry));
            }
            Entry::World(world) => world.world.folded().into(),
            Entry::Stock(StockEntry { shop, item }) => format!("{shop} {}", item.id),
            Entry::Offer(offer) => offer.offer.to_string(),
            Entry::Schedule(schedule) => schedule.name.folded().into(),
        };
        match self.lines.insert((entry.noun(), identity), line.number) {
            Some(first) => bail!("this {} is on line {first} too; keep one", entry.noun()),
            None => Ok(Some(entry)),
        }
    }

    fn check_order(&mut self, score: &ScoreEntry, line: u64) -> anyhow::Result<()> {
        let ScoreEntry { board, lowest_first, .. } = score;
        let (order, first) = *self.boards.entry(board.clone()).or_insert((*lowest_first, line));
        ensure!(
            order == *lowest_first,
            "the board {board} has another `lowest_first` on line {first}; make them the same"
        );
        Ok(())
    }
}

fn check_format(format: &str) -> anyhow::Result<()> {
    match format.parse() {
        Ok(1..=FORMAT) => Ok(()),
        Ok(newer @ 1..) => bail!(
            "the file has format {newer}, and this release reads format {FORMAT}; upgrade zonemesh"
        ),
        _ => bail!("`{SHARED_FORMAT}` must be the format's number, such as {FORMAT}"),
    }
}

fn has_goods(entry: &Entry) -> bool {
    match entry {
        Entry::Record(record) => record.key.container().is_some(),
        other => matches!(other, Entry::Stock(_) | Entry::Offer(_)),
    }
}

/// Sends all lines, or some `again`. Returns what was left out in all, and the lines that may lack goods.
async fn send(
    node: &Connection,
    spool: &mut Spool<Entry>,
    again: Option<&BTreeSet<u64>>,
) -> anyhow::Result<(SharedImported, BTreeSet<u64>)> {
    let progress = progress_bar("importing", again.map_or(spool.count, |lines| lines.len() as u64));
    let mut lines = spool.lines(again)?;
    let (mut numbers, mut page) = (Vec::new(), SharedImport { entries: Vec::new() });
    let (mut all, mut incomplete) = (SharedImported::default(), BTreeSet::new());
    loop {
        let mut bytes: usize = page.entries.iter().map(Entry::size).sum();
        while numbers.len() < PAGE_SHARED
            && bytes < BODY_BYTES
            && let Some((number, entry)) = lines.next().transpose()?
        {
            bytes += entry.size();
            numbers.push(number);
            page.entries.push(entry);
        }
        let Some(first) = numbers.first() else { return Ok((all, incomplete)) };
        let imported: SharedImported =
            node.call("shared-import", &page).await.map_err(|error| {
                let cause = operator::failure(error);
                anyhow!("the import stopped at line {first}, and may be run again: {cause}")
            })?;
        let sent = numbers.drain(..imported.count).zip(page.entries.drain(..imported.count));
        if imported.elsewhere + imported.ended > 0 {
            incomplete.extend(sent.filter(|(_, entry)| has_goods(entry)).map(|(number, _)| number));
        }
        progress.inc(imported.count as u64);
        all.expired += imported.expired;
        all.ended += imported.ended;
        all.elsewhere += imported.elsewhere;
    }
}
