//! The failures that are the operator's business, counted where they leave the node.
//!
//! Every failed reply and every ended connection passes here, so a new limit or a new cause shows in
//! `attention` and in the metrics without a line of its own.

use std::time::Duration;

use super::Context;
use crate::model::Moment;
use crate::model::limits::{self, Limit, named};
use crate::wire::packet::to_json;
use crate::wire::status::FailureCount;
use crate::wire::{Code, Failure};

/// How long a kind of failure needs attention after it has last happened.
const SHOWN_TIME: Duration = Duration::from_secs(300);

/// Reaching one of these limits is part of the game, as a full bag is, and needs no operator.
const PLAYERS_LIMITS: [Limit; 5] = [
    named::ITEMS,
    named::EVENTS,
    named::INBOX_LETTERS,
    named::MAILBOX_LETTERS,
    named::MAILBOX_BYTES,
];

/// One entry for each code and limit, so the table is as small as those lists.
#[derive(Debug, Default)]
pub(crate) struct Failures(Vec<Kind>);

#[derive(Debug)]
struct Kind {
    code: Code,
    limit: Option<Limit>,
    total: u64,
    /// The number of failures since this kind was last quiet for `SHOWN_TIME`.
    lately: u64,
    last_at: Moment,
    last: String,
}

/// What the operator can do about a failure. There is nothing for a refusal by the game's rules or a
/// zone's slip, nor for a start that failed, of which its template's status tells.
fn remedy(failure: &Failure, limit: Option<Limit>) -> Option<&'static str> {
    Some(match failure.error {
        _ if failure.detail.contains_key("draining") => return None,
        Code::OverLimit if limit.is_none_or(|limit| PLAYERS_LIMITS.contains(&limit)) => {
            return None;
        }
        Code::OverLimit => "spread the load, or mend the zone that causes it",
        Code::TooLarge | Code::FrameTooLarge => "have the zone send less",
        Code::NoRoom => "raise the template's `max`, or run it on more nodes",
        Code::Timeout | Code::HeartbeatTimeout | Code::SlowConsumer => {
            "look for a zone that is stuck or overloaded"
        }
        Code::WorldUnreachable => "see that the world's zone runs",
        Code::NodeUnreachable => "see that every node is up and linked",
        Code::PlayerUnreachable => {
            "see that every node is up and linked; if one is gone for good, `zonemesh peer forget` it"
        }
        Code::VaultUnreachable => "see that the vault is up, and that its disk keeps up",
        Code::NoVault | Code::NoCatalogue => "set that up in peers.toml",
        Code::BadCredentials => "give the zone a token that is in force",
        _ => return None,
    })
}

impl Kind {
    fn error(&self) -> String {
        to_json(&self.code).replace('"', "")
    }

    fn is_recent(&self, now: Moment) -> bool {
        self.lately > 0 && now < self.last_at + SHOWN_TIME
    }
}

impl Failures {
    /// Returns a line for the log, if this begins a spell of such failures.
    fn note(&mut self, now: Moment, what: &str, failure: &Failure) -> Option<String> {
        let named = failure.detail.get("limit").and_then(|name| name.as_str());
        let limit = named.and_then(|name| limits::ALL.iter().copied().find(|it| it.name == name));
        let (code, remedy) = (failure.error, remedy(failure, limit)?);
        let known = self.0.iter().position(|kind| (kind.code, kind.limit) == (code, limit));
        let index = known.unwrap_or_else(|| {
            let (total, lately, last) = Default::default();
            self.0.push(Kind { code, limit, total, lately, last_at: now, last });
            self.0.len() - 1
        });
        let kind = &mut self.0[index];
        kind.lately = if kind.is_recent(now) { kind.lately + 1 } else { 1 };
        kind.total += 1;
        kind.last_at = now;
        kind.last = format!("{what}: {}; {remedy}", failure.message);
        (kind.lately == 1)
            .then(|| format!("failures with `{}` begin, for {}", kind.error(), kind.last))
    }

    pub fn counts(&self) -> Vec<FailureCount> {
        let count = |kind: &Kind| FailureCount {
            error: kind.error(),
            limit: kind.limit.map(|limit| limit.name.into()),
            count: kind.total,
        };
        self.0.iter().map(count).collect()
    }

    pub fn attention(&self, now: Moment) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |kind| kind.is_recent(now)).map(move |kind| {
            let Kind { lately, last, .. } = kind;
            let (error, ago) = (kind.error(), now.since(kind.last_at).as_secs());
            format!("{lately} failed lately with `{error}`, the last {ago} s ago, for {last}")
        })
    }
}

impl Context {
    /// `what` is the command that has failed, or whatever else has.
    pub fn count_failure(&mut self, what: &str, failure: &Failure) {
        if let Some(line) = self.failures.note(self.now.mono, what, failure) {
            self.warn(line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn past(limit: Limit) -> Failure {
        Failure::check_count("things", usize::MAX, limit).unwrap_err()
    }

    #[test]
    fn a_spell_of_failures_is_logged_once_and_needs_attention_until_it_is_over() {
        let (mut failures, start) = (Failures::default(), Moment::default());
        let later = start + SHOWN_TIME;
        let logged = [start, start].map(|now| failures.note(now, "save", &past(named::OP_BYTES)));
        assert!(matches!(logged, [Some(_), None]));
        assert!(failures.attention(start).next().unwrap().starts_with("2 failed lately"));
        assert_eq!(failures.attention(later).count(), 0);
        assert!(failures.note(later, "save", &past(named::OP_BYTES)).is_some());
        assert_eq!(failures.counts()[0].count, 3);
    }

    #[test]
    fn what_the_games_rules_refuse_needs_no_attention() {
        let mut failures = Failures::default();
        for failure in [past(named::ITEMS), Code::AlreadyOnline.because("she is")] {
            failures.note(Moment::default(), "login", &failure);
        }
        assert_eq!(failures.counts(), []);
    }
}
