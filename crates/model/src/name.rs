//! Names and ids. All are short, cheap to clone, and print quoted and escaped, so that whatever a
//! player typed stays one line of text in a log or a message.
//!
//! Each kind has a type of its own, so that a player's name in the place of a world's does not
//! compile.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::folding;
use super::limits::{NAME_CHARS, NODE_NAME_CHARS};

/// Why a text is not a name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadName {
    #[error("it has {0} characters, and must have 1 to {NAME_CHARS}")]
    Length(usize),
    #[error(
        "a node's name has 1 to {NODE_NAME_CHARS} letters, digits, dots, hyphens or underscores, \
         and starts with a letter or a digit"
    )]
    Node,
}

fn checked(text: &str) -> Result<Arc<str>, BadName> {
    match text.chars().count() {
        1..=NAME_CHARS => Ok(text.into()),
        length => Err(BadName::Length(length)),
    }
}

fn checked_plain(text: &str) -> Result<Arc<str>, BadName> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    let valid = text.len() <= NODE_NAME_CHARS
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(plain);
    valid.then(|| text.into()).ok_or(BadName::Node)
}

/// A name that is equal to those that look the same, and is shown as written.
///
/// Schedules, shops and the entries of the catalogue have such names. [`WorldName`] and the other
/// kinds each wrap one.
#[derive(Clone)]
pub struct Name {
    written: Arc<str>,
    folded: Arc<str>,
}

impl Name {
    /// The name as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// The form in which equal names are the same text.
    pub fn folded(&self) -> &str {
        &self.folded
    }

    /// The spelling, apart from case and composition. It tells apart equal names that were stored
    /// when they were not yet equal.
    pub fn caseless(&self) -> String {
        folding::caseless(&self.written)
    }

    /// The folded form of a key, which may be longer than a name.
    pub fn fold_key(key: &str) -> String {
        folding::fold(key).into()
    }

    /// Whether nothing of it shows. Nothing new gets such a name, but a store may have one.
    pub fn is_blank(&self) -> bool {
        self.folded.is_empty()
    }

    /// Whether a right-to-left override turns some of it round, so that it can pass for any name.
    pub fn is_reversed(&self) -> bool {
        self.written.split_once('\u{202e}').is_some_and(|(_, rest)| !folding::fold(rest).is_empty())
    }

    /// This name with a number at its end, for when it is taken.
    fn numbered(&self, number: u32) -> Self {
        let stem: String = self.written.chars().take(NAME_CHARS - 11).collect();
        Self::fold(format!("{}-{number}", stem.trim_end()).into())
    }

    /// A name that the code spells out, in lower-case ASCII.
    pub fn fixed(text: &'static str) -> Self {
        Self::fold(text.into())
    }

    fn fold(written: Arc<str>) -> Self {
        let folded = folding::fold(&written);
        let folded = if *folded == *written { written.clone() } else { folded.into() };
        Self { written, folded }
    }
}

impl FromStr for Name {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        checked(text).map(Self::fold)
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.folded == other.folded
    }
}

impl Eq for Name {}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded.cmp(&other.folded)
    }
}

