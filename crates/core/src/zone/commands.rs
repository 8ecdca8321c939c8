//! The table of commands.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{Caller, Handled};
use crate::Node;
use crate::model::{Item, OpenEvent};
use crate::wire::packet::Request;
use crate::wire::schema::{Document, Op};
use crate::wire::{
    Code, Failure, instances, mail, map, matchmaker, metronome, movement, reply, status,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Reads, or sets something up for this connection. Doing it again is what a retry needs, so
    /// its `op` is ignored.
    Repeatable,
    /// Doing it twice would differ from doing it once, so its `op` is remembered.
    Once,
    /// As `Once`, and its reply gives the zone a player.
    Grants,
}

#[derive(Debug)]
pub(super) struct Command {
    pub name: &'static str,
    pub kind: Kind,
    /// Its success tells of nothing stored, so the reply does not wait for the disk.
    pub prompt: bool,
    /// It may wait for another zone, another node or the vault.
    pub waits: bool,
    /// It is about a world's registration, and its reply keeps its order with the others that are.
    pub registers: bool,
    pub operator_only: bool,
    pub run: fn(&mut Node, &Caller, &Request) -> Handled,
    fields: fn(&mut SchemaGenerator) -> Schema,
    reply: fn(&mut SchemaGenerator) -> Schema,
}

/// The schema of the `d` that a handler takes.
fn fields_of<D: JsonSchema>(
    _handler: fn(&mut Node, &Caller, D) -> Handled,
    generator: &mut SchemaGenerator,
) -> Schema {
    D::json_schema(generator)
}

macro_rules! or_done {
    () => {
        reply::Done
    };
    ($reply:ty) => {
        $reply
    };
}

macro_rules! commands {
    ($($name:literal => $handler:ident: $kind:ident $(+ $flag:ident)* $(=> $reply:ty)?,)*) => {
        &[$(Command {
            $($flag: true,)*
            ..Command {
                name: $name,
                kind: Kind::$kind,
                prompt: false,
                waits: false,
                registers: false,
                operator_only: false,
                run: |node, caller, request| node.$handler(caller, request.fields()?),
                fields: |generator| fields_of(Node::$handler, generator),
                reply: <or_done!($($reply)?)>::json_schema,
            }
        }),*]
    };
}

