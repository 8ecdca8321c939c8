//! The old zone's half of a new build: handing every player to the world's own name.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::{Boarding, Player, Zone, joined};
use crate::Error;
use crate::model::WorldName;

/// How often it looks for players who have come.
const LOOK: Duration = Duration::from_millis(20);
/// The pause after a refusal, as while the successor is away, or for a player who cannot go yet.
const RETRY: Duration = Duration::from_millis(250);

async fn try_handoff(player: &Player, can_wait: bool) -> Result<Option<Boarding>, Error> {
    let made = player.zone.moment();
    let entry = player.zone.state().holdings.hand_over_entry(&player.held.id, can_wait);
    let Some(entry) = entry else { return Ok(None) };
    let request = joined(entry, json!({"world": player.world()}))?;
    Ok(Some(player.zone.call_made_at(made, "handoff", request).await?.parse()?))
}

async fn hand_off(player: Player, can_wait: bool) -> (Player, Option<Boarding>) {
    let boarding = try_handoff(&player, can_wait).await.ok().flatten();
    if boarding.is_none() {
        sleep(RETRY).await;
    }
    (player, boarding)
}

impl Zone {
    /// For `world-replaced`: hands each player of that world to its successor, also those who arrive
    /// late, and has `redirect` send their clients there. Returns once nobody is left, and no ticket to
    /// this zone is good any more.
    pub async fn hand_over(&self, world: &str, mut redirect: impl FnMut(&Player, Boarding)) {
        let Ok(world) = world.parse::<WorldName>() else { return };
        let (last, mut moves, mut underway) =
            (Instant::now() + self.0.ticket, JoinSet::new(), BTreeSet::new());
        loop {
            let mut left = self.players();
            left.retain(|player| player.held.world == world);
            let is_registered = self.state().registrations.worlds.contains_key(&world);
            let may_come = is_registered && Instant::now() < last;
            if left.is_empty() && moves.is_empty() && !may_come {
                return;
            }
            for player in left {
                if underway.insert(player.held.id.clone()) {
                    moves.spawn(hand_off(player, may_come));
                }
            }
            let redirect_all = async {
                while let Some(Ok((player, boarding))) = moves.join_next().await {
                    underway.remove(&player.held.id);
                    boarding.into_iter().for_each(|boarding| redirect(&player, boarding));
                }
                std::future::pending::<()>().await;
            };
            _ = timeout(LOOK, redirect_all).await;
        }
    }
}
