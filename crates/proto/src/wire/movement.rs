//! The requests, the reply and the events of movement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::event::{Event, events};
use super::request::requests;
use crate::game::course::{Course, Curve, Facing, Line, Real, Shorthand};
use crate::model::{PlayerId, PlayerName, Position, WorldName};

requests! {
    /// `wtl`.
    pub struct WalkLine {
        pub player: PlayerId,
        pub course: Line,
        pub facing: Option<Facing>,
    }

    /// `d`.
    pub struct WalkShorthand {
        pub player: PlayerId,
        pub d: Shorthand,
    }

    /// `d3`.
    pub struct WalkCurve {
        pub player: PlayerId,
        pub course: Curve,
        pub facing: Option<Facing>,
    }

    pub struct PlayerPosition {
        pub player: PlayerId,
        pub at: Option<Real>,
    }
}

/// The reply to `player-position`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Positioned<'a> {
    pub player: &'a PlayerId,
    pub world: &'a WorldName,
    pub at: Real,
    #[serde(flatten)]
    pub position: Position,
    pub course: Option<&'a Course>,
    pub facing: Option<Facing>,
}

events! {
    "wtl" => OnLine {
        pub player: &'a PlayerId,
        pub name: &'a PlayerName,
        pub world: &'a WorldName,
        pub course: &'a Line,
        pub facing: Option<Facing>,
    }
    "d3" => OnCurve {
        pub player: &'a PlayerId,
        pub name: &'a PlayerName,
        pub world: &'a WorldName,
        pub course: &'a Curve,
        pub facing: Option<Facing>,
    }
    "course-end" => CourseEnd {
        pub player: &'a PlayerId,
        pub world: &'a WorldName,
    }
}
