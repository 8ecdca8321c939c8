//! `[[queue]]`, and the passwords of its Cupid port.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::section::{Schema, Section};
use super::values::{folder, plain_name, timeout};
use super::{Config, ConfigError, PeersFile, Problem, address, beside, read_text};
use crate::model::limits::{MATCH_PLAYERS, QUEUES, named};
use crate::model::{MatchRules, NodeName, Queue, QueueName, Ready, Template, Token};

pub(super) const QUEUE: Schema = Schema {
    place: "in a [[queue]]",
    settings: &[
        "name",
        "template",
        "min",
        "max",
        "wait",
        "late_join",
        "timeout",
        "rating_spread",
        "rating_growth",
        "cupid",
    ],
};
pub(super) const CUPID: Schema =
    Schema { place: "in a queue's cupid table", settings: &["listen", "password_file"] };

const MIN: usize = 2;
const WAIT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(600);
const RATING_SPREAD: u32 = 100;
const RATING_GROWTH: u32 = 50;

/// A `[[queue]]` as it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueTable {
    pub queue: Queue,
    /// The address, and the file of passwords.
    pub(super) cupid: Option<(SocketAddr, PathBuf)>,
}

/// A Cupid port that this node opens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cupid {
    pub queue: Queue,
    pub listen: SocketAddr,
    pub passwords: Vec<Token>,
}

pub(super) fn read_all(top: &Section, file: &PeersFile) -> Result<Vec<QueueTable>, Problem> {
    let mut tables = Vec::<QueueTable>::new();
    for section in top.tables("queue", &QUEUE)? {
        let table = read(&section)?;
        let Queue { name, template, rules, timeout, .. } = &table.queue;
        let refuse = |setting, cause: String, remedy: &str| {
            Err(Problem::new(cause, remedy).on_line(section.line_of(setting)))
        };
        if tables.len() == QUEUES {
            return refuse("name", format!("the limit is {}", named::QUEUES), "list fewer queues");
        }
        if tables.iter().any(|other| other.queue.name == *name) {
            return refuse("name", format!("two queues are named {name}"), "rename one");
        }
        if file.template_of(&table.queue).is_none() {
            let cause =
                format!("the queue {name} needs the template {template}, which is not here");
            return refuse("template", cause, "name a [[template]] of this file, or add it");
        }
        if rules.min > rules.max {
            let cause = format!("`min` is {}, and so more than `max`", rules.min);
            return refuse("max", cause, "lower `min`, or raise `max`");
        }
        if rules.min < rules.max && rules.wait >= *timeout {
            let cause = "a party's `timeout` would come before the `wait` is over".into();
            return refuse("wait", cause, "shorten `wait`, or set a longer `timeout`");
        }
        let listen = |table: &QueueTable| table.cupid.as_ref().map(|(listen, _)| *listen);
        if let Some(at) = listen(&table).filter(|at| tables.iter().any(|t| listen(t) == Some(*at)))
        {
            let remedy = "give each its own port: Cupid's client cannot name a queue";
            return refuse("cupid", format!("two queues listen on {at}"), remedy);
        }
        tables.push(table);
    }
    Ok(tables)
}

fn read(section: &Section) -> Result<QueueTable, Problem> {
    let players = |name| section.whole_number(name, 1..=MATCH_PLAYERS);
    let points = |name, default| {
        let points = section.whole_number(name, 0..=u32::MAX as usize)?;
        Ok::<_, Problem>(points.map_or(default, |points| points as u32))
    };
    let min = players("min")?.unwrap_or(MIN);
    let queue = Queue {
        name: section.need("name", "duel", queue_name)?,
        template: section.need("template", "arena", plain_name)?,
        rules: MatchRules {
            min,
            max: players("max")?.unwrap_or(min),
            wait: section.get("wait", "5s", wait)?.unwrap_or(WAIT),
            rating_spread: points("rating_spread", RATING_SPREAD)?,
            rating_growth: points("rating_growth", RATING_GROWTH)?,
        },
        timeout: section.get("timeout", "10m", timeout)?.unwrap_or(TIMEOUT),
        late_join: section.get("late_join", "30s", wait)?,
    };
    let cupid = section.table("cupid", &CUPID)?.map(|cupid| {
        let listen = cupid.need("listen", "0.0.0.0:1601", |text| {
            address::socket(text, "write \"0.0.0.0:1601\", or \"[::]:1601\" for IPv6 too")
        })?;
        Ok::<_, Problem>((listen, cupid.need("password_file", "keys/cupid.password", folder)?))
    });
    Ok(QueueTable { queue, cupid: cupid.transpose()? })
}

