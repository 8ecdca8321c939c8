//! `world-register`, `world-update` and `world-unregister`.
//!
//! A first registration is answered only after the other nodes have had time to hear of it, so that
//! a rival for the name is usually known by then.

use std::time::Duration;

use super::{Registry, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::WorldName;
use crate::part::NodeEvent;
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::wire::event::WorldSuperseded;
use crate::wire::reply::{Done, Holding, Registered};
use crate::wire::request::{OneWorld, WorldSettings};
use crate::worlds::WorldOptions;

/// Nothing is promised of how soon other nodes know a new world, so a slow one delays a zone's start
/// by no more than this.
const SYNC_TIME: Duration = Duration::from_millis(400);

impl Registry {
    pub(super) fn world_register(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: WorldSettings,
    ) -> Handled {
        let (world, conn) = (d.world.clone(), caller.conn);
        self.confirm_earlier(cx, uses, conn, &world);
        let options = uses.worlds.check_options(cx, WorldOptions::default(), d)?;
        let instance = cx.conns.zone(conn).and_then(|zone| zone.instance);
        uses.instances.check_not_reserved(cx, &world, instance)?;
        let shut = instance.is_some_and(|id| uses.instances.is_instance_stopping(id));
        if uses.worlds.register(cx, conn, &world, options, shut)? {
            self.announce(cx, uses, caller, &world, "is back");
        } else {
            let request = cx.defer(caller);
            self.registering.insert(request, (conn, world));
            cx.sync_peers(request, SYNC_TIME);
        }
        Ok(())
    }

    /// Answers a first registration. By now a rival that registered at the same moment is known.
    pub(super) fn confirm_first(&mut self, cx: &mut Context, uses: &mut Uses, request: Serial) {
        let Some((conn, world)) = self.registering.remove(&request) else { return };
        let Some(caller) = cx.finish(request) else { return };
        let is_empty = uses.players.in_world(&world).next().is_none();
        match if is_empty { uses.worlds.give_up_if_lost(cx, conn, &world) } else { Ok(()) } {
            Ok(()) => self.announce(cx, uses, &caller, &world, "is up"),
            Err(failure) => cx.fail(&caller, failure),
        }
    }

    /// Answers a registration that a later request is about to change or undo. Otherwise a zone that
    /// acts on each reply in turn would end with the older one in force.
    fn confirm_earlier(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        conn: ConnId,
        world: &WorldName,
    ) {
        for request in keys_where(&self.registering, |it| it.0 == conn && it.1 == *world) {
            self.confirm_first(cx, uses, request);
        }
    }

    fn announce(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        world: &WorldName,
        news: &str,
    ) {
        let conn = caller.conn;
        let Some(hosted) = uses.worlds.confirm(conn, world) else {
            return cx.reply(caller, &Registered { players: Vec::new() });
        };
        let held = uses.players.in_world(world);
        let players = Vec::from_iter(
            held.map(|record| Holding { player: record.player.clone(), epoch: record.epoch }),
        );
        let (world, instance) = (hosted.name.clone(), hosted.instance);
        cx.info(format!("world {world} {news}, with {} players", players.len()));
        cx.reply(caller, &Registered { players });
        cx.remind_of_vault(conn);
        if hosted.superseded {
            cx.tell(conn, &WorldSuperseded { world: &world });
        }
        cx.emit(NodeEvent::WorldRegistered { world, conn, instance });
    }

    pub(super) fn world_update(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: WorldSettings,
    ) -> Handled {
        self.confirm_earlier(cx, uses, caller.conn, &d.world);
        uses.worlds.update(cx, caller.conn, d)?;
        cx.reply(caller, &Done {});
        Ok(())
    }

    pub(super) fn world_unregister(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: OneWorld,
    ) -> Handled {
        self.confirm_earlier(cx, uses, caller.conn, &d.world);
        uses.worlds.world_of(caller.conn, &d.world)?;
        uses.worlds.close_world(cx, &d.world, "its zone unregistered it");
        // The reply comes behind the failures of the requests that the closing aborts.
        let request = cx.defer(caller);
        self.unregistering.insert(request);
        cx.wake(request);
        Ok(())
    }

    pub(super) fn confirm_closing(&self, cx: &mut Context, request: Serial) {
        if self.unregistering.contains(&request)
            && let Some(caller) = cx.finish(request)
        {
            cx.note_unregistered(caller.conn);
            cx.reply(&caller, &Done {});
        }
    }
}
