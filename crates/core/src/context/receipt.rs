//! The reply that is kept for an `op`, and what is left of it once its player has been deleted.
//!
//! Dropping it then would have a repeat fail, or run again, though the request was carried out. So it
//! only loses the player's data.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::model::{Json, PlayerId};
use crate::stored::{Op, OpKey};
use crate::wire::packet::to_body;

/// The fields of an object in a reply.
pub(crate) type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

/// Whether the reply to this command gives the zone a player.
pub(super) fn grants_player(command: &str) -> bool {
    matches!(command, "login" | "claim")
}

/// The reply that a request with an `op` got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub command: String,
    /// The reply's own fields, as a JSON object.
    pub reply: Json,
    /// The journal's entry without which the request has not happened, or 0.
    #[serde(default)]
    pub entry: u64,
    /// The players whom the request has changed, if the reply has any `data`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<PlayerId>,
}

impl Receipt {
    pub(super) fn new(command: &str, reply: Json, entry: u64, change: Option<&Op>) -> Self {
        let records = change.into_iter().flat_map(Op::records);
        Self { entry, ..Self::of(command, reply, records.map(|record| &record.player)) }
    }

    /// A receipt that waits for no entry, as that of a commit, which is made once it is decided.
    pub(crate) fn of<'a>(
        command: &str,
        reply: Json,
        players: impl IntoIterator<Item = &'a PlayerId>,
    ) -> Self {
        let has_data = reply.as_str().contains(r#""data":"#);
        let owners = if has_data { players.into_iter().cloned().collect() } else { Vec::new() };
        Self { command: command.into(), reply, entry: 0, owners }
    }

    pub(crate) fn size(&self, op: &OpKey) -> usize {
        256 + 2 * op.1.len() + self.reply.size()
    }

    /// The same without the data of a deleted player, if it has any.
    pub(crate) fn without(&self, player: &PlayerId) -> Option<Self> {
        let reply = match grants_player(&self.command) {
            true => blank_grant(&self.reply, player)?,
            false if self.owners.contains(player) => {
                to_body(&without_item_data(serde_json::from_str(self.reply.as_str()).ok()?).ok()?)
            }
            false => return None,
        };
        Some(Self { reply, owners: Vec::new(), ..self.clone() })
    }
}

/// A repeat gets the state and the inbox of a player who has gone: none.
fn blank_grant(reply: &Json, player: &PlayerId) -> Option<Json> {
    let id = to_raw_value(player).ok().filter(|id| reply.as_str().contains(id.get()))?;
    let mut fields: Fields = serde_json::from_str(reply.as_str()).ok()?;
    fields.get("player").filter(|granted| granted.get() == id.get())?;
    fields.retain(|field, _| !matches!(*field, "state" | "inbox"));
    fields.insert("name", &id);
    for field in ["last", "data"] {
        fields.entry(field).and_modify(|value| *value = RawValue::NULL);
    }
    Some(to_body(&fields))
}

fn without_item_data(json: &RawValue) -> serde_json::Result<Box<RawValue>> {
    if let Ok(mut fields) = serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(json.get()) {
        if fields.contains_key("item") && fields.contains_key("kind") {
            fields.remove("data");
        }
        // Any other `data` is the game's own, and of any depth.
        for (_, value) in fields.iter_mut().filter(|(field, _)| *field != "data") {
            *value = without_item_data(value)?;
        }
        to_raw_value(&fields)
    } else if let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        to_raw_value(&list.into_iter().map(without_item_data).collect::<Result<Vec<_>, _>>()?)
    } else {
        Ok(json.to_owned())
    }
}
