//! The plain kinds of value in `peers.toml`, which several of its tables take.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::Problem;
use crate::model::BadName;
use crate::model::limits::{TIMEOUT_SECONDS, named};

pub(super) fn timeout(text: &str) -> Result<Duration, Problem> {
    let longest = Duration::from_secs(TIMEOUT_SECONDS as u64);
    let why = match humantime::parse_duration(text) {
        Ok(time) if time < Duration::from_millis(10) => "is too short for anything to happen",
        Ok(time) if time > longest => &format!("is past the limit {}", named::TIMEOUT_SECONDS),
        Ok(time) => return Ok(time),
        Err(_) => "is not a duration",
    };
    let longest = humantime::format_duration(longest);
    Err(Problem::new(
        format!("{text:?} {why}"),
        format!("write a number and a unit, such as \"30s\", from 10ms to {longest}"),
    ))
}

/// The name of a node or of a template.
pub(super) fn plain_name<T: FromStr<Err = BadName>>(text: &str) -> Result<T, Problem> {
    text.parse().map_err(|rule| {
        let cause = format!("{text:?} cannot be a name: {rule}");
        Problem::new(cause, "choose one such as \"eu-1\"")
    })
}

pub(super) fn folder(text: &str) -> Result<PathBuf, Problem> {
    if text.is_empty() || text.starts_with('~') || text.contains(char::is_control) {
        return Err(Problem::new(
            format!("{text:?} is not a plain path"),
            "write the path in full, or relative to this file",
        ));
    }
    Ok(text.into())
}

/// The name goes into `sshd_config`, where other characters would make it a pattern or a list.
pub fn user(text: &str) -> Result<String, Problem> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
    if text.is_empty() || text.starts_with('-') || !text.chars().all(is_plain) {
        let cause = format!("{text:?} is not a user name");
        return Err(Problem::new(cause, "name the account on that host"));
    }
    Ok(text.to_owned())
}
