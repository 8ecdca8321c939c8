//! `commit`, on the zone's node. The vault decides it, in `vault/commits.rs`.
//!
//! A commit is an entry of the journal, so once it is proposed it is decided whatever becomes of its
//! zone or this node. A repeat of its `op` meanwhile waits for the same verdict.

mod checks;
mod moves;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use self::moves::Moves;
use crate::context::journal::Decision;
use crate::context::{Caller, Context, Handled, not_yours};
use crate::game::inventory::{Catalogue, Ids};
use crate::model::limits::named;
use crate::model::{Json, PlayerId, Record, WorldName};
use crate::part::{Command, Ended, NodeEvent, Part, commands};
use crate::players::Players;
use crate::stored::{Op, OpKey, Receipt, RecordChange, Serial, Stored};
use crate::vault::{Answer, Deal, MapNews, Proposal, SharedChanges, Trade};
use crate::vault_link::check_room;
use crate::wire::commit::{Commit, Committed};
use crate::wire::packet::{to_body, to_json};
use crate::wire::request::Update;
use crate::wire::{Code, Failure};
use crate::worlds::Worlds;

#[derive(Debug, Default)]
pub(crate) struct Commits {
    /// The undecided commits, by their entries.
    undecided: BTreeMap<u64, Undecided>,
    by_op: BTreeMap<OpKey, u64>,
    /// By entry: the replies that wait until this node's maps show what their commits did.
    behind_news: BTreeMap<u64, (Serial, Json)>,
    /// Commits with an `op` that came before the vault had accepted this node's journal. It may have
    /// decided them for a store that this node has lost, and then says so first.
    early: BTreeMap<Serial, SharedChanges>,
    early_bytes: usize,
    /// The last catalogue that has gone into this incarnation's journal.
    told: Option<Arc<Catalogue>>,
}

#[derive(Debug)]
struct Undecided {
    /// Absent after a restart, until the zone repeats its `op`.
    request: Option<Serial>,
    players: BTreeSet<PlayerId>,
}

pub(crate) struct Uses<'a> {
    pub worlds: &'a Worlds,
    pub players: &'a mut Players,
}

impl Part for Commits {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "commit" => commit [once, waits] -> Committed,
    };

    fn restore(&mut self, cx: &mut Context, _: &mut Uses, _: &mut Stored) {
        cx.journal.proposals().for_each(|(entry, proposal)| self.note(entry, proposal, None));
    }

    /// A commit that has been proposed outlives its request.
    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, ended: &Ended) {
        if let Ended::Request(request) = ended {
            self.early_bytes -= self.early.remove(request).map_or(0, |shared| shared.size);
        }
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Decided(decision) => {
                self.handle_decision(cx, decision);
                let traders = decision.proposal.traders();
                traders.for_each(|(player, _)| uses.players.review_gifts_of(cx, player));
            }
            NodeEvent::Answer(answer) => {
                if let Answer::Map(MapNews::Told(entry)) = **answer {
                    self.release_replies(cx, entry);
                }
            }
            // The news may be lost, but then so is what this node knew of maps.
            NodeEvent::JournalClosed => self.release_replies(cx, u64::MAX),
            NodeEvent::JournalOpened { .. } => {
                self.release_replies(cx, u64::MAX);
                self.propose_early_commits(cx);
            }
            NodeEvent::Fenced(_) => self.fail_undecided(cx),
            _ => {}
        }
    }
}

/// Replies to a commit whose receipt has been kept.
fn reply(cx: &mut Context, (request, fields): (Serial, Json)) {
    cx.finish(request).into_iter().for_each(|caller| cx.repeat_reply(0, &caller, &fields));
}

fn add_trade<'a>(
    cx: &mut Context,
    shared: &mut SharedChanges,
    players: impl IntoIterator<Item = &'a Record>,
    world: Option<WorldName>,
    deal: Deal,
) {
    let players = players.into_iter().inspect(|record| shared.size += record.belongings.size());
    let players = players.map(|record| (record.player.clone(), record.generation())).collect();
    shared.trade = Some(Trade { players, world, deal, seed: cx.random_seed() });
}

