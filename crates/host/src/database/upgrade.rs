//! From schema 1, in which only case and composition did not matter in a name, and an online
//! player's record was on their node.
//!
//! Only rows change, so the upgrade is one transaction: an interrupted one has changed nothing. What
//! is no longer read is dropped afterwards.

use super::schema::{FORMAT_VERSION, from_text};
use super::{Fault, Session, Term};
use crate::mesh::vault::{Holder, Tables, begin_upgrade, index_players, refold_keyspaces};
use crate::model::{Name, PlayerId};

/// What schema 1 has in columns, and today's in keyspaces.
pub(super) struct Outdated {
    online: Vec<PlayerId>,
    outbox: Vec<String>,
    condemned: Option<String>,
    /// Each player's id and name.
    players: Vec<(String, String)>,
}

impl Outdated {
    /// Returns what the operator should know of it.
    pub fn upgrade<T: Tables>(self, tables: &mut T) -> Result<Vec<String>, T::Error> {
        self.online.iter().try_for_each(|it| tables.put_holder(it, Some(&Holder::Unreported)))?;
        index_players(tables, self.players)?;
        begin_upgrade(tables, &self.outbox, self.condemned)?;
        refold_keyspaces(tables)
    }
}

impl Session {
    pub(super) fn is_outdated(&mut self) -> Result<bool, Fault> {
        Ok(self.one::<u32>("SELECT version FROM $store")? < FORMAT_VERSION)
    }

    /// Can be repeated.
    pub(super) fn drop_leftovers(&mut self) -> Result<(), Fault> {
        let query = "SELECT 1 FROM information_schema.columns
                     WHERE table_schema = DATABASE() AND table_name = ? AND column_name = 'settled'";
        if self.row::<u8>(query, (format!("{}store", self.prefix),))?.is_none() {
            return Ok(());
        }
        self.run("DROP TABLE IF EXISTS $accounts, $parcels")?;
        self.run("ALTER TABLE $store DROP COLUMN settled, DROP COLUMN condemned")
    }

    pub(super) fn outdated(&mut self) -> Result<Outdated, Fault> {
        let online = self.all("SELECT player FROM $players WHERE NOT resting", ())?;
        let online = online.into_iter().map(from_text).collect::<Result<_, _>>()?;
        let players = self.all("SELECT player, name FROM $players", ())?;
        let outbox = self.all("SELECT parcel FROM $parcels", ())?;
        let condemned = self.one("SELECT condemned FROM $store")?;
        Ok(Outdated { online, outbox, condemned, players })
    }
}

impl Term {
    /// Returns what the operator should know of it.
    pub(super) fn upgrade(&mut self) -> Result<Vec<String>, Fault> {
        let mut changed = Vec::new();
        let query = "SELECT player, folded_name FROM $players";
        self.session.each(query, (), |(player, old): (String, String)| {
            let new = Name::fold_key(&old);
            changed.extend((new != old).then_some((new, player)));
            Ok(())
        })?;
        for row in changed {
            self.session.execute("UPDATE $players SET folded_name = ? WHERE player = ?", row)?;
        }
        let notices = self.session.outdated()?.upgrade(self)?;
        self.session.execute("UPDATE $store SET version = ?", (FORMAT_VERSION,))?;
        Ok(notices)
    }
}
