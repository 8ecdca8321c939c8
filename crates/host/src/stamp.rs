//! Times as people read them, and as they stand in the names of files.

use std::time::{Duration, UNIX_EPOCH};

use crate::model::UnixMs;

/// The end of the year 9999, past which RFC 3339 has no form.
pub const LATEST_MS: u64 = 253_402_300_799_000;

/// Such as `2031-05-17T03:10:00Z`.
pub fn readable(time: UnixMs) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(time.0.min(LATEST_MS));
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Such as `2031-05-17T031000Z`: it sorts by time, and has no colon for `scp` to trip over.
pub fn of(time: UnixMs) -> String {
    readable(time).replace(':', "")
}

/// Whether `text` has the form that [`of`] gives.
pub fn is_one(text: &str) -> bool {
    let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
    shape(text) == shape(&of(UnixMs(0)))
}