/// Defines kinds of [`Name`]. Each can be read as a `&Name`, but none converts to another.
macro_rules! folded_names {
    ($($(#[$doc:meta])* $type:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $type(Name);

        impl $type {
            /// A name that the code spells out, in lower-case ASCII.
            pub fn fixed(text: &'static str) -> Self {
                Self(Name::fixed(text))
            }

            /// This name with a number at its end, for when it is taken.
            pub fn numbered(&self, number: u32) -> Self {
                Self(self.0.numbered(number))
            }

            /// The first numbered name that `is_free`.
            pub fn first_free(&self, mut is_free: impl FnMut(&Self) -> bool) -> Self {
                let mut numbered = (2..u32::MAX).map(|number| self.numbered(number));
                numbered.find(|name| is_free(name)).unwrap_or_else(|| self.clone())
            }

            /// The name as it was written.
            pub fn as_str(&self) -> &str {
                self.0.as_str()
            }
        }

        impl Deref for $type {
            type Target = Name;

            fn deref(&self) -> &Name {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }
    )*};
}

folded_names! {
    /// The name under which a zone registers a world.
    WorldName;
    /// The name that other players see. A record is found by its [`PlayerId`].
    PlayerName;
    /// The name of a chat channel.
    ChannelName;
    /// The name of a matchmaking queue.
    QueueName;
    /// The name of a map.
    MapName;
    /// The name of a market, where offers are listed.
    MarketName;
    /// The name of a leaderboard.
    BoardName;
}

impl WorldName {
    /// The name of a private instance. It starts with a letter or a digit, as its template's does.
    pub fn of_instance(template: &TemplateName, random: [u8; 6]) -> Self {
        Self(Name::fold(format!("{template}-{}", hex::encode(random)).into()))
    }

    /// The name of a template's copy of this world, unless it would be too long.
    pub fn copy(&self, number: usize) -> Option<Self> {
        format!("{}#{number}", self.as_str()).parse().ok()
    }

    /// The world and the number that [`Self::copy`] has made this name of.
    pub fn as_copy(&self) -> Option<(Self, usize)> {
        let (world, digits) = self.as_str().rsplit_once('#')?;
        let number = digits.parse().ok().filter(|number: &usize| number.to_string() == digits)?;
        Some((world.parse().ok()?, number))
    }
}

impl From<&PlayerId> for PlayerName {
    fn from(player: &PlayerId) -> Self {
        Self(Name::fold(player.0.clone()))
    }
}

/// Defines names and ids that are equal only if their text is. Each gives the check of its text.
macro_rules! exact_names {
    ($($(#[$doc:meta])* $type:ident: $check:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Arc<str>);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                $check(text).map(Self)
            }
        }
    )*};
}

exact_names! {
    /// The game's own id for a player. On the wire an integer stands for its digits.
    PlayerId: checked;
    /// The game's own id for a thing, unique on its map. It follows the rules of a player's id.
    ThingId: checked;
    /// The key of a shared record.
    RecordKey: checked;
    /// What a zone calls one run of its process, so that the node knows it again.
    RunId: checked;
    /// What a game calls one private instance.
    InstanceKey: checked;
    /// The name of a node in `peers.toml`. It is safe in a shell word, a path and a label, so it
    /// prints without quotes.
    NodeName: checked_plain;
    /// The name of a template in `peers.toml`. It follows the rules of a node's name.
    TemplateName: checked_plain;
}

impl RecordKey {
    /// A container is the record whose key is this and its name.
    pub const CONTAINERS: &str = "$container/";

    pub fn of_container(name: &str) -> Result<Self, String> {
        let longest = NAME_CHARS - Self::CONTAINERS.len();
        let key = [Self::CONTAINERS, name].concat().parse().ok().filter(|_| !name.is_empty());
        key.ok_or_else(|| format!("a container's name has 1 to {longest} characters"))
    }

    /// The name of the container that this record is, if it is one.
    pub fn container(&self) -> Option<&str> {
        self.0.strip_prefix(Self::CONTAINERS)
    }
}

impl RunId {
    /// The run of a zone that named none: it ends with its connection.
    pub fn unnamed(random: u64) -> Self {
        Self(format!("unnamed-{random:016x}").into())
    }

    pub fn is_unnamed(&self) -> bool {
        self.0.starts_with("unnamed-")
    }
}

/// Parses a JSON string, or the digits of a JSON integer, without a copy in between.
struct TextVisitor<T>(fn(&str) -> Result<T, BadName>);

impl<T> Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a text of 1 to {NAME_CHARS} characters")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(itoa::Buffer::new().format(number))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(itoa::Buffer::new().format(number))
    }
}

/// Gives each type the method by which serde reads it, and the format in which it prints.
macro_rules! text {
    ($($type:ident: $read:ident, $format:literal;)*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $format, self.as_str())
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.$read(TextVisitor(Self::from_str))
            }
        }
    )*};
}

text! {
    Name: deserialize_str, "{:?}";
    PlayerId: deserialize_any, "{:?}";
    ThingId: deserialize_any, "{:?}";
    RecordKey: deserialize_str, "{:?}";
    RunId: deserialize_str, "{:?}";
    InstanceKey: deserialize_str, "{:?}";
    NodeName: deserialize_str, "{}";
    TemplateName: deserialize_str, "{}";
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Name {
        text.parse().unwrap()
    }

    #[test]
    fn names_match_across_case_and_composition() {
        assert_eq!(name("Red Forest"), name("RED forest"));
        assert_eq!(name("Caf\u{e9}"), name("CAFE\u{301}"));
        assert_eq!(name("Straße"), name("STRASSE"));
        assert_ne!(name("Cafe"), name("Café"));
    }

    #[test]
    fn a_numbered_name_is_never_too_long() {
        assert_eq!(name("Ann ").numbered(2).as_str(), "Ann-2");
        assert_eq!(name(&"é".repeat(128)).numbered(u32::MAX).as_str().chars().count(), 128);
    }

    #[test]
    fn length_counts_characters_not_bytes() {
        assert!("é".repeat(128).parse::<Name>().is_ok());
        assert_eq!("é".repeat(129).parse::<Name>(), Err(BadName::Length(129)));
        assert_eq!("".parse::<Name>(), Err(BadName::Length(0)));
    }

    #[test]
    fn a_name_prints_as_one_line_of_text() {
        assert_eq!(name("a\n\u{1b}[2J").to_string(), r#""a\n\u{1b}[2J""#);
    }

    #[test]
    fn an_integer_is_an_id_but_not_a_name() {
        let id: PlayerId = serde_json::from_str("-42").unwrap();
        assert_eq!(id.as_str(), "-42");
        assert!(serde_json::from_str::<PlayerId>("4.2").is_err());
        assert!(serde_json::from_str::<Name>("42").is_err());
    }
}
