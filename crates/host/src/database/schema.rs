//! The tables, and how a [`Row`] stands in them. `docs/database.md` describes them for other readers.
//!
//! Whatever is compared is binary, so that no collation can take two ids for one.

use mysql_async::Value;
use mysql_async::prelude::FromRow;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Fault, Session};
use crate::mesh::stored::StoreId;
use crate::model::{Record, Stamp};
use crate::store::{self, Row};

pub(super) const FORMAT_VERSION: u32 = 2;

pub(super) const ROWS_A_STATEMENT: usize = 500;

/// Each table's name, and its columns. `store` is last: its one row says that the rest is whole.
pub(super) const TABLES: [(&str, &str); 6] = [
    (
        "players",
        "player VARBINARY(512) PRIMARY KEY, name VARCHAR(128) NOT NULL, folded_name BLOB NOT NULL,
         resting BOOLEAN NOT NULL, world VARCHAR(128), saved_at BIGINT UNSIGNED NOT NULL,
         state LONGTEXT, record LONGTEXT NOT NULL, INDEX by_name (folded_name(255))",
    ),
    (
        "quarantine",
        "player VARBINARY(512), epoch BIGINT UNSIGNED, saves BIGINT UNSIGNED,
         quarantined LONGTEXT NOT NULL, PRIMARY KEY (player, epoch, saves)",
    ),
    ("deleted", "player VARBINARY(512) PRIMARY KEY, generation BIGINT UNSIGNED NOT NULL"),
    ("sanctions", "player VARBINARY(512) PRIMARY KEY, sanction TEXT NOT NULL"),
    (
        "shelves",
        "shelf VARBINARY(32), item VARBINARY(2048), value LONGBLOB NOT NULL,
         PRIMARY KEY (shelf, item)",
    ),
    (
        "store",
        "single TINYINT PRIMARY KEY, version INT UNSIGNED NOT NULL, id VARBINARY(16) NOT NULL,
         term BIGINT UNSIGNED NOT NULL, holder VARBINARY(64) NOT NULL, leased_until BIGINT NOT NULL",
    ),
];

impl Session {
    /// Those of the tables that exist, each with its engine.
    pub(super) fn tables(&mut self) -> Result<Vec<(String, String)>, Fault> {
        let query = "SELECT table_name, COALESCE(engine, '') FROM information_schema.tables
                     WHERE table_schema = DATABASE()";
        let all: Vec<(String, String)> = self.all(query, ())?;
        let ours = all.into_iter().filter_map(|(name, engine)| {
            let name = name.strip_prefix(&self.prefix)?;
            TABLES.iter().any(|(table, _)| *table == name).then(|| (name.into(), engine))
        });
        Ok(ours.collect())
    }

    /// Whether there is a store here, in a format that this release knows.
    pub(super) fn has_store(&mut self) -> Result<bool, Fault> {
        if !self.tables()?.iter().any(|(table, _)| table == "store") {
            return Ok(false);
        }
        match self.row("SELECT version FROM $store", ())? {
            Some(newer) if newer > FORMAT_VERSION => Err(Fault::Newer(newer)),
            version => Ok(version.is_some()),
        }
    }

    pub(super) fn make_tables(&mut self) -> Result<(), Fault> {
        TABLES.iter().try_for_each(|(table, columns)| {
            self.run(&format!(
                "CREATE TABLE IF NOT EXISTS ${table} ({columns})
                 ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
            ))
        })
    }

    /// Makes a store if there is none, as another node may be doing at the same moment. A store that
    /// lacks a table is never patched: an empty `players` would tell known players that they are new.
    pub(super) fn ensure_store(&mut self) -> Result<(), Fault> {
        if self.has_store()? {
            return Ok(());
        }
        self.make_tables()?;
        let is_used = self.row::<u8>("SELECT 1 FROM $players LIMIT 1", ())?.is_some();
        if is_used && !self.has_store()? {
            return Err(Fault::Damaged("the row of the table `store` is gone".into()));
        }
        let id = store::new_id().map_err(|error| Fault::Other(error.to_string()))?;
        let (_, cells) = cells(&Row::Id(id))?;
        self.execute("INSERT IGNORE INTO $store VALUES (?, ?, ?, ?, ?, ?)", cells)
    }

