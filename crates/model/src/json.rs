//! Bodies that a node only carries. They are checked once, and parsed only to be compared.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// Any JSON value, kept byte for byte, and shared by all its copies.
#[derive(Clone)]
pub struct Json(Arc<Body>);

struct Body {
    raw: Box<RawValue>,
    /// Kept because an item's `data` is compared with that of a whole bag, at each move.
    fingerprint: OnceLock<u64>,
}

impl Json {
    pub fn as_str(&self) -> &str {
        self.0.raw.get()
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.as_str().len()
    }

    /// Whether both are the same value. A zone that has read one may write it with other spaces, its
    /// fields in another order, or `2.0` as `2`.
    pub fn means(&self, other: &Self) -> bool {
        self == other
            || self.fingerprint() == other.fingerprint()
                && self.tree().zip(other.tree()).is_some_and(|(a, b)| is_equal(&a, &b))
    }

    fn tree(&self) -> Option<Value> {
        serde_json::from_str(self.as_str()).ok()
    }

    fn fingerprint(&self) -> u64 {
        *self.0.fingerprint.get_or_init(|| self.tree().as_ref().map_or(0, hash_of))
    }

    /// Whether `found` is the value that is `wanted`, if any is.
    pub fn matches(wanted: Option<&Self>, found: Option<&Self>) -> bool {
        wanted.is_none_or(|wanted| found.is_some_and(|found| found.means(wanted)))
    }

    /// Reads an optional field in which `null` is a value like any other, not an absence.
    pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Self::deserialize(deserializer).map(Some)
    }

    /// Whether the JSON `text` nests more than `levels` arrays and objects.
    pub fn nests_deeper(text: &str, levels: usize) -> bool {
        let text = text.as_bytes();
        if text.len() <= 2 * levels || memchr::memchr2_iter(b'[', b'{', text).count() <= levels {
            return false;
        }
        let (mut depth, mut quoted) = (0_usize, false);
        let mut bytes = text.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => quoted = !quoted,
                b'\\' => drop(bytes.next()),
                b'[' | b'{' if !quoted => depth += 1,
                b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > levels {
                return true;
            }
        }
        false
    }
}

/// The same for any two values for which [`is_equal`] holds.
fn hash_of(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    match value {
        // Adding zero turns -0 into 0.
        Value::Number(number) => number.as_f64().map(|it| (it + 0.0).to_bits()).hash(&mut hasher),
        Value::Array(all) => Vec::from_iter(all.iter().map(hash_of)).hash(&mut hasher),
        Value::Object(all) => {
            BTreeMap::from_iter(all.iter().map(|(key, it)| (key, hash_of(it)))).hash(&mut hasher);
        }
        plain => (plain.as_bool(), plain.as_str()).hash(&mut hasher),
    }
    hasher.finish()
}

fn is_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b)))
        }
        _ => a == b,
    }
}

impl From<Box<RawValue>> for Json {
    fn from(raw: Box<RawValue>) -> Self {
        Self(Arc::new(Body { raw, fingerprint: OnceLock::new() }))
    }
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_tells_values_apart_and_not_their_spellings() {
        let json = |text: &str| text.parse::<Json>().unwrap();
        let one = json(r#"{"a":[2,0],"b":"x"}"#);
        assert!(one.means(&json(r#"{ "b": "\u0078", "a": [2.0, -0.0] }"#)));
        for other in [r#"{"a":[0,2],"b":"x"}"#, r#"{"a":[2,0],"b":"y"}"#, "1e999"] {
            assert_ne!(one.fingerprint(), json(other).fingerprint(), "{other}");
        }
        // These two are one double, and so have one fingerprint.
        assert!(!json("9007199254740992").means(&json("9007199254740993")));
    }

    #[test]
    fn depth_ignores_brackets_in_strings() {
        assert!(!Json::nests_deeper(r#"[["[[[\"[[["],[],[]]"#, 2));
        assert!(Json::nests_deeper(r#"["\\",[[]]]"#, 2));
    }
}
