//! On the vault's host: carrying questions to the vault, and its answers back.

use crate::control::Control;
use crate::members::Member;
use crate::metronome::Metronome;
use crate::model::NodeName;
use crate::model::limits::VAULT_QUEUE;
use crate::vault::{Job, Question, Report, Standing, Work};
use crate::{Node, Output, replica};

impl Node {
    pub(crate) fn hand_to_vault(&mut self, node: &NodeName, question: Question) {
        let Some(Member { session, profile: Some(profile), .. }) = self.members.get(node) else {
            return;
        };
        // It was meant for an earlier term. The node starts over when it hears of the present one.
        if profile.asks_in != self.vault.serving.and_then(|vault| vault.term) {
            return;
        }
        let session = *session;
        match question {
            // Each node bounds these itself. Other questions can be dropped: they time out.
            Question::Open(..)
            | Question::Stalled(_)
            | Question::Once(_)
            | Question::Batch(_)
            | Question::Collect(_) => {
                self.give_job(node.clone(), Work::Answer(session, question));
            }
            _ if self.vault.backlog >= VAULT_QUEUE => {}
            _ => self.give_job(node.clone(), Work::Answer(session, question)),
        }
    }

    pub(crate) fn dismiss_from_vault(&mut self, node: &NodeName) {
        self.give_job(node.clone(), Work::Dismiss);
    }

    pub(crate) fn give_work(&mut self, work: Work) {
        self.give_job(self.name(), work);
    }

    fn give_job(&mut self, node: NodeName, work: Work) {
        if let Some(Standing { term, .. }) = self.vault.serving {
            self.vault.backlog += 1;
            let job = Job { node, term, now: self.now, work: Box::new(work) };
            self.outputs.push_back(match self.settings.database {
                true => Output::Vault(job),
                false => Output::Replica(replica::Input::Job(job)),
            });
        }
    }

    pub(crate) fn handle_vault_away(&mut self, trouble: Option<String>) {
        let (served, is_news) =
            (self.vault.serving.take().is_some(), trouble != self.vault.trouble);
        match &trouble {
            Some(text) if is_news => self.warn(format!("this node cannot serve the vault: {text}")),
            None if !self.settings.database => {
                self.info("this node no longer serves the vault".into())
            }
            None if served || is_news => self.info("another node serves the vault".into()),
            _ => return,
        }
        (self.vault.trouble, self.vault.backlog) = (trouble, 0);
        if served {
            self.metronome = Metronome::default();
        }
        self.review_vault();
    }

    /// Whoever asked the vault something asks again or times out. Nobody asks for a tick.
    pub(crate) fn handle_doubtful_report(&mut self, report: Report) {
        self.withhold_ticks(report.news.ticks.unwrap_or_default());
    }

    pub(crate) fn handle_vault_report(&mut self, report: Report) {
        let Report { standing, timetable, condemned, news } = report;
        if let Some(fault) = condemned {
            // A database is not this node's own, and its players need not suffer for it.
            if self.settings.database {
                return self.handle_vault_away(Some(format!(
                    "{fault}; name the newest database in the `url_file`, or `zonemesh backup` this \
                     one and `zonemesh restore` that"
                )));
            }
            let reason = format!("{fault}; put the newest file back, or use `zonemesh restore`");
            return self.outputs.push_back(Output::Stop { reason });
        }
        self.vault.backlog = self.vault.backlog.saturating_sub(news.jobs_done);
        if self.vault.serving.is_none() {
            self.wind_metronome(timetable);
        }
        let before = self.vault.serving.replace(standing);
        if before.is_none() {
            self.vault.trouble = None;
            let source = if self.settings.database { " from the database" } else { "" };
            self.info(format!("this node serves the vault{source}"));
        }
        if before != Some(standing) {
            self.review_vault();
        }
        self.handle_ticks(timetable, news.ticks);
        for player in news.quarantined {
            self.counters.quarantined += 1;
            self.warn(format!(
                "quarantined a record of player {player}: its node had lost its hold on it"
            ));
        }
        for (node, count) in news.fenced {
            self.warn(format!("node {node} is fenced, and its {count} players have come to rest"));
        }
        for (node, session, answer) in news.answers {
            if self.members.get(&node).is_some_and(|member| member.session == session) {
                self.send_at_once(&node, Control::FromVault(answer));
            }
        }
    }
}
