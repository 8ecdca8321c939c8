//! The story of a run, a line an event. Nothing is formatted unless someone will read it.

use std::fmt::{Arguments, Write};

use crate::agenda::Ms;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Off,
    /// Faults, requests, replies, events, the nodes' logs, and where each record is.
    Story,
    /// Also every write, and every packet between nodes.
    Wire,
}

pub struct Trace {
    pub detail: Detail,
    pub text: String,
}

impl Trace {
    const LINE_CHARS: usize = 600;

    pub fn new(detail: Detail) -> Self {
        Self { detail, text: String::new() }
    }

    pub fn line(&mut self, now: Ms, line: Arguments) {
        let line = line.to_string();
        let printable = line.chars().map(|c| if c.is_control() { ' ' } else { c });
        let line: String = printable.take(Self::LINE_CHARS).collect();
        writeln!(self.text, "{:3}.{:03} {line}", now / 1000, now % 1000).unwrap();
    }
}

/// `trace!(env, Story, "…")` adds a line, if the trace has that much detail.
macro_rules! trace {
    ($env:expr, $detail:ident, $($line:tt)*) => {
        if $env.trace.detail >= $crate::trace::Detail::$detail {
            $env.trace.line($env.agenda.now, format_args!($($line)*));
        }
    };
}
pub(crate) use trace;
