//! The output of instances: one file a world, which each of its runs appends to.
//!
//! The instance's relay writes it, and between two lines renames a full one to an older file. The
//! node only reads.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anstream::adapter::strip_bytes;
use tracing::warn;

use super::{Identity, lock};
use crate::model::limits::{ENDED_LOGS, LOG_BYTES, LOG_READ_BYTES};
use crate::model::{WorldName, digest};

/// How much of its output a failed start quotes.
const QUOTED_LINES: usize = 10;
const QUOTED_BYTES: u64 = 2048;

/// A line of up to this size, with its codes, is never split between two files or two searches.
const LINE_BYTES: usize = 16 * 1024;

const OLDER: &str = "old";

pub(super) struct Logs {
    folder: PathBuf,
    /// Once for each run: a world has two while one replaces the other.
    in_use: Mutex<Vec<PathBuf>>,
}

impl Logs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, in_use: Mutex::default() }
    }

    /// Only letters and digits of the name are in it, for the reader; the digest tells names apart.
    fn path(&self, world: &WorldName) -> PathBuf {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let hint: String = world.folded().chars().take(48).map(plain).collect();
        self.folder.join(format!("{hint}-{:016x}.log", digest(&[world.folded().as_bytes()])))
    }

    /// For a run that begins, or is adopted, now.
    pub fn open(&self, world: &WorldName) -> io::Result<Log> {
        let path = self.path(world);
        lock(&self.in_use).push(path.clone());
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let file = append_to(&path)?;
        Ok(Log {
            path,
            start: FileOffset {
                file: Identity::of(&file.metadata()?),
                offset: file.metadata()?.len(),
            },
        })
    }

    /// For a world that has ended. The oldest logs of such worlds make room.
    pub fn close(&self, world: &WorldName) {
        let mut in_use = lock(&self.in_use);
        let path = self.path(world);
        in_use.extract_if(.., |used| *used == path).next();
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.path());
        let ended = files.filter(|path| path.extension().is_some_and(|it| it == "log"));
        let mut ended = Vec::from_iter(ended.filter(|path| !in_use.contains(path)));
        ended.sort_by_cached_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok());
        let surplus = ended.iter().rev().skip(ENDED_LOGS);
        for path in surplus.flat_map(|path| [path.with_extension(OLDER), path.clone()]) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    warn!("cannot delete {}: {error}", path.display());
                }
                _ => {}
            }
        }
    }

    /// The path of a world's log, and its last lines.
    pub fn read(&self, world: &WorldName, lines: usize) -> io::Result<(String, String)> {
        let path = self.path(world);
        let text = last_lines(&tail(&path, None, LOG_READ_BYTES as u64)?, lines);
        Ok((path.display().to_string(), text))
    }
}

/// An offset in one of a log's files, which stays valid when a rotation renames that file.
#[derive(Clone, Copy)]
struct FileOffset {
    file: Identity,
    offset: u64,
}

/// The output of one run.
#[derive(Clone)]
pub(super) struct Log {
    path: PathBuf,
    start: FileOffset,
}

impl Log {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn search(&self, text: &str) -> Search {
        Search {
            path: self.path.clone(),
            text: plain(text.as_bytes()),
            next: self.start,
            recent: Vec::new(),
        }
    }

    pub fn quote(&self) -> String {
        match tail(&self.path, Some(self.start), QUOTED_BYTES) {
            Ok(bytes) => last_lines(&bytes, QUOTED_LINES),
            Err(error) => format!("(it cannot be read: {error})"),
        }
    }
}

/// Looks for a text in the output of a run, as that grows.
pub(super) struct Search {
    path: PathBuf,
    text: Vec<u8>,
    next: FileOffset,
    /// The end of what has been read, where the text may have begun.
    recent: Vec<u8>,
}

impl Search {
    pub fn has_found(&mut self) -> io::Result<bool> {
        for (mut file, mut place) in files(&self.path, Some(self.next))? {
            file.seek(SeekFrom::Start(place.offset))?;
            place.offset += file.take(LOG_BYTES as u64).read_to_end(&mut self.recent)? as u64;
            self.next = place;
        }
        let is_there = memchr::memmem::find(&plain(&self.recent), &self.text).is_some();
        self.recent.drain(..self.recent.len().saturating_sub(LINE_BYTES + self.text.len()));
        Ok(is_there)
    }
}

/// The relay's end of a log.
pub(super) struct Writer {
    path: PathBuf,
    file: File,
}

