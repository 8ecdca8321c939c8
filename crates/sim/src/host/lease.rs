//! A vault in a database: the hosts that may serve it take a lease, and lose it.
//!
//! This stands in for the daemon's keeper and the database. A commit lands only in the latest term,
//! and one that a broken connection leaves unanswered may have landed or not.

use zonemesh_core::Input;

use super::Host;
use crate::agenda::{Due, Ms};
use crate::sim::Env;
use crate::trace::trace;

const LEASE: Ms = 900;
const PAUSE: Ms = 250;

#[derive(Default)]
pub struct Database {
    pub away_until: Ms,
    term: Option<u64>,
    pub holder: usize,
    leased_until: Ms,
}

impl Database {
    /// Whether a commit of that term lands. A vault in a file has no terms.
    pub fn admits(&self, term: Option<u64>) -> bool {
        term == self.term
    }
}

impl Host {
    /// Renews the lease, or looks whether it is free.
    pub fn tend_lease(&mut self, env: &mut Env) {
        let now = env.agenda.now;
        self.plan(env, self.frozen_until.max(now) + PAUSE, Due::Lease);
        if self.frozen_until > now {
            return;
        }
        let term = self.process().vault.as_ref().map(|thread| thread.term);
        let database = &mut env.database;
        match term {
            _ if database.away_until > now => self.end_term(env, Some("it is away")),
            Some(term) if database.admits(term) => database.leased_until = now + LEASE,
            None if database.holder == self.index || database.leased_until < now => {
                let is_takeover = database.term.is_some() && database.holder != self.index;
                let term = Some(database.term.map_or(1, |term| term + 1));
                *database =
                    Database { term, holder: self.index, leased_until: now + LEASE, ..*database };
                trace!(env, Story, "n{} takes the lease, for term {term:?}", self.index);
                env.model.stats.add("takeovers", u64::from(is_takeover));
                self.process().vault = Some(self.open_vault(env, term));
            }
            _ => self.end_term(env, None),
        }
    }

    /// The connection breaks, and with it whatever was being committed.
    pub fn end_term(&mut self, env: &mut Env, trouble: Option<&str>) {
        let Some(process) = &mut self.process else {
            return;
        };
        if let Some(mut thread) = process.vault.take() {
            trace!(env, Story, "n{}'s term {:?} ends", self.index, thread.term);
            if !thread.tables.writes.is_empty() {
                let lands = env.database.admits(thread.term) && env.rng.percent(50);
                env.model
                    .stats
                    .add(if lands { "unanswered commits" } else { "refused commits" }, 1);
                lands.then(|| env.commit_vault(thread.tables.writes));
                process.inbox.push(Input::VaultInDoubt(thread.vault.take_report()));
            }
        }
        self.input(env, Input::VaultAway(trouble.map(String::from)));
    }
}
