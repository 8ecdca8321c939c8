//! Records on a node: how they come, stay and go.
//!
//! A record here is in a seat or in a world. It gets here only by a grant of the vault, and each
//! change to it, its leaving too, is an entry of the journal.

mod claim;
mod departure;
mod eviction;
mod grants;
mod holdings;
mod link_template;
mod login;
mod saving;
mod seats;

pub(super) use self::departure::Departures;
pub(super) use self::holdings::{Holdings, not_yours};
pub(super) use self::login::Logins;
pub(super) use self::seats::Seats;
