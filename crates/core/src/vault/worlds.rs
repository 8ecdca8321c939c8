//! The states of worlds. A save names the version that it replaces, so of two zones that both think
//! that they have a name, only one goes on writing.

use serde::{Deserialize, Serialize};

use super::names::{find_key, refolded, twin_notice};
use super::{Answer, JobContext, Keyspace, Tables};
use crate::model::{Json, WorldName};
use crate::stored::Serial;
use crate::wire::Code;
use crate::wire::instances::{WorldSaved, WorldState};
use crate::wire::packet::to_body;

/// The states of worlds, by name.
const WORLDS: Keyspace = Keyspace("worlds");

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WorldTask {
    Load {},
    Save { state: Json, version: u64 },
}

#[derive(Serialize, Deserialize)]
struct Saved {
    state: Json,
    version: u64,
}

pub(super) fn refold<T: Tables>(tables: &mut T) -> Result<Vec<String>, T::Error> {
    let mut notices = Vec::new();
    WORLDS.each(tables, |tables, old, _| {
        let new = refolded(old);
        if new != old && tables.get_row(WORLDS, &new)?.is_some() {
            notices.push(twin_notice("world", old));
        } else if new != old {
            WORLDS.rekey(tables, old, &new)?;
        }
        Ok(())
    })?;
    Ok(notices)
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn keep_world(
        &mut self,
        serial: Serial,
        world: &WorldName,
        task: WorldTask,
    ) -> Result<(), T::Error> {
        let key = find_key(world, |key| Ok(self.tables.get_row(WORLDS, key)?.is_some()))?;
        let saved: Option<Saved> = WORLDS.get(self.tables, &key)?;
        let newest = saved.as_ref().map_or(0, |saved| saved.version);
        let answer = match task {
            WorldTask::Load {} => {
                let state = saved.map(|saved| saved.state);
                Answer::Reply(serial, to_body(&WorldState { state, version: newest }))
            }
            WorldTask::Save { state, version } if version == newest => {
                // After a restore, versions leap past all that the lost time may have used.
                let version = version.max(self.vault.restored.first_epoch().0).saturating_add(1);
                WORLDS.put(self.tables, &key, &Saved { state, version })?;
                Answer::Reply(serial, to_body(&WorldSaved { version }))
            }
            WorldTask::Save { version, .. } => {
                let message = format!(
                    "the newest version of {world} is {newest}, not {version}; `world-load` gives it"
                );
                Answer::Failed(serial, Code::NotYours.because(message).with("version", newest))
            }
        };
        self.answer(answer);
        Ok(())
    }
}
