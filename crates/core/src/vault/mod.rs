//! The vault's rules: where records rest, and the only place where a generation rises.
//!
//! The vault has no timers and starts nothing. Nodes ask, and ask again; it answers from its tables.
//! Its driver releases a report only once the batch behind it is durable, so every answer waits for
//! all earlier writes.

mod mail;
mod mailbox;
mod maps;
mod names;
mod protocol;
mod records;
mod sanctions;
mod schedules;
mod settling;
mod shelves;
mod shops;
mod support;
mod tables;
mod worlds;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::mailbox::Queued;
use self::maps::Charts;
pub use self::names::refold_shelves;
pub(super) use self::protocol::{Answer, Application, Penalty, Question, Standing, Summary, Who};
pub(super) use self::schedules::{Booking, Plan, Timetable};
pub(super) use self::settling::Settlement;
pub use self::shelves::{Shelf, Shelved};
pub(super) use self::shops::Browse;
pub(super) use self::support::Support;
pub use self::tables::{Entry, Quarantined, Tables, shelve_player};
pub(super) use self::worlds::WorldTask;
use super::census::Purpose;
use super::members::SessionId;
use super::post::{Letter, Outcome, Post, PostOutput};
use super::stored::{Owner, Sanction, StoreId};
use crate::model::{ChannelName, Generation, Json, Moment, NodeName, Now, PlayerId, UnixMs};
use crate::wire::metronome::Tick;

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
    /// A census begins.
    Note(Purpose),
    /// It is given up.
    StopNoting,
    Settle(Settlement),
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
    /// How many records a census has settled, and the operator's reply.
    pub settled: Option<(usize, Json)>,
}

/// A node that has opened its dealings with the vault.
#[derive(Debug)]
struct Customer {
    session: SessionId,
    store: StoreId,
}

/// The driver opens it, takes the first report, and then repeats: begin a transaction, `handle`
/// the jobs that wait, commit and sync, and only then hand `take_report` to the node.
#[derive(Debug)]
pub struct Vault {
    post: Post,
    customers: BTreeMap<NodeName, Customer>,
    charts: Charts,
    sanctions: BTreeMap<PlayerId, Sanction>,
    timetable: Timetable,
    condemned: Option<String>,
    standing: Standing,
    /// During a census: the records that are on their way out, or have been since it began.
    sent_out: Option<BTreeMap<PlayerId, Generation>>,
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
    /// `tag` is random.
    pub fn open<T: Tables>(tables: &mut T, tag: u32) -> Result<Self, T::Error> {
        let timetable = Timetable::read(tables)?;
        Ok(Self {
            post: Post::new(tables.id(), tag, tables.post()?),
            customers: BTreeMap::new(),
            charts: Charts::open(tables)?,
            sanctions: tables.sanctions()?.into_iter().collect(),
            timetable,
            condemned: tables.condemned()?,
            standing: Standing {
                store: tables.id(),
                settled: tables.settled()?,
                quarantined: tables.count_quarantined()?,
                schedules: timetable.running(),
                term: None,
            },
            sent_out: None,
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
        let mut desk = Desk { vault: self, tables, now, mono, node: job.node };
        match *job.work {
            Work::Answer(session, question) => desk.serve(session, question)?,
            Work::Dismiss => desk.dismiss(),
            Work::Strike(skipped) => desk.strike(skipped.unwrap_or_default())?,
            Work::Note(purpose) => desk.start_noting(purpose),
            Work::StopNoting => desk.vault.sent_out = None,
            Work::Settle(settlement) => desk.settle(&settlement)?,
        }
        desk.empty_post()
    }

    pub fn take_report(&mut self) -> Report {
        Report {
            standing: self.standing,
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
        let customer = self.vault.customers.get(&self.node);
        let store = customer.map(|customer| customer.store);
        match (question, store.filter(|store| self.vault.post.is_open(*store))) {
            (Question::Post(letter), _) => self.read(session, letter),
            (_, None) | (Question::Census(..), _) => Ok(()),
            (Question::Support(serial, request), _) => self.support(serial, request),
            (Question::Login(login, application), Some(store)) => {
                self.login(store, login, application)
            }
            (Question::Lookup(serial, who), _) => self.lookup(serial, &who),
            (Question::Metronome(serial, booking), _) => self.book(serial, booking),
            (Question::Map(question), _) => self.serve_map(question),
            (Question::Sanction(serial, name, penalty), _) => self.sanction(serial, name, penalty),
            (Question::World(serial, world, task), _) => self.keep_world(serial, &world, task),
            (Question::Browse(serial, browse), _) => self.browse(serial, &browse),
            (Question::Holding(stamps), _) => self.compare_copies(stamps),
            (Question::Copies(records), _) => {
                self.keep_copies(records)?;
                self.answer(Answer::Wanted(Vec::new()));
                Ok(())
            }
        }
    }

    fn dismiss(&mut self) {
        if let Some(customer) = self.vault.customers.remove(&self.node) {
            self.vault.post.close(customer.store);
        }
    }

    fn read(&mut self, session: SessionId, letter: Letter) -> Result<(), T::Error> {
        let (post, store) = (&mut self.vault.post, letter.from);
        if letter.to != post.id() {
            return Ok(());
        }
        if !self.vault.customers.contains_key(&self.node) {
            // What waited for a store that is gone were logins, and the vault has their copies.
            drop(post.enrol(store, &Owner::Node(self.node.clone())));
            post.open(store);
            let customer = Customer { session, store };
            self.vault.customers.insert(self.node.clone(), customer);
        }
        match post.handle_letter(letter) {
            Outcome::Nothing | Outcome::Duplicate => {}
            Outcome::Agreed => {
                self.tell_charts();
                self.tell_sanctions()?;
            }
            Outcome::Arrived(cargo) => self.unpack(cargo)?,
            Outcome::Condemned(fault) => {
                let reason = format!("node {} shows that the vault's store {fault}", self.node);
                self.tables.put_condemned(&reason)?;
                self.vault.condemned = Some(reason);
            }
        }
        Ok(())
    }

    /// Answers the node that asks.
    fn answer(&mut self, answer: Answer) {
        self.vault.answer(&self.node, answer);
    }

    fn empty_post(&mut self) -> Result<(), T::Error> {
        while let Some(output) = self.vault.post.poll_output() {
            match output {
                PostOutput::Write(write) | PostOutput::Trim(write) => {
                    self.tables.write_post(write)?;
                }
                PostOutput::Send(Owner::Node(node), letter) => {
                    self.vault.answer(&node, Answer::Post(letter));
                }
                PostOutput::Send(Owner::Vault, _) => {}
            }
        }
        Ok(())
    }
}
