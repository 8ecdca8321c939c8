//! Records on a node: how they come, stay and go.
//!
//! A record here is in a seat or in a world. It gets here only as a parcel, and leaves only by being
//! appended to an outbox in the transaction that drops it. So it is always in exactly one place.

mod claim;
mod copies;
mod delivery;
mod departure;
mod eviction;
mod holdings;
mod link_template;
mod login;
mod saving;
mod seats;

pub(super) use self::copies::Copies;
pub(super) use self::departure::Departures;
pub(super) use self::holdings::{Holdings, not_yours};
pub(super) use self::login::Logins;
pub(super) use self::seats::Seats;
