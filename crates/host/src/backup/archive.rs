//! The file: a line with the format's version, a line of JSON, the vault's image compressed with
//! Zstandard, and the SHA-256 of all that. Format 1 has the node's store too, and compresses nothing.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{Error, Flaw};
use crate::mesh::stored::StoreId;
use crate::model::{NodeName, UnixMs};
use crate::scratch::Scratch;
use crate::store::{Draft, Image, Store, read_node_copy};

pub(super) const FORMAT_VERSION: u64 = 2;

pub const MAGIC: &str = "zonemesh backup ";
const CHECKSUM_BYTES: u64 = 32;
/// Far more than either line of the head needs.
const LINE_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 256 << 10;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(skip)]
    version: u64,
    pub node: NodeName,
    pub taken: UnixMs,
    /// The release that wrote it.
    release: String,
    /// In the order in which they follow.
    stores: Vec<Part>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Part {
    store: Store,
    bytes: u64,
    id: Option<StoreId>,
}

/// Writes bytes through, and computes their SHA-256.
struct HashingWriter<W> {
    sum: Sha256,
    to: W,
}

impl<W: Write> Write for HashingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.to.write(bytes)?;
        self.sum.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

/// Whether a file begins as a backup does. Its name says nothing: a game has backups of its own.
pub(super) fn is_one(path: &Path) -> bool {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut start = [0; MAGIC.len()];
    let file = rustix::fs::open(path, flags, Mode::empty()).map(File::from);
    file.is_ok_and(|mut file| file.read_exact(&mut start).is_ok()) && start == MAGIC.as_bytes()
}

/// Whether the backup at `path` has no vault but `ours`, so that one of ours may replace it.
pub(super) fn has_no_other_vault(path: &Path, ours: StoreId) -> bool {
    let head = File::open(path).ok().and_then(|file| read_head(&mut BufReader::new(file)).ok());
    head.is_some_and(|head| {
        let mut vaults = head.stores.iter().filter(|part| part.store == Store::Vault);
        vaults.all(|part| part.id == Some(ours))
    })
}

pub(super) fn write(
    to: impl Write,
    node: &NodeName,
    taken: UnixMs,
    image: &Image,
) -> io::Result<()> {
    let mut packed = tempfile::tempfile_in(image.path().parent().unwrap_or(Path::new(".")))?;
    zstd::stream::copy_encode(File::open(image.path())?, &packed, COMPRESSION_LEVEL)?;
    let part = Part { store: Store::Vault, bytes: packed.stream_position()?, id: Some(image.id()) };
    let (version, node, release) = (FORMAT_VERSION, node.clone(), env!("CARGO_PKG_VERSION").into());
    let manifest = Manifest { version, node, taken, release, stores: vec![part] };
    let mut out = HashingWriter { sum: Sha256::new(), to };
    writeln!(out, "{MAGIC}{version}\n{}", serde_json::to_string(&manifest)?)?;
    packed.rewind()?;
    io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, packed), &mut out)?;
    out.to.write_all(&out.sum.finalize())
}

/// Only a backup may be replaced by one: a slip of the hand must not cost a store or a key.
pub(super) fn check_replaceable(path: &Path) -> Result<(), Error> {
    if path.is_dir() {
        return Err(Error::IsFolder(path.into()));
    }
    let mut start = Vec::new();
    if path.is_file() {
        let read =
            File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start));
        read.map_err(|cause| Error::Write { path: path.into(), cause })?;
    }
    if MAGIC.as_bytes().starts_with(&start) { Ok(()) } else { Err(Error::Occupied(path.into())) }
}