fn is_playerless(updates: &[Update], shared: &SharedChanges) -> bool {
    updates.is_empty() && shared.trade.iter().all(|trade| trade.players.is_empty())
}

impl Commits {
    /// Lets a repeated `op` wait for the verdict on its first request, if that is undecided.
    pub fn rejoin(&mut self, cx: &mut Context, caller: &Caller) -> bool {
        let Some(entry) = caller.op.as_ref().and_then(|op| self.by_op.get(op)) else {
            return false;
        };
        let undecided = self.undecided.get_mut(entry).expect("both have the same commits");
        if let Some(earlier) = undecided.request.replace(cx.defer(caller)) {
            let message = "another connection has repeated this `op`, and gets its reply";
            cx.fail_request(earlier, Code::Busy.because(message));
        }
        true
    }

    fn commit(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        mut d: Commit,
    ) -> Handled {
        if self.rejoin(cx, caller) {
            return Ok(());
        }
        if d.grows() {
            check_room(cx)?;
        }
        let (updates, moves) = (mem::take(&mut d.players), mem::take(&mut d.moves));
        let mut shared = checks::shared_changes(uses, caller.conn, d, moves.len())?;
        let catalogue = moves.first().map(|_| cx.catalogue()).transpose()?;
        let mut size = uses.players.check_updates(cx, caller.conn, &updates)?;
        uses.players.check_ready(cx, &updates)?;
        let moves = Moves::check(cx, uses.players, caller.conn, &moves)?;

        if shared.is_empty() && moves.are_local() {
            let is_saved = |record: &&Record| updates.iter().any(|it| it.player == record.player);
            size +=
                moves.players.values().filter(|it| !is_saved(it)).map(Record::size).sum::<usize>();
            let reason = shared.reason.as_deref().unwrap_or(caller.command());
            let made =
                catalogue.map(|it| moves.make(&it, Ids::new(cx.random_seed()), size, reason));
            let made = made.transpose()?.unwrap_or_default();
            let entry = uses.players.save_all(cx, uses.worlds, updates, made.players, made.booking);
            cx.reply_after(entry, caller, &Committed { moves: made.moves, ..Committed::default() });
            moves.players.keys().for_each(|player| uses.players.review_gifts_of(cx, player));
            return Ok(());
        }
        if catalogue.is_some() {
            add_trade(cx, &mut shared, moves.players.values(), moves.world, Deal::Moves(moves.all));
        }
        self.check_proposal(cx, &mut shared, size)?;
        if caller.op.is_some() && !cx.journal.is_enrolled() && is_playerless(&updates, &shared) {
            let (what, bytes) = ("bytes that wait for the vault", self.early_bytes + shared.size);
            Failure::check_count(what, bytes, named::REQUEST_BACKLOG_BYTES)?;
            self.early_bytes = bytes;
            self.early.insert(cx.defer(caller), shared);
            return Ok(());
        }
        let players = uses.players.propose(cx, uses.worlds, updates);
        self.propose(cx, caller, players, shared);
        Ok(())
    }

    /// Proposes a commit that is one deal of one player, whose belongings may be changed now.
    pub fn trade(
        &mut self,
        cx: &mut Context,
        caller: &Caller,
        (player, world): (&Record, Option<WorldName>),
        deal: Deal,
    ) -> Handled {
        let mut shared = SharedChanges::default();
        add_trade(cx, &mut shared, [player], world, deal);
        self.check_proposal(cx, &mut shared, 0)?;
        self.propose(cx, caller, Vec::new(), shared);
        Ok(())
    }

