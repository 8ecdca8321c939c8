//! Object layers as things, each with an id of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::Layer;
use super::element::{Budget, Element};
use super::grid::Grid;
use super::object::Objects;
use super::tileset::Tilesets;
use crate::game::map::{Spot, Thing, ThingId, ThingKind};
use crate::model::limits::{NAME_CHARS, named};
use crate::wire::Failure;
use crate::wire::packet::to_body;

pub fn read(
    map: &Element,
    path: &Path,
    layers: &[Layer],
    grid: &Grid,
    tilesets: &Tilesets,
    objects: &mut Objects,
) -> anyhow::Result<Vec<Thing>> {
    let elements = layers.iter().flat_map(|layer| layer.element.all("object"));
    let highest = elements.map(|element| u64::from(element.whole("id"))).max().unwrap_or(0);
    let mut numbers = Numbers {
        used: BTreeSet::new(),
        next: (highest + 1).max(map.whole("nextobjectid").into()),
    };
    let (mut things, mut bytes) = (Vec::new(), Budget::new(named::IMPORT_BYTES));

    let mut add = |layer: &Layer, element: &Element, number: u64| {
        let object = objects.read(element, path, tilesets, 0)?;
        let middle = object.middle(element.pair(["x", "y"]), grid);
        let Spot { x, y } = grid.cell_under([0, 1].map(|i| middle[i] + layer.offset[i]))?;
        let mut data = object.properties(objects.classes())?;
        if !object.class().is_empty() {
            data.insert("class".into(), object.class().into());
        }
        let said = data.get("kind").and_then(Value::as_str).unwrap_or_default();
        let hints = [said, object.class(), layer.element.get("class"), layer.element.get("name")];
        let kind = hints.into_iter().find_map(kind_named).unwrap_or_default();
        let data = (!data.is_empty()).then(|| to_body(&data));
        Failure::check_body("its data", data.as_ref()).map_err(|no| anyhow!(no.message))?;
        let name = if object.name.is_empty() { number.to_string() } else { object.name };
        let thing = Thing { thing: id(&name, "")?, kind, x, y, data };
        bytes.spend(thing.size() + name.len())?;
        things.push((number, thing));
        anyhow::Ok(())
    };
    for layer in layers {
        for element in layer.element.all("object") {
            let number = numbers.of(element.whole("id").into());
            layer.doing(|| {
                add(layer, element, number).with_context(|| format!("object {number}"))
            })?;
        }
    }
    name_apart(things, numbers)
}

fn kind_named(hint: &str) -> Option<ThingKind> {
    let is = |word: &str| hint.trim_end_matches(['s', 'S']).eq_ignore_ascii_case(word);
    [("creature", ThingKind::Creature), ("object", ThingKind::Object)]
        .into_iter()
        .find_map(|(word, kind)| is(word).then_some(kind))
}

/// Old maps give their objects no numbers, and merged ones give some twice.
struct Numbers {
    used: BTreeSet<u64>,
    next: u64,
}

impl Numbers {
    fn of(&mut self, written: u64) -> u64 {
        if written > 0 && self.used.insert(written) { written } else { self.fresh() }
    }

    fn fresh(&mut self) -> u64 {
        self.next += 1;
        self.next - 1
    }
}

/// `name`, cut so that `ending` fits after it.
fn id(name: &str, ending: &str) -> anyhow::Result<ThingId> {
    let room = NAME_CHARS - ending.len();
    format!("{name:.room$}{ending}").parse().context("its name")
}

/// Tiled lets objects share a name, and things cannot: those get their numbers added, as in `wolf#7`.
fn name_apart(things: Vec<(u64, Thing)>, mut numbers: Numbers) -> anyhow::Result<Vec<Thing>> {
    let mut uses = BTreeMap::new();
    things.iter().for_each(|(_, thing)| *uses.entry(thing.thing.clone()).or_insert(0) += 1);
    let rename = |(mut number, mut thing): (u64, Thing)| {
        if uses[&thing.thing] > 1 {
            let name = thing.thing.clone();
            let numbered = |number| id(name.as_str(), &format!("#{number}"));
            // Another object may be called `wolf#7` already.
            while uses.contains_key(&numbered(number)?) {
                number = numbers.fresh();
            }
            thing.thing = numbered(number)?;
        }
        Ok(thing)
    };
    things.into_iter().map(rename).collect()
}
