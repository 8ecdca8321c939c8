//! Leaderboards: the moves that add to scores, and the check that each addition counts exactly once.
//!
//! A player's additions are 1, 4, 16 and so on. So a score shows which of them it has, and one that
//! was made twice leaves a bit that belongs to none.

use std::collections::BTreeMap;

use crate::packet::Packet;
use crate::sim::Env;
use crate::zone::{Draft, Zone};

const PLAYERS: usize = 3;
/// Their sum is still a score.
const ADDITIONS: usize = 26;

#[derive(Default)]
pub struct Scores {
    /// Each player's additions, as requests.
    additions: [Vec<usize>; PLAYERS],
    acknowledged: [u64; PLAYERS],
    /// By request: its player, and what the reply's score must have.
    expected: BTreeMap<usize, (usize, u64)>,
}

pub fn any_move(_: &mut Zone, env: &mut Env) -> Option<Draft> {
    let (player, id, scores) = (env.rng.below(PLAYERS), env.model.requests.len(), &mut env.scores);
    let (who, known) = (format!(r#""player":"p{player}""#), scores.acknowledged[player]);
    Some(match env.rng.below(10) {
        0 => Draft::plain("score-top", r#""board":"sums","limit":2"#.into()),
        1 => Draft::plain("score-set", format!(r#""board":"passing",{who},"score":{id}"#)),
        2 => Draft::plain("score-remove", format!(r#""board":"passing",{who}"#)),
        3 => Draft::plain("board-remove", r#""board":"passing""#.into()),
        4 | 5 => {
            scores.expected.insert(id, (player, known));
            Draft::plain("score-rank", format!(r#""board":"Sums",{who},"around":1"#))
        }
        _ if scores.additions[player].len() == ADDITIONS => return None,
        _ => {
            let score = 1 << (2 * scores.additions[player].len());
            scores.additions[player].push(id);
            scores.expected.insert(id, (player, known | score));
            let fields = format!(r#""board":"sums",{who},"score":{score},"keep":"sum""#);
            Draft::plain("score-set", fields).with_op(env.rng.percent(80))
        }
    })
}

pub fn said(env: &mut Env, packet: &Packet) {
    let Some(id) = packet.id.filter(|_| packet.status && env.plan.disaster.is_none()) else {
        return;
    };
    let Some(&(player, expected)) = env.scores.expected.get(&id) else { return };
    let score = packet.score.unwrap_or(0);
    assert!(score & expected == expected, "scores-last: request {id} got {score:#b}");
    let possible = env.scores.additions[player].iter().enumerate().filter(|(_, addition)| {
        let request = &env.model.requests[**addition];
        request.attempts.len() > 1 || !request.has_failed()
    });
    let possible: u64 = possible.map(|(index, _)| 1 << (2 * index)).sum();
    assert!(score & !possible == 0, "scores-count-once: request {id} got {score:#b}");
    env.scores.acknowledged[player] |= score;
}
