//! The thread that keeps the vault in a database: it stands by, takes the lease, and serves a term.
//!
//! Whatever goes wrong, the vault in memory is dropped and the node is told that it is away. The next
//! term starts from the database alone, and the nodes send again what was not acknowledged.

use std::iter;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::config::Database;
use crate::host::database::{Fault, Session, Term};
use crate::host::store::next_group;
use crate::host::{Event, Events};
use crate::mesh::Input;
use crate::mesh::vault::{Forecast, Job, Vault};
use crate::model::NodeName;

/// Between two looks at the lease, or two attempts to connect.
const PAUSE: Duration = Duration::from_millis(500);
/// A transaction takes no more jobs after this. Each statement is a round trip, so a whole group
/// could outlast the lease, and the patience of all who wait for its commit.
const TRANSACTION_TIME: Duration = Duration::from_millis(100);

pub(super) struct DatabaseVault {
    pub node: NodeName,
    pub database: Database,
    pub events: Events,
    pub jobs: Receiver<Job>,
}

impl DatabaseVault {
    /// Returns when the node has stopped.
    pub fn run(self) {
        while let Err(fault) = self.connect_and_serve() {
            let is_trouble = !matches!(fault, Fault::Fenced);
            self.tell(Input::VaultAway(is_trouble.then(|| fault.at(&self.database).to_string())));
            if !self.pause() {
                return;
            }
        }
    }

    fn connect_and_serve(&self) -> Result<(), Fault> {
        let mut session = Session::connect(&self.database)?;
        session.prepare_to_serve()?;
        loop {
            if let Some(number) = session.take_lease(&self.node)? {
                return self.serve(Term::begin(session, number)?);
            }
            self.tell(Input::VaultAway(None));
            if !self.pause() {
                return Ok(());
            }
        }
    }

    fn serve(&self, mut term: Term) -> Result<(), Fault> {
        let mut vault = term.transaction(Vault::open)?.in_term(term.number);
        self.tell(Input::Vault(vault.take_report()));
        loop {
            let mut jobs = match self.jobs.recv_timeout(term.until_renewal()) {
                Ok(first) => next_group(first, &self.jobs),
                Err(RecvTimeoutError::Timeout) => {
                    term.transaction(|_| Ok(()))?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => return term.end(),
            };
            while !jobs.is_empty() {
                let forecast = vault.forecast(&jobs);
                self.carry_out(&mut term, &mut vault, jobs.drain(..forecast.jobs), forecast)?;
            }
        }
    }

    fn carry_out(
        &self,
        term: &mut Term,
        vault: &mut Vault,
        mut jobs: impl ExactSizeIterator<Item = Job>,
        forecast: Forecast,
    ) -> Result<(), Fault> {
        let mut forecast = Some(forecast);
        while jobs.len() > 0 {
            let outcome = term.transaction(|tables| {
                forecast.take().map_or(Ok(()), |forecast| tables.read_ahead(forecast))?;
                let (first, end) = (jobs.next(), Instant::now() + TRANSACTION_TIME);
                let in_time = iter::from_fn(|| (Instant::now() < end).then(|| jobs.next())?);
                first.into_iter().chain(in_time).try_for_each(|job| vault.handle(tables, job))
            });
            let input = if outcome.is_ok() { Input::Vault } else { Input::VaultInDoubt };
            self.tell(input(vault.take_report()));
            outcome?;
        }
        Ok(())
    }

    /// Waits a little, and drops the jobs of a term that is over. False if the node has stopped.
    fn pause(&self) -> bool {
        let end = Instant::now() + PAUSE;
        loop {
            if let Err(why) = self.jobs.recv_timeout(end.saturating_duration_since(Instant::now()))
            {
                return why == RecvTimeoutError::Timeout;
            }
        }
    }

    fn tell(&self, input: Input) {
        self.events.send(Event::Input(input));
    }
}
