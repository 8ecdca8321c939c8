//! Moves with mail, items, coins, shops and events.
//!
//! A zone picks items and letters from what its node's disk has of the player. That is often behind,
//! which makes for the refusals that a real zone would get.

use std::fmt::Write;

use zonemesh_proto::model::{Belongings, Item, PlayerId};

use super::commands::next_id;
use super::{Draft, Zone, moves};
use crate::model::{Intent, Member, Note};
use crate::sim::Env;

const KINDS: [&str; 4] = ["wand", "wand", "torch", "cloak"];
/// No cell of that map has an `npc`, so orders for it come back.
const SHOPS: [&str; 5] = [
    r#""shop":"s0""#,
    r#""shop":"s0""#,
    r#""shop":"S0""#,
    r#""shop":"s1""#,
    r#""map":"m","x":0,"y":0"#,
];

fn belongings(env: &Env, member: &Member) -> Option<Belongings> {
    let id: PlayerId = format!("p{}", member.player).parse().unwrap();
    let records = env.disks.nodes.iter().filter_map(|store| Some(&store.held.get(&id)?.record));
    let mut records = records.filter(|record| record.epoch.0 == member.epoch);
    records.next().map(|record| Belongings::clone(&record.belongings))
}

/// Perhaps `send` and `ack` for one player of the next request, each with a comma before it.
pub fn mail_fields(env: &mut Env, member: &Member) -> String {
    let (mut fields, id) = (String::new(), next_id(env));
    if env.plan.is_guest(member.player) {
        return fields;
    }
    if env.rng.percent(env.plan.chances.mail) {
        let to = moves::anyone(env);
        env.model.goods.write(Note { sender: member.player, request: id }, to);
        write!(fields, r#","send":[{{"to":"p{to}","data":{id}}}]"#).unwrap();
    }
    if env.rng.percent(env.plan.chances.mail)
        && let Some(has) = belongings(env, member)
        && let Some(letter) = env.rng.pick(has.mail.inbox.iter())
    {
        env.model.goods.acknowledge(letter, id, member.player);
        write!(fields, r#","ack":[{}]"#, letter.mail).unwrap();
    }
    fields
}

pub fn any_move(zone: &mut Zone, env: &mut Env) -> Option<Draft> {
    let player = zone.any_player(env).filter(|&player| !env.plan.is_guest(player))?;
    let member = zone.member(env, player, None);
    let has = belongings(env, &member).unwrap_or_default();
    let waiting = has.mail.inbox.iter().flat_map(|letter| &letter.items);
    let item = env.rng.pick(has.inventory.items.iter().chain(waiting));
    let (kind, shop) = (env.rng.one_of(&KINDS), env.rng.one_of(&SHOPS));
    let (command, fields) = match (env.rng.below(24), item) {
        (0, _) => return Some(Draft::inventory(player)),
        (1, _) => return Some(Draft::plain("shop-list", format!(r#"{shop},"limit":2"#))),
        (2, _) => ("avatar-set", format!(r#""avatar":"{}""#, env.rng.one_of(&["elf", "ox"]))),
        (3 | 4, _) => ("coins-grant", format!(r#""coins":{}"#, env.rng.within(1..=40))),
        (5, _) => ("coins-take", format!(r#""coins":{}"#, env.rng.within(1..=9))),
        (6..=8, _) => ("shop-buy", format!(r#"{shop},"kind":"{kind}""#)),
        (9 | 10, _) => match env.rng.pick(has.inventory.events.iter()) {
            Some(open) => {
                let (moniker, reward) = (open.moniker.as_str(), env.rng.percent(90));
                ("end-event", format!(r#""moniker":"{moniker}","reward":{reward}"#))
            }
            None => {
                ("start-event", format!(r#""moniker":"{}""#, env.rng.one_of(&["hunt", "oath"])))
            }
        },
        (11, _) => ("item-give", gift(env, player, r#""coins":3"#)),
        (12 | 13, _) | (_, None) => ("item-create", format!(r#""kind":"{kind}""#)),
        (_, Some(item)) => handle(env, player, item, shop),
    };
    // The model reads in the receipt of its `op` what a request has made or used up.
    let only_moves = ["item-give", "shop-sell", "shop-buy", "item-wear"].contains(&command);
    let op = !only_moves || env.rng.percent(env.plan.chances.op);
    let fields = format!(r#""player":"p{player}","epoch":{},{fields}"#, member.epoch);
    Some(Draft::new(command, Intent::Goods, fields).with_members(vec![member]).with_op(op))
}

fn handle(env: &mut Env, player: usize, item: &Item, shop: &str) -> (&'static str, String) {
    let which = format!(r#""item":"{}""#, item.id);
    match (env.rng.below(10), item.slot.is_some()) {
        (0, _) => ("item-destroy", which),
        (1, _) => ("item-recharge", which),
        (2..=4, true) => ("item-take-off", which),
        (5..=8, true) => ("item-use", which),
        (2 | 3, false) => ("item-wear", which),
        (4..=6, false) => ("item-give", gift(env, player, &which)),
        _ => ("shop-sell", format!("{shop},{which}")),
    }
}

fn gift(env: &mut Env, sender: usize, what: &str) -> String {
    let (to, request) = (moves::anyone(env), next_id(env));
    let mut fields = format!(r#""to":"p{to}",{what}"#);
    if env.rng.percent(30) {
        env.model.goods.write(Note { sender, request }, to);
        write!(fields, r#","data":{request}"#).unwrap();
    }
    fields
}

impl Draft {
    pub fn inventory(player: usize) -> Self {
        Self::plain("inventory", format!(r#""player":"p{player}""#))
    }
}
