//! Maps on a node. The vault is their one writer; a node passes changes on to it, and answers
//! everything else from its cache.

mod cache;
mod passage;
mod protocol;
mod reading;
mod waiting;

use std::sync::Arc;

use self::cache::Cache;
pub(super) use self::protocol::{Change, MapNews, MapQuestion, MapRequest, Piece, Tract};
use self::waiting::Waiting;
use super::vault::Question;
use super::zone::{Caller, Handled};
use super::{ConnId, Node};
use crate::model::limits::named;
use crate::wire::Failure;
use crate::wire::event::Gap;
use crate::wire::map::{
    Gone, MapCreate, MapExport, MapImport, MapPlace, MapRegion, MapRemove, MapSet, MapTerrain,
    MapUnregion, OneMap, Redrawn,
};
use crate::wire::packet::to_json;
use crate::wire::request::Nothing;

/// A map's channel is this and its name.
pub(super) const CHANNEL: &str = "$map/";

#[derive(Debug, Default)]
pub(super) struct Maps {
    cache: Cache,
    waiting: Waiting,
}

impl Node {
    pub(super) fn map_create(&mut self, caller: &Caller, d: MapCreate) -> Handled {
        self.ask_about_map(caller, MapRequest::Create(d))
    }

    pub(super) fn map_set(&mut self, caller: &Caller, d: MapSet) -> Handled {
        Failure::check_size("`cells`", d.cells.len(), named::MAP_SET_CELLS)?;
        self.ask_about_map(caller, MapRequest::Set(d.into()))
    }

    pub(super) fn map_terrain(&mut self, caller: &Caller, d: MapTerrain) -> Handled {
        Failure::check_size("`types`", d.types.len(), named::TERRAIN_CELLS)?;
        self.ask_about_map(caller, MapRequest::Terrain(d.into()))
    }

    pub(super) fn map_place(&mut self, caller: &Caller, d: MapPlace) -> Handled {
        Failure::check_body("`data`", d.data.as_ref())?;
        self.ask_about_map(caller, MapRequest::Place(d))
    }

    pub(super) fn map_remove(&mut self, caller: &Caller, d: MapRemove) -> Handled {
        self.ask_about_map(caller, MapRequest::Remove(MapRemove { data: None, ..d }))
    }

    pub(super) fn map_region(&mut self, caller: &Caller, d: MapRegion) -> Handled {
        self.ask_about_map(caller, MapRequest::Region(d))
    }

    pub(super) fn map_unregion(&mut self, caller: &Caller, d: MapUnregion) -> Handled {
        self.ask_about_map(caller, MapRequest::Unregion(d))
    }

    pub(super) fn map_list(&mut self, caller: &Caller, _: Nothing) -> Handled {
        self.ask_about_map(caller, MapRequest::List {})
    }

    pub(super) fn map_delete(&mut self, caller: &Caller, d: OneMap) -> Handled {
        self.ask_about_map(caller, MapRequest::Delete(d))
    }

    pub(super) fn map_import(&mut self, caller: &Caller, d: MapImport) -> Handled {
        d.things.iter().try_for_each(|thing| Failure::check_body("`data`", thing.data.as_ref()))?;
        self.ask_about_map(caller, MapRequest::Import(d))
    }

    pub(super) fn map_export(&mut self, caller: &Caller, d: MapExport) -> Handled {
        self.ask_about_map(caller, MapRequest::Export(d))
    }

    fn ask_about_map(&mut self, caller: &Caller, request: MapRequest) -> Handled {
        // It must fit a packet between nodes, with that packet's own fields.
        let (bytes, request) = (to_json(&request).len(), Arc::new(request));
        Failure::check_size("the request", bytes, named::MAP_PACKET_BYTES)?;
        let question = |serial| Question::Map(MapQuestion::Request { serial, request, bytes });
        self.inquire(caller, String::new(), question)
    }

    pub(super) fn handle_map_news(&mut self, news: MapNews) {
        match news {
            MapNews::Chart(map, chart) => {
                let exists = chart.is_some();
                self.maps.cache.put_chart(&map, chart);
                self.handle_piece(&Piece { map, corner: None }, exists);
            }
            MapNews::Tract(map, corner, tract) => {
                self.maps.cache.put_tract(&map, corner, tract);
                self.handle_piece(&Piece { map, corner: Some(corner) }, true);
            }
            MapNews::Changed(change) => {
                self.maps.cache.apply(&change);
                self.announce_change(&change);
            }
        }
        self.maps.cache.trim();
    }

    fn announce_change(&mut self, change: &Change) {
        let map = change.map();
        let channel = &[CHANNEL, map.folded()].concat();
        match change {
            Change::Defined(_) | Change::Imported(_) | Change::Deleted(_) => {
                self.notify(channel, &Redrawn { map });
            }
            Change::Set(set) => self.notify(channel, &**set),
            Change::Terrain(terrain) => self.notify(channel, &**terrain),
            Change::Placed(thing, _) => self.notify(channel, thing),
            Change::Removed(thing) => self.notify(channel, &Gone(thing)),
            Change::Region(region) => self.notify(channel, region),
            Change::Unregion(region) => self.notify(channel, region),
        }
    }

    /// The line to the vault has closed or opened, so changes may have been missed.
    pub(super) fn review_maps(&mut self) {
        self.maps.cache.make_stale();
        if let Some(node) = &self.settings.vault.clone().filter(|_| self.vault.is_open()) {
            for channel in self.channels.starting_with(CHANNEL) {
                self.counters.gaps += 1;
                self.notify(&channel, &Gap { node });
            }
        }
        self.retry_map_readers();
    }

    pub(super) fn abandon_map_readers(&mut self, conn: ConnId) {
        for serial in self.maps.waiting.of_connection(conn) {
            self.take_reader(serial);
        }
    }
}
