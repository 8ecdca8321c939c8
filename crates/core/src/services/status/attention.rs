//! What a status means for the operator.

use crate::VERSION;
use crate::wire::status::{NodeStatus, Route, Status, VaultCopies};

/// Everything in a status that needs the operator, each with its remedy.
pub(super) fn notes_on(status: &Status) -> Vec<String> {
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
