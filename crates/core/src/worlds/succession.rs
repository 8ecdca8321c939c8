//! A new build under the same name.
//!
//! A successor inherits the age of the world that it replaces, and so wins the name on every node. The
//! old world becomes a [`Site`] of its own, which no other node knows of, and keeps its players until
//! it has handed them to its own name.

use super::{Packet, Timer, Worlds};
use crate::ConnId;
use crate::context::Context;
use crate::model::WorldName;
use crate::part::NodeEvent;
use crate::stored::{Site, Tenure, Write};
use crate::wire::event::WorldReplaced;

impl Worlds {
    fn tenures(&self, world: &WorldName) -> impl Iterator<Item = Tenure> {
        self.listings.get(world).into_iter().flatten().map(|(_, listing)| listing.tenure)
    }

    /// The tenure of a successor, if any node lists that name. It follows the clock, so that two which
    /// come at once differ.
    pub(super) fn next_tenure(&self, cx: &Context, world: &WorldName) -> Option<Tenure> {
        let running = self.resolve(world).ok().map(|found| found.tenure.since);
        let since = running.or_else(|| self.tenures(world).map(|it| it.since).min())?;
        let last = self.tenures(world).map(|it| it.build).max()?;
        Some(Tenure { since, build: last.saturating_add(1).max(cx.now.wall.0) })
    }

    /// Makes a new world the successor of an older one that has turned out to have its name. Returns
    /// whether there was one.
    pub fn succeed_if_lost(&mut self, cx: &mut Context, conn: ConnId, world: &WorldName) -> bool {
        let tenure = self.next_tenure(cx, world);
        let hosted = self.hosted.get_mut(&world.into());
        let lost = hosted.filter(|hosted| hosted.conn == Some(conn) && hosted.superseded);
        let Some((hosted, tenure)) = lost.zip(tenure) else { return false };
        (hosted.registration.tenure, hosted.superseded) = (tenure, false);
        cx.write(Write::World(hosted.name.clone(), Some(hosted.registration.clone())));
        self.publish_world(cx, &world.into());
        true
    }

    pub(super) fn has_successor(&self, world: &WorldName) -> bool {
        let own = self.get(world).map(|hosted| hosted.tenure());
        own.is_some_and(|own| self.tenures(world).any(|other| other.succeeds(own)))
    }

    /// Frees a name on this node for a successor, which may be anywhere.
    pub(super) fn replace(&mut self, cx: &mut Context, world: &WorldName) {
        let Some(mut hosted) = self.hosted.remove(&world.into()) else { return };
        hosted.replaced = Some(cx.serial());
        let (site, conn, instance) = (hosted.site(), hosted.conn, hosted.instance);
        cx.conns.bind(&world.into(), None);
        cx.conns.bind(&site, conn);
        cx.write(Write::World(world.clone(), None));
        cx.write(Write::Replaced(site.clone(), Some(hosted.registration.clone())));
        cx.info(format!("world {} is replaced, and hands its players over", site.world));
        if let Some(conn) = conn.filter(|_| !hosted.unconfirmed) {
            cx.tell(conn, &WorldReplaced { world: &site.world });
        }
        self.hosted.insert(site.clone(), hosted);
        cx.timers.cancel(Timer::Resume(world.into()));
        if conn.is_none() {
            cx.set_timer(Timer::Resume(site.clone()), cx.settings.timeouts.resume);
            self.let_go(cx, &site);
        }
        cx.emit(NodeEvent::WorldReplaced { site, instance });
    }

    /// Tells the successor of a replaced world that it need not wait for a last save.
    pub fn let_go(&mut self, cx: &mut Context, site: &Site) {
        let hosted = self.hosted.get_mut(site).filter(|_| site.replaced.is_some());
        if hosted.is_some_and(|hosted| !std::mem::replace(&mut hosted.has_let_go, true)) {
            cx.broadcast(Packet::LetGo(site.world.clone()));
        }
    }
}
