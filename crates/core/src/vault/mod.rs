//! The vault's rules: the one durable home of game data, and the only place where a generation rises.
//!
//! The vault has no timers and starts nothing. Nodes ask, and ask again; it answers from its tables.
//! Its driver releases a report only once the batch behind it is durable, so every answer waits for
//! all earlier writes.

mod accounts;
mod answers;
mod fencing;
mod grants;
mod logins;
mod mail;
mod mailbox;
mod maps;
mod names;
mod protocol;
mod receipts;
mod records;
mod sanctions;
mod schedules;
mod shelves;
mod shops;
mod support;
mod tables;
mod upgrade;
mod worlds;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::accounts::Account;
pub(super) use self::accounts::{Batch, Notice, Opening};
pub(super) use self::answers::Once;
pub(super) use self::fencing::Farewell;
pub use self::grants::Grant;
use self::grants::Window;
pub(super) use self::logins::{Application, Out};
pub use self::mailbox::Queued;
use self::maps::Charts;
pub use self::names::refold_shelves;
pub(super) use self::protocol::{Answer, Penalty, Question, Standing, Summary, Who};
pub(super) use self::receipts::Receipts;
pub(super) use self::schedules::{Booking, Plan, Timetable};
pub use self::shelves::{Shelf, Shelved};
pub(super) use self::shops::Browse;
pub(super) use self::support::Support;
pub use self::support::stored_player;
pub use self::tables::{Holder, Quarantined, Tables, shelve_player};
pub(super) use self::upgrade::RESTORED;
pub use self::upgrade::{begin_upgrade, merge_journal, revive};
pub(super) use self::worlds::WorldTask;
use super::members::SessionId;
use super::stored::Sanction;
use crate::model::{ChannelName, Generation, Moment, NodeName, Now, PlayerId, UnixMs};
use crate::wire::metronome::Tick;

/// The row of [`Shelf::STANDING`] that says why the store must not be used any more. It is kept, so
/// that a restart while the witness is away cannot bring stale records back into play.
const CONDEMNED: &str = "condemned";

/// Work that a node hands to the vault on its host.
#[derive(Debug)]
pub struct Job {
    /// The node that it comes from.
    pub(super) node: NodeName,
    /// See [`Standing::term`].
    pub(super) term: Option<u64>,
    /// By the clock of the node on the vault's host. The vault has none of its own.
    pub(super) now: Now,
    pub(super) work: Box<Work>,
}

#[derive(Debug)]
pub(super) enum Work {
    Answer(SessionId, Question),
    /// The node's session has ended.
    Dismiss,
    /// A schedule is due. These times of day never came, since the clock jumped over them.
    Strike(Option<Range<UnixMs>>),
}

/// What the vault has to say to the node on its host.
#[derive(Debug)]
pub struct Report {
    pub(super) standing: Standing,
    pub(super) timetable: Timetable,
    /// Why the vault's store must not be used any more.
    pub(super) condemned: Option<String>,
    pub(super) news: News,
}

/// What has come of the jobs since the last report.
#[derive(Debug, Default)]
pub(super) struct News {
    pub jobs_done: usize,
    pub answers: Vec<(NodeName, SessionId, Answer)>,
    /// The players of whom a record was set aside.
    pub quarantined: Vec<PlayerId>,
    /// What has come of [`Work::Strike`], if that was among the jobs.
    pub ticks: Option<Vec<(ChannelName, Tick)>>,
    /// The nodes that were fenced, and how many players each had.
    pub fenced: Vec<(NodeName, usize)>,
}

/// A node that has opened its dealings with the vault.
#[derive(Debug)]
struct Customer {
    session: SessionId,
    /// Present while the incarnation that opened them stands.
    grants: Option<Window>,
    /// Since when its disk has stood still.
    stalled: Option<Moment>,
}

/// The driver opens it, takes the first report, and then repeats: begin a transaction, `handle`
/// the jobs that wait, commit and sync, and only then hand `take_report` to the node.
#[derive(Debug)]
pub struct Vault {
    accounts: BTreeMap<NodeName, Account>,
    customers: BTreeMap<NodeName, Customer>,
    /// Since when each other node has been away: since the first job, unless it has left later.
    absent: BTreeMap<NodeName, Moment>,
    first_job: Option<Moment>,
    /// Every login gets a later generation, and one from before it has gone back to a backup.
    restored: Generation,
    charts: Charts,
    sanctions: BTreeMap<PlayerId, Sanction>,
    timetable: Timetable,
    condemned: Option<String>,
    standing: Standing,
    report: News,
}

/// The vault with its tables, the time and the node that asks: all that one job needs.
struct Desk<'a, T> {
    vault: &'a mut Vault,
    tables: &'a mut T,
    now: UnixMs,
    mono: Moment,
    node: NodeName,
}

