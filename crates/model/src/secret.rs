//! Tokens and tickets. Neither can be printed, so neither reaches a log by accident.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Shorter than this, a token is likely a word that somebody thought of.
pub const SHORT_TOKEN_BYTES: usize = 16;

/// The pairs of quotation marks that people and their editors put around a value.
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

/// More layers than anybody puts around a secret.
const WRAPPINGS: usize = 8;

/// A secret without what people write around one: spaces, quotation marks, and a name as in
/// `export TOKEN=…` or `"token": …`.
pub fn unwrapped(mut text: &str) -> &str {
    // Anyone may send a token, so the work on one has a bound.
    for _ in 0..WRAPPINGS {
        text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match without_name(text).or_else(|| without_quotes(text)) {
            Some(inner) => text = inner,
            None => break,
        }
    }
    text
}

fn without_quotes(text: &str) -> Option<&str> {
    let text = text.strip_suffix([',', ';']).unwrap_or(text);
    QUOTES.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))
}

/// A random secret may have an `=` in it too, and must not become a weak one. So the name has to say
/// what it is, unless the rest is long enough by itself.
fn without_name(text: &str) -> Option<&str> {
    let text = text.strip_prefix("export ").unwrap_or(text).trim_start();
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?),
    };
    let rest = rest.trim_start();
    let (value, name) = (rest.strip_prefix(['=', ':'])?, name.to_ascii_lowercase());
    let is_named = ["token", "password", "secret"].iter().any(|word| name.ends_with(word));
    let is_setting = !name.is_empty() && rest.starts_with('=') && value.len() >= SHORT_TOKEN_BYTES;
    (is_named || is_setting).then_some(value)
}

/// What a zone or an operator signs in with. Compared in constant time.
///
/// Every token is [`unwrapped`], whether it comes from a file or with a request. So the two match
/// however each was written, and no client library needs to know.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Token(String);

impl From<String> for Token {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl Token {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(unwrapped(text.as_ref()).into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn hash(&self) -> TokenHash {
        TokenHash(Sha256::digest(&self.0).into())
    }
}

/// What a node keeps of an instance's token, so that neither its store nor a backup holds one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TokenHash(#[serde(with = "hex")] pub [u8; 32]);

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl Eq for Token {}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<token>")
    }
}

/// The single-use secret with which a player takes a seat.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ticket(String);

impl Ticket {
    pub fn from_random(bits: [u8; 16]) -> Self {
        Self(hex::encode(bits))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn hash(&self) -> TicketHash {
        TicketHash(Sha256::digest(&self.0).into())
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<ticket>")
    }
}

/// What a waiting record knows of its ticket: enough to recognise it, too little to use it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TicketHash(#[serde(with = "hex")] pub [u8; 32]);

impl fmt::Debug for TicketHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", hex::encode(&self.0[..4]))
    }
}
