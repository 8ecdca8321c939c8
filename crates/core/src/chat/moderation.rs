//! A node's copy of the mutes and bans. It is stored, so they hold while the vault is away.

use std::collections::BTreeMap;

use crate::Node;
use crate::model::PlayerId;
use crate::stored::{Sanction, Write};
use crate::wire::Code;
use crate::zone::Handled;

impl Node {
    pub(crate) fn apply_sanction(&mut self, player: PlayerId, sanction: Sanction) {
        if self.sanctions.get(&player).is_none_or(|known| known.version < sanction.version) {
            self.gate.write(Write::Sanction(player.clone(), Some(sanction)));
            self.sanctions.insert(player.clone(), sanction);
            self.enforce_ban(&player);
        }
    }

    /// Takes the vault's whole list. It tells of every later change too, so nothing is missed.
    pub(crate) fn replace_sanctions(&mut self, all: Vec<(PlayerId, Sanction)>) {
        let all: BTreeMap<_, _> = all.into_iter().collect();
        for (player, _) in
            self.sanctions.extract_if(.., |player, known| all.get(player) != Some(known))
        {
            self.gate.write(Write::Sanction(player, None));
        }
        for (player, sanction) in all {
            self.apply_sanction(player, sanction);
        }
    }

    /// Kicks a banned player from the world that holds them here.
    pub(crate) fn enforce_ban(&mut self, player: &PlayerId) {
        if self.check_not_banned(player).is_err() {
            self.kick(player);
        }
    }

    pub(crate) fn check_not_banned(&self, player: &PlayerId) -> Handled {
        self.sanctions.get(player).map_or(Ok(()), |it| it.check_not_banned(player, self.now.wall))
    }

    pub(super) fn check_not_muted(&self, player: &PlayerId) -> Handled {
        match self.sanctions.get(player).map(|sanction| sanction.muted_until) {
            Some(until) if until > self.now.wall => {
                Err(Code::Muted.because(format!("player {player} is muted")).with("until", until))
            }
            _ => Ok(()),
        }
    }
}
