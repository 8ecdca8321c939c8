//! The server's settings on which the promises rest, for `zonemesh doctor`.

use super::{Fault, Session};
use crate::config::Database;

/// What is wrong with any of its hosts, each with its remedy. It changes nothing.
pub fn examine(database: &Database) -> Vec<String> {
    let (mut found, mut is_writable) = (Vec::new(), false);
    let mut read_only = Vec::new();
    for host in &database.hosts {
        let at = |fault| {
            format!("the database {} at {}: {fault}", database.name(), Database::address(host))
        };
        let session = Session::connect_to(host, database);
        match session.and_then(|mut session| session.faults()) {
            Ok((faults, takes_writes)) => {
                found.extend(faults.into_iter().map(at));
                is_writable |= takes_writes;
                read_only.push(at(Fault::ReadOnly("read_only is set".into()).to_string()));
            }
            Err(fault) => found.push(at(fault.to_string())),
        }
    }
    // Beside a primary, replicas are read-only as they should be.
    found.extend(read_only.into_iter().filter(|_| !is_writable));
    found
}

impl Session {
    /// Also tells whether the server takes writes.
    fn faults(&mut self) -> Result<(Vec<String>, bool), Fault> {
        let (flush, logs, sync_binlog): (u32, bool, u32) =
            self.one("SELECT @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog")?;
        let takes_writes = !self.is_read_only()?;
        let lossy = |setting: &str, value: u32, loser: &str| {
            format!("{setting} is {value}, so {loser} can lose what was acknowledged; set it to 1")
        };
        let mut faults = Vec::new();
        // 3 is MariaDB's, and syncs more than 1 does.
        if ![1, 3].contains(&flush) {
            faults.push(lossy("innodb_flush_log_at_trx_commit", flush, "a power cut"));
        }
        if logs && sync_binlog != 1 {
            faults.push(lossy("sync_binlog", sync_binlog, "a power cut or a failover"));
        }
        faults.extend(self.check_packets().err().map(|fault| fault.to_string()));
        for (table, engine) in self.tables()?.iter().filter(|(_, engine)| engine != "InnoDB") {
            let table = format!("{}{table}", self.prefix);
            faults.push(format!(
                "{table} has the engine {engine:?}; run ALTER TABLE {table} ENGINE = InnoDB"
            ));
        }
        if self.has_store()? && takes_writes {
            self.check_grants()?;
        }
        Ok((faults, takes_writes))
    }
}