fn queue_name(text: &str) -> Result<QueueName, Problem> {
    text.parse().map_err(|rule| Problem::new(format!("{rule}"), "choose one such as \"duel\""))
}

fn wait(text: &str) -> Result<Duration, Problem> {
    match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        _ if text.eq_ignore_ascii_case("off") => Ok(Duration::ZERO),
        _ => timeout(text),
    }
}

/// A password is whatever a game's client was built with, so every line that is not empty is one.
fn passwords(path: &Path) -> Result<Vec<Token>, ConfigError> {
    let remedy = "write the password of the game's client into it";
    let text = read_text(path).map_err(|mut error| {
        if !path.exists() {
            error.problem.remedy = remedy.into();
        }
        error
    })?;
    let passwords = text.lines().map(Token::new);
    let passwords = Vec::from_iter(passwords.filter(|password| !password.expose().is_empty()));
    if passwords.is_empty() {
        return Err(Problem::new("the file holds no password", remedy).at(path));
    }
    Ok(passwords)
}

impl PeersFile {
    fn template_of(&self, queue: &Queue) -> Option<&Template> {
        self.templates.iter().find(|template| template.name == queue.template).map(AsRef::as_ref)
    }

    /// The ports of `node`, if this file is at `path`. A match runs where its players have polled, so
    /// a node that does not run the template has none.
    pub(super) fn cupids(&self, path: &Path, node: &NodeName) -> Result<Vec<Cupid>, ConfigError> {
        let mut cupids = Vec::new();
        for QueueTable { queue, cupid } in &self.queues {
            if let Some((listen, file)) = cupid
                && self.template_of(queue).is_some_and(|template| template.runs_on(node))
            {
                let passwords = passwords(&beside(path, file))?;
                cupids.push(Cupid { queue: queue.clone(), listen: *listen, passwords });
            }
        }
        Ok(cupids)
    }

    pub(super) fn queue_warnings(&self) -> impl Iterator<Item = Problem> {
        let served = self.queues.iter().filter(|table| table.cupid.is_some());
        let templates = served.filter_map(|table| self.template_of(&table.queue));
        templates.filter(|template| template.recipe.ready != Ready::Udp).map(|template| {
            let name = &template.name;
            Problem::new(
                format!(
                    "Cupid's client connects once, and a port of {name} may not be bound by then"
                ),
                "set `ready = \"udp\"` in that template",
            )
        })
    }
}

impl Config {
    pub(super) fn queue_changes(&self, next: &Self) -> Vec<String> {
        let gone = self.queues.iter().filter(|old| next.queue(&old.name).is_none());
        let gone = gone.map(|old| format!("removed the queue {}", old.name));
        let others = next.queues.iter().filter_map(|Queue { name, .. }| match self.queue(name) {
            None => Some(format!("added the queue {name}")),
            old => (old != next.queue(name)).then(|| format!("changed the queue {name}")),
        });
        gone.chain(others).collect()
    }

    fn queue(&self, name: &QueueName) -> Option<(&Queue, Option<&Cupid>)> {
        let queue = self.queues.iter().find(|queue| queue.name == *name)?;
        Some((queue, self.cupids.iter().find(|cupid| cupid.queue.name == *name)))
    }
}
