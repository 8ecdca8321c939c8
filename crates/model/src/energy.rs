//! An item's energy: an exact fraction, so that three thirds leave nothing.

use std::fmt;
use std::str::FromStr;

use num_rational::Ratio;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Zero or more. Both terms are below 2^53, so a sum or a difference cannot overflow on the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Energy(Ratio<u64>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an energy is a number from zero up, such as 3, 0.25 or \"1/3\", of 15 digits at most")]
pub struct BadEnergy;

impl Energy {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(count: u32) -> Self {
        Self(Ratio::new_raw(count as u64, 1))
    }

    pub fn is_whole(self) -> bool {
        self.0.is_integer()
    }

    /// `None` if the sum is too fine a fraction to keep.
    pub fn plus(self, more: Self) -> Option<Self> {
        Self::narrow(self.wide() + more.wide())
    }

    /// `None` if the difference is below zero, or too fine a fraction to keep.
    pub fn minus(self, less: Self) -> Option<Self> {
        Self::narrow(self.wide() - less.wide())
    }

    fn wide(self) -> Ratio<i128> {
        Ratio::new_raw((*self.0.numer()).into(), (*self.0.denom()).into())
    }

    fn narrow(wide: Ratio<i128>) -> Option<Self> {
        let term = |term: &i128| u64::try_from(*term).ok().filter(|term| *term < 1 << 53);
        Some(Self(Ratio::new_raw(term(wide.numer())?, term(wide.denom())?)))
    }
}

impl FromStr for Energy {
    type Err = BadEnergy;

    fn from_str(text: &str) -> Result<Self, BadEnergy> {
        let number = |digits: &str| digits.trim().parse::<u64>().ok().map(i128::from);
        let terms = || match (text.split_once('/'), text.trim().split_once('.')) {
            (Some((above, below)), _) => Some((number(above)?, number(below)?)),
            (None, Some((units, decimals))) => {
                let below = 10_u64.checked_pow(decimals.len().try_into().ok()?)?;
                Some((number(&[units, decimals].concat())?, below.into()))
            }
            (None, None) => Some((number(text)?, 1)),
        };
        let (above, below) = terms().filter(|(_, below)| *below > 0).ok_or(BadEnergy)?;
        Self::narrow(Ratio::new(above, below)).ok_or(BadEnergy)
    }
}

impl fmt::Display for Energy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Energy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

struct EnergyVisitor;

impl Visitor<'_> for EnergyVisitor {
    type Value = Energy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a fraction in quotes such as \"1/3\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Energy, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Energy, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Energy, E> {
        self.visit_str(&number.to_string())
    }

    /// A float prints as the shortest decimal that reads back as it, which is what was written.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Energy, E> {
        self.visit_str(&number.to_string())
    }
}

impl<'de> Deserialize<'de> for Energy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EnergyVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Option<String> {
        serde_json::from_str::<Energy>(json).ok().map(|energy| energy.to_string())
    }

    #[test]
    fn numbers_and_fractions_are_read_exactly() {
        for (json, exact) in [("3", "3"), ("0.1", "1/10"), ("\"2 / 6\"", "1/3"), ("2.0", "2")] {
            assert_eq!(read(json).as_deref(), Some(exact));
        }
        for json in ["-1", "-0.5", "\"1/0\"", "\"\"", "\"1.5/2\"", "1e300", "1e-300", "true"] {
            assert_eq!(read(json), None, "{json}");
        }
    }

    #[test]
    fn a_difference_that_is_too_fine_is_refused_and_not_rounded() {
        let [one, other] = ["1/4000000007", "1/4000000009"].map(|text| text.parse::<Energy>());
        assert_eq!(one.unwrap().minus(other.unwrap()), None);
    }
}
