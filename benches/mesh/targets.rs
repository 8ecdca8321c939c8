//! What zonemesh is meant to reach, and whether the medians of a run do.

use crate::setups::{DISTANCES, ELECTIONS};
use crate::table::Table;
use crate::{books, markets, records, scores};

enum Bound {
    AtLeast(f64),
    AtMost(f64),
}
use Bound::{AtLeast, AtMost};

/// A row, our column, the columns of which the best is the yardstick, and the bound on our figure
/// over theirs. With no yardstick, the bound is on the figure itself.
type Target = (&'static str, &'static str, &'static [&'static str], Bound);

const US: &str = "zonemesh";
const BROKERS: &[&str] = &["NATS", "Valkey"];

const TARGETS: &[Target] = &[
    ("handoffs a second, 256 at once", US, &["Valkey"], AtLeast(1.0)),
    ("handoffs a second, 256 at once", US, &["etcd"], AtLeast(5.0)),
    ("handoffs a second, one at a time", US, &["Valkey"], AtLeast(1.0)),
    ("handoff p99 under a chat flood over that without", US, &[], AtMost(2.0)),
    ("saves a second, 256 at once", US, &["Valkey"], AtLeast(1.0)),
    ("commits of a record a second, 256 at once", US, &["Valkey"], AtLeast(1.0)),
    ("commits of a player and a record a second, 256 at once", US, &["Valkey"], AtLeast(1.0)),
    ("commits of a record over saves", US, &[], AtLeast(0.5)),
    ("commits of a player and a record over saves", US, &[], AtLeast(0.5)),
    ("saves a second on one node, 256 at once", US, &["beside"], AtLeast(1.0)),
    ("handoffs a second on one node, 256 at once", US, &["beside"], AtLeast(1.0)),
    ("saves a second on one node, one at a time", US, &["beside"], AtLeast(1.0)),
    ("handoffs a second on one node, one at a time", US, &["beside"], AtLeast(1.0)),
    ("messages a second to 1 subscriber", US, &["Valkey"], AtLeast(1.5)),
    ("messages a second to 50 subscribers", US, BROKERS, AtLeast(2.3)),
    ("delay at 2,000 a second, p50 (µs)", US, BROKERS, AtMost(ABOUT_THE_SAME)),
    ("an idle node of three (MiB)", US, &[], AtMost(20.0)),
    ("bytes that three idle nodes write", US, &[], AtMost(0.0)),
    ("writes stop after the leader is killed (ms)", US, &["etcd"], AtMost(1.0)),
    (books::SAVE, US, &[], AtMost(15.0)),
    ("a rollout's freeze over a handoff's", US, &[], AtMost(ABOUT_THE_SAME)),
    (scores::RANK, "ten times", &["usual"], AtMost(1.5)),
    (records::LIST, "ten times", &["usual"], AtMost(1.5)),
    (markets::LIST, "ten times", &["usual"], AtMost(1.5)),
    (ELECTIONS, DISTANCES[0].0, &[], AtMost(0.0)),
    (ELECTIONS, DISTANCES[1].0, &[], AtMost(0.0)),
    (ELECTIONS, DISTANCES[2].0, &[], AtMost(0.0)),
];

const ABOUT_THE_SAME: f64 = 1.1;

/// A Markdown table of the targets that `table` has figures for, or nothing if there are none.
pub fn judge(table: &Table) -> String {
    let rows = String::from_iter(TARGETS.iter().filter_map(|target| verdict(table, target)));
    if rows.is_empty() {
        return rows;
    }
    format!("| measure | zonemesh | target | |\n|---|---|---|---|\n{rows}\n")
}

fn verdict(table: &Table, (row, column, others, bound): &Target) -> Option<String> {
    let ours = table.median(row, column)?;
    let theirs = others.iter().filter_map(|other| Some((table.median(row, other)?, *other)));
    let by_figure = |a: &(f64, &str), b: &(f64, &str)| a.0.total_cmp(&b.0);
    let best = match bound {
        AtLeast(_) => theirs.max_by(by_figure),
        AtMost(_) => theirs.min_by(by_figure),
    };
    let (figure, of) = match best {
        Some((theirs, name)) => (ours / theirs, format!(" × {name}")),
        None => others.is_empty().then(|| (ours, String::new()))?,
    };
    let (target, is_met) = match bound {
        AtLeast(least) => (format!("{least} or more"), figure >= *least),
        AtMost(most) => (format!("{most} or less"), figure <= *most),
    };
    let row = row.trim_start_matches("… ");
    let place = if *column == US { String::new() } else { format!(", at {column}") };
    let verdict = if is_met { "met" } else { "**missed**" };
    Some(format!("| {row}{place} | {figure:.2}{of} | {target} | {verdict} |\n"))
}
