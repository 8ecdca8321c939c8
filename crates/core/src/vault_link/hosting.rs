//! On the vault's host: carrying questions to the vault, and its answers back.
//!
//! A question that is meant for an earlier term is dropped, and an answer leaves only in a report,
//! which the driver hands in once its commit is durable.

use std::collections::BTreeMap;

use super::VaultLink;
use crate::context::Member;
use crate::context::{Context, SessionPacket};
use crate::model::limits::VAULT_QUEUE;
use crate::model::{Moment, NodeName};
use crate::part::NodeEvent;
use crate::vault::{Answer, Job, Question, RecordQuestion, Report, VaultState, Work};
use crate::{Output, replica};

impl VaultLink {
    pub fn hand_to_vault(&mut self, cx: &mut Context, node: &NodeName, question: Question) {
        let Some(Member { session, profile: Some(profile), .. }) = cx.members.get(node) else {
            return;
        };
        // The question was meant for an earlier term. The node starts over when it hears of the
        // present term.
        if profile.asks_in != self.serving.and_then(|vault| vault.term) {
            return;
        }
        let session = *session;
        match question {
            // Each node bounds these kinds of question itself. Other kinds can be dropped, because
            // they time out.
            Question::Open(..)
            | Question::Stalled(_)
            | Question::Once(_)
            | Question::Done(_)
            | Question::Batch(_)
            | Question::Record(RecordQuestion::Watch(..) | RecordQuestion::Unwatch(_))
            | Question::Collect(_) => {
                self.give_job(cx, node.clone(), Work::Answer(session, question));
            }
            _ if self.backlog >= VAULT_QUEUE => {
                self.quiet_until = cx.now.mono + cx.settings.timeouts.handshake * 2;
            }
            _ => self.give_job(cx, node.clone(), Work::Answer(session, question)),
        }
    }

    pub fn give_work(&mut self, cx: &mut Context, work: Work) {
        self.give_job(cx, cx.name(), work);
    }

    pub(super) fn give_job(&mut self, cx: &mut Context, node: NodeName, work: Work) {
        if let Some(VaultState { term, .. }) = self.serving {
            self.backlog += 1;
            let (now, history_bytes) = (cx.now, cx.settings.history_bytes);
            let job = Job { node, term, now, history_bytes, work: Box::new(work) };
            cx.output(match cx.settings.database {
                true => Output::Vault(job),
                false => Output::Replica(replica::Input::Job(job)),
            });
        }
    }

    pub fn handle_vault_away(&mut self, cx: &mut Context, trouble: Option<String>) {
        let (served, is_news) = (self.serving.take().is_some(), trouble != self.trouble);
        match &trouble {
            Some(text) if is_news => cx.warn(format!("this node cannot serve the vault: {text}")),
            None if !cx.settings.database => cx.info("this node no longer serves the vault".into()),
            None if served || is_news => cx.info("another node serves the vault".into()),
            _ => return,
        }
        (self.trouble, self.backlog) = (trouble, 0);
        if served {
            cx.emit(NodeEvent::VaultStopped);
        }
        self.review_vault(cx);
    }

    /// Handles the report of a commit that may not have landed. Its answers can be dropped, because
    /// a node that has asked something asks again or times out. Nobody asks for a tick, so only the
    /// ticks need care.
    pub fn handle_doubtful_report(&self, cx: &mut Context, report: Report) {
        cx.emit(NodeEvent::TicksInDoubt(report.news.ticks.unwrap_or_default()));
    }

    /// Keeps the nodes waiting for a vault that is behind. A question that timed out would still take
    /// its turn, and so would each repeat, until no answer came in time any more.
    fn excuse_delay(&mut self, cx: &mut Context, given_at: Moment) {
        let (now, delay) = (cx.now.mono, cx.settings.timeouts.handshake / 4);
        if now.since(given_at) > delay && now >= self.quiet_until {
            self.quiet_until = now + delay;
            for node in Vec::from_iter(cx.members.names().cloned()) {
                cx.send_at_once(&node, SessionPacket::FromVault(Answer::Behind));
            }
        }
    }

    pub fn handle_vault_report(&mut self, cx: &mut Context, report: Report) {
        let Report { state, timetable, fatal_fault, news } = report;
        if let Some(fault) = fatal_fault {
            // A database is not this node's own, and its players need not suffer for it.
            if cx.settings.database {
                return self.handle_vault_away(cx, Some(format!(
                    "{fault}; name the newest database in the `url_file`, or `zonemesh backup` this \
                     one and `zonemesh restore` that"
                )));
            }
            let reason = format!("{fault}; put the newest file back, or use `zonemesh restore`");
            return cx.output(Output::Stop { reason });
        }
        self.backlog = self.backlog.saturating_sub(news.jobs_done);
        news.given_at.into_iter().for_each(|given_at| self.excuse_delay(cx, given_at));

        let before = self.serving.replace(state);
        if before.is_none() {
            self.trouble = None;
            let source = if cx.settings.database { " from the database" } else { "" };
            cx.info(format!("this node serves the vault{source}"));
        }
        if before != Some(state) {
            self.review_vault(cx);
        }
        cx.emit(NodeEvent::VaultReported {
            timetable,
            ticks: news.ticks,
            is_first: before.is_none(),
        });
        if !news.tasks.is_empty() {
            cx.emit(NodeEvent::TasksDue(news.tasks));
        }
        for player in news.quarantined {
            cx.counters.quarantined += 1;
            cx.warn(format!(
                "quarantined a record of player {player}: its node had lost its hold on it"
            ));
        }
        for (node, count) in news.fenced {
            cx.warn(format!("node {node} is fenced, and its {count} players have come to rest"));
        }
        let mut gated = BTreeMap::new();
        for (node, session, answer) in news.answers {
            if cx.members.is_in(&node, session) {
                let answer = unless_behind(cx, &node, answer, &mut gated);
                cx.send_at_once(&node, SessionPacket::FromVault(answer));
            }
        }
    }
}

/// Refuses a read for a node that is far behind already, so that no zone can fill the lane by reading,
/// and end the session for all. `gated` counts the reads of this report, which are on no lane yet.
fn unless_behind(
    cx: &Context,
    node: &NodeName,
    answer: Answer,
    gated: &mut BTreeMap<NodeName, usize>,
) -> Answer {
    let Answer::Read(serial, fields) = &answer else { return answer };
    let bytes = gated.entry(node.clone()).or_default();
    if let Err(failure) = cx.check_lane_with(node, *bytes) {
        return Answer::Failed(*serial, failure);
    }
    *bytes += fields.size();
    answer
}
