//! Picking entries of a table, so that a rule can change the node while it goes through them.

use std::collections::BTreeMap;

pub(super) fn keys_where<K: Clone, V>(table: &BTreeMap<K, V>, test: impl Fn(&V) -> bool) -> Vec<K> {
    table.iter().filter(|(_, value)| test(value)).map(|(key, _)| key.clone()).collect()
}
