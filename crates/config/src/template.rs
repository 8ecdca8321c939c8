//! `[[template]]`, and finding the program that one names.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use rustix::fs::{Access, access};

use super::section::{Schema, Section};
use super::values::{folder, plain_name, timeout};
use super::{Config, ConfigError, Peer, Problem, save};
use crate::model::limits::{COPIES, INSTANCES, PORT_SPAN, named};
use crate::model::{Lifetimes, Ready, Recipe, Repertoire, Template, WorldName};

pub(super) const TEMPLATE: Schema = Schema {
    place: "in a [[template]]",
    settings: &[
        "name",
        "worlds",
        "copies",
        "command",
        "dir",
        "writable",
        "isolate",
        "ports",
        "port_span",
        "ready",
        "env",
        "start_timeout",
        "stop_timeout",
        "idle",
        "ttl",
        "nodes",
        "max",
        "warm",
    ],
};
const READY: Schema = Schema { place: "in a template's ready table", settings: &["log"] };

/// What a launch fills in, in the arguments and the variables.
pub const PLACEHOLDERS: [&str; 4] = ["{world}", "{copy_of}", "{port}", "{data}"];

const START_TIMEOUT: Duration = Duration::from_secs(30);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(300);
const TTL: Duration = Duration::from_secs(12 * 3600);
const MAX: usize = 50;

/// An `idle` or a `ttl` above this is taken for a mistake in the unit.
const LONGEST_LIFETIME: Duration = Duration::from_secs(366 * 86_400);

pub(super) fn read_all(top: &Section, peers: &[Peer]) -> Result<Vec<Arc<Template>>, Problem> {
    let mut templates = Vec::<Arc<Template>>::new();
    let mut listed = BTreeMap::new();
    for section in top.tables("template", &TEMPLATE)? {
        let template = read(&section)?;
        let name = &template.name;
        let refuse = |setting, cause: String, remedy: &str| {
            Err(Problem::new(cause, remedy).on_line(section.line_of(setting)))
        };
        if templates.iter().any(|other| other.name.as_str().eq_ignore_ascii_case(name.as_str())) {
            return refuse("name", format!("two templates are named {name}"), "rename one");
        }
        let Repertoire { names, copies } = &template.worlds;
        if copies
            .is_some_and(|most| names.is_empty() || names.iter().any(|it| it.copy(most).is_none()))
        {
            let cause = "`copies` needs `worlds` whose names leave room for a number".into();
            return refuse("copies", cause, "list a world with a shorter name, or remove `copies`");
        }
        for world in names {
            if let Some(first) = listed.insert(world.clone(), name.clone()) {
                let cause = format!("the world {world} is listed twice, first by {first}");
                return refuse("worlds", cause, "keep it in one template, once");
            }
        }
        if listed.len() > named::WORLDS.value || templates.len() == named::TEMPLATES.value {
            let cause = format!("the limits are {} and {}", named::TEMPLATES, named::WORLDS);
            return refuse("name", cause, "list fewer templates, or fewer worlds");
        }
        if let Some(node) = template.nodes.iter().find(|n| peers.iter().all(|p| p.name != **n)) {
            let cause = format!("the template {name} runs on {node}, which is not a [[peer]]");
            return refuse("nodes", cause, "remove it from `nodes`, or add the peer");
        }
        if usize::from(template.recipe.port_span) > template.recipe.ports.len() {
            let cause = "`port_span` is more than there are `ports`".into();
            return refuse("port_span", cause, "widen `ports`, to one span for each instance");
        }
        if let Some(text) = unreserved_port(&template.recipe) {
            let cause = format!("{text:?} names a port that is not among the `port_span`");
            return refuse("port_span", cause, "for {port+1}, set `port_span = 2`, and so on");
        }
        if template.warm > template.max {
            return refuse("warm", "`warm` is more than `max`".into(), "lower it, or raise `max`");
        }
        templates.push(Arc::new(template));
    }
    Ok(templates)
}

