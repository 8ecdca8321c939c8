//! Creating the players, and counting them afterwards.
//!
//! The count asks only the nodes, never the game. It reads each purse as the player's next session
//! would: by logging in.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cluster::{Host, PATIENCE, World};
use crate::client::{Code, Error, Player, Zone};

pub const STARTING_COINS: u64 = 100;
/// Few enough that a vault in a slow database answers the last of them in time.
const LOGINS_AT_ONCE: usize = 32;
const OFFICE: &str = "Office";

/// A player's `state`.
#[derive(Serialize, Deserialize)]
pub struct Purse {
    pub coins: u64,
}

/// This is the only place where coins are made.
pub async fn create_players(host: &Host, names: &[String]) -> Result<()> {
    let office = open_office(host).await?;
    let create = async |name: &String| {
        let player = log_in(&office, name).await?;
        player.set_state(&Purse { coins: STARTING_COINS })?;
        player.logout(()).await
    };
    let created = stream::iter(names).map(create).buffer_unordered(LOGINS_AT_ONCE);
    created.try_collect::<()>().await.context("cannot create the players")?;
    Ok(office.close().await?)
}

/// What the mesh has of the players.
#[derive(Default)]
pub struct Count {
    pub found: Vec<Player>,
    pub coins: u64,
    /// Those who cannot log in, or who have no purse, with the cause.
    pub lost: BTreeMap<String, String>,
    /// Those who are in two worlds at once, with the worlds.
    pub doubled: BTreeMap<String, Vec<String>>,
}

impl Count {
    /// Counts the players, who must be standing still, and takes them out of their worlds.
    pub async fn take(host: &Host, worlds: &[World], names: &[String]) -> Result<Self> {
        let mut count = Self { doubled: locate(worlds).await?, ..Self::default() };
        count.doubled.retain(|_, places| places.len() > 1);

        let office = open_office(host).await?;
        let log_in = async |name: &String| (name.clone(), log_in(&office, name).await);
        let mut logins = stream::iter(names).map(log_in).buffer_unordered(LOGINS_AT_ONCE);
        while let Some((name, login)) = logins.next().await {
            match login.and_then(|player| Ok((player.state()?, player))) {
                Ok((Some(Purse { coins }), player)) => {
                    count.coins = count.coins.saturating_add(coins);
                    count.found.push(player);
                }
                Ok((None, _)) => _ = count.lost.insert(name, "they have no state".into()),
                Err(error) => _ = count.lost.insert(name, error.to_string()),
            }
        }

        // The office holds everybody now, so whoever is also in a world is a second copy.
        for (name, mut places) in locate(worlds).await? {
            if count.found.iter().any(|player| player.id() == name) {
                places.push(OFFICE.into());
                count.doubled.insert(name, places);
            }
        }
        Ok(count)
    }

    pub fn coins_made(&self) -> u64 {
        (self.found.len() + self.lost.len()) as u64 * STARTING_COINS
    }

    /// Everything that is wrong, a sentence each.
    pub fn faults(&self) -> Vec<String> {
        let lost = self.lost.iter().map(|(name, cause)| format!("{name} is lost: {cause}"));
        let doubled = self.doubled.iter();
        let doubled = doubled.map(|(name, at)| format!("{name} is in {}", at.join(" and in ")));
        let (coins, made) = (self.coins, self.coins_made());
        let sum = (coins != made).then(|| format!("there are {coins} coins, and {made} were made"));
        lost.chain(doubled).chain(sum).collect()
    }
}

/// The worlds that each player is in. It asks each world's own node, since the others have copies.
async fn locate(worlds: &[World]) -> Result<BTreeMap<String, Vec<String>>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for World { name, host } in worlds {
        let (zone, _) = host.connect().await?;
        let page = zone.call("player-list", json!({"world": name, "limit": 1000})).await;
        let page: Value = page.with_context(|| format!("cannot list {name}"))?.parse()?;
        ensure!(page["next"].is_null(), "{name} has more players than one page holds");
        let players = page["players"].as_array().into_iter().flatten();
        for player in players.filter_map(|entry| entry["player"].as_str()) {
            places.entry(player.to_owned()).or_default().push(name.clone());
        }
    }
    Ok(places)
}

/// A world to log players in to. Nobody can walk there, and nobody is ever sent back there.
async fn open_office(host: &Host) -> Result<Zone, Error> {
    let (zone, _) = host.connect().await?;
    zone.register(OFFICE, "none", json!({"admit": "none", "transient": true})).await?;
    Ok(zone)
}

/// Takes a player from wherever they are. It never uses `force`, which could hide a loss.
async fn log_in(office: &Zone, name: &str) -> Result<Player, Error> {
    let began = Instant::now();
    loop {
        let login = office.login(name, json!({"kick": true})).await;
        let code = login.as_ref().err().and_then(Error::code);
        let may_pass = matches!(code, Some(Code::VaultUnreachable | Code::PlayerUnreachable));
        if !may_pass || began.elapsed() > PATIENCE {
            return login;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
