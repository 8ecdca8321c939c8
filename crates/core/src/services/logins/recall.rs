//! Recalling a record to the vault from the node that holds it.
//!
//! While the vault says that a record is out, the login recalls it from its holder and asks again.
//! A holder that does not have it says nothing: "not here" would prove nothing, for it may be moving.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Login, Logins, Packet, Search, Uses};
use crate::context::Context;
use crate::model::{Generation, NodeName, PlayerId, UnixMs, WorldName};
use crate::net::stream::Lane;
use crate::picking::keys_where;
use crate::stored::Serial;
use crate::vault::Out;
use crate::wire::{Code, Failure};

/// A record is usually just on its way to the vault from a logout, so the first pause is short.
const FIRST_PAUSE: Duration = Duration::from_millis(5);

const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The pause while the holder is down. It is longer, because all of that node's players may be
/// asking.
const DOWN_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Recall {
    pub login: Serial,
    pub player: PlayerId,
    pub generation: Generation,
    pub kick: bool,
    /// The login has used half its time, and wants to hear if the record is on its way.
    pub late: bool,
}

impl Logins {
    /// Handles a recall on the node that holds the record.
    pub(super) fn handle_recall(
        &self,
        cx: &mut Context,
        uses: &mut Uses,
        from: &NodeName,
        recall: &Recall,
    ) {
        let Recall { login, ref player, generation, .. } = *recall;
        match uses.players.get(player).filter(|held| held.record.is_of(generation)) {
            None if recall.late && cx.extended_vault_deadline(Lane::Records).is_some() => {
                cx.send_at_once(from, Packet::Coming { login });
            }
            None => {}
            Some(holding) => match holding.world().cloned() {
                Some(world) if !recall.kick => cx.send(from, Packet::Occupied { login, world }),
                _ => uses.players.recall(cx, player, generation, true),
            },
        }
    }

    pub(super) fn handle_out(&mut self, cx: &mut Context, serial: Serial, out: Out) {
        let Out { holder, generation, saved_at } = out;
        self.note_answer(cx.now.mono, serial);
        let Some(login) = self.all.get_mut(&serial) else {
            return;
        };
        let search = login.search.get_or_insert_with(|| {
            login.deadline = cx.now.mono + cx.settings.timeouts.recall;
            Search { generation, saved_at, pause: FIRST_PAUSE, expired: false }
        });
        search.saved_at = saved_at;
        if search.expired {
            let failure = unreachable_player(login, holder.as_ref(), saved_at);
            return self.fail_login(cx, serial, failure);
        }
        let is_down = holder.as_ref().is_some_and(|holder| !cx.members.has(holder));
        let pause = if is_down { DOWN_PAUSE } else { search.pause };
        let next = (cx.now.mono + pause).min(login.deadline);
        search.pause = (search.pause * 2).min(LONGEST_PAUSE);
        cx.wake_at(serial, next);
        let late = login.deadline.since(cx.now.mono) < cx.settings.timeouts.recall / 2;
        let (player, kick) = (login.login_request.player.clone(), login.kick);
        if let Some(holder) = holder {
            let recall = Recall { login: serial, player, generation, kick, late };
            cx.send(&holder, Packet::Recall(recall));
        }
    }

    /// The record is on a slow link, so its search begins afresh. `force` would lose its last save.
    pub(super) fn handle_coming(&mut self, cx: &Context, serial: Serial) {
        let is_searching = |login: &&mut Login| login.search.as_ref().is_some_and(|it| !it.expired);
        if let Some(login) = self.all.get_mut(&serial).filter(is_searching) {
            login.deadline = cx.now.mono + cx.settings.timeouts.recall;
        }
    }

    pub(super) fn handle_occupied(&mut self, cx: &mut Context, serial: Serial, world: &WorldName) {
        let message = format!("the player is in {world}; log in with `kick` to take over");
        self.fail_login(cx, serial, Code::AlreadyOnline.because(message).with("world", world));
    }

    /// Interrupts the searches when the vault has gone. No record can return meanwhile, so a failed
    /// search would prove nothing, and must not lead to `force`. Each search begins afresh if the
    /// vault is back in time.
    pub(super) fn interrupt_logins(&mut self, cx: &mut Context) {
        let deadline = cx.now.mono + cx.settings.timeouts.handshake;
        for serial in keys_where(&self.all, |login| login.search.is_some()) {
            self.all.entry(serial).and_modify(|login| {
                (login.search, login.login_request.force, login.deadline) = (None, None, deadline);
            });
            self.ask_for_record(cx, serial);
        }
    }
}

fn unreachable_player(login: &Login, holder: Option<&NodeName>, saved_at: UnixMs) -> Failure {
    let player = &login.login_request.player;
    let message = match holder {
        None => format!("player {player} may be on a node that has yet to be upgraded; start it"),
        Some(node) if login.force => {
            format!("player {player} is on {node}, which is up and has not let them go; try again")
        }
        Some(node) => format!(
            "player {player} is on {node}, which does not answer; try again later, or log in with \
             `force` to go on from the save of `saved_at`. If {node} is gone for good, run \
             `zonemesh peer forget {node}`"
        ),
    };
    Code::PlayerUnreachable.because(message).with("saved_at", saved_at)
}
