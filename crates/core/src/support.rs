//! The operator's requests about stored players. The vault answers them; this checks and forwards.

use super::Node;
use super::control::Task;
use super::vault::{Question, Support, Who};
use super::zone::{Caller, Handled};
use crate::wire::Failure;
use crate::wire::request::{OnePlayer, Page, PlayerGet, PlayerOrName, PlayerPut};

impl Node {
    fn ask_support(&mut self, caller: &Caller, request: Support) -> Handled {
        self.inquire(caller, String::new(), |serial| Question::Support(serial, request))
    }

    pub(super) fn player_get(&mut self, caller: &Caller, d: PlayerGet) -> Handled {
        let who = Who::try_from(PlayerOrName { player: d.player, name: d.name })?;
        self.ask_support(caller, Support::Get(who, d.epoch))
    }

    pub(super) fn player_belongings(&mut self, caller: &Caller, d: PlayerOrName) -> Handled {
        self.ask_support(caller, Support::Belongings(Who::try_from(d)?))
    }

    pub(super) fn player_export(&mut self, caller: &Caller, d: Page) -> Handled {
        self.ask_support(caller, Support::Export(d))
    }

    pub(super) fn player_put(&mut self, caller: &Caller, d: PlayerPut) -> Handled {
        Failure::check_body("`state`", d.state.as_ref())?;
        Failure::check_belongings(d.inventory.as_deref(), d.inbox.as_deref().unwrap_or_default())?;
        self.ask_support(caller, Support::Put(d))
    }

    pub(super) fn player_delete(&mut self, caller: &Caller, d: OnePlayer) -> Handled {
        self.ask_support(caller, Support::Delete(d.player))
    }

    pub(super) fn player_kick(&mut self, caller: &Caller, d: PlayerOrName) -> Handled {
        let player = self.roster.locate(&Who::try_from(d)?)?.presence.player.clone();
        self.start_errand(caller, player, Task::Kick {})
    }

    pub(super) fn quarantine_list(&mut self, caller: &Caller, d: Page) -> Handled {
        self.ask_support(caller, Support::ListQuarantine(d))
    }
}
