//! A `[[queue]]` of `peers.toml`, as the matchmaker and its peers know it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{QueueName, TemplateName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub name: QueueName,
    pub template: TemplateName,
    pub rules: MatchRules,
    /// How long a party waits before it is told that there is no match.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// For how long a match that is ready takes more players, if the file says.
    #[serde(default, with = "humantime_serde")]
    pub late_join: Option<Duration>,
}

impl Queue {
    /// Cupid's `waiting_time`. Cupid never holds out for `max`: it lets others join for that long.
    pub fn cupid_late_join(&self) -> Duration {
        self.late_join.unwrap_or(self.rules.wait)
    }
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
