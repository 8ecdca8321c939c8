//! What a node holds of the maps: every chart, and the tracts that were used lately.
//!
//! Fetched pieces and changes come down one ordered line from the vault, so a piece that was fetched
//! on the present line is current. When the line is lost, all becomes stale: good enough while the
//! vault is away, and fetched again, as it is needed, once it is back.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::protocol::{Change, Tract};
use crate::game::map::{Chart, Corner, MapName, Patch};
use crate::model::WorldName;
use crate::model::limits::MAP_CACHE_BYTES;

/// What a tract is reckoned to take beside its contents, so that empty ones are bounded too.
const OVERHEAD_BYTES: usize = 384;

/// What a reader makes do with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Current,
    Stale,
}

#[derive(Debug)]
struct Kept {
    tract: Tract,
    current: bool,
    /// Read since its last turn to be dropped.
    used: Cell<bool>,
}

impl Kept {
    fn size(&self) -> usize {
        OVERHEAD_BYTES + self.tract.cells.size() + self.tract.things.size()
    }
}

#[derive(Debug)]
pub(super) struct CachedMap {
    pub chart: Arc<Chart>,
    current: bool,
    tracts: BTreeMap<Corner, Kept>,
}

impl CachedMap {
    pub fn tract(&self, corner: Corner, trust: Trust) -> Option<&Tract> {
        let kept = self.tracts.get(&corner).filter(|kept| kept.current || trust == Trust::Stale)?;
        kept.used.set(true);
        Some(&kept.tract)
    }
}

#[derive(Debug, Default)]
pub(super) struct Cache {
    maps: BTreeMap<MapName, CachedMap>,
    /// The map on which each world has its regions.
    hosts: BTreeMap<WorldName, MapName>,
    /// Every tract once, the next to be dropped first.
    turns: VecDeque<(MapName, Corner)>,
    bytes: usize,
}

impl Cache {
    pub fn map(&self, map: &MapName, trust: Trust) -> Option<&CachedMap> {
        self.maps.get(map).filter(|map| map.current || trust == Trust::Stale)
    }

    pub fn map_of(&self, world: &WorldName) -> Option<&MapName> {
        self.hosts.get(world)
    }

    pub fn make_stale(&mut self) {
        for map in self.maps.values_mut() {
            map.current = false;
            map.tracts.values_mut().for_each(|kept| kept.current = false);
        }
    }

    pub fn put_chart(&mut self, name: &MapName, chart: Option<Arc<Chart>>) {
        self.hosts.retain(|_, map| map != name);
        let Some(chart) = chart else {
            self.drop_tracts(name);
            self.maps.remove(name);
            return;
        };
        self.hosts
            .extend(chart.regions().iter().map(|region| (region.world.clone(), name.clone())));
        let tracts = self.maps.remove(name).map(|old| old.tracts).unwrap_or_default();
        self.maps.insert(name.clone(), CachedMap { chart, current: true, tracts });
    }

    pub fn put_tract(&mut self, name: &MapName, corner: Corner, tract: Tract) {
        // Changes are applied by the chart's legend, so a tract is no more current than its chart.
        let Some(map) = self.maps.get_mut(name).filter(|map| map.current) else {
            return;
        };
        let kept = Kept { tract, current: true, used: Cell::new(true) };
        self.bytes += kept.size();
        match map.tracts.insert(corner, kept) {
            Some(old) => self.bytes -= old.size(),
            None => self.turns.push_back((name.clone(), corner)),
        }
    }

