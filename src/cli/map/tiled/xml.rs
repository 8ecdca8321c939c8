//! TMX, TSX and TX files as a tree.

use anyhow::{Context, bail};
use quick_xml::encoding::DecodingReader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::element::{Budget, Element, deeper};

type Source<'a> = Reader<DecodingReader<&'a [u8]>>;

pub fn parse(file: &[u8], elements: &mut Budget) -> anyhow::Result<Element> {
    let mut reader = Reader::from_reader(DecodingReader::new(file));
    reader.config_mut().expand_empty_elements = true;
    root(&mut reader, elements).with_context(|| {
        let read = file.iter().take(reader.buffer_position() as usize);
        format!("line {}", 1 + read.filter(|byte| **byte == b'\n').count())
    })
}

fn root(reader: &mut Source, elements: &mut Budget) -> anyhow::Result<Element> {
    let (mut open, mut buffer) = (vec![Element::default()], Vec::new());
    loop {
        buffer.clear();
        let is_first = reader.buffer_position() == 0;
        let event = reader.read_event_into(&mut buffer)?;
        let depth = open.len() - 1;
        match event {
            Event::Decl(declaration) if is_first => {
                if let Some(encoding) = declaration.encoder() {
                    reader.get_mut().set_encoding(encoding);
                }
            }
            // A layer in the oldest encoding has an element for each tile. Those become the text of
            // the CSV encoding, which takes a hundredth of the memory.
            Event::Start(tile) if is_tile_of(&open[depth], &tile) => {
                let gid = tile.try_get_attribute("gid")?;
                open[depth].text += gid.as_ref().map_or("0", |gid| &gid.value);
                open[depth].text.push(',');
                reader.read_to_end_into(tile.name(), &mut Vec::new())?;
            }
            Event::Start(start) => {
                deeper(depth)?;
                open.push(opened(&start, elements)?);
            }
            Event::End(_) => {
                let closed = open.pop().unwrap_or_default();
                let [_, .., parent] = &mut open[..] else { return Ok(closed) };
                parent.children.push(closed);
            }
            Event::Text(text) => open[depth].text += &text.xml10_content(),
            Event::CData(text) => open[depth].text += &text.xml10_content(),
            Event::GeneralRef(name) => open[depth].text += &unescape(&format!("&{};", &*name))?,
            Event::Eof => bail!("the file is cut off, or is not from Tiled; save it again"),
            _ => {}
        }
    }
}

fn is_tile_of(parent: &Element, start: &BytesStart) -> bool {
    start.name().0 == "tile" && matches!(parent.tag.as_str(), "data" | "chunk")
}

fn opened(start: &BytesStart, elements: &mut Budget) -> anyhow::Result<Element> {
    elements.spend(1)?;
    let mut element = Element::new(start.local_name().into_inner());
    for attribute in start.attributes() {
        elements.spend(1)?;
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        element = element.with(attribute.key.0, value);
    }
    Ok(element)
}
