//! `zonemesh peer forget`: giving up a node that is gone for good.

use std::path::Path;

use anyhow::{Context, bail};
use serde_json::json;

use super::consent::Consent;
use super::output::{counted, print, table};
use super::{operator, peer};
use crate::config::PeersFile;
use crate::host::stamp;
use crate::model::NodeName;
use crate::wire::reply::{Forgotten, FreedPlayer};

pub fn run(path: &Path, name: &NodeName, consent: Consent) -> anyhow::Result<()> {
    let file = PeersFile::read(path)?;
    if file.vault.is_none() {
        bail!("this mesh has no vault, so `zonemesh peer remove {name}` is all it takes");
    }
    let ask = |dry| operator::ask(path, "peer-forget", json!({"node": name, "dry_run": dry}));
    print(forecast(name, &ask(true)?))?;
    if !consent.is_given(&format!("Forget {name}?"))? {
        return Ok(());
    }
    let Forgotten { count, .. } = ask(false)?;
    print(format!("forgot {name}: {} came to rest", counted(count as u64, "player")))?;
    let line = format!("zonemesh peer remove {name}");
    if file.peer(name).is_some() {
        peer::remove(path, name)
            .with_context(|| format!("{name} is forgotten; finish with `{line}` on every host"))?;
    }
    print(format!("On each other host, run:\n{line}"))
}

/// What would happen, and what that may cost.
fn forecast(name: &NodeName, foreseen: &Forgotten) -> String {
    if let Some(changed_at) = foreseen.copy_changed_at {
        return format!(
            "This node's copy would become the vault. Its last change is from {}: all of it, if \
             `zonemesh status` said that this copy was up to date. If {name} is only cut off, what \
             has happened there since is lost to the game.",
            stamp::readable(changed_at)
        );
    }
    if foreseen.count == 0 {
        return format!("No player is on {name}.");
    }
    let row = |FreedPlayer { player, name, saved_at }: &FreedPlayer| {
        [player.as_str().into(), name.as_str().into(), stamp::readable(*saved_at)]
    };
    let cost = match foreseen.recovered {
        true => format!("If {name} has gone on by itself, they lose what came after that"),
        false => {
            "That is their last acknowledged save, unless the vault itself has gone back".into()
        }
    };
    let players = counted(foreseen.count as u64, "player");
    let mut lines = vec![
        format!("{players} would come to rest as the vault has them. {cost}:"),
        table(["PLAYER", "NAME", "SAVED AT"], foreseen.players.iter().map(row)),
    ];
    let unlisted = foreseen.count.saturating_sub(foreseen.players.len());
    lines.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
    lines.join("\n")
}
