//! Tiled's JSON files as the tree that their TMX would give, in the forms before and since Tiled 1.2.
//!
//! Values stay text until they are needed, so a layer's tiles are never a list in memory.

use std::collections::BTreeMap;

use anyhow::Context;
use serde_json::value::RawValue;

use super::element::{Budget, Element, deeper};

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// `tag` is what the file should hold, since old files do not say.
pub fn parse(text: &str, tag: &str, elements: &mut Budget) -> anyhow::Result<Element> {
    let fields = serde_json::from_str(text).context("it is not JSON as Tiled saves it")?;
    Converter { elements }.element(tag, &fields, 0)
}

struct Converter<'a> {
    elements: &'a mut Budget,
}

impl Converter<'_> {
    fn element(&mut self, tag: &str, fields: &Fields, depth: usize) -> anyhow::Result<Element> {
        let depth = deeper(depth)?;
        self.elements.spend(1 + fields.len())?;
        let mut element = Element::new(tag);
        for (key, value) in fields {
            let children = &mut element.children;
            match (key.as_str(), first(value)) {
                ("layers" | "tilesets" | "objects" | "tiles" | "chunks" | "propertyTypes", '[') => {
                    for item in items(value) {
                        let item = object(item);
                        children.push(self.element(&tag_of(key, &item), &item, depth)?);
                    }
                }
                ("tileset" | "object" | "tileoffset" | "objectgroup" | "text", '{') => {
                    children.push(self.element(key, &object(value), depth)?);
                }
                ("tiles", '{') => {
                    for (id, tile) in object(value) {
                        children.push(self.element("tile", &object(tile), depth)?.with("id", id));
                    }
                }
                ("tileproperties", '{') => {
                    let types = fields.get("tilepropertytypes").map(|types| object(types));
                    for (id, values) in object(value) {
                        let types = types.as_ref().and_then(|types| types.get(&id).copied());
                        let mut tile = Element::new("tile").with("id", id);
                        tile.children.push(self.properties(values, types, depth)?);
                        children.push(tile);
                    }
                }
                ("properties" | "members", _) => {
                    let types = fields.get("propertytypes").copied();
                    children.push(self.properties(value, types, depth)?);
                }
                ("folders" | "useAs", '[') => {
                    for item in items(value) {
                        self.elements.spend(1)?;
                        children.push(Element { text: scalar(item), ..Element::new(key) });
                    }
                }
                ("polygon" | "polyline", '[') => {
                    let points = items(value).into_iter().map(object);
                    let points = points.map(|at| format!("{},{} ", get(&at, "x"), get(&at, "y")));
                    children.push(Element::new(key).with("points", String::from_iter(points)));
                }
                ("point" | "ellipse" | "capsule", 't') => children.push(Element::new(key)),
                ("image", '"') => children.push(
                    Element::new(key)
                        .with("source", scalar(value))
                        .with("width", get(fields, "imagewidth"))
                        .with("height", get(fields, "imageheight")),
                ),
                ("data", '[') => element.text = value.get().trim_matches(['[', ']']).into(),
                ("data", _) => element.text = scalar(value),
                (_, '[' | '{') => {}
                _ => element.attributes.push((key.clone(), scalar(value))),
            }
        }
        if tag == "layer" {
            gather_data(&mut element);
        }
        Ok(element)
    }

    /// A list of properties, or an object of values. Old files have the `types` of those apart.
    fn properties(
        &mut self,
        values: &RawValue,
        types: Option<&RawValue>,
        depth: usize,
    ) -> anyhow::Result<Element> {
        self.elements.spend(1)?;
        let (mut properties, types) = (Element::new("properties"), types.map(object));
        for item in items(values) {
            properties.children.push(self.described("property", &object(item), depth)?);
        }
        for (name, value) in object(values) {
            let kind = types.as_ref().map(|types| get(types, &name)).unwrap_or_default();
            let property = self.value("property", &kind, value, depth)?;
            properties.children.push(property.with("name", name));
        }
        Ok(properties)
    }

    /// A value that comes with its type.
    fn described(&mut self, tag: &str, fields: &Fields, depth: usize) -> anyhow::Result<Element> {
        let value = fields.get("value").copied().unwrap_or(RawValue::NULL);
        // A project spells this with a capital, and a map without.
        let class = get(fields, "propertytype") + &get(fields, "propertyType");
        let element = self.value(tag, &get(fields, "type"), value, depth)?;
        Ok(element.with("name", get(fields, "name")).with("propertytype", class))
    }

    fn value(
        &mut self,
        tag: &str,
        kind: &str,
        value: &RawValue,
        depth: usize,
    ) -> anyhow::Result<Element> {
        let depth = deeper(depth)?;
        self.elements.spend(4)?;
        let mut element = Element::new(tag);
        let kind = match first(value) {
            '{' => {
                element.children.push(self.properties(value, None, depth)?);
                "class"
            }
            '[' => {
                for item in items(value) {
                    element.children.push(match object(item) {
                        item if item.contains_key("value") => {
                            self.described("item", &item, depth)?
                        }
                        _ => self.value("item", "", item, depth)?,
                    });
                }
                "list"
            }
            _ if !kind.is_empty() => kind,
            't' | 'f' => "bool",
            '-' | '0'..='9' => "float",
            _ => "string",
        };
        Ok(element.with("type", kind).with("value", scalar(value)))
    }
}

fn tag_of(list: &str, item: &Fields) -> String {
    match list {
        "layers" | "propertyTypes" => get(item, "type").replace("tilelayer", "layer"),
        _ => list.trim_end_matches('s').into(),
    }
}

/// Moves a layer's tiles and chunks into a `data` element, where TMX has them.
fn gather_data(layer: &mut Element) {
    let encoding = if layer.get("encoding").is_empty() { "csv" } else { layer.get("encoding") };
    let data = Element::new("data").with("encoding", encoding);
    let mut data = data.with("compression", layer.get("compression"));
    let whole = Element { text: std::mem::take(&mut layer.text), ..Element::new("chunk") };
    let bounds = [("x", "startx"), ("y", "starty"), ("width", "width"), ("height", "height")];
    data.children.push(bounds.iter().fold(whole, |all, (to, from)| all.with(to, layer.get(from))));
    data.children.extend(layer.children.extract_if(.., |child| child.tag == "chunk"));
    layer.children.push(data);
}

fn first(value: &RawValue) -> char {
    value.get().chars().next().unwrap_or_default()
}

/// Empty for any other kind of value, which is how Tiled reads it too.
fn object(value: &RawValue) -> Fields<'_> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

fn items(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

fn scalar(value: &RawValue) -> String {
    match first(value) {
        '"' => serde_json::from_str(value.get()).unwrap_or_default(),
        '[' | '{' | 'n' => String::new(),
        _ => value.get().into(),
    }
}

fn get(fields: &Fields, key: &str) -> String {
    fields.get(key).map(|value| scalar(value)).unwrap_or_default()
}
