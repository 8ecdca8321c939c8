//! The fields of a cell from their texts, in a CSV file or a tile's properties.

use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};

use crate::game::map::{Cell, Factor, Flag, TypeId};
use crate::model::limits::named;

/// How a file writes its values.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// It comes from a place where 1.500 may be fifteen hundred.
    pub dot_may_group: bool,
}

/// Sets the field `name` from its text. A name that is no field's changes nothing.
pub fn set_field(cell: &mut Cell, name: &str, value: &str, style: Style) -> anyhow::Result<()> {
    match name {
        "type" => cell.kind = Some(type_id(value.trim())?),
        "name" => cell.name = Some(text(value)?),
        "desc" => cell.desc = Some(text(value)?),
        "image" => cell.image = Some(text(value)?),
        "monster" => cell.monster = Some(flag(value.trim())?),
        "player" => cell.player = Some(flag(value.trim())?),
        "item" => cell.item = Some(factor(value.trim(), style)?),
        "coin" => cell.coin = Some(factor(value.trim(), style)?),
        _ => {}
    }
    Ok(())
}

fn text(value: &str) -> anyhow::Result<Arc<str>> {
    let limit = named::TEXT_BYTES;
    ensure!(value.len() <= limit.value, "the text is longer than {limit}");
    Ok(value.into())
}

/// The start of a bad value, for a message.
pub fn quoted(value: &str) -> String {
    format!("{:?}", String::from_iter(value.chars().take(40)))
}

/// A number with a decimal point or comma. One that may as well have a thousands separator is refused.
fn number(value: &str, dot_may_group: bool) -> anyhow::Result<f64> {
    let marks: &[char] = if dot_may_group { &[',', '.'] } else { &[','] };
    if let Some((before, after)) = value.split_once(marks) {
        let may_group =
            after.len() == 3 && !matches!(before.trim_start_matches(['-', '−']), "" | "0");
        ensure!(
            !may_group,
            "{} may be in thousands or have decimals; write it with no thousands separator, or \
             with fewer or more than three decimals",
            quoted(value)
        );
    }
    // Some countries put a space between the thousands, and typeset text has a minus of its own.
    let groups = Vec::from_iter(value.split(char::is_whitespace));
    let is_group = |group: &&str| group.find([',', '.']).unwrap_or(group.len()) == 3;
    let digits = if groups[1..].iter().all(is_group) { &groups.concat() } else { value };
    let digits = digits.replace(',', ".").replace('−', "-");
    digits.parse().map_err(|_| anyhow!("{} is not a number", quoted(value)))
}

pub fn whole(value: &str) -> anyhow::Result<i64> {
    value.parse().or_else(|_| {
        // A spreadsheet shows a long number as 1.23457E+11, and saves it with its last digits lost.
        let number = number(value, true)?;
        let is_whole = number.fract() == 0.0 && !value.contains(['e', 'E']);
        ensure!(is_whole, "{} is not a whole number in plain digits", quoted(value));
        Ok(number as i64)
    })
}

fn type_id(value: &str) -> anyhow::Result<TypeId> {
    let out_of_range = || format!("{} is not a type from 0 to {}", quoted(value), TypeId::MAX);
    TypeId::try_from(whole(value)?).ok().with_context(out_of_range)
}

fn flag(value: &str) -> anyhow::Result<Flag> {
    let is = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(value));
    let is_set = is(["1", "1.0", "true", "yes"]);
    ensure!(is_set || is(["0", "0.0", "false", "no"]), "{} is neither 0 nor 1", quoted(value));
    Ok(Flag(is_set))
}

fn factor(value: &str, style: Style) -> anyhow::Result<Factor> {
    let factor = Factor::try_from(number(value, style.dot_may_group)?);
    factor.map_err(|_| anyhow!("{} is not a number from 0 up", quoted(value)))
}
