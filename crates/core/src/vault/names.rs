//! The keys under which named things are stored, and the upgrade of a store from the time when only
//! case and composition did not matter in a name.
//!
//! Such a store may have *twins*: two things whose names are now the same. One has the folded name
//! as its key. The other keeps its old key, and is found by its own spelling.

use super::{Keyspace, Tables, maps, schedules, trade, worlds};
use crate::model::Name;
use crate::model::limits::NAME_CHARS;

/// The longest that a caseless name can be. A folded one can be too long for a key.
const KEY_BYTES: usize = 12 * NAME_CHARS;

/// The key of anything new that has this name.
pub(super) fn key_of(name: &Name) -> String {
    refolded(&name.caseless())
}

/// As [`key_of`], from the name's old key.
pub(super) fn refolded(caseless: &str) -> String {
    let folded = Name::fold_key(caseless);
    if (1..=KEY_BYTES).contains(&folded.len()) { folded } else { caseless.into() }
}

/// The key of what `name` means, where `has` tells whether anything is stored under a key.
pub(super) fn find_key<E>(
    name: &Name,
    has: impl FnOnce(&str) -> Result<bool, E>,
) -> Result<String, E> {
    let (own, usual) = (name.caseless(), key_of(name));
    Ok(if own != usual && has(&own)? { own } else { usual })
}

/// Gives all in the keyspaces the keys of today, and returns what the operator should know of twins.
pub fn refold_keyspaces<T: Tables>(tables: &mut T) -> Result<Vec<String>, T::Error> {
    trade::refold(tables)?;
    Ok([worlds::refold(tables)?, schedules::refold(tables)?, maps::refold(tables)?].concat())
}

pub(super) fn twin_notice(what: &str, name: &str) -> String {
    format!("the name of the {what} {name:?} is now also another's; only this spelling finds it")
}

impl Keyspace {
    /// Gives a row, if there is one, another key.
    pub(super) fn rekey<T: Tables>(
        self,
        tables: &mut T,
        old: &str,
        new: &str,
    ) -> Result<(), T::Error> {
        let Some(value) = tables.get_row(self, old)? else { return Ok(()) };
        tables.put_row(self, old, None)?;
        tables.put_row(self, new, Some(&value))
    }
}
