//! `[database]`: the vault in MySQL or MariaDB, and the file with its URL.
//!
//! The URL holds a password, and a mistyped one can put it in any part. So no message quotes the
//! file, and a URL is shown, without user and password, only once its form is certain.

use std::fmt;
use std::path::{Path, PathBuf};

use mysql_async::{Opts, OptsBuilder, SslOpts};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::section::{Schema, Section};
use super::values::{folder, plain_name};
use super::{ConfigError, Problem, beside, keys, read_text, without_bom};
use crate::model::{NodeName, unwrapped};

pub(super) const SCHEMA: Schema =
    Schema { place: "in [database]", settings: &["url_file", "standby", "prefix", "ca_file"] };

const DEFAULT_PREFIX: &str = "zonemesh_";
/// A table's name has up to 64 characters, and one that is set aside gains a time.
const PREFIX_CHARS: usize = 24;
const FORM: &str = "write one line of the form mysql://USER:PASSWORD@HOST:3306/DATABASE, with any \
                    of / ? # @ % in the password as %2F %3F %23 %40 %25, and commas between several hosts";

/// In the name of the authority that a MySQL server makes for itself at its first start.
const MYSQL_OWN_AUTHORITY: &[u8] = b"_Auto_Generated_CA_Certificate";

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
    /// The way to each server, in the order in which they are tried. There is at least one.
    pub hosts: Vec<Opts>,
    /// Begins the name of every table. It needs no quoting.
    pub prefix: String,
}

impl DatabaseSettings {
    pub(super) fn read(section: &Section) -> Result<Self, Problem> {
        Ok(Self {
            url_file: section.need("url_file", "keys/database.url", folder)?,
            standby: section.list("standby", "beta", plain_name)?,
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
        let hosts = parse_url(&read_text(&path)?).map_err(|problem| problem.at(&path))?;
        if let Some(problem) = keys::exposure(&path)? {
            return Err(problem.at(&path));
        }
        let mut tls = hosts[0].ssl_opts().cloned();
        if let Some(ca_file) = &self.ca_file {
            let asked = check_verifies(tls).map_err(|problem| problem.at(&path))?;
            let path = beside(file, ca_file);
            tls = Some(trust(asked, &read_text(&path)?).map_err(|problem| problem.at(&path))?);
        }
        let tls = tls.map(mend_skipping_of_names);
        let hosts = hosts.into_iter().map(|options| {
            // The driver takes the brackets of an IPv6 address for part of a name.
            let host = options.ip_or_hostname().trim_matches(['[', ']']).to_owned();
            let options =
                OptsBuilder::from_opts(options).ip_or_hostname(host).ssl_opts(tls.clone());
            // Left to itself, it drops the address for any Unix socket that the server names.
            options.prefer_socket(false).into()
        });
        Ok(Database { hosts: hosts.collect(), prefix: self.prefix.clone() })
    }
}

fn check_verifies(tls: Option<SslOpts>) -> Result<SslOpts, Problem> {
    match tls {
        None => Err(Problem::new(
            "`ca_file` is set, but this URL does not ask for TLS",
            "end it with ?require_ssl=true",
        )),
        Some(tls) if tls.accept_invalid_certs() => Err(Problem::new(
            "`ca_file` is set, but with verify_ca=false any certificate would pass",
            "take that out of the URL; verify_identity=false skips only the server's name",
        )),
        Some(tls) => Ok(tls),
    }
}

/// Trusts the authorities in `pem`, and no others.
fn trust(tls: SslOpts, pem: &str) -> Result<SslOpts, Problem> {
    let read = CertificateDer::pem_slice_iter(without_bom(pem).as_bytes());
    let authorities = read.collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    let authorities = authorities.ok_or_else(|| {
        Problem::new(
            "this is not a list of certificates in PEM",
            "name the file of the authority that signed the server's, such as MySQL's ca.pem",
        )
    })?;
    // MySQL's own certificate names no host. Its authority signs for that one server, so the
    // signature alone tells the server from all others.
    let is_mysqls = |der: &CertificateDer| memchr::memmem::find(der, MYSQL_OWN_AUTHORITY).is_some();
    let skips_name = tls.skip_domain_validation() || authorities.iter().all(is_mysqls);
    let roots = authorities.iter().map(|der| der.to_vec().into()).collect();
    let tls = tls.with_root_certs(roots).with_disable_built_in_roots(true);
    Ok(tls.with_danger_skip_domain_validation(skips_name))
}

/// The driver forgives a wrong name if the error's text has the word `NotValidForName`, which rustls
/// no longer writes. It does quote the name that was expected, so that word is made the name. The
/// signature and the dates are checked before the name, and their errors quote none.
fn mend_skipping_of_names(tls: SslOpts) -> SslOpts {
    let name = tls.skip_domain_validation().then_some("NotValidForName");
    tls.with_danger_tls_hostname_override(name)
}

/// Gives the options for each host.
pub fn parse_url(text: &str) -> Result<Vec<Opts>, Problem> {
    let lines = without_bom(text).lines().map(str::trim);
    let lines = Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#')));
    let [url] = lines[..] else {
        return Err(Problem::new(format!("the file has {} lines, not 1", lines.len()), FORM));
    };
    let url = unwrapped(url);
    let parts = url.rsplit_once('@').filter(|(start, _)| {
        start
            .split_once("://")
            .is_some_and(|(_, credentials)| !credentials.contains(['/', '?', '#']))
    });
    let Some((start, rest)) = parts else {
        return Err(Problem::new("the URL's user and password cannot be told from the rest", FORM));
    };
    let (hosts, end) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    hosts.split(',').map(|host| parse_one(&format!("{start}@{}{end}", host.trim()))).collect()
}

fn parse_one(url: &str) -> Result<Opts, Problem> {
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

impl Database {
    /// Where one of its hosts is, for a message.
    pub fn address(host: &Opts) -> String {
        match (host.socket(), host.ip_or_hostname(), host.tcp_port()) {
            (Some(socket), ..) => socket.into(),
            (None, ipv6, port) if ipv6.contains(':') => format!("[{ipv6}]:{port}"),
            (None, name, port) => format!("{name}:{port}"),
        }
    }

    pub fn name(&self) -> &str {
        self.hosts.first().and_then(Opts::db_name).unwrap_or_default()
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let addresses = Vec::from_iter(self.hosts.iter().map(Self::address)).join(",");
        write!(f, "the database {} at {addresses}", self.name())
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
        assert_eq!(clean[0].pass(), Some("p/w"));
        let saved =
            "\u{feff}# the game's database\r\n\r\n MYSQL://game:p%2Fw@db.example.com/world \r\n";
        assert_eq!(parse_url(saved).unwrap()[0].pass(), clean[0].pass());
        let url = "mysql://game:p%2Fw@db.example.com/world?require_ssl=true";
        for typed in ["\"URL\"", "'URL'", "DATABASE=URL", "export DB = \"URL\""] {
            assert!(parse_url(&typed.replace("URL", url)) == parse_url(url), "{typed}");
        }
    }

    #[test]
    fn each_host_of_a_list_gets_the_rest_of_the_url() {
        let hosts = parse_url("mysql://game:a,b@one, [::1]:3307/world?require_ssl=true").unwrap();
        let alone = ["one", "[::1]:3307"]
            .map(|host| parse_one(&format!("mysql://game:a,b@{host}/world?require_ssl=true")));
        assert!(hosts == alone.map(Result::unwrap));
        assert!(parse_url("mysql://game@one,/world").is_err());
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
