//! Making, checking and opening the SQLite file of a store.
//!
//! A store gets its name only once it is whole and synced. So a file of that name that is anything
//! less, even an empty one, has been damaged since, and is never taken for a new store.
//!
//! What is deleted leaves the files too: SQLite zeroes it, and the write-ahead log is emptied some
//! seconds after it has been written.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use super::StateFolder;
use super::error::{Fault, StoreError};
use super::rows::{Text, execute};
use super::swap::REPLACED;
use crate::mesh::stored::StoreId;
use crate::model::limits::{STORE_CACHE_BYTES, STORE_LOG_BYTES, STORE_LOG_TIME};

pub(super) const FORMAT_VERSION: i32 = 3;
/// The oldest format that any release has written.
const OLDEST_FORMAT: i32 = 2;

/// A store up to this size is checked whole at the start, which takes some milliseconds.
const SMALL_STORE_BYTES: u64 = 8 << 20;

/// The size of the statement cache, which has room for all statements of either store.
const CACHED_STATEMENTS: usize = 48;

/// How long a write waits for another program that has locked the store.
const LOCK_TIME: Duration = Duration::from_secs(5);

/// Upgrades a store by one format, and returns notices for the operator.
type Migration = fn(&Connection) -> Result<Vec<String>, Fault>;

/// What sets a node's store and the vault's apart.
pub(super) struct Kind {
    pub file: &'static str,
    pub application_id: i32,
    pub schema: &'static str,
    /// The way from each format to the next.
    pub migrations: [Migration; (FORMAT_VERSION - OLDEST_FORMAT) as usize],
    /// Tables that grow with the game's whole population. In a large store they are not checked at
    /// the start, and damage in them is found when it is read.
    pub large_tables: &'static [&'static str],
}

/// An open store that has passed its checks.
#[derive(Debug)]
pub(super) struct StoreFile {
    db: Connection,
    pub id: StoreId,
    pub path: PathBuf,
    /// The last transaction succeeded.
    sound: bool,
    /// Whether the connection is set to sync each commit.
    syncs: bool,
    /// When the write-ahead log is to be emptied, unless it is empty.
    log_due: Option<Instant>,
}

impl StoreFile {
    /// Opens the store of `owner`, after making it with this id if there is none.
    pub fn open(
        folder: &StateFolder,
        kind: &Kind,
        owner: &str,
        new_id: StoreId,
    ) -> Result<Self, StoreError> {
        let path = folder.file(kind.file);
        let (db, id) = open(folder, kind, owner, new_id).map_err(|fault| fault.at(&path))?;
        Ok(Self { db, id, path, sound: false, syncs: true, log_due: None })
    }

    /// For reading.
    pub fn db(&self) -> &Connection {
        &self.db
    }

    /// For many reads, which then share one lock. It lasts until the next write or [`Self::tidy`].
    pub fn snapshot(&self) -> rusqlite::Result<&Connection> {
        if self.db.is_autocommit() {
            execute(&self.db, "BEGIN", [])?;
        }
        Ok(&self.db)
    }

    /// Runs `work` and commits. Work that only reads touches no disk. After an error the store may
    /// only be dropped, which rolls back.
    ///
    /// A commit without `sync` outlives the process, and is made durable by the next with it.
    pub fn transaction<T>(
        &mut self,
        sync: bool,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let changes_mode = std::mem::replace(&mut self.syncs, sync) != sync;
        self.log_due.get_or_insert_with(|| Instant::now() + STORE_LOG_TIME);
        self.attempt(|db| {
            end_snapshot(db)?;
            if changes_mode {
                db.pragma_update(None, "synchronous", if sync { "FULL" } else { "NORMAL" })?;
            }
            execute(db, "BEGIN IMMEDIATE", [])?;
            let outcome = work(db)?;
            execute(db, "COMMIT", [])?;
            Ok(outcome)
        })
    }

    /// Empties the write-ahead log if that is due, and returns when it will next be.
    pub fn tidy(&mut self) -> Result<Option<Instant>, StoreError> {
        end_snapshot(&self.db).map_err(|error| Fault::from(error).at(&self.path))?;
        if self.log_due.is_some_and(|due| due <= Instant::now()) {
            let is_emptied = self.attempt(empty_log)?;
            self.log_due = (!is_emptied).then(|| Instant::now() + STORE_LOG_TIME);
        }
        Ok(self.log_due)
    }

    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.sound = false;
        let outcome = work(&self.db).map_err(|error| Fault::from(error).at(&self.path))?;
        self.sound = true;
        Ok(outcome)
    }
}

