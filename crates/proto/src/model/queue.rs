//! A `[[queue]]` of `peers.toml`, as the matchmaker and its peers know it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Name, TemplateName};

pub type QueueName = Name;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub name: QueueName,
    pub template: TemplateName,
    pub rules: MatchRules,
    /// How long a party waits before it is told that there is no match.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

/// Who makes a match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchRules {
    pub min: usize,
    pub max: usize,
    /// Once `min` players are there, how long to hold out for `max`.
    #[serde(with = "humantime_serde")]
    pub wait: Duration,
    /// The difference in rating that a party accepts at first.
    pub rating_spread: u32,
    /// What each second of waiting adds to that.
    pub rating_growth: u32,
}
