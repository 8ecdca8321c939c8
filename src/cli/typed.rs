//! What the imports of files that people write by hand share. An unknown field is skipped with a
//! note, unless it looks like a typo for a known one.

use std::collections::BTreeSet;

use anstream::eprintln;

use super::output::plain;

/// More notes than these would bury the result.
const NOTES: usize = 20;

/// The one of the `missing` fields that `name` was probably meant to be.
pub fn meant<'a>(name: &str, missing: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let has_word = |field| name.split(|c: char| !c.is_alphabetic()).any(|word| word == field);
    missing.into_iter().find(|field| {
        // A word that differs in front is mostly another word, as `layer` is to `player`.
        let starts_alike = name.chars().next() == field.chars().next();
        let slips = if starts_alike && field.len() > 5 { 2 } else { 1 };
        let is_slip = name.len().abs_diff(field.len()) <= 2
            && (starts_alike || name.len() == field.len())
            && strsim::osa_distance(&name, field) <= slips;
        let is_cut = name.len() >= 3 && starts_alike && is_within(&name, field);
        is_slip || is_cut || name.starts_with(field) || has_word(*field)
    })
}

/// Whether the letters of `short` are in `long` in their order, as those of `img` are in `image`.
fn is_within(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    short.chars().all(|letter| letters.any(|other| other == letter))
}

/// What an import left out or decided. Each is said once.
#[derive(Default)]
pub struct Notes {
    lines: BTreeSet<String>,
    has_more: bool,
}

impl Notes {
    pub fn add(&mut self, line: String) {
        if self.lines.len() < NOTES {
            self.lines.insert(line);
        } else {
            self.has_more |= !self.lines.contains(&line);
        }
    }

    pub fn print(self) {
        let more = self.has_more.then(|| "and there is more of the kind".into());
        self.lines.into_iter().chain(more).for_each(|line| eprintln!("{}", plain(line)));
    }
}
