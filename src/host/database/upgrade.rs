//! From schema 1, in which only case and composition did not matter in a name.
//!
//! Only rows change, so the upgrade is one transaction: an interrupted one has changed nothing.

use super::schema::FORMAT_VERSION;
use super::{Fault, Session, Term};
use crate::mesh::vault::refold_shelves;
use crate::model::PlayerName;

impl Session {
    pub(super) fn is_outdated(&mut self) -> Result<bool, Fault> {
        Ok(self.one::<u32>("SELECT version FROM $store")? < FORMAT_VERSION)
    }
}

impl Term {
    /// Returns what the operator should know of it.
    pub(super) fn upgrade(&mut self) -> Result<Vec<String>, Fault> {
        let mut changed = Vec::new();
        let query = "SELECT player, folded_name FROM $players";
        self.session.each(query, (), |(player, old): (String, String)| {
            let new = PlayerName::fold_key(&old);
            changed.extend((new != old).then_some((new, player)));
            Ok(())
        })?;
        for row in changed {
            self.session.execute("UPDATE $players SET folded_name = ? WHERE player = ?", row)?;
        }
        let notices = refold_shelves(self)?;
        self.session.execute("UPDATE $store SET version = ?", (FORMAT_VERSION,))?;
        Ok(notices)
    }
}
