//! `map-view` and `map-info`, from the cache.
//!
//! A query whose chunks are not in the cache waits for them, and is then run again.

use std::collections::BTreeSet;

use super::cache::{CachedMap, Trust};
use super::waiting::{Progress, ReadError, Reading, Requester, Snapshot};
use super::{Maps, Uses};
use crate::context::{Caller, Context, Handled};
use crate::game::map::{Area, Corner, MapName, Shown, Spot, color};
use crate::model::Json;
use crate::model::limits::named;
use crate::vault::Piece;
use crate::wire::Failure;
use crate::wire::map::{MapInfo, MapView, OneMap, View};
use crate::wire::packet::to_body;

const DEFAULT_RADIUS: usize = 2;

#[derive(Debug)]
pub(super) enum Query {
    View(MapView),
    Info(MapName),
}

impl CachedMap {
    /// Fails unless all these chunks are at hand.
    pub(super) fn need(
        &self,
        corners: impl Iterator<Item = Corner>,
        trust: Trust,
    ) -> Result<(), ReadError> {
        let lacking = corners.filter(|corner| self.chunk(*corner, trust).is_none());
        let piece = |corner| Piece { map: self.chart.name.clone(), corner: Some(corner) };
        let pieces: BTreeSet<_> = lacking.map(piece).collect();
        if pieces.is_empty() { Ok(()) } else { Err(ReadError::Lacks(pieces)) }
    }
}

impl Maps {
    pub(super) fn map_view(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: MapView,
    ) -> Handled {
        Failure::check_size("`radius`", d.radius.unwrap_or(DEFAULT_RADIUS), named::VIEW_RADIUS)?;
        self.answer_query(cx, Requester::New(caller), Query::View(d))
    }

    pub(super) fn map_info(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: OneMap,
    ) -> Handled {
        self.answer_query(cx, Requester::New(caller), Query::Info(d.map))
    }

    pub(super) fn answer_query(
        &mut self,
        cx: &mut Context,
        by: Requester,
        query: Query,
    ) -> Handled {
        let look = |maps: &Snapshot| match &query {
            Query::View(d) => maps.view(d),
            Query::Info(map) => Ok(to_body(&maps.describe_map(map)?)),
        };
        match self.read(cx, Reading { by, player: None, bytes: 0 }, look)? {
            Progress::Done(reply) => by.reply(cx, &reply),
            Progress::Waiting(request) => drop(self.queries.insert(request, query)),
        }
        Ok(())
    }
}

impl Snapshot<'_> {
    pub(super) fn cached_map(&self, map: &MapName) -> Result<&CachedMap, ReadError> {
        let lacks = || ReadError::Lacks([Piece { map: map.clone(), corner: None }].into());
        self.cache.map(map, self.trust).ok_or_else(lacks)
    }

    pub(super) fn view(&self, d: &MapView) -> Result<Json, ReadError> {
        let trust = self.trust;
        let radius = d.radius.unwrap_or(DEFAULT_RADIUS) as u32;
        let area = Area::around(Spot { x: d.x, y: d.y }, radius)?;
        let map = self.cached_map(&d.map)?;
        map.need(area.corners(), trust)?;
        let chunks = area.corners().filter_map(|corner| Some((corner, map.chunk(corner, trust)?)));
        let chunks = Vec::from_iter(chunks);

        let show = |spot: Spot| {
            let chunk = chunks.iter().find(|(corner, _)| *corner == spot.corner());
            map.chart.legend.show(spot, chunk.and_then(|(_, chunk)| chunk.cells.get(spot)))
        };
        let cells: Vec<Vec<_>> = area.rows().map(|row| row.map(show).collect()).collect();
        let mut things = Vec::from_iter(chunks.iter().flat_map(|(_, t)| t.things.within(area)));
        things.sort_by_key(|thing| thing.spot());

        let what = "the view (ask for a smaller `radius`)";
        // The texts alone are counted first, so that a view far too large is never written out.
        let texts = cells.iter().flatten().map(Shown::text_bytes).sum();
        Failure::check_size(what, texts, named::MAP_PACKET_BYTES)?;
        let view = to_body(&View { cells, things, stale: trust == Trust::Stale });
        Failure::check_size(what, view.size(), named::MAP_PACKET_BYTES)?;
        Ok(view)
    }

    pub(super) fn describe_map(&self, map: &MapName) -> Result<MapInfo, ReadError> {
        let chart = &self.cached_map(map)?.chart;
        let types = chart.legend.types();
        let (types, colors) = types
            .map(|(kind, defined)| (defined.clone(), format!("#{}", hex::encode(color(kind)))))
            .unzip();
        Ok(MapInfo {
            map: chart.name.clone(),
            default: chart.legend.default_cell().clone(),
            types,
            colors,
            ground: chart.ground.plane,
            cell_size: chart.ground.cell_size,
            regions: chart.regions().to_vec(),
        })
    }
}
