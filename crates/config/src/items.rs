//! Reading the catalogue that `items` names. The rules of a good one are the game's; this finds the
//! line of what is wrong.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use toml::Spanned;

use super::section::Source;
use super::{ConfigError, Problem, unreadable, without_bom};
use crate::game::inventory::{Avatar, Catalogue, Currency, Entries, Event, Fee, Kind, Stock};
use crate::model::Name;

type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    default_avatar: Option<Spanned<Name>>,
    avatar: Table<Avatar>,
    item: Table<Kind>,
    event: Table<Event>,
    currency: Table<Currency>,
    shop: Table<Stock>,
    market: Table<Fee>,
}

pub fn read(path: &Path) -> Result<Catalogue, ConfigError> {
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Problem {
            remedy: "put the catalogue there, or correct `items` in peers.toml".into(),
            ..unreadable(&error)
        },
        _ => unreadable(&error),
    });
    text.and_then(|text| parse(&text)).map_err(|problem| problem.at(path))
}

pub fn parse(text: &str) -> Result<Catalogue, Problem> {
    let source = Source { text: without_bom(text), schemas: &[] };
    let file: File = toml::from_str(source.text).map_err(|error| {
        let remedy = "write it as in examples/items.toml, with plain spaces and straight quotes";
        Problem::new(error.message(), remedy).on_line(source.line(error.span()))
    })?;
    let mut lines = Lines { source, of: BTreeMap::new() };
    let entries = Entries {
        avatars: lines.name("avatar", file.avatar)?,
        kinds: lines.name("item", file.item)?,
        events: lines.name("event", file.event)?,
        currencies: lines.name("currency", file.currency)?,
        shops: lines.name("shop", file.shop)?,
        markets: lines.name("market", file.market)?,
    };
    let default = file.default_avatar.as_ref();
    Catalogue::new(default.map(Spanned::get_ref), entries).map_err(|flaw| {
        let span = flaw.entry.and_then(|entry| lines.of.get(&entry).cloned());
        let line = source.line(span.or(default.map(Spanned::span)));
        Problem::new(flaw.cause, flaw.remedy).on_line(line)
    })
}

/// Where each entry starts. Finding a line reads all above it, so that is done only for a fault.
struct Lines<'a> {
    source: Source<'a>,
    of: BTreeMap<(&'static str, Name), Range<usize>>,
}

impl Lines<'_> {
    /// TOML tells keys apart by their case, and names do not.
    fn name<T>(
        &mut self,
        table: &'static str,
        entries: Table<T>,
    ) -> Result<BTreeMap<Name, T>, Problem> {
        let (source, mut named) = (self.source, BTreeMap::new());
        for (key, entry) in entries {
            let line = || source.line(Some(key.span()));
            let name: Name = key.get_ref().parse().map_err(|rule| {
                Problem::new(format!("a bad name: {rule}"), "choose another").on_line(line())
            })?;
            if let Some(other) = self.of.insert((table, name.clone()), key.span()) {
                let other = source.line(Some(other));
                let cause = format!("the {table} {name} is on line {other} too");
                return Err(Problem::new(cause, "remove one, or rename it").on_line(line()));
            }
            named.insert(name, entry);
        }
        Ok(named)
    }
}
