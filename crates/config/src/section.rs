//! Reads one TOML table strictly: an unknown setting is an error, and every error has its line.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use toml_edit::{Item, TableLike, TomlError, Value};

use super::Problem;

/// The settings that one kind of table takes.
pub(super) struct Schema {
    /// Where such a table is, to follow "unknown setting" or "belongs".
    pub place: &'static str,
    pub settings: &'static [&'static str],
}

/// The text of the file, for turning offsets into lines.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    /// Every kind of table, so that a setting in the wrong one can be sent to the right one.
    pub schemas: &'static [Schema],
}

impl Source<'_> {
    pub fn line(self, span: Option<Range<usize>>) -> usize {
        let before = self.text.bytes().take(span.map_or(0, |span| span.start));
        1 + before.filter(|&byte| byte == b'\n').count()
    }

    pub fn not_toml(self, error: &TomlError) -> Problem {
        let number = self.line(error.span());
        let line = self.text.lines().nth(number - 1).unwrap_or_default();
        let code = line.split('#').next().unwrap_or_default();
        // Web pages and word processors put in quotes and spaces that only look like plain ones.
        let looks_plain = |c: &char| !c.is_ascii() && !c.is_alphanumeric();
        let remedy = if error.message().contains("duplicate") {
            "keep one of the two; each node starts with its own line `[[peer]]`".into()
        } else if let Some(stray) = code.chars().find(looks_plain) {
            let stray = u32::from(stray);
            format!("the line has a U+{stray:04X}: retype it with plain spaces and straight quotes")
        } else {
            "a line is `setting = \"value\"` with its quotes, a [table] or a # comment".into()
        };
        Problem::new(format!("not valid TOML: {}", error.message()), remedy).on_line(number)
    }
}

type Parse<T> = fn(&str) -> Result<T, Problem>;

pub(super) struct Section<'a> {
    source: Source<'a>,
    table: &'a dyn TableLike,
    span: Option<Range<usize>>,
}

impl<'a> Section<'a> {
    pub fn open(
        source: Source<'a>,
        table: &'a dyn TableLike,
        span: Option<Range<usize>>,
        schema: &Schema,
    ) -> Result<Self, Problem> {
        let section = Self { source, table, span };
        let mut names = table.iter().map(|(name, _)| name);
        match names.find(|name| !schema.settings.contains(name)) {
            Some(name) => Err(section.unknown(name, schema)),
            None => Ok(section),
        }
    }

    fn unknown(&self, name: &str, schema: &Schema) -> Problem {
        let lower = name.to_lowercase();
        let likeness = |known: &str| strsim::jaro_winkler(&lower, known);
        let known = schema.settings.iter();
        let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let mut schemas = self.source.schemas.iter();
        let home = schemas.find(|other| other.settings.contains(&name));
        // A name that is valid in another table must be a closer match to be reported as a typo.
        let least = if home.is_some() { 0.8 } else { 0.7 };
        let remedy = match (home, nearest.filter(|known| likeness(known) >= least)) {
            (Some(home), Some(near)) => {
                format!("write `{near}`, or move it: it goes {}", home.place)
            }
            (Some(home), None) => format!("move it: it goes {}", home.place),
            (None, Some(near)) => format!("did you mean `{near}`?"),
            (None, None) => format!("remove it, or use one of: {}", schema.settings.join(", ")),
        };
        let cause = format!("unknown setting `{}` {}", name.escape_debug(), schema.place);
        Problem::new(cause, remedy).on_line(self.line_of(name))
    }

    /// The line of a setting or, if that is absent, of this table.
    pub fn line_of(&self, name: &str) -> usize {
        let span = self.table.key(name).and_then(|key| key.span());
        self.source.line(span.or(self.span.clone()))
    }

    pub fn missing(&self, name: &str, example: &str) -> Problem {
        let remedy = format!("add `{name} = {example:?}` to this table");
        Problem::new(format!("`{name}` is missing"), remedy).on_line(self.line_of(name))
    }

    /// A setting whose value is one text. `example` shows the reader what to write.
    pub fn get<T>(&self, name: &str, example: &str, parse: Parse<T>) -> Result<Option<T>, Problem> {
        let item = self.table.get(name);
        item.map(|item| {
            read(name, item.as_str(), item.type_name(), example, parse)
                .map_err(|problem| problem.on_line(self.line_of(name)))
        })
        .transpose()
    }

