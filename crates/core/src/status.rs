//! `mesh-status`.

use super::zone::{Caller, Handled};
use super::{Node, VERSION};
use crate::model::NodeName;
use crate::model::limits::named;
use crate::wire::request::Nothing;
use crate::wire::status::{NodeStatus, Route, Status, VaultCopies};

impl Node {
    pub(super) fn mesh_status(&mut self, caller: &Caller, _: Nothing) -> Handled {
        self.reply(caller, &self.status());
        Ok(())
    }

    pub fn status(&self) -> Status {
        let names = self.settings.peers.keys().chain([&self.settings.name]);
        let mut nodes: Vec<_> = names.map(|name| self.node_status(name)).collect();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        let vault = self.vault_standing().filter(|_| self.vault.is_open());
        let is_opening = self.vault.is_open() && !self.journal.is_flowing();
        let opening = is_opening.then(|| "the vault has yet to answer this node".into());
        let mut status = Status {
            node: self.name(),
            vault: self.settings.vault.clone(),
            vault_host: self.vault_host().filter(|_| self.vault.is_open()).cloned(),
            vault_problem: self.vault_problem().map(|problem| problem.text).or(opening),
            vault_copies: self.vault_copies(),
            upgrading: vault.is_some_and(|vault| vault.is_upgrading),
            stranded: vault.is_some_and(|vault| vault.has_stranded),
            journal: self.journal.len(),
            on_one_disk: self.is_alone(),
            quarantined: vault.map(|vault| vault.quarantined),
            scheduled: vault.map(|vault| vault.schedules),
            queues: self.queue_statuses(),
            players: self.headcount(),
            seats: self.seats.len(),
            instances: self.count_instances(),
            templates: self.template_statuses(),
            attention: Vec::new(),
            failures: self.failures.counts(),
            disk_free_bytes: self.disk.free_bytes(),
            nodes,
            counters: self.counters().map(|(name, n)| (name.into(), n)).collect(),
        };
        status.attention = attention(&status);
        status.attention.extend(self.vault.attention(self.now.mono));
        status.attention.extend(self.queue_worries());
        status.attention.extend(self.clock.attention());
        status.attention.extend(self.disk.attention(self.now.mono));
        status.attention.extend(self.nearly_full());
        status.attention.extend(self.failures.attention(self.now.mono));
        status
    }

    /// The tables that fill with a node's load, from nine tenths on, which is before requests fail.
    fn nearly_full(&self) -> impl Iterator<Item = String> {
        let tables = [
            ("zones' connections", self.conns.places.zones(), named::CONNECTIONS),
            ("worlds", self.hosted.len(), named::WORLDS),
            ("players and seats", self.headcount() + self.seats.len(), named::SEATS),
            ("bytes of replies kept for `op`", self.receipts.bytes(), named::OP_BYTES),
            ("bytes of changes for the vault", self.journal.bytes(), named::JOURNAL_BYTES),
            ("questions for the vault", self.vault.backlog(), named::VAULT_QUEUE),
        ];
        let full = tables.into_iter().filter(|(_, count, limit)| *count >= limit.value / 10 * 9);
        full.map(|(what, count, limit)| {
            format!("this node has {count} {what}, and refuses more past {limit}; spread the load")
        })
    }

    fn node_status(&self, name: &NodeName) -> NodeStatus {
        let peer = self.peers.get(name);
        let ready = self.members.get(name).is_some_and(|member| member.ready);
        let hop = peer.and_then(|peer| peer.hop.as_ref());
        let route = match hop {
            _ if peer.is_none() => Route::Local,
            Some(hop) if ready && hop == name => Route::Direct,
            Some(_) if ready => Route::Relayed,
            _ => Route::Down,
        };
        let trouble = || {
            let dialled = self.settings.peers.get(name).is_some_and(|peer| peer.dial);
            let untold = match (hop == Some(name), dialled) {
                (true, _) => "it is linked, and its first snapshot is on its way",
                (false, true) => "it is being dialled",
                (false, false) => "it has no `address` here, and has not dialled this node",
            };
            peer.and_then(|peer| peer.trouble.clone()).unwrap_or_else(|| untold.into())
        };
        let is_up = route != Route::Down;
        let rtt = peer.and_then(|peer| peer.stream.rtt()).filter(|_| is_up);
        let profile = self.members.profile(name).filter(|_| is_up);
        NodeStatus {
            name: name.clone(),
            route,
            via: hop.filter(|_| route == Route::Relayed).cloned(),
            rtt_ms: rtt.map(|rtt| rtt.as_micros() as f64 / 1000.0),
            reason: match route {
                Route::Local => None,
                Route::Direct => self.embargo(name),
                Route::Relayed => self.embargo(name).or_else(|| Some(trouble())),
                Route::Down => Some(trouble()),
            },
            version: profile.map(|profile| profile.version.clone()),
            draining: profile.is_some_and(|profile| profile.draining),
            peers_differ: profile.is_some_and(|profile| profile.peers != self.peers_digest),
            vault_differs: profile.is_some_and(|profile| profile.vault != self.settings.vault),
            catalogue_differs: profile
                .is_some_and(|profile| profile.items != self.settings.items_digest()),
            sent_bytes: peer.map_or(0, |peer| peer.sent_bytes),
            received_bytes: peer.map_or(0, |peer| peer.received_bytes),
        }
    }
}

/// All that needs the operator, each with its remedy.
fn attention(status: &Status) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(status.vault_problem.iter().map(|problem| format!("logins fail: {problem}")));
    notes.extend(status.vault_copies.as_ref().and_then(VaultCopies::shortfall));
    if status.upgrading {
        notes.push(
            "the upgrade waits for every node to hand in its players, and until then only resting \
             ones log in; start the nodes that are down, or give them up with `zonemesh peer forget`"
                .into(),
        );
    }
    if status.stranded {
        notes.push(
            "a node that has been removed still holds players, who cannot log in; list it again, or \
             give it up with `zonemesh peer forget`"
                .into(),
        );
    }
    if status.on_one_disk {
        notes.push(
            "the players here play on without the vault, and their saves are on one disk; if the \
             other node is gone for good, `zonemesh peer forget` it"
                .into(),
        );
    } else if status.vault_problem.is_some() && status.journal > 0 {
        notes.push(format!(
            "{} changes wait for the vault, and so do their replies",
            status.journal
        ));
    }
    for node in &status.nodes {
        let NodeStatus { name, reason, .. } = node;
        notes.extend(reason.iter().map(|reason| match node.route {
            Route::Down => format!("{name} is down: {reason}"),
            Route::Relayed => format!("{name} is reached only through a relay: {reason}"),
            Route::Local | Route::Direct => format!("{name}: {reason}"),
        }));
        if node.peers_differ {
            notes.push(format!("{name} lists other nodes than this one; make the files agree"));
        }
        if node.catalogue_differs {
            notes.push(format!(
                "{name} has another catalogue of items than this node; copy one file to both, and reload"
            ));
        }
        if let Some(version) = node.version.as_ref().filter(|version| *version != VERSION) {
            notes.push(format!(
                "{name} runs {version:?} and this node {VERSION:?}; upgrade the older"
            ));
        }
        if node.draining {
            notes.push(format!("{name} is draining; `zonemesh drain --cancel` there ends that"));
        }
    }
    for template in &status.templates {
        let note = |problem| format!("the template {} keeps failing: {problem}", template.name);
        notes.extend(template.problem.iter().map(note));
    }
    notes
}
