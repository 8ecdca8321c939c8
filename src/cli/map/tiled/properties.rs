//! Custom properties as JSON, with the defaults that a project's classes give them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::element::{Budget, Element, deeper, number};
use crate::model::limits::named;

pub type Properties = serde_json::Map<String, Value>;

/// About what a property takes in memory, beside its texts.
const OVERHEAD_BYTES: usize = 64;

pub struct Classes<'a> {
    by_name: BTreeMap<&'a str, &'a Element>,
    /// Classes within classes can make much of little.
    bytes: Budget,
}

impl<'a> Classes<'a> {
    pub fn of(project: Option<&'a Element>) -> Self {
        let classes = project.into_iter().flat_map(|project| project.all("class"));
        let by_name = classes.map(|class| (class.get("name"), class)).collect();
        Self { by_name, bytes: Budget::new(named::IMPORT_BYTES) }
    }

    /// The properties that `owner` sets itself.
    pub fn own(&mut self, owner: &Element) -> anyhow::Result<Properties> {
        self.members(owner, 0)
    }

    /// What `class` gives to a `user`, which is a tile or an object.
    pub fn defaults(&mut self, class: &str, user: &str) -> anyhow::Result<Properties> {
        let applies = |class: &&Element| class.all("useAs").any(|listed| listed.text == user);
        match self.by_name.get(class).copied().filter(applies) {
            Some(class) => self.members(class, 0),
            None => Ok(Properties::new()),
        }
    }

    fn members(&mut self, owner: &Element, depth: usize) -> anyhow::Result<Properties> {
        let properties = owner.all("properties").flat_map(|list| list.all("property"));
        properties.map(|it| Ok((it.get("name").into(), self.value(it, depth)?))).collect()
    }

    fn value(&mut self, property: &Element, depth: usize) -> anyhow::Result<Value> {
        let depth = deeper(depth)?;
        let text = match property.get("value") {
            "" if !property.text.trim().is_empty() => &property.text,
            value => value,
        };
        self.bytes.spend(OVERHEAD_BYTES + property.get("name").len() + text.len())?;
        Ok(match property.get("type") {
            "class" => {
                let class = self.by_name.get(property.get("propertytype")).copied();
                let defaults = class.map(|class| self.members(class, depth)).transpose()?;
                let mut value = defaults.unwrap_or_default().into();
                overlay(&mut value, self.members(property, depth)?.into());
                value
            }
            "list" => {
                let items = property.all("item").map(|item| self.value(item, depth));
                items.collect::<anyhow::Result<_>>()?
            }
            "bool" => (!matches!(text.to_ascii_lowercase().as_str(), "" | "0" | "false")).into(),
            // By way of its digits, so that a whole number stays one.
            "int" | "float" | "object" => number(if text.is_empty() { "0" } else { text })
                .and_then(|number| number.to_string().parse().ok())
                .unwrap_or_else(|| text.into()),
            "color" => match text.trim_start_matches('#').to_ascii_lowercase() {
                opaque if opaque.len() == 6 => format!("#ff{opaque}").into(),
                digits if digits.len() == 8 => format!("#{digits}").into(),
                _ => text.into(),
            },
            _ => text.into(),
        })
    }
}

/// A value of a class holds only the members that differ from the defaults, at every level.
fn overlay(base: &mut Value, own: Value) {
    match (base, own) {
        (Value::Object(base), Value::Object(own)) => {
            for (name, value) in own {
                overlay(base.entry(name).or_insert(Value::Null), value);
            }
        }
        (base, own) => *base = own,
    }
}