    pub fn need<T>(&self, name: &str, example: &str, parse: Parse<T>) -> Result<T, Problem> {
        self.get(name, example, parse)?.ok_or_else(|| self.missing(name, example))
    }

    /// A setting whose value is a text or a list of texts.
    pub fn list<T>(&self, name: &str, example: &str, parse: Parse<T>) -> Result<Vec<T>, Problem> {
        let Some(list) = self.table.get(name).and_then(Item::as_array) else {
            return self.get(name, example, parse).map(Vec::from_iter);
        };
        let one = |value: &Value| {
            read(name, value.as_str(), value.type_name(), example, parse)
                .map_err(|problem| problem.on_line(self.source.line(value.span())))
        };
        list.iter().map(one).collect()
    }

    pub fn is_list(&self, name: &str) -> bool {
        self.table.get(name).is_some_and(Item::is_array)
    }

    pub fn is_table(&self, name: &str) -> bool {
        self.table.get(name).is_some_and(Item::is_table_like)
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>, Problem> {
        let bad = || {
            Problem::new(format!("bad `{name}`"), "write true or false, without quotes")
                .on_line(self.line_of(name))
        };
        self.table.get(name).map(|item| item.as_bool().ok_or_else(bad)).transpose()
    }

    pub fn whole_number(
        &self,
        name: &str,
        range: RangeInclusive<usize>,
    ) -> Result<Option<usize>, Problem> {
        let Some(item) = self.table.get(name) else {
            return Ok(None);
        };
        let number = item.as_integer().and_then(|number| usize::try_from(number).ok());
        number.filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
            let (least, most) = range.into_inner();
            let remedy = format!("write a whole number from {least} to {most}, without quotes");
            Problem::new(format!("bad `{name}`"), remedy).on_line(self.line_of(name))
        })
    }

    /// A table of texts, under names that the user chooses.
    pub fn texts<T>(
        &self,
        name: &str,
        key: Parse<String>,
        value: Parse<T>,
    ) -> Result<BTreeMap<String, T>, Problem> {
        let Some(item) = self.table.get(name) else {
            return Ok(BTreeMap::new());
        };
        let Some(table) = item.as_table_like() else {
            let remedy = format!("write it as `{name} = {{ NAME = \"text\" }}`");
            return Err(wrong_type(name, item.type_name(), remedy).on_line(self.line_of(name)));
        };
        let inner = Self { source: self.source, table, span: item.span() };
        let entry = |written| {
            let key = key(written).map_err(|problem| problem.on_line(inner.line_of(written)))?;
            Ok((key, inner.need(written, "text", value)?))
        };
        table.iter().map(|(written, _)| entry(written)).collect()
    }

    pub fn table(&self, name: &str, schema: &Schema) -> Result<Option<Self>, Problem> {
        let Some((key, item)) = self.table.get_key_value(name) else {
            return Ok(None);
        };
        let Some(table) = item.as_table_like() else {
            let remedy = format!("write it as one table, of: {}", schema.settings.join(", "));
            return Err(wrong_type(name, item.type_name(), remedy).on_line(self.line_of(name)));
        };
        Self::open(self.source, table, key.span(), schema).map(Some)
    }

    /// The tables that are headed `[[name]]`.
    pub fn tables(&self, name: &str, schema: &Schema) -> Result<Vec<Self>, Problem> {
        match self.table.get(name) {
            None => Ok(Vec::new()),
            Some(Item::ArrayOfTables(tables)) => tables
                .iter()
                .map(|table| Self::open(self.source, table, table.span(), schema))
                .collect(),
            Some(item) => {
                let remedy = format!("start each one with a line `[[{name}]]`, in two brackets");
                Err(wrong_type(name, item.type_name(), remedy).on_line(self.line_of(name)))
            }
        }
    }
}

fn read<T>(
    name: &str,
    text: Option<&str>,
    found: &str,
    example: &str,
    parse: Parse<T>,
) -> Result<T, Problem> {
    let remedy = || format!("write text in quotes, such as `{name} = {example:?}`");
    let text = text.ok_or_else(|| wrong_type(name, found, remedy()))?;
    parse(text)
        .map_err(|problem| Problem { cause: format!("bad `{name}`: {}", problem.cause), ..problem })
}

fn wrong_type(name: &str, found: &str, remedy: String) -> Problem {
    Problem::new(format!("`{name}` has the wrong type, {found}"), remedy)
}
