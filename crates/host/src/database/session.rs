//! One connection, for a thread that may wait. Nothing that it does depends on the server's defaults.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{Conn, Opts, Params, from_row_opt};
use tokio::runtime::{Builder, Runtime};

use super::Fault;
use crate::config::Database;
use crate::patience::timeout;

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

/// Has a member of a Galera cluster catch up before each statement that begins a transaction.
const READ_THE_LATEST: &str = "SET SESSION wsrep_sync_wait = 7";

/// In its statements, `$` stands for the prefix of the tables. After an error it may only be dropped,
/// which rolls back.
pub struct Session {
    conn: Conn,
    runtime: Runtime,
    pub(super) prefix: String,
    /// The server is a member of a Galera cluster, whose locks the other members do not see.
    pub(super) is_galera: bool,
}

async fn within<T>(
    time: Duration,
    step: impl Future<Output = mysql_async::Result<T>>,
) -> Result<T, Fault> {
    Ok(timeout(time, step).await.map_err(|_| Fault::Silent(time))??)
}

impl Session {
    /// Connects to the first host that takes writes, or else to the first that can be read.
    pub fn connect(database: &Database) -> Result<Self, Fault> {
        if let [only] = &database.hosts[..] {
            return Self::connect_to(only, database);
        }
        let (mut read_only, mut faults) = (None, Vec::new());
        for host in &database.hosts {
            let session = Self::connect_to(host, database);
            match session.and_then(|mut session| Ok((session.is_read_only()?, session))) {
                Ok((false, session)) => return Ok(session),
                Ok((true, session)) => read_only = read_only.or(Some(session)),
                Err(fault) => faults.push(format!("{}: {fault}", Database::address(host))),
            }
        }
        read_only.ok_or(Fault::NoHost(faults))
    }

    pub(super) fn connect_to(host: &Opts, database: &Database) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Unreachable(error.to_string()))?;
        // The driver panics at some of what a server can ask of it while it signs in.
        let signing_in = AssertUnwindSafe(within(CONNECT_TIME, Conn::new(host.clone())));
        let conn = runtime.block_on(signing_in.catch_unwind()).map_err(|_| Fault::SignIn)??;
        let mut session = Self { conn, runtime, prefix: database.prefix.clone(), is_galera: false };
        SETTINGS.iter().try_for_each(|setting| session.run(setting))?;
        if session.shown("VARIABLES LIKE 'wsrep_on'")?.is_some_and(|value| value == "ON") {
            if session.shown("STATUS LIKE 'wsrep_ready'")?.is_none_or(|value| value != "ON") {
                return Err(Fault::CutOff);
            }
            session.is_galera = true;
            session.run(READ_THE_LATEST)?;
        }
        Ok(session)
    }

    /// The value of a setting or a figure that not every server has.
    fn shown(&mut self, which: &str) -> Result<Option<String>, Fault> {
        let query = self.conn.query_first(format!("SHOW {which}"));
        let row = self.runtime.block_on(within(STATEMENT_TIME, query))?;
        Ok(row.map(from_row_opt::<(String, String)>).transpose()?.map(|(_, value)| value))
    }

    pub(super) fn is_read_only(&mut self) -> Result<bool, Fault> {
        self.one("SELECT CAST(@@read_only AS CHAR) NOT IN ('0', 'OFF')")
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