fn end_snapshot(db: &Connection) -> rusqlite::Result<()> {
    if db.is_autocommit() { Ok(()) } else { execute(db, "ROLLBACK", []) }
}

/// Does not wait for a program that still reads the log, and returns false if there is one.
fn empty_log(db: &Connection) -> rusqlite::Result<bool> {
    db.busy_timeout(Duration::ZERO)?;
    let is_busy: bool = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    db.busy_timeout(LOCK_TIME)?;
    Ok(!is_busy)
}

impl Drop for StoreFile {
    /// Checkpoints the write-ahead log only if the last transaction succeeded. Otherwise the files
    /// are left exactly as they are.
    fn drop(&mut self) {
        // If this fails, the log stays, and that loses nothing.
        self.db.set_db_config(KEEP_LOG_ON_CLOSE, !self.sound).unwrap_or_default();
    }
}

fn open(
    folder: &StateFolder,
    kind: &Kind,
    owner: &str,
    new_id: StoreId,
) -> Result<(Connection, StoreId), Fault> {
    let path = folder.file(kind.file);
    let log_bytes = size(&beside(&path, "-wal"))?.unwrap_or(0);
    match (size(&path)?, log_bytes) {
        (None, 0) => create(folder, kind, owner, new_id)?,
        (None, _) => return damaged("it is missing, but its -wal file is there"),
        // SQLite would call this a new database, and delete its log.
        (Some(0), _) => return damaged("the file is empty"),
        (Some(_), _) => {}
    }
    let db = connect(&path)?;
    db.set_db_config(KEEP_LOG_ON_CLOSE, true)?;
    check_format(&db, kind)?;
    configure(&db)?;
    check_pages(&db, kind, fs::metadata(&path)?.len() + log_bytes)?;
    let (Text(id), found): (_, String) =
        db.query_one("SELECT id, owner FROM store", [], |row| row.try_into())?;
    if found != owner {
        return Err(Fault::Foreign { owner: found, opener: owner.into() });
    }
    keep_old_format(folder, &db, kind).and_then(|()| migrate(&db, kind)).map_err(|fault| {
        match fault {
            Fault::Damaged(finding) => Fault::NotUpgraded(finding),
            other => other,
        }
    })?;
    Ok((db, id))
}

/// Copies a store that is about to be upgraded to `replaced-format-N/`, where its release can open it.
fn keep_old_format(folder: &StateFolder, db: &Connection, kind: &Kind) -> Result<(), Fault> {
    let format = check_format(db, kind)?;
    if format == FORMAT_VERSION {
        return Ok(());
    }
    let kept = folder.file(&format!("{REPLACED}format-{format}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&kept)?;
    let copy = kept.join(kind.file);
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&copy)?;
    copy_into(db, &copy)?;
    file.sync_all()?;
    Ok(File::open(kept)?.sync_all()?)
}

/// Writes the database, as it is at one moment, to a file that is missing or empty. The path is
/// passed as bytes, since it need not be UTF-8.
pub(super) fn copy_into(db: &Connection, to: &Path) -> rusqlite::Result<()> {
    db.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_encoded_bytes()]).map(drop)
}

fn create(folder: &StateFolder, kind: &Kind, owner: &str, id: StoreId) -> Result<(), Fault> {
    let path = folder.file(kind.file);
    let draft = beside(&path, ".new");
    // SQLite gives the log the same mode. A draft that a crash left behind is overwritten.
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(0o600);
    options.open(&draft)?;
    close(lay_out(&draft, kind, id, owner)?, &draft)?;
    fs::rename(draft, path)?;
    Ok(folder.sync()?)
}

pub fn new_id() -> io::Result<StoreId> {
    Ok(StoreId(getrandom::u64().map_err(io::Error::other)?.to_ne_bytes()))
}

/// Makes an empty file a store. Nothing that is written on this connection is synced.
pub(super) fn lay_out(
    path: &Path,
    kind: &Kind,
    id: StoreId,
    owner: &str,
) -> Result<Connection, Fault> {
    let db = connect(path)?;
    db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN")?;
    db.pragma_update(None, "application_id", kind.application_id)?;
    db.pragma_update(None, "user_version", FORMAT_VERSION)?;
    db.execute_batch("CREATE TABLE store (id TEXT NOT NULL, owner TEXT NOT NULL) STRICT")?;
    db.execute_batch(kind.schema)?;
    db.execute("INSERT INTO store VALUES (?, ?)", (Text(id), owner))?;
    db.execute_batch("COMMIT")?;
    Ok(db)
}