fn read(section: &Section) -> Result<Template, Problem> {
    let name = section.need("name", "forest", plain_name)?;
    let mut command = section.list("command", "./zone", word)?.into_iter();
    let program = command.next().filter(|_| section.is_list("command")).ok_or_else(|| {
        let remedy = r#"write one text for each word: `command = ["./zone", "--port", "{port}"]`"#;
        let cause = "`command` is not a list of the program and its arguments";
        Problem::new(cause, remedy).on_line(section.line_of("command"))
    })?;
    let ready = if section.is_table("ready") {
        let table = section.table("ready", &READY)?;
        table.map(|table| table.need("log", "listening on", line).map(Ready::Log)).transpose()?
    } else {
        section.get("ready", "register", ready)?
    };
    let nodes = section.list("nodes", "alpha", plain_name)?;
    if nodes.is_empty() && section.is_list("nodes") {
        let remedy = "name a node, or remove the line to mean all";
        return Err(Problem::new("`nodes` is empty", remedy).on_line(section.line_of("nodes")));
    }
    let ttl = section.get("ttl", "2h", lifetime)?;
    Ok(Template {
        name,
        worlds: Repertoire {
            names: section.list("worlds", "Red Forest", world)?,
            copies: section.whole_number("copies", 1..=COPIES)?,
        },
        recipe: Recipe {
            program,
            arguments: command.collect(),
            env: section.texts("env", variable, word)?,
            dir: section.get("dir", "/srv/game", folder)?,
            writable: section.list("writable", "/srv/saves", folder)?,
            isolate: section.switch("isolate")?.unwrap_or(true),
            ports: section.need("ports", "4000-5000", ports)?,
            port_span: section.whole_number("port_span", 1..=PORT_SPAN)?.map_or(1, |it| it as u16),
            ready: ready.unwrap_or(Ready::Register),
        },
        start_timeout: section.get("start_timeout", "30s", timeout)?.unwrap_or(START_TIMEOUT),
        lifetimes: Lifetimes {
            stop_timeout: section.get("stop_timeout", "5s", timeout)?.unwrap_or(STOP_TIMEOUT),
            idle: section.get("idle", "5m", lifetime)?.unwrap_or(Some(IDLE)),
            ttl: ttl.flatten(),
            default_ttl: ttl.is_none().then_some(TTL),
        },
        nodes,
        max: section.whole_number("max", 1..=INSTANCES)?.unwrap_or(MAX),
        warm: section.whole_number("warm", 0..=INSTANCES)?.unwrap_or(0),
    })
}

fn word(text: &str) -> Result<String, Problem> {
    if text.contains('\0') {
        return Err(Problem::new("it has a NUL, which no program can be given", "remove that"));
    }
    let lower_case = text.to_ascii_lowercase();
    for placeholder in PLACEHOLDERS {
        for (at, _) in lower_case.match_indices(placeholder) {
            let written = &text[at..at + placeholder.len()];
            // `${PORT}` is for a shell that the command starts.
            if written != placeholder && !text[..at].ends_with('$') {
                let cause = format!("the server would get {written} as it stands");
                return Err(Problem::new(cause, format!("write {placeholder}")));
            }
        }
    }
    Ok(text.into())
}

/// An argument or a variable with a `{port+N}` that a launch would not fill in.
fn unreserved_port(recipe: &Recipe) -> Option<&String> {
    recipe.arguments.iter().chain(recipe.env.values()).find(|text| {
        let plain = text.to_ascii_lowercase().replace(' ', "").replace("${", "");
        let filled = recipe.more_ports().map(|(placeholder, _)| text.matches(&placeholder).count());
        plain.matches("{port+").count() > filled.sum()
    })
}

fn variable(name: &str) -> Result<String, Problem> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(Problem::new(format!("{name:?} cannot name a variable"), "rename it"));
    }
    Ok(name.into())
}

fn line(text: &str) -> Result<String, Problem> {
    if text.is_empty() {
        return Err(Problem::new("it is empty", "give words that the server prints once it is up"));
    }
    Ok(text.into())
}

/// A name becomes an argument, where it must not pass for an option.
fn world(text: &str) -> Result<WorldName, Problem> {
    let rule = match text.parse() {
        Ok(_) if text.starts_with('-') => "a server would take it for an option".into(),
        Ok(_) if text.contains(char::is_control) => "it has a control character".into(),
        Ok(world) => return Ok(world),
        Err(rule) => crate::model::BadName::to_string(&rule),
    };
    Err(Problem::new(format!("{text:?} cannot be a world's name: {rule}"), "rename it"))
}

fn ports(text: &str) -> Result<RangeInclusive<u16>, Problem> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err(Problem::new(
            format!("{text:?} is not a range of ports"),
            "write the lowest and the highest, from 1 to 65535, such as \"4000-5000\"",
        )),
    }
}

fn ready(text: &str) -> Result<Ready, Problem> {
    match text.to_ascii_lowercase().as_str() {
        "register" => Ok(Ready::Register),
        "tcp" => Ok(Ready::Tcp),
        "udp" => Ok(Ready::Udp),
        _ => Err(Problem::new(
            format!("{text:?} is no sign of readiness"),
            r#"write "register", "tcp", "udp" or { log = "listening on" }"#,
        )),
    }
}

