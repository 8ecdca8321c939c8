//! The figures of all runs, printed as a Markdown table: the median, then the least and the most.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

/// Measured times, in rising order.
pub struct Delays(pub Vec<Duration>);

impl Delays {
    /// Times `step`, again and again until `time` has passed.
    pub fn of(time: Duration, mut step: impl FnMut()) -> Self {
        let start = Instant::now();
        let starts = std::iter::repeat_with(Instant::now).take_while(|now| *now - start < time);
        Self::from_iter(starts.map(|now| {
            step();
            now.elapsed()
        }))
    }

    pub fn micros(&self, quantile: f64) -> f64 {
        let delay = self.0.get((self.0.len() as f64 * quantile) as usize).or(self.0.last());
        delay.map_or(f64::NAN, |delay| delay.as_secs_f64() * 1e6)
    }
}

impl FromIterator<Duration> for Delays {
    fn from_iter<I: IntoIterator<Item = Duration>>(delays: I) -> Self {
        let mut delays = Vec::from_iter(delays);
        delays.sort_unstable();
        Self(delays)
    }
}

/// A row whose label begins with "…" belongs to the last one that does not: that, and its own label.
type Row = (String, String);

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    contenders: Vec<&'static str>,
    cells: HashMap<(Row, &'static str), Vec<f64>>,
}

impl Table {
    pub fn column(&mut self, contender: &'static str) -> Column<'_> {
        if !self.contenders.contains(&contender) {
            self.contenders.push(contender);
        }
        let table = self;
        Column { table, contender, heading: String::new() }
    }

    /// Of the first row with this label.
    pub fn median(&self, label: &str, contender: &'static str) -> Option<f64> {
        let row = self.rows.iter().find(|row| row.1 == label)?;
        let figures = self.cells.get(&(row.clone(), contender))?;
        Some(figures[figures.len() / 2])
    }
}

pub struct Column<'a> {
    table: &'a mut Table,
    contender: &'static str,
    heading: String,
}

impl Column<'_> {
    pub fn add(&mut self, label: impl Into<String>, figure: f64) {
        let label = label.into();
        if !label.starts_with('…') {
            self.heading.clone_from(&label);
        }
        let row = (self.heading.clone(), label);
        if !self.table.rows.contains(&row) {
            self.table.rows.push(row.clone());
        }
        let figures = self.table.cells.entry((row, self.contender)).or_default();
        figures.push(figure);
        figures.sort_by(f64::total_cmp);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(f, "| measure | {} |", self.contenders.join(" | "))?;
        writeln!(f, "|---|{}", "---|".repeat(self.contenders.len()))?;
        for row in &self.rows {
            write!(f, "| {} |", row.1)?;
            for contender in &self.contenders {
                if let Some(figures) = self.cells.get(&(row.clone(), contender)) {
                    let [median, least, most] =
                        [figures.len() / 2, 0, figures.len() - 1].map(|at| figures[at]);
                    let digits = usize::from(median < 100.0) + usize::from(median < 10.0);
                    write!(f, " {median:.digits$}")?;
                    if least < most {
                        write!(f, " ({least:.digits$} to {most:.digits$})")?;
                    }
                }
                write!(f, " |")?;
            }
            writeln!(f)?;
        }
        writeln!(f)
    }
}
