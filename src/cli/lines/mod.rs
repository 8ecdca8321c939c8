//! Files of JSON lines, as `zonemesh players` and `zonemesh shared` write and read them.

mod sink;
mod spool;

use std::path::Path;

pub use self::sink::{Sink, export_file};
pub use self::spool::{Line, Spool};

/// The one field of the line that opens an export of what players share, with the format's version.
pub const SHARED_FORMAT: &str = "shared_format";

/// Whether `path` stands for standard input or output.
fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}
