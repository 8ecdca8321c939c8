//! `map-view` and `map-info`, from the cache.

use std::collections::BTreeSet;

use super::Piece;
use super::cache::{CachedMap, Trust};
use super::waiting::{Read, Snag};
use crate::Node;
use crate::game::map::{Area, Corner, MapName, Shown, Spot, color};
use crate::model::Json;
use crate::model::limits::named;
use crate::wire::Failure;
use crate::wire::map::{MapInfo, MapView, OneMap, View};
use crate::wire::packet::to_body;
use crate::zone::{Caller, Handled};

const DEFAULT_RADIUS: usize = 2;

impl CachedMap {
    /// Fails unless all these tracts are at hand.
    pub(super) fn need(
        &self,
        corners: impl Iterator<Item = Corner>,
        trust: Trust,
    ) -> Result<(), Snag> {
        let lacking = corners.filter(|corner| self.tract(*corner, trust).is_none());
        let piece = |corner| Piece { map: self.chart.name.clone(), corner: Some(corner) };
        let pieces: BTreeSet<_> = lacking.map(piece).collect();
        if pieces.is_empty() { Ok(()) } else { Err(Snag::Lacks(pieces)) }
    }
}

impl Node {
    pub(crate) fn map_view(&mut self, caller: &Caller, d: MapView) -> Handled {
        Failure::check_size("`radius`", d.radius.unwrap_or(DEFAULT_RADIUS), named::VIEW_RADIUS)?;
        self.read_map(caller, Read::View(d))
    }

    pub(crate) fn map_info(&mut self, caller: &Caller, d: OneMap) -> Handled {
        self.read_map(caller, Read::Info(d.map))
    }

    pub(super) fn cached_map(&self, map: &MapName, trust: Trust) -> Result<&CachedMap, Snag> {
        let lacks = || Snag::Lacks([Piece { map: map.clone(), corner: None }].into());
        self.maps.cache.map(map, trust).ok_or_else(lacks)
    }

    pub(super) fn view(&self, d: &MapView, trust: Trust) -> Result<Json, Snag> {
        let radius = d.radius.unwrap_or(DEFAULT_RADIUS) as u32;
        let area = Area::around(Spot { x: d.x, y: d.y }, radius)?;
        let map = self.cached_map(&d.map, trust)?;
        map.need(area.corners(), trust)?;
        let tracts = area.corners().filter_map(|corner| Some((corner, map.tract(corner, trust)?)));
        let tracts = Vec::from_iter(tracts);

        let show = |spot: Spot| {
            let tract = tracts.iter().find(|(corner, _)| *corner == spot.corner());
            map.chart.legend.show(spot, tract.and_then(|(_, tract)| tract.cells.get(spot)))
        };
        let cells: Vec<Vec<_>> = area.rows().map(|row| row.map(show).collect()).collect();
        let mut things = Vec::from_iter(tracts.iter().flat_map(|(_, t)| t.things.within(area)));
        things.sort_by_key(|thing| thing.spot());

        let what = "the view (ask for a smaller `radius`)";
        // The texts alone are counted first, so that a view far too large is never written out.
        let texts = cells.iter().flatten().map(Shown::text_bytes).sum();
        Failure::check_size(what, texts, named::MAP_PACKET_BYTES)?;
        let view = to_body(&View { cells, things, stale: trust == Trust::Stale });
        Failure::check_size(what, view.size(), named::MAP_PACKET_BYTES)?;
        Ok(view)
    }

    pub(super) fn describe_map(&self, map: &MapName, trust: Trust) -> Result<MapInfo, Snag> {
        let chart = &self.cached_map(map, trust)?.chart;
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
