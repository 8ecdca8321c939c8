//! Which store is the vault and which node serves it, and running the vault or its replica on this
//! host.

mod forgetting;
mod hosting;
mod pin;
mod replica;
mod room;

use std::time::Duration;

use self::replica::ReplicaLink;
pub(crate) use self::room::check_room;
use crate::context::{Context, Profile, SessionPacket};
use crate::model::Moment;
use crate::net::links::Links;
use crate::part::{Command, Ended, NodeEvent, Part, Timed, commands};
use crate::vault::{VaultState, Work};
use crate::wire::reply::{Adopted, Forgotten};

const NOTICE_TIME: Duration = Duration::from_secs(3600);

#[derive(Debug, Default)]
pub(crate) struct VaultLink {
    /// What has happened to this node's copy that the operator should know, and until when.
    notice: Option<(Moment, String)>,
    replica: ReplicaLink,
    /// The vault that runs on this host.
    serving: Option<VaultState>,
    /// Why none can, if its store is a database.
    trouble: Option<String>,
    /// The number of jobs that the vault on this host has not reported on yet.
    backlog: usize,
    /// Until when the nodes are not told that the vault is behind.
    quiet_until: Moment,
    is_short_of_room: bool,
    /// What the peers were last told of this node.
    profile: Option<Profile>,
    /// The lasting problem that was last logged.
    complaint: Option<String>,
}

pub(crate) struct Uses<'a> {
    pub links: &'a Links,
}

impl VaultLink {
    /// The jobs that wait for the vault on this host.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    pub fn attention(&self, now: Moment) -> Option<String> {
        self.notice.as_ref().filter(|(until, _)| now < *until).map(|(_, text)| text.clone())
    }

    fn give_notice(&mut self, cx: &mut Context, text: String) {
        cx.warn(text.clone());
        self.notice = Some((cx.now.mono + NOTICE_TIME, text));
    }

    /// Brings all that follows from the settings and the members' profiles into line with them.
    fn review_vault(&mut self, cx: &mut Context) {
        self.review_inheritance(cx);
        self.review_pin(cx);
        let profile = self.profile(cx);
        if self.profile.replace(profile.clone()).as_ref() != Some(&profile) {
            cx.broadcast(SessionPacket::Profile(profile));
        }
        self.review_replica(cx);
        let connection = self.pinned_connection(cx);
        cx.connect_to_vault(connection);
        let problem = self.vault_problem(cx);
        let complaint =
            problem.as_ref().filter(|problem| problem.lasting).map(|problem| problem.text.clone());
        let is_replicated = self.vault_copies(cx).is_some_and(|copies| copies.seats > 1);
        cx.vault.describe(problem, is_replicated);
        if complaint != self.complaint {
            self.complaint.clone_from(&complaint);
            complaint.into_iter().for_each(|text| cx.warn(text));
        }
    }

    /// Whether the store that the mesh knows as its vault is served on this host.
    pub fn is_here(&self, cx: &Context) -> bool {
        cx.vault
            .connection()
            .zip(self.serving)
            .is_some_and(|(connection, own)| connection.store == own.store)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// The next tick of the replica on this host.
    Replica,
}

impl Part for VaultLink {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "vault-adopt" => vault_adopt [sets, operator_only] -> Adopted,
        "peer-forget" => peer_forget [once, waits, operator_only] -> Forgotten,
    };

    fn clean_up(&mut self, cx: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Session(node) => self.give_job(cx, node.clone(), Work::Dismiss),
            Ended::Conn(..) | Ended::Request(_) => {}
        }
    }

    fn on_event(&mut self, cx: &mut Context, _: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Started => {
                cx.review_policy();
                cx.close_journal();
                self.pass_on_inheritance(cx);
            }
            NodeEvent::Reloaded => {
                cx.review_policy();
                self.review_vault(cx);
            }
            NodeEvent::SessionOpened(node) => {
                cx.send(node, SessionPacket::Profile(self.profile(cx)))
            }
            NodeEvent::MembersChanged | NodeEvent::DrainChanged => self.review_vault(cx),
            _ => {}
        }
    }
}

impl Timed<Timer> for VaultLink {
    fn on_timer(&mut self, cx: &mut Context, _: &mut Uses, Timer::Replica: Timer) {
        self.tick_replica(cx);
    }
}
