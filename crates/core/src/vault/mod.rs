//! The vault's rules. The vault is the one durable store of game data, and the only place where a
//! generation rises.
//!
//! The vault has no timers and starts nothing. Nodes ask, and ask again; it answers from its tables.
//! Its driver releases a report only once the batch behind it is durable, so every answer waits for
//! all earlier writes.

mod accounts;
mod answers;
mod books;
mod commits;
mod copies;
mod fencing;
mod forecast;
mod grants;
mod kept_lines;
mod keyspaces;
mod logins;
mod mail;
mod mailbox;
mod maps;
mod mending;
mod names;
mod outcome;
mod players;
mod protocol;
mod receipts;
mod records;
mod sanctions;
mod schedules;
mod scores;
mod search;
mod shared;
mod support;
mod tables;
mod trade;
mod upgrade;
mod worlds;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

pub use self::accounts::Account;
pub(super) use self::accounts::{Batch, Notice, Opening};
pub(super) use self::answers::{Once, RepeatKey};
pub use self::books::Action;
use self::books::Books;
pub(super) use self::commits::Verdict;
pub use self::commits::{Proposal, SharedChanges};
pub(crate) use self::copies::{Compared, Comparisons};
pub(super) use self::fencing::ForgetRequest;
pub use self::forecast::Forecast;
pub use self::grants::Grant;
use self::grants::Window;
pub use self::keyspaces::{KeyValue, Keyspace};
pub(super) use self::logins::{LoginRequest, Out};
pub(crate) use self::mail::{MailAnswer, MailDelivery, Recipient};
pub use self::mailbox::Queued;
use self::maps::Charts;
pub use self::maps::ThingStep;
pub(crate) use self::maps::{Chunk, MapChange, MapNews, MapQuestion, MapRequest, Piece};
pub use self::names::refold_keyspaces;
pub(super) use self::protocol::{Answer, Penalty, Question, Summary, VaultState, Who};
pub(super) use self::receipts::ReceiptBatch;
pub(super) use self::records::{RecordNews, RecordQuestion, prefixes};
use self::sanctions::Sanctions;
pub(super) use self::schedules::{Plan, ScheduleRequest, Target, Timetable};
pub(super) use self::scores::{NewScore, ScoreRequest};
pub(super) use self::search::Search;
pub use self::search::index_players;
pub use self::shared::{check_entry, shared_page};
pub(super) use self::support::SupportRequest;
pub use self::support::stored_player;
pub use self::tables::{Holder, Quarantined, Tables, put_player_rows};
pub use self::trade::{Deal, Order, Side, Terms, Trade};
pub(super) use self::trade::{STANDING, Settlement, StockPage, StockQuery, stock_cursor};
pub(super) use self::upgrade::RESTORED;
pub use self::upgrade::{begin_upgrade, merge_journal, revive};
pub(super) use self::worlds::WorldTask;
use crate::context::SessionId;
use crate::game::inventory::Catalogue;
use crate::model::{ChannelName, Generation, Moment, NodeName, Now, PlayerId, UnixMs};
use crate::wire::metronome::{Task, Tick};

/// The row of [`Keyspace::STATE`] that says why the store must not be used any more. It is kept, so
/// that a restart while the witness is away cannot bring stale records back into play.
const FATAL_FAULT: &str = "condemned";

/// Work that a node hands to the vault on its host.
#[derive(Debug)]
pub struct Job {
    /// The node that it comes from.
    pub(super) node: NodeName,
    /// See [`VaultState::term`].
    pub(super) term: Option<u64>,
    /// The time by the clock of the node on the vault's host. The vault has no clock of its own.
    pub(super) now: Now,
    /// See [`Settings::history_bytes`](crate::Settings::history_bytes).
    pub(super) history_bytes: u64,
    pub(super) work: Box<Work>,
}

#[derive(Debug)]
pub(super) enum Work {
    Answer(SessionId, Question),
    /// The node's session has ended.
    Dismiss,
    /// A schedule or an expiry is due. These times of day never came, since the clock jumped over them.
    Tick(Option<Range<UnixMs>>),
}

/// What the vault has to say to the node on its host.
#[derive(Debug)]
pub struct Report {
    pub(super) state: VaultState,
    pub(super) timetable: Timetable,
    /// Why the vault's store must not be used any more.
    pub(super) fatal_fault: Option<String>,
    pub(super) news: News,
}

