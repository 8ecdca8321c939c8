//! What goes over a connection to the peering port: frames, and the JSON packets in them.

pub mod commit;
pub mod dialect;
pub mod event;
mod failure;
mod frame;
pub mod instances;
pub mod line;
pub mod mail;
pub mod map;
pub mod matchmaker;
pub mod metronome;
pub mod moderation;
pub mod movement;
pub mod packet;
pub mod publishing;
pub mod records;
pub mod reply;
pub mod request;
pub mod schema;
pub mod scores;
pub mod search;
pub mod shared;
pub mod status;
pub mod support;
pub mod trade;

pub use failure::{Code, Failure};
pub use frame::{EM, FrameCodec, FrameError, put_frame};
