//! The reply to a `login` or a `claim` that is repeated with its `op`.
//!
//! The receipt may have given up the player's state, which is then taken from the record. And the zone
//! may have lost the player since, which it must then be told.

use serde::Deserialize;

use super::Players;
use crate::ConnId;
use crate::context::receipt::Fields;
use crate::context::{Caller, Context};
use crate::model::{Epoch, Json, PlayerId, WorldName};
use crate::stored::Receipt;
use crate::wire::event::{Evict, EvictReason};
use crate::wire::packet::to_body;

#[derive(Deserialize)]
struct Grant {
    player: PlayerId,
    epoch: Epoch,
    world: WorldName,
}

impl Players {
    pub(super) fn repeat_grant(
        &self,
        cx: &mut Context,
        caller: &Caller,
        Receipt { reply, entry, .. }: &Receipt,
    ) {
        let Ok(grant) = serde_json::from_str::<Grant>(reply.as_str()) else {
            return cx.repeat_reply(*entry, caller, reply);
        };
        let whole = self.with_state(reply, &grant);
        cx.repeat_reply(*entry, caller, whole.as_ref().unwrap_or(reply));
        self.correct_grant(cx, caller.conn, &grant.player, grant.epoch, &grant.world);
    }

    /// Completes a grant that has given up its state. A player who has gone since has none.
    fn with_state(&self, reply: &Json, grant: &Grant) -> Option<Json> {
        let record = self.get(&grant.player).map(|holding| &holding.record);
        let record = record.filter(|it| it.epoch == grant.epoch);
        let state = to_body(&record.map(|it| &it.state));
        let inbox = record.map_or(to_body(&[(); 0]), |it| to_body(&it.belongings.mail.inbox));
        let mut fields: Fields = serde_json::from_str(reply.as_str()).ok()?;
        let had_one = fields.insert("state", serde_json::from_str(state.as_str()).ok()?).is_some();
        fields.insert("inbox", serde_json::from_str(inbox.as_str()).ok()?);
        (!had_one).then(|| to_body(&fields))
    }

    /// A replayed reply has given a zone a player. If that no longer holds, the zone must hear so.
    fn correct_grant(
        &self,
        cx: &mut Context,
        conn: ConnId,
        player: &PlayerId,
        epoch: Epoch,
        world: &WorldName,
    ) {
        let holding = self.get(player).filter(|held| held.world() == Some(world));
        if holding.is_some_and(|holding| holding.record.epoch == epoch) {
            return self.remind_of_eviction(cx, 0, player);
        }
        let reason = EvictReason::Superseded;
        let evict = Evict { player, epoch, world, reason, by_login: false, deadline: None };
        cx.tell(conn, &evict);
    }
}
