//! A map's cells as CSV, one a row, in the forms that people type and that spreadsheets and
//! databases save.

use std::borrow::Cow;
use std::io::Write;

use anyhow::{Context, anyhow, bail, ensure};
use indicatif::ProgressBar;

use super::csv_rows::{Field, Rows, UNCLOSED};
use super::fields::{Style, quoted, set_field, whole};
use crate::cli::typed::{Notes, meant};
use crate::game::map::{Cell, Patch, Shown, Spot};

const COLUMNS: [&str; 10] =
    ["x", "y", "type", "name", "desc", "image", "monster", "player", "item", "coin"];
const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// How far down the header may be.
const TITLE_ROWS: usize = 50;
/// How a dump of a MySQL table says that a field has no value.
const NULLS: [&str; 2] = ["\\N", "NULL"];

/// Returns the cells, and how many they are.
pub fn read(text: &str, progress: &ProgressBar, notes: &mut Notes) -> anyhow::Result<(Patch, u64)> {
    let found = SEPARATORS.into_iter().find_map(|separator| Header::find(text, separator));
    let (header, mut rows) = found.with_context(|| {
        format!(
            "no row names the columns x and y; start with a header such as {}, or if this comes \
             from Tiled, import the map itself",
            COLUMNS.join(",")
        )
    })?;
    header.check(notes).with_context(|| format!("row {}", rows.number()))?;

    let (mut patch, mut count, mut row) = (Patch::default(), 0, Vec::new());
    while rows.read(&mut row)? {
        if row.iter().all(|field| field.text.trim().is_empty()) || header.is_repeated_by(&row) {
            continue;
        }
        let at_row = |fault: anyhow::Error| anyhow!("row {}, {fault:#}", rows.number());
        let (spot, cell) = header.read_row(&row).map_err(at_row)?;
        if !patch.add(spot, &cell) {
            return Err(at_row(anyhow!("{spot}: an earlier row has this cell too; keep one")));
        }
        count += 1;
        if count % 4096 == 0 {
            progress.set_position((text.len() - rows.bytes_left()) as u64);
        }
    }
    Ok((patch, count))
}

struct Header {
    /// In lower case.
    names: Vec<String>,
    /// The places of `x` and `y` among them.
    axes: [usize; 2],
    separator: char,
    is_padded: bool,
}

impl Header {
    /// Returns the rows below it too.
    fn find(text: &str, separator: char) -> Option<(Self, Rows<'_>)> {
        let (mut rows, mut row) = (Rows::new(text, separator), Vec::new());
        for _ in 0..TITLE_ROWS {
            // A title need not be good CSV.
            if rows.read(&mut row).is_err() {
                continue;
            }
            let names = Vec::from_iter(row.iter().map(|name| name.text.trim().to_lowercase()));
            if let [Some(x), Some(y)] =
                ["x", "y"].map(|it| names.iter().position(|name| name == it))
            {
                let is_padded = row.iter().any(has_padding);
                return Some((Self { names, axes: [x, y], separator, is_padded }, rows));
            }
        }
        None
    }

    fn check(&self, notes: &mut Notes) -> anyhow::Result<()> {
        let uses = |column: &str| self.names.iter().filter(|name| *name == column).count();
        if let Some(twice) = COLUMNS.into_iter().find(|column| uses(column) > 1) {
            bail!("the column {twice} is there twice; keep one");
        }
        let missing = Vec::from_iter(COLUMNS.into_iter().filter(|column| uses(column) == 0));
        for name in &self.names {
            ensure!(!self.has_swallowed_a_row(name), UNCLOSED);
            if matches!(name.as_str(), "" | "id") || COLUMNS.contains(&name.as_str()) {
                continue;
            }
            if let Some(field) = meant(name, missing.iter().copied()) {
                bail!(
                    "a cell has no column {}; name it {field} if that is meant, or else remove it",
                    quoted(name)
                );
            }
            notes.add(format!("skipped the column {}, which a cell does not have", quoted(name)));
        }
        Ok(())
    }

    /// Whether a row repeats the header, as happens in files that were joined.
    fn is_repeated_by(&self, row: &[Field]) -> bool {
        let is_same =
            |(field, name): (&Field, &String)| field.text.trim().eq_ignore_ascii_case(name);
        row.len() == self.names.len() && row.iter().zip(&self.names).all(is_same)
    }

    /// An open quotation may be closed by a stray mark further down, such as that of `6"`. The file
    /// is then good CSV, and only the rows inside the text show the fault.
    fn has_swallowed_a_row(&self, text: &str) -> bool {
        let is_row = |line: &str| {
            self.axes.iter().all(|axis| line.split(self.separator).nth(*axis).is_some_and(is_whole))
        };
        !text.starts_with('\'') && later_lines(text).any(is_row)
    }

    fn read_row(&self, row: &[Field]) -> anyhow::Result<(Spot, Cell)> {
        // If there are spaces around the separators, they are no part of a text.
        let is_padded =
            self.is_padded || self.axes.iter().filter_map(|axis| row.get(*axis)).any(has_padding);
        let style = Style { dot_may_group: self.separator == ';' };
        let (mut x, mut y, mut cell) = (None, None, Cell::default());
        for (place, Field { text, is_quoted }) in row.iter().enumerate() {
            let value = text.trim();
            let column = self.names.get(place).map_or("", String::as_str);
            let read = match column {
                _ if value.is_empty() || NULLS.contains(&value) => Ok(()),
                "" => bail!(
                    "column {}: {} has no heading; put a text with a separator in quotes",
                    place + 1,
                    quoted(value)
                ),
                _ if *is_quoted && self.has_swallowed_a_row(text) => Err(anyhow!(
                    "{UNCLOSED}, or if the lines below are part of the text, start it with '"
                )),
                "x" => whole(value).map(|number| x = Some(number)),
                "y" => whole(value).map(|number| y = Some(number)),
                _ => {
                    let text = if is_padded && !is_quoted { value } else { text };
                    set_field(&mut cell, column, unguarded(text), style)
                }
            };
            read.with_context(|| format!("column {column}"))?;
        }
        let (x, y) = (x.context("column x: it is empty")?, y.context("column y: it is empty")?);
        Ok((Spot::new(x, y).context("columns x and y")?, cell))
    }
}

fn has_padding(field: &Field) -> bool {
    field.text.trim().len() < field.text.len()
}

fn later_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\r', '\n']).skip(1)
}

fn is_whole(text: &str) -> bool {
    text.trim().parse::<i64>().is_ok()
}

/// Whether a spreadsheet would take `text` for a formula, or an import for no value or for several
/// rows. Apostrophes in front of such a text count too, so that adding one and taking one off are
/// exact opposites.
fn needs_guard(text: &str) -> bool {
    let rest = text.trim_start_matches('\'');
    let is_blank = !rest.is_empty() && rest.trim().is_empty();
    let has_numbers = |line: &str| line.split(SEPARATORS).filter(|it| is_whole(it)).count() >= 2;
    is_blank
        || later_lines(rest).any(has_numbers)
        || NULLS.contains(&rest.trim())
        || rest.trim_start().starts_with(['=', '+', '-', '@'])
}

fn guarded(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

pub fn write<'a>(file: impl Write, cells: impl Iterator<Item = Shown<'a>>) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(COLUMNS)?;
    for Shown { x, y, kind, name, desc, image, monster, player, item, coin, .. } in cells {
        let [name, desc, image] = [name, desc, image].map(guarded);
        writer.serialize((x, y, kind, name, desc, image, monster, player, item, coin))?;
    }
    Ok(writer.flush()?)
}
