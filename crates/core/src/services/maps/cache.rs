//! What a node holds of the maps: every chart, and the chunks that were used lately.
//!
//! Fetched pieces and changes come down one ordered connection from the vault, so a piece that was
//! fetched on the present connection is current. When the connection is lost, all becomes stale:
//! good enough while the vault is away, and fetched again, as it is needed, once it is back.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::game::map::{Chart, Corner, MapName, Patch};
use crate::model::WorldName;
use crate::model::limits::MAP_CACHE_BYTES;
use crate::vault::{Chunk, MapChange};

/// What a chunk is reckoned to take beside its contents, so that empty ones are bounded too.
const OVERHEAD_BYTES: usize = 384;

/// How current the cache must be for a reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Current,
    Stale,
}

#[derive(Debug)]
struct Kept {
    chunk: Chunk,
    current: bool,
    /// The chunk has been read since its last turn to be dropped.
    used: Cell<bool>,
}

impl Kept {
    fn size(&self) -> usize {
        OVERHEAD_BYTES + self.chunk.cells.size() + self.chunk.things.size()
    }
}

#[derive(Debug)]
pub(super) struct CachedMap {
    pub chart: Arc<Chart>,
    current: bool,
    chunks: BTreeMap<Corner, Kept>,
}

impl CachedMap {
    pub(super) fn chunk(&self, corner: Corner, trust: Trust) -> Option<&Chunk> {
        let kept = self.chunks.get(&corner).filter(|kept| kept.current || trust == Trust::Stale)?;
        kept.used.set(true);
        Some(&kept.chunk)
    }
}

#[derive(Debug, Default)]
pub(super) struct Cache {
    maps: BTreeMap<MapName, CachedMap>,
    /// The map on which each world has its regions.
    hosts: BTreeMap<WorldName, MapName>,
    /// Every chunk once, the next to be dropped first.
    turns: VecDeque<(MapName, Corner)>,
    bytes: usize,
}

impl Cache {
    pub(super) fn map(&self, map: &MapName, trust: Trust) -> Option<&CachedMap> {
        self.maps.get(map).filter(|map| map.current || trust == Trust::Stale)
    }

    pub(super) fn map_of(&self, world: &WorldName) -> Option<&MapName> {
        self.hosts.get(world)
    }

    pub(super) fn make_stale(&mut self) {
        for map in self.maps.values_mut() {
            map.current = false;
            map.chunks.values_mut().for_each(|kept| kept.current = false);
        }
    }

    pub(super) fn put_chart(&mut self, name: &MapName, chart: Option<Arc<Chart>>) {
        self.hosts.retain(|_, map| map != name);
        let Some(chart) = chart else {
            self.drop_chunks(name);
            self.maps.remove(name);
            return;
        };
        self.hosts
            .extend(chart.regions().iter().map(|region| (region.world.clone(), name.clone())));
        let chunks = self.maps.remove(name).map(|old| old.chunks).unwrap_or_default();
        self.maps.insert(name.clone(), CachedMap { chart, current: true, chunks });
    }

    pub(super) fn put_chunk(&mut self, name: &MapName, corner: Corner, chunk: Chunk) {
        // Changes are applied by the chart's legend, so a chunk is no more current than its chart.
        let Some(map) = self.maps.get_mut(name).filter(|map| map.current) else {
            return;
        };
        let kept = Kept { chunk, current: true, used: Cell::new(true) };
        self.bytes += kept.size();
        match map.chunks.insert(corner, kept) {
            Some(old) => self.bytes -= old.size(),
            None => self.turns.push_back((name.clone(), corner)),
        }
    }

