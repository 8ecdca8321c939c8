//! The rows of a CSV file as people type it.
//!
//! The `csv` crate reads on past a quotation that is never closed, and takes one after a space for
//! plain text. Both would lose or garble cells without a word, so rows are split here.

use std::borrow::Cow;

use anyhow::{Context, bail};

pub struct Field<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

pub struct Rows<'a> {
    rest: &'a str,
    separator: char,
    number: usize,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, separator: char) -> Self {
        Self { rest: text, separator, number: 0 }
    }

    /// The number of the last row read, as a spreadsheet counts: a line break in quotes starts no
    /// row.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// Reads the next row into `fields`, or returns false at the end. After a fault, the next row is
    /// the next line.
    pub fn read(&mut self, fields: &mut Vec<Field<'a>>) -> anyhow::Result<bool> {
        fields.clear();
        if self.rest.is_empty() {
            return Ok(false);
        }
        self.number += 1;
        // Files that were joined have a byte-order mark in the middle, too.
        self.rest = self.rest.trim_start_matches('\u{feff}');
        let read = self.read_fields(fields);
        let end = &self.rest[self.rest.find(['\r', '\n']).unwrap_or(self.rest.len())..];
        self.rest = end.strip_prefix("\r\n").or_else(|| end.get(1..)).unwrap_or_default();
        read.with_context(|| format!("row {}, column {}", self.number, fields.len() + 1))?;
        Ok(true)
    }

    fn read_fields(&mut self, fields: &mut Vec<Field<'a>>) -> anyhow::Result<()> {
        loop {
            fields.push(self.field()?);
            match self.rest.strip_prefix(self.separator) {
                Some(rest) => self.rest = rest,
                None => return Ok(()),
            }
        }
    }

    fn field(&mut self) -> anyhow::Result<Field<'a>> {
        let ends = [self.separator, '\r', '\n'];
        let is_padding = |c: char| c.is_whitespace() && !ends.contains(&c);
        let Some(inside) = self.rest.trim_start_matches(is_padding).strip_prefix('"') else {
            let text;
            (text, self.rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
            return Ok(Field { text: text.into(), is_quoted: false });
        };
        let mut length = 0;
        let after = loop {
            length += inside[length..].find('"').context(UNCLOSED)?;
            match &inside[length + 1..] {
                doubled if doubled.starts_with('"') => length += 2,
                after => break after.trim_start_matches(is_padding),
            }
        };
        let text = &inside[..length];
        match after.chars().next() {
            Some(next) if !ends.contains(&next) && text.contains(['\r', '\n']) => bail!(UNCLOSED),
            Some(next) if !ends.contains(&next) => bail!(
                "the text goes on after its closing quotation mark; put all of it in quotation \
                 marks, and double each one that is part of it"
            ),
            _ => self.rest = after,
        }
        let text = if text.contains('"') { text.replace("\"\"", "\"").into() } else { text.into() };
        Ok(Field { text, is_quoted: true })
    }
}

pub const UNCLOSED: &str = "a quotation opens here and is not closed; add its closing mark";