    /// Stale pieces take changes too, so that they are as good as they can be.
    pub fn apply(&mut self, change: &Change) {
        let name = change.map();
        match change {
            Change::Defined(chart) => self.put_chart(name, Some(chart.clone())),
            Change::Imported(chart) => {
                self.drop_tracts(name);
                self.put_chart(name, Some(chart.clone()));
            }
            Change::Deleted(_) => self.put_chart(name, None),
            Change::Set(set) => self.patch(name, || Patch::of_cells(&set.cells)),
            Change::Terrain(terrain) => self.patch(name, || terrain.patch().unwrap_or_default()),
            Change::Placed(placed, from) => {
                let thing = placed.to_thing();
                if let Some(from) = from {
                    self.edit(name, from.corner(), |tract, _| {
                        drop(tract.things.take(&thing.thing))
                    });
                }
                self.edit(name, thing.spot().corner(), |tract, _| tract.things.put(thing));
            }
            Change::Removed(gone) => {
                let corner = gone.to_thing().spot().corner();
                self.edit(name, corner, |tract, _| drop(tract.things.take(&gone.thing)));
            }
            Change::Region(region) => {
                if let Some(map) = self.maps.get_mut(name)
                    && Arc::make_mut(&mut map.chart).add_region(region.to_region()).is_ok()
                {
                    self.hosts.insert(region.world.clone(), name.clone());
                }
            }
            Change::Unregion(region) => {
                if let Some(map) = self.maps.get_mut(name) {
                    Arc::make_mut(&mut map.chart).remove_regions(&region.world);
                    self.hosts.remove(&region.world);
                }
            }
        }
    }

    /// Drops tracts until the rest fit. One that was read since its last turn is spared once.
    pub fn trim(&mut self) {
        while self.bytes > MAP_CACHE_BYTES
            && let Some((name, corner)) = self.turns.pop_front()
            && let Some(map) = self.maps.get_mut(&name)
        {
            if map.tracts.get(&corner).is_some_and(|kept| kept.used.take()) {
                self.turns.push_back((name, corner));
            } else if let Some(kept) = map.tracts.remove(&corner) {
                self.bytes -= kept.size();
            }
        }
    }

    fn patch(&mut self, name: &MapName, patch: impl FnOnce() -> Patch) {
        if self.maps.get(name).is_some_and(|map| !map.tracts.is_empty()) {
            for (corner, cells) in patch().into_super_cells() {
                self.edit(name, corner, |tract, chart| {
                    tract.cells = tract.cells.patched(&cells, &chart.legend);
                });
            }
        }
    }

    fn edit(&mut self, name: &MapName, corner: Corner, edit: impl FnOnce(&mut Tract, &Chart)) {
        if let Some(map) = self.maps.get_mut(name)
            && let Some(kept) = map.tracts.get_mut(&corner)
        {
            self.bytes -= kept.size();
            edit(&mut kept.tract, &map.chart);
            self.bytes += kept.size();
        }
    }

    fn drop_tracts(&mut self, name: &MapName) {
        if let Some(map) = self.maps.get_mut(name) {
            self.bytes -= std::mem::take(&mut map.tracts).values().map(Kept::size).sum::<usize>();
            self.turns.retain(|(of, _)| of != name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::game::map::{SIDE, Spot, Thing};

    #[test]
    fn a_full_cache_drops_what_is_not_read_and_keeps_what_is() {
        let name = MapName::fixed("land");
        let corner = |n: usize| Spot { x: (n * SIDE) as i64, y: 0 }.corner();
        let mut heavy = Tract::default();
        let data = format!("{:?}", "x".repeat(1 << 20)).parse().ok();
        let thing = "rock".parse().unwrap();
        heavy.things.put(Thing { thing, kind: Default::default(), x: 0, y: 0, data });

        let mut cache = Cache::default();
        cache.put_chart(&name, Some(Chart::new(name.clone()).into()));
        let has = |cache: &Cache, n| cache.maps[&name].tract(corner(n), Trust::Current).is_some();
        for n in 0..500 {
            cache.put_tract(&name, corner(n), heavy.clone());
            cache.trim();
            assert!(has(&cache, n.min(10)), "the tract in use went after {n} others");
            assert!(cache.maps[&name].tracts.len() <= MAP_CACHE_BYTES >> 20);
        }
        assert!(has(&cache, 499) && !has(&cache, 11));

        cache.put_chart(&name, None);
        assert_eq!((cache.bytes, cache.turns.len()), (0, 0));
    }
}