/// A backup whose length and checksum are right.
#[derive(Debug)]
pub struct Archive {
    pub manifest: Manifest,
    path: PathBuf,
    file: BufReader<File>,
    /// Where the first image starts.
    head_bytes: u64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::verify(path).map_err(|flaw| flaw.at(path))
    }

    fn verify(path: &Path) -> Result<Self, Flaw> {
        let found = fs::metadata(path)?;
        if !found.is_file() {
            return Err(Flaw::NotAFile);
        }
        let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
        let manifest = read_head(&mut file)?;
        let head_bytes = file.stream_position()?;
        let sizes = manifest.stores.iter().map(|part| part.bytes);
        let expected = sizes.fold(head_bytes + CHECKSUM_BYTES, u64::saturating_add);
        if found.len() < expected {
            return Err(Flaw::CutOff(format!("it has {} of {expected} bytes", found.len())));
        }
        if found.len() > expected {
            return Err(Flaw::Damaged(format!("it has {} bytes, not {expected}", found.len())));
        }

        file.rewind()?;
        let mut summing = HashingWriter { sum: Sha256::new(), to: io::sink() };
        io::copy(&mut file.by_ref().take(expected - CHECKSUM_BYTES), &mut summing)?;
        let mut checksum = [0; CHECKSUM_BYTES as usize];
        file.read_exact(&mut checksum)?;
        if summing.sum.finalize()[..] != checksum {
            return Err(Flaw::Damaged("its checksum is wrong".into()));
        }
        Ok(Self { manifest, path: path.into(), file, head_bytes })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has(&self, store: Store) -> bool {
        self.manifest.stores.iter().any(|part| part.store == store)
    }

    /// Makes the vault's image in `scratch`, with the records of a node's store if the backup has
    /// one, and checks every row. Without a vault in the backup, the image has only those.
    pub(super) fn unpack(&mut self, scratch: &Scratch) -> Result<Image, Error> {
        let [node, vault] = Store::ALL.map(|store| self.extract(store, scratch));
        let (node, vault) = (node?, vault?);
        let assemble = || {
            let image = match vault {
                Some(path) => Image::open(&path)?,
                None => Draft::create(&scratch.path().join(Store::Vault.file()))?.finish()?,
            };
            if let Some(path) = node {
                image.merge(&self.manifest.node, &read_node_copy(&path)?, self.manifest.taken)?;
                fs::remove_file(path)?;
            }
            image.rows(|_| Ok(())).map(|()| image)
        };
        assemble().map_err(|fault| Error::of_image(&self.path, fault, scratch))
    }

    fn extract(&mut self, store: Store, scratch: &Scratch) -> Result<Option<PathBuf>, Error> {
        let parts = &self.manifest.stores;
        let Some(position) = parts.iter().position(|part| part.store == store) else {
            return Ok(None);
        };
        let start = self.head_bytes + parts[..position].iter().map(|part| part.bytes).sum::<u64>();
        let (name, bytes) = (store.incoming_file(), parts[position].bytes);
        let mut copy = || {
            self.file.seek(io::SeekFrom::Start(start))?;
            let (mut part, mut file) = (self.file.by_ref().take(bytes), scratch.create(&name)?);
            match self.manifest.version {
                1 => io::copy(&mut part, &mut file).map(drop),
                _ => zstd::stream::copy_decode(part, file),
            }
        };
        let path = scratch.path().join(&name);
        copy().map_err(|cause| Error::Write { path: path.clone(), cause })?;
        Ok(Some(path))
    }
}

fn read_head(file: &mut impl BufRead) -> Result<Manifest, Flaw> {
    let mut next_line = || {
        let mut line = Vec::new();
        file.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).map(|_| line)
    };
    let whole = |line: &[u8]| match line.last() {
        Some(b'\n') => Ok(()),
        _ if line.len() as u64 == LINE_BYTES => Err(Flaw::Damaged("its head has no end".into())),
        _ => Err(Flaw::CutOff("it ends before its first store".into())),
    };

    let first = next_line()?;
    if !first.starts_with(MAGIC.as_bytes()) && !MAGIC.as_bytes().starts_with(&first) {
        return Err(Flaw::NotABackup);
    }
    whole(&first)?;
    let version = match String::from_utf8_lossy(&first[MAGIC.len()..]).trim_end().parse() {
        Ok(known @ 1..=FORMAT_VERSION) => known,
        Ok(newer) if newer > FORMAT_VERSION => return Err(Flaw::Newer(newer)),
        _ => return Err(Flaw::Damaged("its first line has no version".into())),
    };
    let second = next_line()?;
    whole(&second)?;
    let manifest = serde_json::from_slice(&second).map(|read| Manifest { version, ..read });
    manifest.map_err(|_| Flaw::Damaged("its head cannot be read".into()))
}