/// A row ends with the type of its reply, if that has fields. The busiest come first, since the
/// table is searched in order.
const COMMANDS: &[Command] = commands! {
    "publish" => publish: Once + prompt,
    "wtl" => walk_line: Repeatable + prompt + waits,
    "d" => walk_shorthand: Repeatable + prompt + waits,
    "d3" => walk_curve: Repeatable + prompt + waits,
    "speak" => speak: Once + prompt + waits => reply::Spoken,
    "save" => save: Once,
    "handoff" => route_handoff: Once + waits => reply::HandedOff,
    "claim" => claim: Grants + waits => reply::Claimed,
    "map-view" => map_view: Repeatable + prompt + waits => map::View,
    "ping" => ping: Repeatable + prompt => reply::Pong,
    "login" => login: Grants + waits => reply::Player,
    "logout" => logout: Once,
    "load" => load: Repeatable => reply::Player,
    "handoff-party" => route_party: Once + waits => reply::PartyHandedOff,
    "ticket-issue" => route_guest: Once + waits => reply::HandedOff,
    "handshake-answer" => handshake_answer: Once + prompt,
    "player-find" => player_find: Repeatable + prompt => reply::Online,
    "player-position" => player_position: Repeatable + prompt + waits => movement::Positioned,
    "player-list" => player_list: Repeatable + prompt => reply::Players,
    "player-lookup" => player_lookup: Repeatable + waits => reply::LookedUp,
    "subscribe" => subscribe: Repeatable + prompt + waits => reply::Subscribed,
    "unsubscribe" => unsubscribe: Repeatable + prompt,
    "world-register" => world_register: Repeatable + waits + registers => reply::Registered,
    "world-update" => world_update: Repeatable + registers,
    "world-unregister" => world_unregister: Once + registers,
    "world-resolve" => world_resolve: Repeatable + prompt + waits => reply::World,
    "world-list" => world_list: Repeatable + prompt => reply::Worlds,
    "world-call" => world_call: Once + prompt + waits => reply::Answer,
    "world-answer" => world_answer: Once + prompt,
    "match-join" => match_join: Repeatable + waits,
    "match-cancel" => match_cancel: Once + waits => matchmaker::Cancelled,
    "schedule" => schedule: Once + waits => metronome::Scheduled,
    "unschedule" => unschedule: Once + waits => metronome::Unscheduled,
    "schedule-list" => schedule_list: Repeatable + waits => metronome::Schedules,
    "world-start" => world_start: Once + waits => instances::Started,
    "world-stop" => world_stop: Once + waits,
    "world-load" => world_load: Repeatable + waits => instances::WorldState,
    "world-save" => world_save: Once + waits => instances::WorldSaved,
    "instance-list" => instance_list: Repeatable + prompt => instances::Listed,
    "instance-log" => instance_log: Repeatable + prompt + waits + operator_only => instances::Log,
    "template-restart" => template_restart: Once + waits + operator_only => instances::Restarted,
    "map-place" => map_place: Once + waits,
    "map-remove" => map_remove: Once + waits => map::Removed,
    "map-set" => map_set: Once + waits,
    "map-terrain" => map_terrain: Once + waits,
    "map-create" => map_create: Once + waits => map::Created,
    "map-region" => map_region: Once + waits,
    "map-unregion" => map_unregion: Once + waits,
    "map-info" => map_info: Repeatable + prompt + waits => map::MapInfo,
    "map-list" => map_list: Repeatable + waits => map::Maps,
    "map-delete" => map_delete: Once + waits + operator_only,
    "map-import" => map_import: Once + waits + operator_only => map::Imported,
    "map-export" => map_export: Repeatable + waits + operator_only => map::Exported,
    "inventory" => inventory: Repeatable => mail::Carried,
    "avatar-set" => avatar_set: Once,
    "coins-grant" => coins_grant: Once => mail::Purse,
    "coins-take" => coins_take: Once => mail::Purse,
    "item-create" => item_create: Once => Item,
    "item-destroy" => item_destroy: Once => Item,
    "item-wear" => item_wear: Once => Item,
    "item-take-off" => item_take_off: Once => Item,
    "item-use" => item_use: Once => mail::ItemUsed,
    "item-recharge" => item_recharge: Once => Item,
    "item-give" => item_give: Once => mail::Purse,
    "shop-list" => shop_list: Repeatable + waits => mail::Stock,
    "shop-sell" => shop_sell: Once + waits => mail::Dealt,
    "shop-buy" => shop_buy: Once + waits => mail::Dealt,
    "start-event" => start_event: Once => OpenEvent,
    "end-event" => end_event: Once => mail::EventEnded,
    "mesh-status" => mesh_status: Repeatable + prompt => status::Status,
    "drain" => drain: Repeatable + operator_only => reply::Drained,
    "trace" => trace: Repeatable + prompt + operator_only,
    "vault-adopt" => vault_adopt: Repeatable + operator_only => reply::Adopted,
    "reload" => request_reload: Repeatable + waits + operator_only => reply::Reloaded,
    "peer-forget" => peer_forget: Once + waits + operator_only => reply::Forgotten,
    "player-get" => player_get: Repeatable + waits + operator_only => reply::StoredPlayer,
    "player-belongings" => player_belongings: Repeatable + waits + operator_only => mail::Owned,
    "player-export" => player_export: Repeatable + waits + operator_only => reply::Exported,
    "player-put" => player_put: Once + waits + operator_only,
    "player-kick" => player_kick: Once + waits + operator_only => reply::Text,
    "player-delete" => player_delete: Once + waits + operator_only,
    "quarantine-list" => quarantine_list: Repeatable + waits + operator_only => reply::Quarantine,
    "sign-in" => sign_in_again: Repeatable => reply::SignedIn,
};

pub fn command_names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|command| command.name)
}

/// The JSON Schema of every request, reply and event.
pub fn schema() -> serde_json::Value {
    let mut document = Document::default();
    for command in COMMANDS {
        let op = match command.kind {
            Kind::Repeatable => Op::Ignored,
            _ if command.prompt => Op::Costly,
            _ => Op::Remembered,
        };
        document.add_command(command.name, op, command.fields, command.reply);
    }
    document.finish()
}

impl Command {
    pub fn named(name: &str) -> Result<&'static Self, Failure> {
        let found = COMMANDS.iter().find(|command| command.name == name);
        found.ok_or_else(|| {
            let nearest = command_names().min_by_key(|known| strsim::levenshtein(name, known));
            let nearest = nearest.unwrap_or_default();
            Code::UnknownCommand.because(format!("no command {name:?}; the nearest is {nearest:?}"))
        })
    }
}