    /// Measures a commit whose players have that size, and checks that it may go into the journal. The
    /// catalogue goes before it, if the vault will need that.
    fn check_proposal(
        &mut self,
        cx: &mut Context,
        shared: &mut SharedChanges,
        size: usize,
    ) -> Handled {
        shared.size += to_json(shared).len();
        Failure::check_size("the commit", size + shared.size, named::PARTY_BYTES)?;
        cx.need_vault()?;
        cx.check_journal_room()?;
        // Nothing could decide it, and its players would be frozen while the others play on.
        if cx.is_alone() {
            return Err(cx.vault_unreachable());
        }
        if shared.trade.is_some() { self.tell_catalogue(cx) } else { Ok(()) }
    }

    fn tell_catalogue(&mut self, cx: &mut Context) -> Handled {
        let catalogue = cx.catalogue()?;
        if self.told.as_ref().is_none_or(|told| !Arc::ptr_eq(told, &catalogue)) {
            let json = to_body(&catalogue);
            Failure::check_size("the catalogue", json.size(), named::CATALOGUE_BYTES)?;
            cx.append(Op::Catalogue(json));
            self.told = Some(catalogue);
        }
        Ok(())
    }

    fn propose(
        &mut self,
        cx: &mut Context,
        caller: &Caller,
        players: Vec<RecordChange>,
        shared: SharedChanges,
    ) {
        let (op, action) = (caller.op.clone(), caller.action.as_deref().cloned());
        let proposal = Proposal { players, shared, op, action };
        self.note(cx.journal.last() + 1, &proposal, Some(cx.defer(caller)));
        cx.append(Op::Commit(proposal.into()));
    }

    fn note(&mut self, entry: u64, proposal: &Proposal, request: Option<Serial>) {
        let saved = proposal.players.iter().map(|it| &it.record.player);
        let players = saved.chain(proposal.traders().map(|(player, _)| player)).cloned().collect();
        self.undecided.insert(entry, Undecided { request, players });
        self.by_op.extend(proposal.op.clone().map(|op| (op, entry)));
    }

    fn propose_early_commits(&mut self, cx: &mut Context) {
        self.early_bytes = 0;
        for (request, shared) in mem::take(&mut self.early) {
            let Some(caller) = cx.finish(request) else { continue };
            cx.run_handler(&caller, |cx| {
                if shared.trade.is_some() {
                    self.tell_catalogue(cx)?;
                }
                self.propose(cx, &caller, Vec::new(), shared);
                Ok(())
            });
        }
    }

    fn handle_decision(&mut self, cx: &mut Context, decision: &Decision) {
        let Decision { entry, proposal, outcome } = decision;
        let undecided = self.undecided.remove(entry).expect("every commit has been noted");
        match outcome {
            Ok(_) => cx.counters.commits += 1,
            Err(failure) => cx.counters.conflicts += u64::from(failure.error == Code::Conflict),
        }
        if let Some(op) = &proposal.op {
            self.by_op.remove(op);
            if let Ok((fields, _)) = outcome {
                let receipt = Receipt::of(proposal.command(), fields.clone(), proposal.owners());
                cx.keep_receipt_lazily(op.clone(), receipt);
            }
        }
        let Some(request) = undecided.request else { return };
        match outcome.as_ref().map(|(fields, _)| fields.clone()) {
            Ok(fields) if proposal.shared.things.is_empty() => reply(cx, (request, fields)),
            Ok(fields) => _ = self.behind_news.insert(*entry, (request, fields)),
            Err(failure) => cx.fail_request(request, failure.clone()),
        }
    }

    fn release_replies(&mut self, cx: &mut Context, entry: u64) {
        self.behind_news.extract_if(..=entry, |_, _| true).for_each(|(_, it)| reply(cx, it));
    }

    /// The vault will never take the rest of this node's journal.
    fn fail_undecided(&mut self, cx: &mut Context) {
        self.by_op.clear();
        self.told = None;
        for Undecided { request, players } in mem::take(&mut self.undecided).into_values() {
            if let Some(caller) = request.and_then(|request| cx.finish(request)) {
                cx.refuse(caller, not_yours(&Vec::from_iter(&players)));
            }
        }
    }
}
