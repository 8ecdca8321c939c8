//! What some jobs are likely to read, for a store in which each read is a round trip.
//!
//! A forecast is only a hint. A job may read more or less, and is right either way.

use std::collections::BTreeSet;

use super::mailbox::MAILBOXES;
use super::{Job, Keyspace, Question, Vault, Work};
use crate::model::{Moment, PlayerId, PlayerName};
use crate::stored::Op;

/// A forecast takes in no more jobs once it has this many rows.
const ROWS: usize = 1024;

#[derive(Debug, Default)]
pub struct Forecast {
    /// How many jobs it is for.
    pub jobs: usize,
    pub records: BTreeSet<PlayerId>,
    pub names: BTreeSet<PlayerName>,
    /// Small rows, by their keys.
    pub rows: BTreeSet<(Keyspace, String)>,
    /// All the rows whose keys start so. No prefix starts with another.
    pub prefixes: BTreeSet<(Keyspace, String)>,
}

impl Vault {
    /// The forecast for the first few of these jobs.
    pub fn forecast(&self, jobs: &[Job]) -> Forecast {
        let mut forecast = Forecast::default();
        for Job { work, now, .. } in jobs {
            match &**work {
                _ if forecast.rows.len() >= ROWS => break,
                Work::Answer(_, Question::Login(_, login)) => {
                    let player = &login.player;
                    forecast.records.insert(player.clone());
                    forecast.names.insert(login.name.clone().unwrap_or_else(|| player.into()));
                    self.foresee_change(&mut forecast, player, None);
                }
                Work::Answer(_, Question::Batch(batch)) => {
                    for (_, entry) in &batch.entries {
                        let stays = (!matches!(entry.op, Op::Rest(_))).then_some(now.mono);
                        for record in entry.op.records() {
                            self.foresee_change(&mut forecast, &record.player, stays);
                        }
                    }
                }
                _ => {}
            }
            forecast.jobs += 1;
        }
        forecast
    }

    /// `in_visit` is the time of a change that neither begins nor ends a visit.
    fn foresee_change(&self, forecast: &mut Forecast, player: &PlayerId, in_visit: Option<Moment>) {
        forecast.rows.extend([Keyspace::HOLDERS, MAILBOXES].map(|it| (it, player.as_str().into())));
        forecast.prefixes.extend(self.books.cards_to_read(player, in_visit));
    }
}
