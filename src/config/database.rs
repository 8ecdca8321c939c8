//! `[database]`: the vault in MySQL or MariaDB, and the file with its URL.
//!
//! The URL holds a password, and a mistyped one can put it in any part. So no message quotes the
//! file, and a URL is shown, without user and password, only once its form is certain.

use std::fmt;
use std::path::{Path, PathBuf};

use mysql_async::{Opts, OptsBuilder};

use super::section::{Schema, Section};
use super::values::{folder, node_name};
use super::{ConfigError, Problem, beside, keys, read_text, without_bom};
use crate::model::{NodeName, unwrapped};

pub(super) const SCHEMA: Schema =
    Schema { place: "in [database]", settings: &["url_file", "standby", "prefix", "ca_file"] };

const DEFAULT_PREFIX: &str = "zonemesh_";
/// A table's name has up to 64 characters, and one that is set aside gains a time.
const PREFIX_CHARS: usize = 24;
const FORM: &str = "write one line of the form mysql://USER:PASSWORD@HOST:3306/DATABASE, with any \
                    of / ? # @ % in the password as %2F %3F %23 %40 %25";

/// What `peers.toml` says, the same on every host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatabaseSettings {
    pub standby: Vec<NodeName>,
    pub(super) standby_line: usize,
    pub(super) url_file: PathBuf,
    pub(super) ca_file: Option<PathBuf>,
    prefix: String,
}

/// The way to the database, on a node that may serve the vault.
#[derive(Clone, PartialEq, Eq)]
pub struct Database {
    pub options: Opts,
    /// Begins the name of every table. It needs no quoting.
    pub prefix: String,
}

impl DatabaseSettings {
    pub(super) fn read(section: &Section) -> Result<Self, Problem> {
        Ok(Self {
            url_file: section.need("url_file", "keys/database.url", folder)?,
            standby: section.list("standby", "beta", node_name)?,
            standby_line: section.line_of("standby"),
            ca_file: section.get("ca_file", "keys/database-ca.pem", folder)?,
            prefix: section.get("prefix", DEFAULT_PREFIX, prefix)?.unwrap_or(DEFAULT_PREFIX.into()),
        })
    }

    /// Reads the files that these settings name in the `peers.toml` at `file`.
    pub(super) fn load(&self, file: &Path) -> Result<Database, ConfigError> {
        let path = beside(file, &self.url_file);
        if !path.exists() {
            return Err(Problem::new("there is no such file", FORM).at(&path));
        }
        let options = parse_url(&read_text(&path)?).map_err(|problem| problem.at(&path))?;
        if let Some(problem) = keys::exposure(&path)? {
            return Err(problem.at(&path));
        }
        let mut tls = options.ssl_opts().cloned();
        if let Some(ca_file) = &self.ca_file {
            let Some(asked) = tls else {
                let cause = "`ca_file` is set, but this URL does not ask for TLS";
                return Err(Problem::new(cause, "end it with ?require_ssl=true").at(&path));
            };
            let certificates = read_text(&beside(file, ca_file))?.into_bytes();
            let own_roots = asked.with_root_certs(vec![certificates.into()]);
            tls = Some(own_roots.with_disable_built_in_roots(true));
        }
        // Left to itself, the driver drops the address for any Unix socket that the server names.
        let options = OptsBuilder::from_opts(options).ssl_opts(tls).prefer_socket(false);
        Ok(Database { options: options.into(), prefix: self.prefix.clone() })
    }
}

fn parse_url(text: &str) -> Result<Opts, Problem> {
    let lines = without_bom(text).lines().map(str::trim);
    let lines = Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#')));
    let [url] = lines[..] else {
        return Err(Problem::new(format!("the file has {} lines, not 1", lines.len()), FORM));
    };
    let url = unwrapped(url);
    let credentials = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    if credentials.is_none_or(|(credentials, _)| credentials.contains(['/', '?', '#'])) {
        return Err(Problem::new("the URL's user and password cannot be told from the rest", FORM));
    }
    use mysql_async::UrlError::{InvalidParamValue, UnknownParameter};
    match Opts::from_url(url) {
        Ok(options) if options.db_name().is_some() => Ok(options),
        Ok(_) => Err(Problem::new("the URL names no database", FORM)),
        Err(UnknownParameter { .. } | InvalidParamValue { .. }) => Err(Problem::new(
            "a parameter after the `?` is unknown, or has a bad value",
            "for TLS write ?require_ssl=true, and for a Unix socket ?socket=PATH",
        )),
        Err(_) => Err(Problem::new("this is not a mysql:// URL", FORM)),
    }
}

fn prefix(text: &str) -> Result<String, Problem> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    let starts_well = text.starts_with(|c: char| c.is_ascii_lowercase());
    if !starts_well || text.len() > PREFIX_CHARS || !text.chars().all(is_plain) {
        return Err(Problem::new(
            format!("{text:?} cannot begin a table's name"),
            format!("use up to {PREFIX_CHARS} of a-z, 0-9 and _, with a letter first"),
        ));
    }
    Ok(text.into())
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (options, name) = (&self.options, self.options.db_name().unwrap_or_default());
        match options.socket() {
            Some(socket) => write!(f, "the database {name} at {socket}"),
            None => {
                let (host, port) = (options.ip_or_hostname(), options.tcp_port());
                write!(f, "the database {name} at {host}:{port}")
            }
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_the_same_however_the_file_was_saved() {
        let clean = parse_url("mysql://game:p%2Fw@db.example.com/world").unwrap();
        assert_eq!(clean.pass(), Some("p/w"));
        let saved =
            "\u{feff}# the game's database\r\n\r\n MYSQL://game:p%2Fw@db.example.com/world \r\n";
        assert_eq!(parse_url(saved).unwrap().pass(), clean.pass());
        let url = "mysql://game:p%2Fw@db.example.com/world?require_ssl=true";
        for typed in ["\"URL\"", "'URL'", "DATABASE=URL", "export DB = \"URL\""] {
            assert!(parse_url(&typed.replace("URL", url)) == parse_url(url), "{typed}");
        }
    }

    #[test]
    fn no_refusal_quotes_a_password() {
        for url in [
            "mysql://game:12/hunter2@db/world",
            "mysql://game:12?hunter2@db/world",
            "mysql://game:12#hunter2@db/world",
            "mysql://game@db/world?password=hunter2",
            "mysql://game@db/world?require_ssl=hunter2",
            "mysql://game:hunter2@db",
            "mysql://game:hunter2/world",
            "hunter2://game@db/world",
            "mysql://game@db/world\nhunter2",
        ] {
            let refusal = parse_url(url).unwrap_err().to_string();
            assert!(!refusal.contains("hunter2"), "{refusal}");
        }
    }
}
