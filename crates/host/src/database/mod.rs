//! The vault's store in MySQL or MariaDB. The database does the locking and the replicating.
//!
//! Any of several nodes may serve it, one *term* at a time. A term begins when a node takes the
//! lease and reads the store afresh, and it ends with that connection. Every transaction first locks
//! the row that names the term, so nothing is read or written by a node whose term is over.

mod ahead;
mod buffer;
mod error;
mod health;
mod lease;
mod schema;
mod session;
mod tables;
mod transfer;
mod upgrade;

pub use self::error::{Error, Fault};
pub use self::health::examine;
pub use self::lease::Term;
pub use self::session::Session;
pub use self::transfer::{Progress, Stage, download, summary, upload};
