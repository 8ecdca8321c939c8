//! What a system must do to keep players here. Each of its three hosts has a zone with one
//! connection, and no step ends before two hosts have it.

use anyhow::Result;

use crate::broker::Broker;

pub const HOSTS: usize = 3;

pub struct Player {
    pub id: usize,
    /// Whose zone has the player.
    pub host: usize,
    /// Only zonemesh uses it.
    pub epoch: u64,
    /// How many states the player has had.
    pub count: u64,
}

impl Player {
    pub fn next_host(&self) -> usize {
        (self.host + 1) % HOSTS
    }
}

/// Sets a record, and perhaps the state of the player who makes it, if the record has `version`.
pub struct Commit<'a> {
    pub key: &'a str,
    pub version: u64,
    pub value: &'a str,
    pub with_player: bool,
}

pub enum Outcome {
    Made { version: u64 },
    Conflict { version: u64, value: String },
}

/// States, keys and values need no escapes.
pub trait Store {
    /// The servers, in the order of their hosts.
    fn pids(&self) -> Vec<u32>;

    /// The same servers, if they can carry chat too.
    fn broker(&self) -> Option<&dyn Broker>;

    /// A system that knows no players has nothing to do.
    async fn log_in(&self, _player: &mut Player) -> Result<()> {
        Ok(())
    }

    async fn save(&self, player: &Player, state: &str) -> Result<()>;

    /// One zone gives the player up, and then the next host's takes them. Returns the state it got.
    async fn hand_off(&self, player: &mut Player, state: &str) -> Result<String>;

    async fn commit(&self, player: &Player, commit: &Commit<'_>) -> Result<Outcome>;
}

/// A store whose hosts choose a new leader by themselves.
pub trait Elected: Store {
    fn leader(&self) -> Result<usize>;

    /// SIGKILL.
    fn kill(&mut self, host: usize);
}
