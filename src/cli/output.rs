//! Standard output. Whatever a zone or a player wrote stays text on its way to a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use unicode_width::UnicodeWidthStr;

use crate::host::log::is_obeyed;
pub use crate::host::log::plain;

/// The other end of the pipe has read enough, as `head` does. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderGone;

/// A command goes on when nobody reads this any more, so that it leaves no change half made.
pub fn print(line: impl Display) -> anyhow::Result<()> {
    stream(line).or_else(|error| if error.is::<ReaderGone>() { Ok(()) } else { Err(error) })
}

/// For a command whose output is all that it does, and that ends with its reader.
pub fn stream(line: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}

/// The same JSON value on one line. A body comes back byte for byte, so it may have line breaks
/// between its tokens, and inside its strings the controls that JSON lets through.
pub fn json_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            c if is_obeyed(c) => line.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => line.push(c),
        }
    }
    line
}

/// Such as "1 player" or "2 players".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Columns that line up on a terminal, whatever script their cells are in.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut all = vec![heading.map(String::from)];
    all.extend(rows.into_iter().map(|row| row.map(plain)));
    let widths: [usize; N] =
        std::array::from_fn(|n| all.iter().map(|row| row[n].width()).max().unwrap_or(0));
    let lines = all.iter().map(|row| {
        let padded = |(cell, width): (&String, usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - cell.width()))
        };
        let line: String = row.iter().zip(widths).map(padded).collect();
        line.trim_end().to_owned()
    });
    Vec::from_iter(lines).join("\n")
}

/// A progress bar. It is drawn only if standard error is a terminal, and is erased at the end.
pub fn progress_bar(doing: &'static str, steps: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.expect("the template is well-formed"))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}

/// As [`progress_bar`], for work of unknown length. It shows the message that it was last given.
pub fn spinner() -> ProgressBar {
    ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear)
}
