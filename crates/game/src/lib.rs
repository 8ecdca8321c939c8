//! Rules of play that know nothing of nodes, and do no I/O.

pub mod course;
pub mod inventory;
pub mod map;
pub mod matching;
pub mod metronome;

use zonemesh_model as model;
