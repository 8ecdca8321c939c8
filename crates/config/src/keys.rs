//! OpenSSH keys: the node's private key in its file, and public keys as people paste them.
//!
//! A parsed key has no comment, so two keys are equal exactly when they are the same key.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::ssh_key::{self, LineEnding};
use russh::keys::{Algorithm, PrivateKey, PublicKey};

use super::{ConfigError, Problem, read_text, sharing, unreadable, without_bom};

/// The private key's name in the keys folder.
pub const NODE_FILE: &str = "node";

/// Its public half, for users who may not read the private one. The node does not need it.
pub const PUBLIC_FILE: &str = "node.pub";

/// The private key that is to follow, while a rotation is under way.
pub const NEXT_FILE: &str = "node.next";

/// Where OpenSSH keeps its host keys, the best kind first.
const HOST_KEYS: [&str; 3] = [
    "/etc/ssh/ssh_host_ed25519_key.pub",
    "/etc/ssh/ssh_host_ecdsa_key.pub",
    "/etc/ssh/ssh_host_rsa_key.pub",
];

const MAKE_ANOTHER: &str = "move it away and run `zonemesh init` again, or make one with \
                            `ssh-keygen -t ed25519 -N ''`";

/// A public key of any kind, such as the host key of an OpenSSH server.
pub fn parse_public(text: &str) -> Result<PublicKey, Problem> {
    if text.contains("PRIVATE KEY") {
        return Err(Problem::new(
            "this is a private key, which must stay on its host",
            "give the public key: one line that starts with `ssh-ed25519`",
        ));
    }
    let remedy = "paste the whole public key, from `ssh-ed25519` to its end";
    let mut words = text.split_whitespace();
    let kind = words.next().unwrap_or_default();
    if matches!(Algorithm::new(kind), Err(_) | Ok(Algorithm::Other(_))) {
        return Err(Problem::new("the key does not start with its type", remedy));
    }
    let key = PublicKey::from_openssh(&format!("{kind} {}", words.next().unwrap_or_default()))
        .map_err(|_| Problem::new("the key is cut off or mistyped", remedy))?;
    if text.trim().lines().count() > 1 {
        return Err(Problem::new(
            "the key is followed by more lines",
            "give one key alone; in peers.toml, several go in a list",
        ));
    }
    Ok(key)
}

/// The public key of a node.
pub fn parse_node(text: &str) -> Result<PublicKey, Problem> {
    let key = parse_public(text)?;
    match key.algorithm() {
        Algorithm::Ed25519 => Ok(key),
        other => Err(Problem::new(
            format!("the key is of type {other}, and a node's key is ssh-ed25519"),
            "paste the key that `zonemesh init` prints on that host",
        )),
    }
}

/// A public key as `peers.toml` holds it.
pub fn to_text(key: &PublicKey) -> String {
    PublicKey::from(key.key_data().clone()).to_string()
}

/// A private key as its file holds it.
pub fn to_pem(key: &PrivateKey) -> Result<String, ssh_key::Error> {
    Ok(key.to_openssh(LineEnding::LF)?.to_string())
}

/// A public key of this host's own OpenSSH.
pub fn find_host_key() -> Option<PublicKey> {
    HOST_KEYS.iter().find_map(|path| parse_public(&fs::read_to_string(path).ok()?).ok())
}

pub fn generate() -> Result<PrivateKey, getrandom::Error> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)?;
    Ok(Ed25519Keypair::from_seed(&seed).into())
}

/// The public key of the node whose keys are in `folder`, from whichever file can be read.
pub fn find_public(folder: &Path) -> Option<PublicKey> {
    let text = |name| fs::read_to_string(folder.join(name)).ok();
    match text(NODE_FILE).and_then(|text| parse_private(&text).ok()) {
        Some(key) => Some(key.into()),
        None => parse_node(without_bom(&text(PUBLIC_FILE)?)).ok(),
    }
}

pub fn read_private(path: &Path) -> Result<PrivateKey, ConfigError> {
    let key = parse_private(&read_text(path)?).map_err(|problem| problem.at(path))?;
    match exposure(path)? {
        Some(problem) => Err(problem.at(path)),
        None => Ok(key),
    }
}

/// What is wrong with the mode of a secret file, if anything. Its group may read it: that is how
/// systemd hands over a credential, and how root shares a file with the service's user.
pub fn exposure(path: &Path) -> Result<Option<Problem>, ConfigError> {
    let metadata = fs::metadata(path).map_err(|error| unreadable(&error).at(path))?;
    let mode = metadata.permissions().mode() & 0o777;
    let verb = match mode {
        _ if mode & 0o004 != 0 => "read",
        _ if mode & 0o022 != 0 => "change",
        _ => return Ok(None),
    };
    Ok(Some(Problem::new(
        format!("others can {verb} this secret: its mode is {mode:04o}"),
        format!("run `chmod {:o} {}`", sharing::mode(path), path.display()),
    )))
}

fn parse_private(text: &str) -> Result<PrivateKey, Problem> {
    let lines = without_bom(text).lines().map(str::trim);
    let pem = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n");
    let mut key = PrivateKey::from_openssh(&pem).map_err(|_| {
        let cause = if parse_public(&pem).is_ok() {
            "this is a public key, and the private one belongs here"
        } else if pem.starts_with("-----BEGIN OPENSSH PRIVATE KEY") {
            "the private key is cut off or damaged"
        } else {
            "this is not an OpenSSH private key"
        };
        Problem::new(cause, format!("copy the private key here; or {MAKE_ANOTHER}"))
    })?;
    if key.algorithm() != Algorithm::Ed25519 {
        let kind = key.algorithm();
        let cause = format!("the key is of type {kind}, and a node's key is ssh-ed25519");
        return Err(Problem::new(cause, MAKE_ANOTHER));
    }
    if key.is_encrypted() {
        return Err(Problem::new(
            "the key is encrypted, and a node starts with nobody there to type a passphrase",
            "remove the passphrase with `ssh-keygen -p -N '' -f` and this file's name",
        ));
    }
    key.set_comment("");
    Ok(key)
}