impl Vault {
    pub fn open<T: Tables>(tables: &mut T) -> Result<Self, T::Error> {
        let timetable = Timetable::read(tables)?;
        let restored = Shelf::STANDING.get(tables, RESTORED)?;
        Ok(Self {
            accounts: Account::read_all(tables)?,
            customers: BTreeMap::new(),
            absent: BTreeMap::new(),
            first_job: None,
            restored: restored.unwrap_or_default(),
            charts: Charts::open(tables)?,
            sanctions: tables.sanctions()?.into_iter().collect(),
            timetable,
            condemned: Shelf::STANDING.get(tables, CONDEMNED)?,
            standing: Standing {
                store: tables.id(),
                is_restored: restored.is_some(),
                is_upgrading: tables.shelved(Shelf::STANDING, upgrade::UPGRADING)?.is_some(),
                has_stranded: false,
                quarantined: tables.count_quarantined()?,
                schedules: timetable.running(),
                term: None,
            },
            report: News::default(),
        })
    }

    /// For a store that several nodes may serve in turn. The driver commits only in the latest term.
    pub fn in_term(mut self, term: u64) -> Self {
        self.standing.term = Some(term);
        self
    }

    pub fn handle<T: Tables>(&mut self, tables: &mut T, job: Job) -> Result<(), T::Error> {
        if job.term != self.standing.term {
            return Ok(());
        }
        self.report.jobs_done += 1;
        if self.condemned.is_some() {
            return Ok(());
        }
        let Now { mono, wall: now } = job.now;
        self.first_job.get_or_insert(mono);
        let mut desk = Desk { vault: self, tables, now, mono, node: job.node };
        match *job.work {
            Work::Answer(session, question) => desk.serve(session, question),
            Work::Dismiss => {
                desk.dismiss();
                Ok(())
            }
            Work::Strike(skipped) => desk.strike(skipped.unwrap_or_default()),
        }
    }

    pub fn take_report(&mut self) -> Report {
        let has_stranded = self.accounts.values().any(|it| it.is_stranded && !it.has_ended);
        Report {
            standing: Standing { has_stranded, ..self.standing },
            timetable: self.timetable,
            condemned: self.condemned.clone(),
            news: std::mem::take(&mut self.report),
        }
    }

    fn answer_all(&mut self, answer: &Answer) {
        let all = self.customers.iter().map(|(node, c)| (node.clone(), c.session, answer.clone()));
        self.report.answers.extend(all);
    }

    fn answer(&mut self, node: &NodeName, answer: Answer) {
        if let Some(customer) = self.customers.get(node) {
            let addressed = (node.clone(), customer.session, answer);
            self.report.answers.push(addressed);
        }
    }
}

impl<T: Tables> Desk<'_, T> {
    fn serve(&mut self, session: SessionId, question: Question) -> Result<(), T::Error> {
        match question {
            Question::Open(opening, awaits) => {
                self.drop_answers(&awaits)?;
                self.open_account(session, &opening)
            }
            _ if !self.vault.customers.contains_key(&self.node) => Ok(()),
            Question::Once(once) => self.serve_once(session, *once),
            Question::Batch(batch) => self.apply_batch(batch),
            Question::Stalled(is_stalled) => {
                let customer = self.vault.customers.entry(self.node.clone());
                customer.and_modify(|it| it.stalled = is_stalled.then_some(self.mono));
                Ok(())
            }
            Question::Granted(ticket, claim) => {
                let granted = self.standing_account(&self.node).map_or(0, |it| it.granted);
                self.answer(Answer::Granted(ticket, claim, granted));
                Ok(())
            }
            Question::Login(login, application) => self.login(login, application),
            Question::Collect(recipients) => self.deliver(recipients),
            Question::Forget(serial, farewell) => self.forget(serial, farewell),
            Question::Support(serial, request) => self.support(serial, request),
            Question::Lookup(serial, who) => self.lookup(serial, &who),
            Question::Metronome(serial, booking) => self.book(serial, booking),
            Question::Map(question) => self.serve_map(question),
            Question::Sanction(serial, name, penalty) => self.sanction(serial, name, penalty),
            Question::World(serial, world, task) => self.keep_world(serial, &world, task),
            Question::Browse(serial, browse) => self.browse(serial, &browse),
        }
    }

    fn dismiss(&mut self) {
        if self.vault.customers.remove(&self.node).is_some() {
            self.vault.absent.insert(self.node.clone(), self.mono);
        }
    }

    /// Answers the node that asks.
    fn answer(&mut self, answer: Answer) {
        self.vault.answer(&self.node, answer);
    }
}
