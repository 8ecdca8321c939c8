//! Commits with `moves`, and offers. A zone takes containers and offers from the vault's disk, as if it
//! had just read them, so zones race for the same ones.

use zonemesh_proto::game::inventory;
use zonemesh_proto::model::PlayerId;

use super::commands::list_of;
use super::lots::{Lot, goods_of, to_pass_on};
use super::{Commit, Draft, Zone, moves};
use crate::model::{Effect, Good, Intent, Member};
use crate::places::Offer;
use crate::sim::Env;
use crate::stashes::Stash;

const CONTAINERS: [&str; 2] = ["ground", "chest"];
const MARKETS: [&str; 3] = ["burner", "keeper", "free"];
/// What the first of those destroys of all money.
const BURNT_PERCENT: u64 = 25;

/// The `moves` of the next request.
#[derive(Default)]
struct Moves {
    all: Vec<String>,
    changes: Vec<(Good, i64)>,
}

impl Moves {
    fn make(&mut self, to: &str, lot: Lot) {
        self.all.push(format!(r#"{{"to":{to},{}}}"#, lot.fields));
        self.changes.push(lot.made());
    }

    fn destroy(&mut self, from: &str, lot: Lot) {
        self.all.push(format!(r#"{{"from":{from},{}}}"#, lot.fields));
        self.changes.push(lot.destroyed());
    }

    fn pass(&mut self, from: &str, to: &str, fields: String) {
        self.all.push(format!(r#"{{"from":{from},"to":{to},{fields}}}"#));
    }
}

fn owner(Member { player, epoch, .. }: &Member) -> String {
    format!(r#"{{"player":"p{player}","epoch":{epoch}}}"#)
}

pub fn commit_moves(zone: &mut Zone, env: &mut Env) -> Option<Draft> {
    let (name, mut moves) = (env.rng.one_of(&CONTAINERS), Moves::default());
    let container = format!(r#"{{"container":"{name}"}}"#);
    let found = env.disks.vault.containers().find(|(found, _)| *found == name);
    let (held, member) = (found.unwrap_or_default().1, zone.any_owner(env)?);
    let (player, has) = (owner(&member), goods_of(env, &member));
    let (path, traders, is_local) = match env.rng.below(13) {
        0 => return Some(Draft::plain("container-get", format!(r#""container":"{name}""#))),
        1 | 2 => {
            (0..3).for_each(|_| moves.make(&player, Lot::new_goods(env)));
            ("rewards", vec![member], true)
        }
        3 => {
            moves.destroy(&player, Lot::among(env, &has)?);
            moves.make(&player, Lot::new_items(env));
            ("crafts", vec![member], true)
        }
        4..=6 => {
            let other = zone.any_owner(env).filter(|other| other.player != member.player)?;
            moves.pass(&player, &owner(&other), to_pass_on(env, &has)?);
            let price = to_pass_on(env, &goods_of(env, &other));
            price.into_iter().for_each(|price| moves.pass(&owner(&other), &player, price));
            ("trades in a zone", vec![member, other], true)
        }
        7 | 8 => {
            Lot::among(env, &held).into_iter().for_each(|lot| moves.destroy(&container, lot));
            (0..2).for_each(|_| moves.make(&container, Lot::new_goods(env)));
            ("loot drops", vec![], false)
        }
        9 => {
            moves.pass(&player, &container, to_pass_on(env, &has)?);
            ("deposits", vec![member], false)
        }
        _ => {
            moves.pass(&container, &player, to_pass_on(env, &held)?);
            ("withdrawals", vec![member], false)
        }
    };
    let mut draft = match is_local && env.rng.percent(70) {
        true => as_save(zone, env, traders),
        false => as_commit(zone, env, traders),
    };
    draft.fields += &format!(r#","moves":[{}]"#, moves.all.join(","));
    Some(Draft { effect: Some(Effect { path, changes: moves.changes }), ..draft })
}

/// A commit that shares nothing, with new states for some of its players.
fn as_save(zone: &Zone, env: &mut Env, mut traders: Vec<Member>) -> Draft {
    for trader in &mut traders {
        let gain = env.rng.percent(50).then_some(0);
        *trader = zone.member(env, trader.player, gain);
    }
    let saved = Vec::from_iter(traders.iter().copied().filter(|it| it.state.is_some()));
    Draft::new("commit", Intent::Save, list_of(env, &saved)).with_members(traders).with_op(true)
}

/// A commit for the vault, which freezes some of its players.
fn as_commit(zone: &Zone, env: &mut Env, traders: Vec<Member>) -> Draft {
    let (mut commit, mut unfrozen) = (Commit::logged(env), Vec::new());
    for trader in traders {
        let stash = Stash::Player(trader.player);
        if env.rng.percent(50) || commit.add(zone, env, stash, 0).is_none() {
            unfrozen.push(trader);
        }
    }
    let mut draft = commit.draft(env);
    draft.members.extend(unfrozen);
    draft
}

pub fn offer(zone: &mut Zone, env: &mut Env) -> Option<Draft> {
    let member = zone.any_owner(env)?;
    let own: PlayerId = format!("p{}", member.player).parse().unwrap();
    let offers = env.disks.vault.offers();
    // Few offers are for one player, so that player often declines.
    let is_invited = env.disks.vault.offers().any(|it| it.terms.to.as_ref() == Some(&own));
    let kind = if is_invited && env.rng.percent(50) { 1 } else { env.rng.below(10) };
    let (command, fields, path, changes) = match kind {
        0 => {
            let fields = format!(r#""market":"{}","limit":2"#, env.rng.one_of(&MARKETS));
            return Some(Draft::plain("offer-list", fields));
        }
        1 => {
            let concerns = |it: &Offer| it.maker == own || it.terms.to.as_ref() == Some(&own);
            let offer = env.rng.pick(offers.filter(concerns))?;
            let path = if offer.maker == own { "offers taken back" } else { "offers declined" };
            ("offer-cancel", format!(r#""offer":{}"#, offer.id), path, vec![])
        }
        2..=6 => {
            let offer = env.rng.pick(offers)?;
            let (path, changes) = match offer.terms.market.as_deref() {
                Some("burner") => ("offers whose fee is destroyed", burnt(&offer)),
                Some("keeper") => ("offers whose fee is kept", vec![]),
                _ => ("offers without a fee", vec![]),
            };
            ("offer-accept", format!(r#""offer":{}"#, offer.id), path, changes)
        }
        _ => {
            drop(offers);
            ("offer-create", terms(env, &member)?, "offers made", vec![])
        }
    };
    Some(Draft::of_owner(command, Intent::Trade, member, &fields, Effect { path, changes }))
}

fn terms(env: &mut Env, maker: &Member) -> Option<String> {
    let has = goods_of(env, maker);
    let lots = (0..env.rng.one_of(&[1, 1, 2])).map(|_| to_pass_on(env, &has));
    let give = lots.collect::<Option<Vec<_>>>()?.join("},{");
    let want = env.rng.one_of(&[
        "",
        r#"{"coins":5}"#,
        r#"{"coins":4},{"currency":"gems","amount":4}"#,
        r#"{"kind":"potion","count":2}"#,
    ]);
    let whom = match moves::anyone(env) {
        to if to != maker.player && env.rng.percent(50) => format!(r#""to":"p{to}""#),
        _ => format!(r#""market":"{}""#, env.rng.one_of(&MARKETS)),
    };
    let ttl = env.rng.one_of(&[1, 300, 1500, 5000, 5000]);
    Some(format!(r#""give":[{{{give}}}],"want":[{want}],"ttl":{ttl},{whom}"#))
}

/// The fee on the money in both directions.
fn burnt(offer: &Offer) -> Vec<(Good, i64)> {
    let price = offer.terms.want.iter().filter_map(|lot| match lot {
        inventory::Lot::Money(currency, amount) => Some((currency.clone(), *amount)),
        _ => None,
    });
    let fee = |amount: u64| (amount * BURNT_PERCENT / 100) as i64;
    let money = offer.goods.money().chain(price);
    money.map(|(currency, amount)| (Good::Money(currency.as_str().into()), -fee(amount))).collect()
}
