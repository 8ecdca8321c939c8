//! `zonemesh audit`. The vault does an audit in steps, and this asks for one after the other.

use std::ops::Not;
use std::path::Path;

use anyhow::ensure;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Args, paragraphs, times};
use crate::cli::operator;
use crate::cli::output::{counted, plain, spinner, table};
use crate::model::UnixMs;
use crate::wire::support::{Audited, Checked, CurrencyTotal, Gain};

#[derive(clap::Args, Clone, Copy, Serialize)]
pub struct Audit {
    /// The start of the period of the gains, such as 7d ago [default: a day before its end]
    #[arg(long, value_name = "TIME", value_parser = times::past)]
    since: Option<UnixMs>,
    /// Its end [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::past)]
    until: Option<UnixMs>,
    /// Take what is found as right, and count each difference as made or destroyed
    #[arg(long)]
    #[serde(skip_serializing_if = "Not::not")]
    accept: bool,
    #[arg(skip)]
    after: Option<u64>,
}

pub fn run(config: &Path, args: &Args<Audit>) -> anyhow::Result<()> {
    let (reply, findings) = operator::session_of(config, args.fields.accept, async |node, _| {
        let (mut d, progress) = (args.fields, spinner());
        loop {
            let reply: Box<RawValue> = operator::ask_on(&node, "audit", d).await?;
            let Audited { next, checked, findings, .. } = serde_json::from_str(reply.get())?;
            if next.is_none() {
                return Ok((reply, findings.len() as u64));
            }
            progress.set_message(format!("checked {}", owners(checked)));
            d.after = next;
        }
    })?;
    let printed = args.print(&reply, as_text);
    let accepted = if args.fields.accept { "; audit again to see what remains" } else { "" };
    ensure!(findings == 0, "the audit has {}{accepted}", counted(findings, "finding"));
    printed
}

fn owners(Checked { players, containers, shops, offers, items, .. }: Checked) -> String {
    let owners =
        [(players, "player"), (containers, "container"), (shops, "shop"), (offers, "offer")];
    let [players, containers, shops, offers] = owners.map(|(count, noun)| counted(count, noun));
    format!("{players}, {containers}, {shops} and {offers}, with {}", counted(items, "item"))
}

fn as_text(_: &Audit, Audited { checked, findings, totals, gains, .. }: Audited) -> String {
    let sums = table(["CURRENCY", "MADE", "DESTROYED", "FOUND"], totals.iter().map(total_row));
    let leaders = table(["GAINED MOST", "PLAYER", "NAME", "FROM"], gains.iter().map(gain_row));
    let listed = String::from_iter(findings.iter().map(|it| format!("\n- {}", plain(it))));
    let copies = match checked.copies {
        0 | 1 => String::new(),
        copies => format!(" Compared {copies} copies of the vault."),
    };
    paragraphs([
        Some(format!("Checked {}.{copies}", owners(checked))),
        (!totals.is_empty()).then_some(sums),
        (!gains.is_empty()).then_some(leaders),
        Some(if findings.is_empty() {
            "Nothing is wrong.".into()
        } else {
            format!("Findings:{listed}")
        }),
    ])
}

fn total_row(CurrencyTotal { currency, made, destroyed, found }: &CurrencyTotal) -> [String; 4] {
    [currency.as_str().into(), made.to_string(), destroyed.to_string(), found.to_string()]
}

fn gain_row(Gain { currency, player, name, amount, reasons }: &Gain) -> [String; 4] {
    let reasons = reasons.iter().map(|part| format!("{} ({})", part.reason, part.amount));
    [
        format!("{amount} {}", currency.as_str()),
        player.as_str().into(),
        name.as_ref().map(|name| name.as_str().into()).unwrap_or_default(),
        Vec::from_iter(reasons).join(", "),
    ]
}
