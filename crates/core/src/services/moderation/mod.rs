//! Mutes and bans. The vault decides them, and each node stores a copy, so they hold while it is away.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::context::{Caller, Context, Handled};
use crate::model::{NodeName, PlayerId, PlayerName};
use crate::part::{Ended, Networked, NodeEvent, Part, Wake};
use crate::players::Players;
use crate::stored::{Sanction, Serial, Stored, Write};
use crate::vault::{Answer, Penalty, Question};
use crate::wire::Code;
use crate::wire::reply::Text;

/// How long the reply to a mute or a ban waits for a node that is slow.
const SYNC_TIME: Duration = Duration::from_millis(2900);

#[derive(Debug, Default)]
pub(crate) struct Moderation {
    sanctions: BTreeMap<PlayerId, Sanction>,
    /// The changes under way, each with the text of its reply.
    changes: BTreeMap<Serial, String>,
}

pub(crate) struct Uses<'a> {
    pub players: &'a mut Players,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Packet {
    Sanction(PlayerId, Sanction),
}

impl Part for Moderation {
    type Uses<'a> = Uses<'a>;

    fn restore(&mut self, cx: &mut Context, uses: &mut Uses, stored: &mut Stored) {
        self.sanctions = std::mem::take(&mut stored.sanctions);
        self.sanctions.keys().for_each(|player| self.enforce_ban(cx, uses, player));
    }

    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Request(request) => drop(self.changes.remove(request)),
            Ended::Conn(..) | Ended::Session(_) => {}
        }
    }

    fn resume(&mut self, cx: &mut Context, _: &mut Uses, request: Serial, wake: &Wake) {
        if let Wake::Ready = wake
            && let Some(text) = self.changes.remove(&request)
        {
            cx.reply_to(request, &Text { text });
        }
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::PlayerEntered(player) => self.enforce_ban(cx, uses, player),
            NodeEvent::Answer(answer) => match &**answer {
                // The vault tells every node too, but only this node's own word can be waited for.
                Answer::Sanctioned(request, player, sanction)
                    if cx.vault.has_question(*request) =>
                {
                    cx.vault.forget_question(*request);
                    cx.send_to_peers(Packet::Sanction(player.clone(), *sanction));
                    cx.sync_peers(*request, SYNC_TIME);
                }
                Answer::Sanction(player, sanction) => {
                    self.apply_sanction(cx, uses, player.clone(), *sanction)
                }
                Answer::Sanctions(all) => self.replace_sanctions(cx, uses, all.clone()),
                _ => {}
            },
            _ => {}
        }
    }
}

impl Networked<Packet> for Moderation {
    fn on_packet(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        _: &NodeName,
        Packet::Sanction(player, sanction): Packet,
    ) {
        self.apply_sanction(cx, uses, player, sanction);
    }
}

impl Moderation {
    /// Has the vault impose or lift a penalty. The reply has `text`, and comes once every node knows.
    pub fn change(
        &mut self,
        cx: &mut Context,
        caller: &Caller,
        name: PlayerName,
        penalty: Penalty,
        text: String,
    ) -> Handled {
        cx.ask_vault(caller, |request| {
            self.changes.insert(request, text);
            Question::Sanction(request, name, penalty)
        })
    }

    fn apply_sanction(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        player: PlayerId,
        sanction: Sanction,
    ) {
        if self.sanctions.get(&player).is_none_or(|known| known.version < sanction.version) {
            cx.write(Write::Sanction(player.clone(), Some(sanction)));
            self.sanctions.insert(player.clone(), sanction);
            self.enforce_ban(cx, uses, &player);
        }
    }

    /// Takes the vault's whole list. It tells of every later change too, so nothing is missed.
    fn replace_sanctions(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        all: Vec<(PlayerId, Sanction)>,
    ) {
        let all: BTreeMap<_, _> = all.into_iter().collect();
        for (player, _) in
            self.sanctions.extract_if(.., |player, known| all.get(player) != Some(known))
        {
            cx.write(Write::Sanction(player, None));
        }
        for (player, sanction) in all {
            self.apply_sanction(cx, uses, player, sanction);
        }
    }

    /// Kicks a banned player from the world that holds them here.
    fn enforce_ban(&self, cx: &mut Context, uses: &mut Uses, player: &PlayerId) {
        if self.check_not_banned(cx, player).is_err() {
            uses.players.kick(cx, player);
        }
    }

    pub fn check_not_banned(&self, cx: &Context, player: &PlayerId) -> Handled {
        self.sanctions.get(player).map_or(Ok(()), |it| it.check_not_banned(player, cx.now.wall))
    }

    pub fn check_not_muted(&self, cx: &Context, player: &PlayerId) -> Handled {
        match self.sanctions.get(player).map(|sanction| sanction.muted_until) {
            Some(until) if until > cx.now.wall => {
                Err(Code::Muted.because(format!("player {player} is muted")).with("until", until))
            }
            _ => Ok(()),
        }
    }
}
