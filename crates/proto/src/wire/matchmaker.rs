//! The matchmaker's requests, replies and events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Code;
use super::event::Event;
use crate::model::{NodeName, PlayerId, QueueName, TemplateName, WorldName};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchJoin {
    pub queue: QueueName,
    pub players: Vec<PlayerId>,
    pub rating: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchCancel {
    pub queue: QueueName,
    pub player: PlayerId,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cancelled {
    pub players: Vec<PlayerId>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MatchFound<'a> {
    pub queue: &'a QueueName,
    pub world: &'a WorldName,
    pub address: &'a str,
    pub node: &'a NodeName,
    pub players: &'a [PlayerId],
    /// Those of them whom this connection has queued.
    pub yours: &'a [PlayerId],
}

impl Event for MatchFound<'_> {
    const NAME: &'static str = "match-found";
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MatchFailed<'a> {
    pub queue: &'a QueueName,
    pub players: &'a [PlayerId],
    pub reason: Code,
    pub message: &'a str,
}

impl Event for MatchFailed<'_> {
    const NAME: &'static str = "match-failed";
}

/// An entry of `queues` in `mesh-status`. The numbers are players.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QueueStatus {
    pub queue: QueueName,
    pub template: TemplateName,
    /// Where its matches are made.
    pub node: NodeName,
    pub waiting: usize,
    pub starting: usize,
    /// On this node's Cupid port, and without a match yet.
    pub polling: usize,
}
