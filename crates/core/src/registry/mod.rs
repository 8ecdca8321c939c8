//! Which worlds there are and who is in them. Each node is the one writer of its own part, and
//! holds a copy of every other node's.

mod atlas;
mod calls;
mod roster;
mod terms;
mod worlds;

pub(super) use self::atlas::Atlas;
pub(super) use self::calls::Calls;
pub(super) use self::roster::Roster;
pub(super) use self::worlds::Hosted;
