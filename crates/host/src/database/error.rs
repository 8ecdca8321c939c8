//! What can go wrong with the database, in words that tell an operator what to do.

use std::time::Duration;

use mysql_async::{DriverError, IoError};

use super::schema::FORMAT_VERSION;
use crate::config::Database;
use crate::store;

/// A fault, and the database that has it.
#[derive(Debug, thiserror::Error)]
#[error("{database}: {fault}")]
pub struct Error {
    database: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot reach it ({0}); check that it runs, and the address in the `url_file`")]
    Unreachable(String),
    #[error("it has not answered in {0:?}; check the server, and the network to it")]
    Silent(Duration),
    #[error("TLS has failed ({0}); check the server's certificate, and `ca_file`")]
    Tls(String),
    #[error("it refuses the user or the password ({0}); correct them in the `url_file`")]
    Password(String),
    #[error(
        "zonemesh cannot sign in as the server asks; give the user ed25519 instead of PARSEC, or \
         on MySQL without TLS a password of under 200 bytes"
    )]
    SignIn,
    #[error(
        "it is cut off from its Galera cluster, or still joining it; list the other members in \
         the `url_file` too"
    )]
    CutOff,
    #[error("none of its hosts can be used. {}", .0.join(". "))]
    NoHost(Vec<String>),
    #[error("it does not exist ({0}); make it with CREATE DATABASE, or correct the `url_file`")]
    Missing(String),
    #[error(
        "a grant is missing ({0}); the user needs SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER and \
         DROP on this database, and its name must be right"
    )]
    Grant(String),
    #[error("it is read-only ({0}); name the primary in the `url_file`")]
    ReadOnly(String),
    #[error(
        "max_allowed_packet is {found}, too small for the largest record; set it to {least} or more"
    )]
    SmallPackets { found: u64, least: usize },
    #[error(
        "its tables have schema version {0}, and this zonemesh reads up to {FORMAT_VERSION}; run \
         the newer release that wrote them"
    )]
    Newer(u32),
    #[error("its tables are damaged ({0}), and have not been replaced; use `zonemesh restore`")]
    Damaged(String),
    #[error("it has no vault's tables; start the vault's node once, or correct `prefix`")]
    NoTables,
    #[error("{0} serves the vault from it; stop the vault's node and every standby, and try again")]
    Leased(String),
    #[error("another node has taken the vault over")]
    Fenced,
    #[error("another connection keeps the vault's tables locked; find it with SHOW PROCESSLIST")]
    Locked,
    #[error(
        "a transaction has lost to another ({0}); if this goes on, find who else writes the tables"
    )]
    Conflict(String),
    #[error("the copy differs from its source, and has been dropped; try again")]
    Unfaithful,
    #[error("the copy on this host's disk has failed: {0}")]
    Image(#[from] store::Fault),
    #[error("it answers {0:?}; see the server's own log")]
    Other(String),
}

impl Fault {
    pub fn at(self, database: &Database) -> Error {
        Error { database: database.to_string(), fault: self }
    }
}

impl From<mysql_async::Error> for Fault {
    fn from(error: mysql_async::Error) -> Self {
        use mysql_async::Error::{Driver, Io, Server};
        match error {
            // The numbers are the same in MySQL and MariaDB.
            Server(error) => match (error.code, error.message) {
                (1045 | 1698, message) => Self::Password(message),
                (1049, message) => Self::Missing(message),
                (1044 | 1142 | 1143, message) => Self::Grant(message),
                (1290 | 1836, message) => Self::ReadOnly(message),
                (1054 | 1146, message) => Self::Damaged(message),
                (1205, _) => Self::Locked,
                (1213, message) => Self::Conflict(message),
                (1047, _) => Self::CutOff,
                (_, message) => Self::Other(message),
            },
            Io(IoError::Tls(error)) => Self::Tls(error.to_string()),
            // rustls reports a refused certificate as bad data.
            Io(IoError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                Self::Tls(error.to_string())
            }
            Io(IoError::Io(error)) => Self::Unreachable(error.to_string()),
            Driver(error @ DriverError::NoClientSslFlagFromServer) => Self::Tls(error.to_string()),
            Driver(error @ DriverError::ConnectionClosed) => Self::Unreachable(error.to_string()),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<mysql_async::FromRowError> for Fault {
    fn from(_: mysql_async::FromRowError) -> Self {
        Self::Damaged("a column has the wrong type".into())
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