/// What has come of the jobs since the last report.
#[derive(Debug, Default)]
pub(super) struct News {
    pub jobs_done: usize,
    /// When the first of them was given.
    pub given_at: Option<Moment>,
    pub answers: Vec<(NodeName, SessionId, Answer)>,
    /// The players of whom a record was set aside.
    pub quarantined: Vec<PlayerId>,
    /// What has come of [`Work::Tick`], if that was among the jobs.
    pub ticks: Option<Vec<(ChannelName, Tick)>>,
    /// The tasks that go out now, for the first time or again.
    pub tasks: Vec<Task>,
    /// The size of the replies that only read.
    read_bytes: usize,
    /// The nodes that were fenced, and how many players each had.
    pub fenced: Vec<(NodeName, usize)>,
}

/// A node that has opened its account with the vault.
#[derive(Debug)]
struct Client {
    session: SessionId,
    since: Now,
    /// The last entry that its journal had then.
    backlog: u64,
    /// The grants on their way to the node. Present until the incarnation that opened the account
    /// ends.
    grants: Option<Window>,
    /// Since when the node's disk has been stalled.
    stalled: Option<Moment>,
    /// The prefixes of the records that its zones watch.
    watches: BTreeSet<String>,
    /// The bytes that its commits have made beyond their own, since its journal was last paused.
    excess: usize,
}

/// The driver opens it, takes the first report, and then repeats: begin a transaction, `handle`
/// the jobs that wait, commit and sync, and only then hand `take_report` to the node.
#[derive(Debug)]
pub struct Vault {
    accounts: BTreeMap<NodeName, Account>,
    /// The accounts that the present job has changed only in memory.
    unwritten_accounts: BTreeSet<NodeName>,
    clients: BTreeMap<NodeName, Client>,
    /// Since when each other node has been away: since the first job, unless it has left later.
    absent: BTreeMap<NodeName, Moment>,
    first_job: Option<Moment>,
    /// The generation at the last restore. Every login gets a later one, so a record with an
    /// earlier generation has gone back to a backup.
    restored: Generation,
    charts: Charts,
    books: Books,
    pub(crate) comparisons: Comparisons,
    /// The catalogues that have been read since they were last stored.
    catalogues: BTreeMap<NodeName, Arc<Catalogue>>,
    sanctions: Sanctions,
    timetable: Timetable,
    fatal_fault: Option<String>,
    state: VaultState,
    report: News,
}

/// The vault with its tables, the time and the node that asks: all that one job needs.
struct JobContext<'a, T> {
    vault: &'a mut Vault,
    tables: &'a mut T,
    now: UnixMs,
    mono: Moment,
    node: NodeName,
}

impl Vault {
    pub fn open<T: Tables>(tables: &mut T) -> Result<Self, T::Error> {
        let (mut timetable, books) = (Timetable::read(tables)?, Books::open(tables)?);
        if books.has_chores() {
            timetable.expect_expiry(UnixMs::default());
        }
        let restored = Keyspace::STATE.get(tables, RESTORED)?;
        Ok(Self {
            accounts: Account::read_all(tables)?,
            unwritten_accounts: BTreeSet::new(),
            clients: BTreeMap::new(),
            absent: BTreeMap::new(),
            first_job: None,
            restored: restored.unwrap_or_default(),
            charts: Charts::open(tables)?,
            books,
            comparisons: Comparisons::default(),
            catalogues: BTreeMap::new(),
            sanctions: Sanctions::open(tables)?,
            timetable,
            fatal_fault: Keyspace::STATE.get(tables, FATAL_FAULT)?,
            state: VaultState {
                store: tables.id(),
                is_restored: restored.is_some(),
                is_upgrading: tables.get_row(Keyspace::STATE, upgrade::UPGRADING)?.is_some(),
                has_stranded: false,
                quarantined: tables.count_quarantined()?,
                schedules: timetable.running(),
                term: None,
            },
            report: News::default(),
        })
    }

    /// Sets the term, for a store that several nodes may serve in turn. The driver commits only in
    /// the latest term.
    pub fn in_term(mut self, term: u64) -> Self {
        self.state.term = Some(term);
        self
    }

