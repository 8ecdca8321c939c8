//! `world-load` and `world-save`, on the zone's node. It checks the name, and the vault the version.

use super::{Instances, Uses};
use crate::context::{Caller, Context, Handled};
use crate::vault::{Question, WorldTask};
use crate::wire::instances::WorldSave;
use crate::wire::request::OneWorld;
use crate::wire::{Code, Failure};

impl Instances {
    pub(super) fn world_load(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: OneWorld,
    ) -> Handled {
        cx.ask_vault(caller, |serial| Question::World(serial, d.world, WorldTask::Load {}))
    }

    pub(super) fn world_save(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: WorldSave,
    ) -> Handled {
        let WorldSave { world, state, version } = d;
        Failure::check_body("`state`", Some(&state))?;
        if !uses.worlds.world_of(caller.conn, &world).is_ok_and(|hosted| !hosted.superseded) {
            let message = format!("this connection does not have the name {world}; register it");
            return Err(Code::NotYours.because(message));
        }
        let task = WorldTask::Save { state, version };
        cx.ask_vault(caller, |serial| Question::World(serial, world, task))
    }
}
