//! `map-import`: parts gather in memory, and the last one commits them all in one transaction.
//!
//! Until then nothing is stored, so an import that breaks off leaves nothing to clean up.

use std::collections::BTreeMap;
use std::time::Duration;

use super::draft::Draft;
use super::{Halt, Outcome};
use crate::game::map::{MapName, Thing};
use crate::model::Moment;
use crate::model::limits::{IMPORT_BYTES, IMPORT_PAUSE_TIME, named};
use crate::stored::Serial;
use crate::vault::MapChange;
use crate::vault::{JobContext, Tables};
use crate::wire::map::{Commit, Imported, MapImport, Square};
use crate::wire::packet::to_body;
use crate::wire::{Code, Failure};

/// What an import, and each of its super-cells, is reckoned to take beside its contents.
const OVERHEAD_BYTES: usize = 256;
/// An import that has paused for this long gives way to one that needs its memory.
const DISPLACED_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug)]
struct Gathered {
    map: MapName,
    super_cells: Vec<Square>,
    things: Vec<Thing>,
    size: usize,
    touched: Moment,
}

#[derive(Debug, Default)]
pub(super) struct Imports(BTreeMap<u64, Gathered>);

impl Imports {
    pub fn expire(&mut self, now: Moment) {
        self.0.retain(|_, gathered| now <= gathered.touched + IMPORT_PAUSE_TIME);
    }

    fn size(&self) -> usize {
        self.0.values().map(|gathered| gathered.size).sum()
    }

    /// Takes out the import that `part` belongs to, with that part added.
    fn extend(&mut self, part: &MapImport, now: Moment) -> Result<Gathered, Failure> {
        let MapImport { map, import, super_cells, things, .. } = part.clone();
        let mut gathered = match import {
            Some(import) => self.0.remove(&import).filter(|g| g.map == map).ok_or_else(|| {
                Code::Timeout.because(
                    "the vault has no such `import`: it has restarted, or the import has ended or \
                     paused for too long; begin again",
                )
            })?,
            None => {
                let (super_cells, things) = (Vec::new(), Vec::new());
                Gathered { map, super_cells, things, size: OVERHEAD_BYTES, touched: now }
            }
        };
        let sizes = super_cells.iter().map(|square| OVERHEAD_BYTES + square.cells.size());
        gathered.size += sizes.chain(things.iter().map(Thing::size)).sum::<usize>();
        if gathered.size + self.size() > IMPORT_BYTES {
            self.0.retain(|_, other| now <= other.touched + DISPLACED_AFTER);
        }
        let all = gathered.size + self.size();
        Failure::check_count("bytes of imports under way", all, named::IMPORT_BYTES)?;
        gathered.super_cells.extend(super_cells);
        gathered.things.extend(things);
        gathered.touched = now;
        Ok(gathered)
    }
}

impl<T: Tables> JobContext<'_, T> {
    pub(super) fn import_map(&mut self, serial: Serial, part: &MapImport) -> Outcome<T> {
        let import = part.import.unwrap_or(serial.0);
        let gathered = self.vault.charts.imports.extend(part, self.mono)?;
        match part.commit {
            Some(commit) => self.commit_import(import, gathered, commit),
            None => {
                self.vault.charts.imports.0.insert(import, gathered);
                Ok(to_body(&Imported { import, new_types: Vec::new() }))
            }
        }
    }

    fn commit_import(&mut self, import: u64, gathered: Gathered, commit: Commit) -> Outcome<T> {
        let (id, mut chart) = self.vault.charts.get_or_new(&gathered.map)?;
        let cells = gathered.super_cells.iter().flat_map(|square| square.cells.palette());
        let new_types = cells.filter_map(|cell| chart.legend.adopt(cell)).collect();
        let filed = self.vault.charts.measure(id, chart)?;

        let mut draft = Draft::new(self.tables, id);
        draft.replaces = commit;
        for Square { corner, cells } in gathered.super_cells {
            draft.patch(corner, &cells, &filed.chart.legend)?;
        }
        for thing in gathered.things {
            draft.place(thing).map_err(Halt::Store)?;
        }
        draft.write()?;
        let chart = self.file(filed)?;
        self.conclude(MapChange::Imported(chart), &Imported { import, new_types })
    }
}
