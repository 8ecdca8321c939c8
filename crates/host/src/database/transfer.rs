//! A whole store, from the database to an [`Image`] and back: for backups, restores and migrations.
//!
//! Rows stream through, so memory stays the same whatever the size. Each copy is read again and held
//! against its source, and an upload takes the place of the present tables in one rename.

use std::mem;
use std::path::Path;

use mysql_async::Value;
use sha2::{Digest as _, Sha256};

use super::schema::{RECORDS, ROWS_A_STATEMENT, TABLES, cells, from_json, from_text, record};
use super::{Error, Fault, Session};
use crate::config::Database;
use crate::mesh::vault::Keyspace;
use crate::model::Generation;
use crate::model::limits::BODY_BYTES;
use crate::process::Clock;
use crate::store::{Digest, Draft, Image, Row};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Copying,
    Verifying,
}

/// Called for each player.
pub type Progress<'a> = &'a dyn Fn(Stage);

fn with_session<T>(
    database: &Database,
    work: impl FnOnce(&mut Session) -> Result<T, Fault>,
) -> Result<T, Error> {
    let done = Session::connect(database).and_then(|mut session| work(&mut session));
    done.map_err(|fault| fault.at(database))
}

pub struct Summary {
    pub players: u64,
    /// It has neither a player nor anything of a service, such as a map or a schedule.
    pub is_empty: bool,
}

/// What the database has, if it has a store. Fails while a node serves from it.
pub fn summary(database: &Database) -> Result<Option<Summary>, Error> {
    with_session(database, |session| {
        if !session.has_store()? {
            return Ok(None);
        }
        session.check_unleased()?;
        let players = session.one("SELECT COUNT(*) FROM $players")?;
        let keyed = session.row::<u8>(
            "SELECT 1 FROM $shelves WHERE shelf NOT IN (?, ?, ?) LIMIT 1",
            (Keyspace::ACCOUNTS.0, Keyspace::ANSWERS.0, Keyspace::STATE.0),
        )?;
        Ok(Some(Summary { players, is_empty: players == 0 && keyed.is_none() }))
    })
}

/// Copies the store, as it is at one moment, to a new file. It takes no lock.
pub fn download(database: &Database, to: &Path, progress: Progress) -> Result<Image, Error> {
    with_session(database, |session| {
        if !session.has_store()? {
            return Err(Fault::NoTables);
        }
        // If a node upgrades the tables after this, the copy is upgraded twice, which does no harm.
        let outdated = session.is_outdated()?.then(|| session.outdated()).transpose()?;
        let draft = Draft::create(to)?;
        let source = session.rows(Stage::Copying, progress, |row| Ok(draft.add(row)?))?;
        let image = draft.finish()?;
        let copy = image_rows(&image, Stage::Verifying, progress, |_| Ok(()))?;
        if copy != source {
            return Err(Fault::Unfaithful);
        }
        if let Some(outdated) = outdated {
            let notices = image.edit(|tables| outdated.upgrade(tables))?;
            notices.iter().for_each(|notice| tracing::warn!("{notice}"));
        }
        Ok(image)
    })
}

/// Makes `image` the database's store. Returns the prefix under which the tables that it replaces
/// are kept, if there were any.
pub fn upload(
    database: &Database,
    image: &Image,
    progress: Progress,
) -> Result<Option<String>, Error> {
    with_session(database, |session| {
        session.check_packets()?;
        session.check_replaceable()?;
        let live = session.prefix.clone();
        session.prefix = format!("{live}incoming_");
        session.lock(database)?;
        session.fill(image, progress)?;
        let incoming = mem::replace(&mut session.prefix, live);

        session.check_replaceable()?;
        let kept = format!("{}replaced{}_", session.prefix, Clock::wall().0);
        let old = session.tables()?;
        let away = old.iter().map(|(table, _)| format!("${table} TO {kept}{table}"));
        let into = TABLES.iter().map(|(table, _)| format!("{incoming}{table} TO ${table}"));
        session.run(&format!("RENAME TABLE {}", Vec::from_iter(away.chain(into)).join(", ")))?;
        Ok((!old.is_empty()).then_some(kept))
    })
}