/// Leaves a file that was written without syncs as a store that a node may open.
pub(super) fn close(db: Connection, path: &Path) -> Result<(), Fault> {
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    db.close().map_err(|(_, error)| error)?;
    Ok(File::open(path)?.sync_all()?)
}

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let never_create = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, never_create)?;
    db.busy_timeout(LOCK_TIME)?;
    db.pragma_update(None, "secure_delete", true)?;
    Ok(db)
}

fn configure(db: &Connection) -> rusqlite::Result<()> {
    db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    let page_bytes: u32 = db.pragma_query_value(None, "page_size", |row| row.get(0))?;
    // The log is checkpointed at half of its bound, so that it is seldom cut and grown again: a sync
    // of a file that has grown costs more.
    db.execute_batch(&format!(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA cell_size_check = ON;
         PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -{cache_kib};
         PRAGMA wal_autocheckpoint = {log_pages};
         PRAGMA journal_size_limit = {STORE_LOG_BYTES};",
        cache_kib = STORE_CACHE_BYTES / 1024,
        log_pages = STORE_LOG_BYTES / 2 / page_bytes as usize,
    ))
}

/// Brings a store to today's format, in one transaction.
pub(super) fn migrate(db: &Connection, kind: &Kind) -> Result<(), Fault> {
    let steps = &kind.migrations[(check_format(db, kind)? - OLDEST_FORMAT) as usize..];
    if steps.is_empty() {
        return Ok(());
    }
    db.execute_batch("BEGIN IMMEDIATE")?;
    zero_free_pages(db)?;
    let notices = steps.iter().map(|step| step(db)).collect::<Result<Vec<_>, _>>()?;
    db.execute_batch(&format!("PRAGMA user_version = {FORMAT_VERSION}; COMMIT"))?;
    for notice in notices.concat() {
        tracing::warn!("{notice}");
    }
    Ok(())
}

/// Format 2 left what it deleted in its free pages. They are taken into a table, and freed anew.
fn zero_free_pages(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("CREATE TABLE filler (zeros BLOB)")?;
    while db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u32>(0))? > 0 {
        execute(db, "INSERT INTO filler VALUES (zeroblob(65536))", [])?;
    }
    drop_table(db, "filler")
}

/// `DROP TABLE` alone would keep every page that it zeroes in memory, to be able to undo that.
pub(super) fn drop_table(db: &Connection, table: &str) -> rusqlite::Result<()> {
    db.execute_batch(&format!("DELETE FROM {table}; DROP TABLE {table}"))
}

/// Gives the store's format version, if it is one that this release knows.
pub(super) fn check_format(db: &Connection, kind: &Kind) -> Result<i32, Fault> {
    let header = |field| db.pragma_query_value(None, field, |row| row.get::<_, i32>(0));
    if header("application_id")? != kind.application_id {
        return damaged(format!("it is not a zonemesh {}", kind.file));
    }
    match header("user_version")? {
        known @ OLDEST_FORMAT..=FORMAT_VERSION => Ok(known),
        newer if newer > FORMAT_VERSION => Err(Fault::Newer(newer)),
        unknown => damaged(format!("no release has written format version {unknown}")),
    }
}

fn check_pages(db: &Connection, kind: &Kind, bytes_on_disk: u64) -> Result<(), Fault> {
    let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes = db.query_one(query, [], |row| row.get::<_, i64>(0))?;
    let bytes = bytes.unsigned_abs();
    // SQLite sees to this itself only when there is no log.
    if bytes_on_disk < bytes {
        return damaged("the file has been cut short");
    }
    if bytes <= SMALL_STORE_BYTES || kind.large_tables.is_empty() {
        return check_integrity(db, "SELECT * FROM pragma_integrity_check", []);
    }
    let mut tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    for table in tables.query_map([], |row| row.get::<_, String>(0))? {
        let table = table?;
        if !kind.large_tables.contains(&table.as_str()) {
            check_integrity(db, "SELECT * FROM pragma_integrity_check(?)", [table])?;
        }
    }
    Ok(())
}

pub(super) fn check_integrity(
    db: &Connection,
    query: &str,
    of: impl rusqlite::Params,
) -> Result<(), Fault> {
    let verdict: String = db.query_row(query, of, |row| row.get(0))?;
    // The first finding, which may come under a heading.
    match verdict.lines().find(|line| !line.starts_with("***")) {
        Some("ok") => Ok(()),
        finding => damaged(finding.unwrap_or(&verdict)),
    }
}

pub(super) fn damaged<T>(finding: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Damaged(finding.into()))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// `None` if nothing has that name. A link that leads nowhere is an error, not an absence.
fn size(path: &Path) -> io::Result<Option<u64>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        found => Ok(Some(found?.len())),
    }
}