    /// Stale pieces take changes too, so that they are as good as they can be.
    pub(super) fn apply(&mut self, change: &MapChange) {
        let name = change.map();
        match change {
            MapChange::Defined(chart) => self.put_chart(name, Some(chart.clone())),
            MapChange::Imported(chart) => {
                self.drop_chunks(name);
                self.put_chart(name, Some(chart.clone()));
            }
            MapChange::Deleted(_) => self.put_chart(name, None),
            MapChange::Set(set) => self.patch(name, || Patch::of_cells(&set.cells)),
            MapChange::Terrain(terrain) => self.patch(name, || terrain.patch().unwrap_or_default()),
            MapChange::Placed(placed, from) => {
                let thing = placed.to_thing();
                if let Some(from) = from {
                    self.edit(name, from.corner(), |chunk, _| {
                        drop(chunk.things.take(&thing.thing))
                    });
                }
                self.edit(name, thing.spot().corner(), |chunk, _| chunk.things.put(thing));
            }
            MapChange::Removed(gone) => {
                let corner = gone.to_thing().spot().corner();
                self.edit(name, corner, |chunk, _| drop(chunk.things.take(&gone.thing)));
            }
            MapChange::Region(region) => {
                if let Some(map) = self.maps.get_mut(name)
                    && Arc::make_mut(&mut map.chart).add_region(region.to_region()).is_ok()
                {
                    self.hosts.insert(region.world.clone(), name.clone());
                }
            }
            MapChange::Unregion(region) => {
                if let Some(map) = self.maps.get_mut(name) {
                    Arc::make_mut(&mut map.chart).remove_regions(&region.world);
                    self.hosts.remove(&region.world);
                }
            }
        }
    }

    /// Drops chunks until the rest fit. One that was read since its last turn is spared once.
    pub(super) fn trim(&mut self) {
        while self.bytes > MAP_CACHE_BYTES
            && let Some((name, corner)) = self.turns.pop_front()
            && let Some(map) = self.maps.get_mut(&name)
        {
            if map.chunks.get(&corner).is_some_and(|kept| kept.used.take()) {
                self.turns.push_back((name, corner));
            } else if let Some(kept) = map.chunks.remove(&corner) {
                self.bytes -= kept.size();
            }
        }
    }

    fn patch(&mut self, name: &MapName, patch: impl FnOnce() -> Patch) {
        if self.maps.get(name).is_some_and(|map| !map.chunks.is_empty()) {
            for (corner, cells) in patch().into_super_cells() {
                self.edit(name, corner, |chunk, chart| {
                    chunk.cells = chunk.cells.patched(&cells, &chart.legend);
                });
            }
        }
    }

    fn edit(&mut self, name: &MapName, corner: Corner, edit: impl FnOnce(&mut Chunk, &Chart)) {
        if let Some(map) = self.maps.get_mut(name)
            && let Some(kept) = map.chunks.get_mut(&corner)
        {
            self.bytes -= kept.size();
            edit(&mut kept.chunk, &map.chart);
            self.bytes += kept.size();
        }
    }

    fn drop_chunks(&mut self, name: &MapName) {
        if let Some(map) = self.maps.get_mut(name) {
            self.bytes -= std::mem::take(&mut map.chunks).values().map(Kept::size).sum::<usize>();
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
        let mut heavy = Chunk::default();
        let data = format!("{:?}", "x".repeat(1 << 20)).parse().ok();
        let thing = "rock".parse().unwrap();
        heavy.things.put(Thing { thing, kind: Default::default(), x: 0, y: 0, data });

        let mut cache = Cache::default();
        cache.put_chart(&name, Some(Chart::new(name.clone()).into()));
        let has = |cache: &Cache, n| cache.maps[&name].chunk(corner(n), Trust::Current).is_some();
        for n in 0..500 {
            cache.put_chunk(&name, corner(n), heavy.clone());
            cache.trim();
            assert!(has(&cache, n.min(10)), "the chunk in use went after {n} others");
            assert!(cache.maps[&name].chunks.len() <= MAP_CACHE_BYTES >> 20);
        }
        assert!(has(&cache, 499) && !has(&cache, 11));

        cache.put_chart(&name, None);
        assert_eq!((cache.bytes, cache.turns.len()), (0, 0));
    }
}
