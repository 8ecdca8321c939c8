//! One connection, for a thread that may wait. Nothing that it does depends on the server's defaults.

use std::time::Duration;

use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{Conn, Params, from_row_opt};
use tokio::runtime::{Builder, Runtime};

use super::Fault;
use crate::config::Database;
use crate::host::patience::timeout;

const CONNECT_TIME: Duration = Duration::from_secs(3);
const STATEMENT_TIME: Duration = Duration::from_secs(10);

/// Bytes pass unconverted, a value that does not fit is an error, and no engine stands in for InnoDB.
/// A query gives all its rows, and `COMMIT` neither begins a transaction nor hangs up.
const SETTINGS: [&str; 4] = [
    "SET NAMES binary",
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1, \
     time_zone = '+00:00', innodb_lock_wait_timeout = 2, sql_safe_updates = 0",
    "SET SESSION sql_select_limit = 18446744073709551615, sql_big_selects = 1, completion_type = 0",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
];

/// In its statements, `$` stands for the prefix of the tables. After an error it may only be dropped,
/// which rolls back.
pub struct Session {
    conn: Conn,
    runtime: Runtime,
    pub(super) prefix: String,
}

async fn within<T>(
    time: Duration,
    step: impl Future<Output = mysql_async::Result<T>>,
) -> Result<T, Fault> {
    Ok(timeout(time, step).await.map_err(|_| Fault::Silent(time))??)
}

impl Session {
    pub fn connect(database: &Database) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Unreachable(error.to_string()))?;
        let conn = runtime.block_on(within(CONNECT_TIME, Conn::new(database.options.clone())))?;
        let mut session = Self { conn, runtime, prefix: database.prefix.clone() };
        SETTINGS.iter().try_for_each(|setting| session.run(setting))?;
        Ok(session)
    }

    /// Runs a statement that has no values.
    pub(super) fn run(&mut self, statement: &str) -> Result<(), Fault> {
        let statement = statement.replace('$', &self.prefix);
        self.runtime.block_on(within(STATEMENT_TIME, self.conn.query_drop(statement)))
    }

    pub(super) fn execute(
        &mut self,
        statement: &str,
        values: impl Into<Params>,
    ) -> Result<(), Fault> {
        self.each(statement, values, |_: mysql_async::Row| Ok(()))
    }

    /// Hands over each row as it arrives, so that a table need not fit in memory.
    pub(super) fn each<R: FromRow>(
        &mut self,
        query: &str,
        values: impl Into<Params>,
        mut take: impl FnMut(R) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (query, values) = (query.replace('$', &self.prefix), values.into());
        self.runtime.block_on(async {
            let mut rows = within(STATEMENT_TIME, self.conn.exec_iter(query, values)).await?;
            while let Some(row) = within(STATEMENT_TIME, rows.next()).await? {
                take(from_row_opt(row)?)?;
            }
            Ok(())
        })
    }

    pub(super) fn all<R: FromRow>(
        &mut self,
        query: &str,
        values: impl Into<Params>,
    ) -> Result<Vec<R>, Fault> {
        let mut rows = Vec::new();
        self.each(query, values, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// For a query that gives one row at most.
    pub(super) fn row<R: FromRow>(
        &mut self,
        query: &str,
        values: impl Into<Params>,
    ) -> Result<Option<R>, Fault> {
        Ok(self.all(query, values)?.pop())
    }

    /// For a query that gives exactly one row.
    pub(super) fn one<R: FromRow>(&mut self, query: &str) -> Result<R, Fault> {
        self.row(query, ())?.ok_or_else(|| Fault::Damaged(format!("{query} gives no row")))
    }
}