    /// Writes rows of one table, in one statement.
    pub(super) fn put_cells(&mut self, table: &str, rows: &[Vec<Value>]) -> Result<(), Fault> {
        self.with_rows(&format!("REPLACE INTO ${table} VALUES"), rows, "")
    }

    /// Runs a statement that has a list of rows between `head` and `tail`.
    pub(super) fn with_rows(
        &mut self,
        head: &str,
        rows: &[Vec<Value>],
        tail: &str,
    ) -> Result<(), Fault> {
        let marks = Vec::from_iter(rows.iter().map(|row| marks(row))).join(",");
        self.execute(&format!("{head} {marks} {tail}"), rows.concat())
    }

    /// Runs a statement that ends with the name of a column, for the rows that have these keys there.
    pub(super) fn with_keys<'a, R: FromRow>(
        &mut self,
        statement: &str,
        keys: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<R>, Fault> {
        let mut rows = Vec::new();
        for keys in Vec::from_iter(keys.map(Value::from)).chunks(ROWS_A_STATEMENT) {
            rows.extend(self.all(&format!("{statement} IN {}", marks(keys)), keys.to_vec())?);
        }
        Ok(rows)
    }

    pub(super) fn put(&mut self, row: &Row) -> Result<(), Fault> {
        let (table, cells) = cells(row)?;
        self.put_cells(table, &[cells])
    }

    pub(super) fn id(&mut self) -> Result<StoreId, Fault> {
        from_text(self.one("SELECT id FROM $store")?)
    }
}

fn marks(values: &[Value]) -> String {
    format!("({})", vec!["?"; values.len()].join(","))
}

/// A row's table, and its values in the order of the columns.
pub(super) fn cells(row: &Row) -> Result<(&'static str, Vec<Value>), Fault> {
    macro_rules! row {
        ($table:literal: $($cell:expr),*) => { ($table, vec![$(Value::from($cell)),*]) };
    }
    Ok(match row {
        Row::Id(id) => row!("store": 1, FORMAT_VERSION, id.to_string(), 0, "", 0),
        // `resting` follows the keyspace of holders, and is set with that.
        Row::Record(record) => {
            let Record { player, name, last, saved_at, state, .. } = record;
            let world = last.as_ref().map(|last| last.world.as_str());
            let state = state.as_ref().map(|state| state.as_str());
            let rest = json(&Record { state: None, ..record.clone() })?;
            row!("players":
                player.as_str(), name.as_str(), name.folded(), true, world, saved_at.0, state, rest)
        }
        Row::Quarantined(kept) => {
            let Stamp(epoch, saves) = kept.record.stamp();
            row!("quarantine": kept.record.player.as_str(), epoch.0, saves, json(kept)?)
        }
        Row::Deleted(player, generation) => row!("deleted": player.as_str(), generation.0),
        Row::Sanction(player, sanction) => row!("sanctions": player.as_str(), json(sanction)?),
        Row::Keyed { keyspace, key, value } => {
            row!("shelves": keyspace.as_str(), key.as_str(), value.as_slice())
        }
    })
}

pub(super) const RECORDS: &str = "SELECT record, state FROM $players";

/// Reads a row of [`RECORDS`].
pub(super) fn record((record, state): (String, Option<String>)) -> Result<Record, Fault> {
    let state = state.as_deref().map(str::parse).transpose()?;
    Ok(Record { state, ..from_json(&record)? })
}

fn json(value: &impl Serialize) -> Result<String, Fault> {
    Ok(serde_json::to_string(value)?)
}

pub(super) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    Ok(serde_json::from_str(json)?)
}

/// Reads a name or an id.
pub(super) fn from_text<T: DeserializeOwned>(text: String) -> Result<T, Fault> {
    Ok(serde_json::from_value(text.into())?)
}