impl Writer {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: append_to(&path)?, path })
    }

    /// What a full disk does not take is dropped, since the server must not wait for it.
    pub fn write(&mut self, bytes: &[u8]) {
        self.try_to_write(bytes).unwrap_or_default();
    }

    fn try_to_write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let room = (LOG_BYTES as u64).saturating_sub(self.file.metadata()?.len()) as usize;
        if room < bytes.len() + LINE_BYTES {
            let line_end = memchr::memrchr(b'\n', &bytes[..room.min(bytes.len())]);
            if let Some(end) = line_end.map(|at| at + 1).or((room < bytes.len()).then_some(room)) {
                self.file.write_all(&bytes[..end])?;
                bytes = &bytes[end..];
                // The relay of another run of this world may have renamed the file already.
                let full = Identity::of(&self.file.metadata()?);
                if fs::metadata(&self.path).is_ok_and(|found| Identity::of(&found) == full) {
                    fs::rename(&self.path, self.path.with_extension(OLDER))?;
                }
                self.file = append_to(&self.path)?;
            }
        }
        self.file.write_all(bytes)
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

/// A log's files, the older first, each with the place to read it from. None is before `start`.
fn files(path: &Path, start: Option<FileOffset>) -> io::Result<Vec<(File, FileOffset)>> {
    let mut files = Vec::<(File, FileOffset)>::new();
    // In this order, a rotation between the two gives one file twice, and skips none.
    for path in [path, &path.with_extension(OLDER)] {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            file => file?,
        };
        let this = Identity::of(&file.metadata()?);
        let start = start.filter(|start| start.file == this);
        if files.iter().all(|(_, place)| place.file != this) {
            files.insert(0, (file, start.unwrap_or(FileOffset { file: this, offset: 0 })));
        }
        if start.is_some() {
            break;
        }
    }
    if files.is_empty() { Err(rustix::io::Errno::NOENT.into()) } else { Ok(files) }
}

/// The last `most` bytes of a log, and none before `start`.
fn tail(path: &Path, start: Option<FileOffset>, most: u64) -> io::Result<Vec<u8>> {
    let mut tail = Vec::new();
    for (file, place) in files(path, start)?.into_iter().rev() {
        let end = file.metadata()?.len();
        let size = end.saturating_sub(place.offset).min(most - tail.len() as u64);
        let mut part = vec![0; size as usize];
        file.read_exact_at(&mut part, end - size)?;
        tail = [part, tail].concat();
    }
    Ok(tail)
}

/// Without any of a terminal's codes. A code that is never finished ends with its line.
fn plain(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|byte| *byte == b'\n').map(|line| strip_bytes(line).into_vec());
    Vec::from_iter(lines).join(&b'\n')
}

/// Other codes stay, as part of what the server has said.
fn without_colours(text: &str) -> String {
    const START: &str = "\x1b[";
    let mut parts = text.split(START);
    let first = parts.next().unwrap_or_default();
    let others = parts.flat_map(|part| {
        let after_numbers = part.trim_start_matches(|c| matches!(c, '0'..='9' | ';' | ':'));
        after_numbers.strip_prefix('m').map_or([START, part], |rest| ["", rest])
    });
    [first].into_iter().chain(others).collect()
}

fn last_lines(bytes: &[u8], count: usize) -> String {
    let text = without_colours(&String::from_utf8_lossy(bytes));
    let lines = Vec::from_iter(text.lines());
    lines[lines.len().saturating_sub(count)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ready_line_is_found_across_codes_writes_and_a_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let (logs, world) = (Logs::new(folder.path().into()), "Grove".parse().unwrap());
        let mut writer = Writer::open(logs.open(&world).unwrap().path).unwrap();
        writer.write(b"Done loading, in an earlier run\n");
        let mut search = logs.open(&world).unwrap().search("Done loading");
        writer.write(b"\x1b]0;a title without an end\n");
        writer.write(&vec![b'.'; LOG_BYTES - 2 * LINE_BYTES]);
        assert!(!search.has_found().unwrap());
        writer.write(&vec![b'.'; LINE_BYTES + 100]);
        writer.write(b"\x1b[32mDone\x1b[");
        assert!(!search.has_found().unwrap());
        writer.write(b"0m loading\nnext");
        assert_eq!(fs::read(&writer.path).unwrap(), b"next");
        assert!(search.has_found().unwrap());
    }

    #[test]
    fn two_runs_of_a_world_rotate_its_log_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("grove.log");
        let [mut old, mut new] = [&path, &path].map(|path| Writer::open(path.clone()).unwrap());
        old.write(&vec![b'\n'; LOG_BYTES]);
        new.write(b"new\n");
        old.write(b"old\n");
        assert_eq!(fs::read(&path).unwrap(), b"new\nold\n");
        assert_eq!(fs::metadata(path.with_extension(OLDER)).unwrap().len(), LOG_BYTES as u64);
    }
}
