//! The numbers of a course, small enough that their squares and products stay finite.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// 2^53, up to which every integer is exact.
const LARGEST: f64 = (1_u64 << 53) as f64;

/// A coordinate, an angle or a time. A whole one is written without a fraction, as it was sent.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Real(pub f64);

impl TryFrom<f64> for Real {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        if number.abs() <= LARGEST {
            return Ok(Self(number));
        }
        Err(format!("{number:e} is not a number between -2^53 and 2^53"))
    }
}

impl FromStr for Real {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| format!("{text:?} is not a number"))?.try_into()
    }
}

impl Serialize for Real {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.fract() {
            0.0 => serializer.serialize_i64(self.0 as i64),
            _ => serializer.serialize_f64(self.0),
        }
    }
}

/// Units a millisecond, above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Real")]
pub struct Speed(Real);

impl Speed {
    pub(super) fn distance(self, time_ms: f64) -> f64 {
        let Self(Real(speed)) = self;
        time_ms * speed
    }
}

impl Default for Speed {
    fn default() -> Self {
        Self(Real(0.1))
    }
}

impl TryFrom<Real> for Speed {
    type Error = &'static str;

    fn try_from(speed: Real) -> Result<Self, Self::Error> {
        if speed.0 > 0.0 {
            return Ok(Self(speed));
        }
        Err("a speed must be above zero; to stand still, end where you start")
    }
}
