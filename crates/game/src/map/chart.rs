//! All of a map but its cells and things: small enough for every node to hold.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Area, Fault, Ground, Legend, Spot, coordinate};
use crate::model::{MapName, WorldName};

/// The part of a map that one world hosts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Region {
    pub world: WorldName,
    #[serde(deserialize_with = "coordinate")]
    pub x: i64,
    #[serde(deserialize_with = "coordinate")]
    pub y: i64,
    pub width: NonZeroU64,
    pub height: NonZeroU64,
}

impl Region {
    fn area(&self) -> Result<Area, Fault> {
        Area::new(Spot { x: self.x, y: self.y }, self.width, self.height)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub name: MapName,
    pub legend: Legend,
    pub ground: Ground,
    /// No two overlap.
    regions: Vec<Region>,
}

impl Chart {
    pub fn new(name: MapName) -> Self {
        Self { name, legend: Legend::default(), ground: Ground::default(), regions: Vec::new() }
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub fn world_at(&self, spot: Spot) -> Option<&WorldName> {
        let covers = |region: &&Region| region.area().is_ok_and(|area| area.contains(spot));
        self.regions.iter().find(covers).map(|region| &region.world)
    }

    /// Adding a region that is there already changes nothing.
    pub fn add_region(&mut self, region: Region) -> Result<(), Fault> {
        let wanted = region.area()?;
        for other in &self.regions {
            let area = other.area()?;
            if *other == region {
                return Ok(());
            } else if area.overlaps(wanted) {
                return Err(Fault::Overlap { world: other.world.clone(), area });
            }
        }
        self.regions.push(region);
        Ok(())
    }

    pub fn remove_regions(&mut self, world: &WorldName) {
        self.regions.retain(|region| region.world != *world);
    }
}