fn lifetime(text: &str) -> Result<Option<Duration>, Problem> {
    match humantime::parse_duration(text) {
        Ok(time) if (Duration::from_millis(10)..=LONGEST_LIFETIME).contains(&time) => {
            Ok(Some(time))
        }
        _ if text.eq_ignore_ascii_case("off") => Ok(None),
        _ => Err(Problem::new(
            format!("{text:?} is not a duration from 10ms to a year"),
            "write a number and a unit, such as \"5m\", or \"off\"",
        )),
    }
}

/// The folder that a recipe runs in and its program, for a file in `config_folder`. A program with
/// no slash in it is looked for in `PATH`.
pub fn locate(recipe: &Recipe, config_folder: &Path) -> Result<(PathBuf, PathBuf), Problem> {
    let dir = recipe.dir.as_ref().map_or(config_folder.into(), |dir| config_folder.join(dir));
    if !dir.is_dir() {
        let cause = format!("the folder {} is missing", dir.display());
        return Err(Problem::new(cause, "make it, or correct `dir`"));
    }
    let mut writable = recipe.writable.iter().map(|path| config_folder.join(path));
    if let Some(missing) = writable.find(|path| !path.exists()) {
        let cause = format!("{} is missing", missing.display());
        return Err(Problem::new(cause, "make it, or correct `writable`"));
    }
    let program = &recipe.program;
    let places = if program.contains('/') {
        vec![dir.join(program)]
    } else {
        let path = recipe.env.get("PATH").map(Into::into).or_else(|| env::var_os("PATH"));
        env::split_paths(&path.unwrap_or_default()).map(|it| dir.join(it).join(program)).collect()
    };
    let mut files = places.iter().filter(|place| fs::metadata(place).is_ok_and(|it| it.is_file()));
    if let Some(found) = files.clone().find(|file| access(*file, Access::EXEC_OK).is_ok()) {
        return Ok((dir, found.components().collect()));
    }
    Err(match files.next() {
        Some(file) => Problem::new(
            format!("the program {} may not be executed", file.display()),
            "run `chmod +x` on it",
        ),
        None if program.contains('/') => Problem::new(
            format!("the program {program:?} is missing, seen from {}", dir.display()),
            "put it there, or correct `command`",
        ),
        None => Problem::new(
            format!("the program {program:?} is missing from every folder of PATH"),
            "install it, or write its path, with ./ for one beside this file",
        ),
    })
}

impl Config {
    /// The templates that this node runs.
    pub fn own_templates(&self) -> impl Iterator<Item = &Arc<Template>> {
        self.templates.iter().filter(|template| template.runs_on(&self.name))
    }

    /// The folder of the file.
    pub fn folder(&self) -> &Path {
        save::folder_of(&self.path)
    }

    /// The host in the addresses that players get.
    pub fn public_host(&self) -> String {
        let own = self.address.as_ref().map(|address| &address.host);
        match self.public_host.as_ref().or(own) {
            Some(ip) if ip.contains(':') => format!("[{ip}]"),
            Some(host) => host.clone(),
            None => "127.0.0.1".into(),
        }
    }

    /// A node runs without its templates' programs, for they may be in the middle of an upgrade.
    pub fn check_programs(&self) -> Result<(), ConfigError> {
        self.own_templates().try_for_each(|template| {
            locate(&template.recipe, self.folder()).map(drop).map_err(|problem| {
                let cause =
                    format!("the template {} cannot start: {}", template.name, problem.cause);
                Problem { cause, ..problem }.at(&self.path)
            })
        })
    }

    pub(super) fn template_warnings(&self) -> Vec<Problem> {
        let mut warnings = Vec::new();
        if self.own_templates().count() > 0 && self.public_host.is_none() && self.address.is_none()
        {
            warnings.push(Problem::new(
                "this node has no `address`, so players are sent to its instances at 127.0.0.1",
                "set `public_host` in [node]",
            ));
        }
        warnings
    }

    pub(super) fn template_changes(&self, next: &Self) -> Vec<String> {
        let find = |config: &Self, name| config.templates.iter().find(|t| t.name == name).cloned();
        let gone = self.templates.iter().filter(|old| find(next, old.name.clone()).is_none());
        let gone = gone.map(|old| format!("removed the template {}", old.name));
        let others = next.templates.iter().filter_map(|new| match find(self, new.name.clone()) {
            None => Some(format!("added the template {}", new.name)),
            Some(old) => (old != *new).then(|| format!("changed the template {}", new.name)),
        });
        let moved = (self.public_host != next.public_host)
            .then(|| format!("the public host is {}", next.public_host()));
        gone.chain(others).chain(moved).collect()
    }
}
