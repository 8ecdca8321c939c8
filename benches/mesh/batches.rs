//! Many requests on one of the tests' zones, all sent before the first reply is read.

use serde_json::{Value, json};

use crate::support::{Player, Zone};

/// Returns the replies, which must be successes.
pub fn ask_all(
    zone: &mut Zone,
    command: &str,
    requests: impl Iterator<Item = Value>,
) -> Vec<Value> {
    let sent = Vec::from_iter(requests.map(|d| zone.send(command, d)));
    sent.into_iter().map(|request| zone.reply_ok(request)).collect()
}

/// One request for each player.
pub fn ask_each(
    zone: &mut Zone,
    players: &[Player],
    command: &str,
    d: impl Fn() -> Value,
) -> Vec<Value> {
    ask_all(zone, command, players.iter().map(|player| player.with(d())))
}

pub fn log_in_all(zone: &mut Zone, ids: impl IntoIterator<Item: ToString>) -> Vec<Player> {
    let logins = ids.into_iter().map(|id| json!({"player": id.to_string()}));
    ask_all(zone, "login", logins).iter().map(Player::of).collect()
}
