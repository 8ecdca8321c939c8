//! Players at rest in the vault, and the operator's commands that deal with them.

use serde_json::{Value, json};

use super::{Node, Player, Ran, Zone, eventually_eq};

impl Node {
    /// Runs `zonemesh ARGUMENTS` in this node's folder, with no terminal.
    pub fn cli(&self, arguments: &[&str]) -> Ran {
        let mut command = self.command(arguments);
        command.current_dir(self.folder());
        Ran::of(command)
    }

    /// Waits until the vault has `state` for `player`.
    #[track_caller]
    pub fn wait_for_stored(&self, player: &str, state: &Value, resting: bool) {
        let mut operator = self.operator();
        let stored = || {
            let mut reply = operator.call("player-get", json!({"player": player}));
            (reply["state"].take(), reply["resting"].take())
        };
        eventually_eq(stored, (state.clone(), resting.into()));
    }

    /// Has `player` visit `zone` and leave with `state`.
    #[track_caller]
    pub fn rest(&self, zone: &mut Zone, player: &str, state: Value) {
        let held = zone.login(player);
        zone.ok("logout", held.with(json!({"state": state})));
        self.wait_for_stored(player, &state, true);
    }

    /// Has `player` log in to `zone` and save `state`.
    #[track_caller]
    pub fn play(&self, zone: &mut Zone, player: &str, state: Value) -> Player {
        let held = zone.login(player);
        zone.save(&held, state.clone());
        self.wait_for_stored(player, &state, false);
        held
    }
}

impl Zone {
    /// Logs `player` in without `force`, and asserts what they come with.
    #[track_caller]
    pub fn expect_login(&mut self, player: &str, state: Value, recovered: bool) -> Player {
        let reply = self.ok("login", json!({"player": player}));
        assert_eq!((&reply["state"], reply["recovered"] == true), (&state, recovered), "{reply}");
        Player::of(&reply)
    }
}
