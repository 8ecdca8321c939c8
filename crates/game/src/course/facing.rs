//! The way that a walker looks. It is read as radians or a compass name, and written as radians.

use std::f64::consts::TAU;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Real;

const COMPASS: [&str; 16] = [
    "N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW",
    "NNW",
];

/// North is 0, and east π/2.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
pub struct Facing(Real);

impl FromStr for Facing {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let radians = match COMPASS.iter().position(|name| name.eq_ignore_ascii_case(text)) {
            Some(index) => Ok(Real(TAU * index as f64 / COMPASS.len() as f64)),
            None => text.parse(),
        };
        radians.map(Self).map_err(|_| format!("{text:?} is neither radians nor a compass name"))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected radians, or a compass name such as NE")]
enum Written {
    Radians(Real),
    Name(String),
}

impl TryFrom<Written> for Facing {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Radians(radians) => Ok(Self(radians)),
            Written::Name(name) => name.parse(),
        }
    }
}
