//! `zonemesh check`: loads what `run` would load, and starts nothing.

use std::path::Path;

use anstream::eprintln;

use super::output::{counted, print};
use crate::config::Config;

pub fn run(path: &Path) -> anyhow::Result<()> {
    let config = Config::load(path)?;
    config.check_programs()?;
    for warning in config.warnings()? {
        eprintln!("warning: {warning}");
    }
    let company = match config.peers.len() {
        0 => "alone".into(),
        1 => "with 1 peer".into(),
        count => format!("with {count} peers"),
    };
    let vault = match &config.vault {
        Some(vault) => format!("the vault is {vault}"),
        None => "there is no vault".into(),
    };
    let (path, name) = (path.display(), config.name);
    print(format!("{path} is good: this node is {name}, {company}, and {vault}"))?;
    config.catalogue.map_or(Ok(()), |catalogue| {
        let [avatars, kinds, events, currencies, shops, markets] =
            catalogue.counts().map(|count| count as u64);
        let (avatars, kinds) = (counted(avatars, "avatar"), counted(kinds, "item"));
        print(format!("the catalogue has {avatars}, {kinds} and {}", counted(events, "event")))?;
        if currencies + shops + markets == 0 {
            return Ok(());
        }
        let noun = if currencies == 1 { "currency" } else { "currencies" };
        let (shops, markets) = (counted(shops, "shop"), counted(markets, "market"));
        print(format!("it names {currencies} {noun} beside coins, {shops} and {markets}"))
    })
}
