//! `world-register`, `world-update` and `world-unregister`.
//!
//! A first registration is answered only after the other nodes have had time to hear of it, so that
//! a rival for the name is usually known by then. A successor's is answered once the world's saved
//! state has passed to it.

use std::time::Duration;

use super::{Registry, Uses};
use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::WorldName;
use crate::part::NodeEvent;
use crate::picking::keys_where;
use crate::stored::{Op, Serial};
use crate::wire::Code;
use crate::wire::event::{WorldReplaced, WorldSuperseded};
use crate::wire::reply::{Done, Holding, Registered};
use crate::wire::request::{OneWorld, WorldSettings};
use crate::worlds::{Entered, WorldOptions};

/// Nothing is promised of how soon other nodes know a new world, so a slow one delays a zone's start
/// by no more than this.
const SYNC_TIME: Duration = Duration::from_millis(400);
/// How long a successor waits for the last save of a world that neither hands a player over nor ends.
const LAST_SAVE_TIME: Duration = Duration::from_secs(10);
/// How often a successor looks whether the state has passed to it.
const INHERITING_PAUSE: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(super) struct Registering {
    conn: ConnId,
    pub world: WorldName,
    /// It was to replace a world, and this node knew of none.
    seeks_predecessor: bool,
    /// The entry of the journal by which it inherits the world's state.
    inherits: Option<u64>,
}

/// Has the vault pass a world's saved state to a successor, and returns that entry of the journal.
fn inherit_state(cx: &mut Context, uses: &Uses, conn: ConnId, world: &WorldName) -> Option<u64> {
    let tenure =
        uses.worlds.world_of(conn, world).ok().filter(|it| !it.has_lost_its_name())?.tenure();
    let inherits = tenure.build > 0 && cx.settings.vault.is_some();
    inherits.then(|| cx.append(Op::Inherit(world.clone(), tenure)))
}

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
        let replaces = d.replace == Some(true);
        let mut options = uses.worlds.check_options(cx, WorldOptions::default(), d)?;
        let instance = cx.conns.zone(conn).and_then(|zone| zone.instance);
        let entrant = uses.instances.vouch_for(cx, instance, &world, &mut options, replaces)?;
        let entered = uses.worlds.register(cx, conn, &world, options, entrant)?;
        if let Entered::Again = entered {
            inherit_state(cx, uses, conn, &world);
            self.announce(cx, uses, caller, &world, "is back");
            return Ok(());
        }
        let request = cx.defer(caller);
        let seeks_predecessor = replaces && matches!(entered, Entered::First);
        self.registering
            .insert(request, Registering { conn, world, seeks_predecessor, inherits: None });
        match entered {
            Entered::AsSuccessor => cx.wake_after(request, LAST_SAVE_TIME),
            _ => cx.sync_peers(request, SYNC_TIME),
        }
        Ok(())
    }

    /// The reply lists the world's players, and so is made only when it can leave. Otherwise a claim
    /// could overtake it, and the zone would take that player for lost.
    pub(super) fn pursue_first(&mut self, cx: &mut Context, uses: &mut Uses, request: Serial) {
        let Some(registering) = self.registering.get_mut(&request) else { return };
        let Registering { conn, world, seeks_predecessor, inherits } = registering;
        if std::mem::take(seeks_predecessor) && uses.worlds.succeed_if_lost(cx, *conn, world) {
            *inherits = None;
            return cx.wake_after(request, LAST_SAVE_TIME);
        }
        *inherits = inherits.or_else(|| inherit_state(cx, uses, *conn, world));
        match inherits.is_some_and(|entry| cx.must_wait_for(entry)) {
            true => cx.wake_after(request, INHERITING_PAUSE),
            false => self.confirm_first(cx, uses, request),
        }
    }

    /// Answers a first registration. By now a rival that registered at the same moment is known.
    fn confirm_first(&mut self, cx: &mut Context, uses: &mut Uses, request: Serial) {
        let Some(Registering { conn, world, inherits, .. }) = self.registering.remove(&request)
        else {
            return;
        };
        let Some(caller) = cx.finish(request) else { return };
        // The name itself may be a successor's by now.
        let own = uses.worlds.world_of(conn, &world).ok().map(|hosted| hosted.site());
        let empty = own.filter(|site| uses.players.in_world(site).next().is_none());
        if inherits.is_none() {
            inherit_state(cx, uses, conn, &world);
        }
        match empty.map_or(Ok(()), |site| uses.worlds.give_up_if_lost(cx, &site)) {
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
        for request in keys_where(&self.registering, |it| it.conn == conn && it.world == *world) {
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
        let site = hosted.site();
        let held = uses.players.in_world(&site);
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
        if site.replaced.is_some() {
            cx.tell(conn, &WorldReplaced { world: &world });
        }
        cx.emit(NodeEvent::WorldRegistered { site, conn, instance });
    }

    pub(super) fn world_update(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        d: WorldSettings,
    ) -> Handled {
        if d.replace.is_some() {
            return Err(Code::BadRequest.because("`replace` is only for `world-register`"));
        }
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
        let site = uses.worlds.world_of(caller.conn, &d.world)?.site();
        uses.worlds.close_world(cx, &site, "its zone unregistered it");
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
