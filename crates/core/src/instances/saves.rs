//! `world-load` and `world-save`, on the zone's node. It checks the name, and the vault the version.

use crate::Node;
use crate::vault::{Question, WorldTask};
use crate::wire::instances::WorldSave;
use crate::wire::request::OneWorld;
use crate::wire::{Code, Failure};
use crate::zone::{Caller, Handled};

impl Node {
    pub(crate) fn world_load(&mut self, caller: &Caller, d: OneWorld) -> Handled {
        self.inquire(caller, String::new(), |serial| {
            Question::World(serial, d.world, WorldTask::Load {})
        })
    }

    pub(crate) fn world_save(&mut self, caller: &Caller, d: WorldSave) -> Handled {
        let WorldSave { world, state, version } = d;
        Failure::check_body("`state`", Some(&state))?;
        if !self.world_of(caller.conn, &world).is_ok_and(|hosted| !hosted.superseded) {
            let message = format!("this connection does not have the name {world}; register it");
            return Err(Code::NotYours.because(message));
        }
        let task = WorldTask::Save { state, version, op: caller.op().cloned() };
        self.inquire(caller, String::new(), |serial| Question::World(serial, world, task))
    }
}
