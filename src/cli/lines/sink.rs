//! Where the lines of an export go. A file appears only when it has them all.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::is_standard;
use crate::cli::output::{json_line, print, progress_bar, stream};
use crate::host::backup;
use crate::host::scratch::WholeFile;

pub struct Sink {
    path: PathBuf,
    file: Option<WholeFile>,
    to_terminal: bool,
    progress: ProgressBar,
}

impl Sink {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let file = (!is_standard(path)).then(|| export_file(path)).transpose()?;
        let to_terminal = file.is_none() && io::stdout().is_terminal();
        Ok(Self { path: path.into(), file, to_terminal, progress: ProgressBar::hidden() })
    }

    /// Shows the progress towards so many lines, or only counts them.
    pub fn expect(&mut self, lines: Option<u64>) {
        if !self.to_terminal {
            self.progress = lines.map_or_else(counter, |lines| progress_bar("exporting", lines));
        }
    }

    /// In JSON, a line break is only white space, so it becomes a space.
    pub fn put(&mut self, json: &str) -> anyhow::Result<()> {
        let line = json.replace(['\n', '\r'], " ");
        self.progress.inc(1);
        match &mut self.file {
            Some(file) => writeln!(file, "{line}").with_context(|| unwritable(&self.path)),
            None if self.to_terminal => stream(json_line(&line)),
            None => stream(line),
        }
    }

    /// Says `what` was exported, unless standard output has the lines. Returns whether it did.
    pub fn finish(self, what: &str) -> anyhow::Result<bool> {
        self.progress.finish_and_clear();
        let Some(file) = self.file else {
            return Ok(false);
        };
        file.finish().with_context(|| unwritable(&self.path))?;
        print(format!("exported {what} to {}", self.path.display())).map(|()| true)
    }
}

/// A slip of the hand, such as a forgotten `--from`, must not cost a backup, a store or a key.
pub fn export_file(path: &Path) -> anyhow::Result<WholeFile> {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
        read.with_context(|| unwritable(path))?;
    }
    for (magic, what) in
        [(backup::MAGIC, "backup"), ("SQLite format", "store"), ("-----BEGIN", "key")]
    {
        ensure!(
            !start.starts_with(magic.as_bytes()),
            "the export would replace the {what} {}; name another file",
            path.display()
        );
    }
    WholeFile::create(path).with_context(|| unwritable(path))
}

fn counter() -> ProgressBar {
    let style = ProgressStyle::with_template("exporting {human_pos}");
    ProgressBar::no_length()
        .with_style(style.expect("the template is well-formed"))
        .with_finish(ProgressFinish::AndClear)
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
