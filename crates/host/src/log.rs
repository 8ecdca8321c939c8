//! The daemon's log: one line an entry, on standard error, whatever text the entry carries.

use std::time::SystemTime;
use std::{env, fmt, io};

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Sends what `tracing` is told to standard error, from now on.
pub fn start() {
    let journal = stderr_is_the_journal();
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        // Its report of a failed write would go to the same place, and panic.
        .log_internal_errors(false)
        .event_format(LogFormat { journal })
        .init();
}

/// The variable alone does not tell: a process inherits it even if its output was redirected.
fn stderr_is_the_journal() -> bool {
    let (Ok(journal), Ok(stderr)) = (env::var("JOURNAL_STREAM"), rustix::fs::fstat(io::stderr()))
    else {
        return false;
    };
    journal == format!("{}:{}", stderr.st_dev, stderr.st_ino)
}

struct LogFormat {
    /// journald keeps the time itself, and takes the level from a syslog priority.
    journal: bool,
}

impl<S, N> FormatEvent<S, N> for LogFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let level = *event.metadata().level();
        match level {
            Level::ERROR if self.journal => write!(line, "<3>")?,
            Level::WARN if self.journal => write!(line, "<4>")?,
            _ if self.journal => write!(line, "<6>")?,
            _ => {
                let time = humantime::format_rfc3339_millis(SystemTime::now());
                write!(line, "{time} {level:<5} ")?;
            }
        }
        let mut written = Ok(());
        event.record(&mut |_: &Field, text: &dyn fmt::Debug| {
            written = written.and_then(|()| line.write_str(&plain(format_args!("{text:?}"))));
        });
        written.and_then(|()| writeln!(line))
    }
}

/// Whether a terminal would obey `c` instead of showing it: controls, line separators, and the
/// marks that turn the direction of what follows.
pub fn is_obeyed(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line that only shows: it can neither start another, nor steer a terminal.
pub fn plain(text: impl fmt::Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        if is_obeyed(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_the_rest_is_kept() {
        let line = plain("\"Café\"\n<3>\u{1b}[2J\u{9b}\u{2028}");
        assert_eq!(line, r#""Café"\n<3>\u{1b}[2J\u{9b}\u{2028}"#);
    }
}
