//! The one tree that both of Tiled's formats are read into. It has the shape and the names of TMX.
//!
//! As in Tiled, an attribute that is missing or is no number counts as empty or zero.

use anyhow::ensure;

use crate::model::limits::{Limit, named};

#[derive(Debug, Default)]
pub struct Element {
    pub tag: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub text: String,
}

impl Element {
    pub fn new(tag: &str) -> Self {
        Self { tag: tag.into(), ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.attributes.push((name.into(), value.into()));
        self
    }

    pub fn get(&self, name: &str) -> &str {
        self.attributes.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    pub fn optional(&self, name: &str) -> Option<f64> {
        number(self.get(name))
    }

    pub fn number(&self, name: &str) -> f64 {
        self.optional(name).unwrap_or(0.0)
    }

    /// An id, a count or a size in tiles.
    pub fn whole(&self, name: &str) -> u32 {
        self.number(name) as u32
    }

    pub fn pair(&self, names: [&str; 2]) -> [f64; 2] {
        names.map(|name| self.number(name))
    }

    /// The class of a tile or an object, which only Tiled 1.9 saves under that name.
    pub fn class(&self) -> &str {
        if self.get("class").is_empty() { self.get("type") } else { self.get("class") }
    }

    pub fn all<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn child(&self, tag: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.tag == tag)
    }
}

pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// What is left of a limit that holds for a map and all the files that it names together.
pub struct Budget {
    limit: Limit,
    left: usize,
}

impl Budget {
    pub fn new(limit: Limit) -> Self {
        Self { limit, left: limit.value }
    }

    pub fn spend(&mut self, amount: usize) -> anyhow::Result<()> {
        ensure!(amount <= self.left, "it is past the limit {}; split the map", self.limit);
        self.left -= amount;
        Ok(())
    }
}

/// Returns `depth` plus one, or fails at the limit. Every recursion that a file can cause calls
/// this first.
pub fn deeper(depth: usize) -> anyhow::Result<usize> {
    let limit = named::TILED_DEPTH;
    let cause = "something in it contains itself, or is nested past";
    ensure!(depth < limit.value, "{cause} {limit}; flatten it");
    Ok(depth + 1)
}
