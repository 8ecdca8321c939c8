//! Maps on a node. The vault is their one writer; a node passes changes on to it, and answers
//! everything else from its cache.

mod cache;
mod editing;
mod passage;
mod reading;
mod waiting;

use std::collections::BTreeMap;

use self::cache::Cache;
pub(crate) use self::passage::Destination;
use self::reading::Query;
use self::waiting::Waiting;
pub(crate) use self::waiting::{Progress, Reading, Requester};
use crate::context::Context;
use crate::net::channels::{Channels, MAP_CHANNEL};
use crate::part::{Command, Ended, NodeEvent, Part, Timed, Wake, commands};
use crate::stored::Serial;
use crate::vault::{Answer, MapChange, MapNews, Piece};
use crate::wire::event::Gap;
use crate::wire::map::{self, Gone, Redrawn};

#[derive(Debug, Default)]
pub(crate) struct Maps {
    cache: Cache,
    waiting: Waiting,
    /// The requests of this service itself that wait for a piece of a map.
    queries: BTreeMap<Serial, Query>,
}

pub(crate) struct Uses<'a> {
    pub channels: &'a mut Channels,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    /// A request has waited too long for a piece of a map.
    Reader(Serial),
}

impl Part for Maps {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "map-view" => map_view [at_once, waits] -> map::View,
        "map-info" => map_info [at_once, waits] -> map::MapInfo,
        "map-list" => map_list [waits] -> map::Maps,
        "map-create" => map_create [once, waits] -> map::Created,
        "map-set" => map_set [once, waits, grows],
        "map-terrain" => map_terrain [once, waits, grows],
        "map-place" => map_place [once, waits, grows],
        "map-remove" => map_remove [once, waits] -> crate::wire::reply::Removed,
        "map-region" => map_region [once, waits],
        "map-unregion" => map_unregion [once, waits],
        "map-delete" => map_delete [once, waits, operator_only],
        "map-import" => map_import [once, waits, grows, operator_only] -> map::Imported,
        "map-locate" => map_locate [waits, operator_only] -> map::Located,
        "map-export" => map_export [waits, operator_only] -> map::Exported,
    };

    fn clean_up(&mut self, cx: &mut Context, _: &mut Uses, ended: &Ended) {
        match ended {
            Ended::Request(request) => {
                self.queries.remove(request);
                self.forget_reader(cx, *request);
            }
            Ended::Conn(..) | Ended::Session(_) => {}
        }
    }

    fn resume(&mut self, cx: &mut Context, _: &mut Uses, request: Serial, _: &Wake) {
        if let Some(query) = self.queries.remove(&request)
            && let Err(failure) = self.answer_query(cx, Requester::Deferred(request), query)
        {
            cx.fail_request(request, failure);
        }
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::Answer(answer) => {
                if let Answer::Map(news) = &**answer {
                    self.handle_map_news(cx, uses, news.clone());
                }
            }
            NodeEvent::VaultChanged => self.review_maps(cx, uses),
            NodeEvent::Flush => {
                self.cache.trim();
                self.fetch_pieces(cx);
            }
            _ => {}
        }
    }
}

impl Timed<Timer> for Maps {
    fn on_timer(&mut self, cx: &mut Context, _: &mut Uses, Timer::Reader(request): Timer) {
        self.map_reader_timed_out(cx, request);
    }
}

impl Maps {
    fn handle_map_news(&mut self, cx: &mut Context, uses: &mut Uses, news: MapNews) {
        match news {
            MapNews::Chart(map, chart) => {
                let exists = chart.is_some();
                self.cache.put_chart(&map, chart);
                self.handle_piece(cx, &Piece { map, corner: None }, exists);
            }
            MapNews::Chunk(map, corner, chunk) => {
                self.cache.put_chunk(&map, corner, chunk);
                self.handle_piece(cx, &Piece { map, corner: Some(corner) }, true);
            }
            MapNews::Changed(change) => {
                self.cache.apply(&change);
                self.announce_change(cx, uses, &change);
            }
            MapNews::Told(_) => {}
        }
    }

    fn announce_change(&self, cx: &mut Context, uses: &mut Uses, change: &MapChange) {
        let map = change.map();
        let channel = &[MAP_CHANNEL, map.folded()].concat();
        match change {
            MapChange::Defined(_) | MapChange::Imported(_) | MapChange::Deleted(_) => {
                uses.channels.notify(cx, channel, &Redrawn { map });
            }
            MapChange::Set(set) => uses.channels.notify(cx, channel, &**set),
            MapChange::Terrain(terrain) => uses.channels.notify(cx, channel, &**terrain),
            MapChange::Placed(thing, _) => uses.channels.notify(cx, channel, thing),
            MapChange::Removed(thing) => uses.channels.notify(cx, channel, &Gone(thing)),
            MapChange::Region(region) => uses.channels.notify(cx, channel, region),
            MapChange::Unregion(region) => uses.channels.notify(cx, channel, region),
        }
    }

    /// The connection to the vault has closed or opened, so changes may have been missed.
    fn review_maps(&mut self, cx: &mut Context, uses: &mut Uses) {
        self.cache.make_stale();
        if let Some(node) = &cx.settings.vault.clone().filter(|_| cx.vault.is_open()) {
            for channel in uses.channels.starting_with(MAP_CHANNEL) {
                cx.counters.gaps += 1;
                uses.channels.notify(cx, &channel, &Gap { node });
            }
        }
        self.retry_map_readers(cx);
    }
}