    pub fn handle<T: Tables>(&mut self, tables: &mut T, job: Job) -> Result<(), T::Error> {
        if job.term != self.state.term {
            return Ok(());
        }
        self.report.jobs_done += 1;
        self.report.given_at.get_or_insert(job.now.mono);
        if self.fatal_fault.is_some() {
            return Ok(());
        }
        let Now { mono, wall: now } = job.now;
        self.first_job.get_or_insert(mono);
        self.books.set_room(job.history_bytes);
        let mut context = JobContext { vault: self, tables, now, mono, node: job.node };
        match *job.work {
            Work::Answer(session, question) => context.serve(session, question)?,
            Work::Dismiss => context.dismiss(),
            Work::Tick(skipped) => {
                context.do_chores()?;
                context.tick_schedules(skipped.unwrap_or_default())?;
            }
        }
        context.end_job()
    }

    pub fn take_report(&mut self) -> Report {
        let has_stranded = self.accounts.values().any(|it| it.is_stranded && !it.has_ended);
        Report {
            state: VaultState { has_stranded, ..self.state },
            timetable: self.timetable,
            fatal_fault: self.fatal_fault.clone(),
            news: std::mem::take(&mut self.report),
        }
    }

    fn answer_all(&mut self, answer: &Answer) {
        let all = self.clients.iter().map(|(node, c)| (node.clone(), c.session, answer.clone()));
        self.report.answers.extend(all);
    }

    fn answer(&mut self, node: &NodeName, answer: Answer) {
        if let Some(client) = self.clients.get(node) {
            let addressed = (node.clone(), client.session, answer);
            self.report.answers.push(addressed);
        }
    }
}

impl<T: Tables> JobContext<'_, T> {
    fn serve(&mut self, session: SessionId, question: Question) -> Result<(), T::Error> {
        match question {
            Question::Open(opening, awaits) => {
                self.drop_answers(&awaits)?;
                self.open_account(session, &opening)
            }
            _ if !self.vault.clients.contains_key(&self.node) => Ok(()),
            Question::Once(once) => self.serve_once(session, *once),
            Question::Done(done) => self.release_answers(done),
            Question::Batch(batch) => self.apply_batch(batch),
            Question::Stalled(is_stalled) => {
                let client = self.vault.clients.entry(self.node.clone());
                client.and_modify(|it| it.stalled = is_stalled.then_some(self.mono));
                Ok(())
            }
            Question::Granted { has_restarted: true, .. } if self.may_lack_changes() => Ok(()),
            Question::Granted { claim, .. } => {
                let granted = self.live_account(&self.node).map_or(0, |it| it.granted);
                self.answer(Answer::Granted(claim, granted));
                Ok(())
            }
            Question::Login(login, login_request) => self.login(login, login_request),
            Question::Collect(recipients) => self.deliver(recipients),
            Question::Forget(serial, request) => self.forget(serial, request),
            Question::Support(serial, request) => self.support(serial, request),
            Question::Lookup(serial, who) => self.lookup(serial, &who),
            Question::Metronome(serial, request) => self.serve_schedules(serial, request),
            Question::Scores(serial, request) => self.serve_scores(serial, request),
            Question::History(serial, d) => self.reply_with(serial, |it| it.kept_lines(&d).map(Ok)),
            Question::Record(question) => self.serve_records(question),
            Question::Map(question) => self.serve_map(question),
            Question::Sanction(serial, who, penalty) => self.sanction(serial, &who, penalty),
            Question::Search(serial, search) => self.search(serial, search),
            Question::World(serial, world, task) => self.serve_world(serial, &world, task),
            Question::StockQuery(serial, query) => self.list_stock(serial, query),
            Question::Container(serial, key) => self.reply_with(serial, |it| it.container(key)),
            Question::Offers(serial, d) => self.reply_with(serial, |it| it.list_offers(&d)),
        }
    }

    fn end_job(&mut self) -> Result<(), T::Error> {
        self.write_accounts()?;
        self.close_books()
    }

    fn dismiss(&mut self) {
        if self.vault.clients.remove(&self.node).is_some() {
            self.vault.absent.insert(self.node.clone(), self.mono);
        }
    }

    /// Answers the node that asks.
    fn answer(&mut self, answer: Answer) {
        self.vault.answer(&self.node, answer);
    }
}