/// Wraps a reader of rows, to sum them up and report the players among them.
fn noting<'a>(
    digest: &'a mut Digest,
    stage: Stage,
    progress: Progress<'a>,
    mut take: impl FnMut(&Row) -> Result<(), Fault> + 'a,
) -> impl FnMut(Row) -> Result<(), Fault> + 'a {
    move |row| {
        digest.add(&row);
        if matches!(row, Row::Record(_)) {
            progress(stage);
        }
        take(&row)
    }
}

fn image_rows(
    image: &Image,
    stage: Stage,
    progress: Progress,
    take: impl FnMut(&Row) -> Result<(), Fault>,
) -> Result<Digest, Fault> {
    let mut digest = Digest::default();
    image.rows(noting(&mut digest, stage, progress, take))?;
    Ok(digest)
}

impl Session {
    /// Tables that are damaged may be replaced; those that a node serves, or a newer one wrote, not.
    fn check_replaceable(&mut self) -> Result<(), Fault> {
        if self.has_store()? { self.check_unleased() } else { Ok(()) }
    }

    /// Two commands at once would fill the same tables. The lock ends with the connection.
    fn lock(&mut self, database: &Database) -> Result<(), Fault> {
        // A lock's name has at most 64 characters, and holds for the whole server.
        let name = hex::encode(Sha256::digest(format!("{}.{}", database.name(), self.prefix)));
        let is_ours = self.row("SELECT GET_LOCK(?, 0)", (name,))? == Some(true);
        if is_ours { Ok(()) } else { Err(Fault::Locked) }
    }

    /// Makes the tables anew, with the rows of `image`.
    fn fill(&mut self, image: &Image, progress: Progress) -> Result<(), Fault> {
        let drop_all = Vec::from_iter(TABLES.map(|(table, _)| format!("${table}"))).join(", ");
        let drop_all = format!("DROP TABLE IF EXISTS {drop_all}");
        self.run(&drop_all)?;
        self.make_tables()?;

        let (mut open, mut rows, mut bytes) = ("", Vec::new(), 0);
        let source = image_rows(image, Stage::Copying, progress, |row| {
            let (table, cells) = cells(row)?;
            let size = cells.iter().map(Value::bin_len).sum::<u64>();
            let is_full = rows.len() == ROWS_A_STATEMENT || bytes + size > BODY_BYTES as u64;
            if !rows.is_empty() && (is_full || table != open) {
                self.put_cells(open, &mem::take(&mut rows))?;
                bytes = 0;
            }
            (open, bytes) = (table, bytes + size);
            rows.push(cells);
            Ok(())
        })?;
        self.put_cells(open, &rows)?;
        let online =
            "UPDATE $players JOIN $shelves ON item = player SET resting = FALSE WHERE shelf = ?";
        self.execute(online, (Keyspace::HOLDERS.0,))?;
        if self.rows(Stage::Verifying, progress, |_| Ok(()))? != source {
            return self.run(&drop_all).and(Err(Fault::Unfaithful));
        }
        Ok(())
    }

    /// Reads the whole store, as it is at one moment.
    fn rows(
        &mut self,
        stage: Stage,
        progress: Progress,
        take: impl FnMut(&Row) -> Result<(), Fault>,
    ) -> Result<Digest, Fault> {
        let mut digest = Digest::default();
        let mut take = noting(&mut digest, stage, progress, take);
        self.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")?;
        take(Row::Id(self.id()?))?;
        self.each(RECORDS, (), |row| take(Row::Record(record(row)?)))?;
        self.each("SELECT quarantined FROM $quarantine", (), |json: String| {
            take(Row::Quarantined(from_json(&json)?))
        })?;
        self.each("SELECT player, generation FROM $deleted", (), |(player, generation)| {
            take(Row::Deleted(from_text(player)?, Generation(generation)))
        })?;
        self.each("SELECT shelf, item, value FROM $shelves", (), |(keyspace, key, value)| {
            take(Row::Keyed { keyspace, key, value })
        })?;
        self.sanctions()?
            .into_iter()
            .map(|(player, it)| Row::Sanction(player, it))
            .try_for_each(take)?;
        self.run("COMMIT")?;
        Ok(digest)
    }
}
