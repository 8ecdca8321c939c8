//! From a template to a process. No shell is involved, and a value that is put in is never read again.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::{self, PipeWriter, Write};
use std::net::{Shutdown, SocketAddr};
use std::ops::RangeInclusive;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::path::{self, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, anyhow};
use tokio::process::{Child, Command};
use tracing::warn;

use super::exec::ExecSpec;
use super::helper::{Helper, wait_for_start};
use super::isolation::Plan;
use super::logs::{Log, Logs};
use super::ports::Ports;
use super::{lock, procfs, relay};
use crate::config::{Config, PLACEHOLDERS};
use crate::mesh::process::{Launch, Process};
use crate::mesh::stored::Serial;
use crate::model::{Json, WorldName, digest};
use crate::wire::{Code, Failure};

const UNWRITABLE: &str = "cannot write to the state folder";

/// systemd's variables start with these. They are about the node's own process and secrets.
const SYSTEMD_VARIABLES: [&str; 12] = [
    "CREDENTIALS_DIRECTORY",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LISTEN_FD",
    "LISTEN_PID",
    "MAINPID",
    "MEMORY_PRESSURE_",
    "NOTIFY_SOCKET",
    "RUNTIME_DIRECTORY",
    "STATE_DIRECTORY",
    "SYSTEMD_",
    "WATCHDOG_",
];

/// All that an isolated server gets of the node's variables, beside `LC_*`. They say where the
/// system's files are, and any other may hold a secret.
const HARMLESS_VARIABLES: [&str; 11] = [
    "DOTNET_ROOT",
    "JAVA_HOME",
    "LANG",
    "LANGUAGE",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "PATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TZ",
    "USER",
];

/// What all instances of a node share.
pub(super) struct Launcher {
    /// Tells this node's processes from those of another node on the host.
    pub owner: String,
    pub logs: Logs,
    pub ports: Mutex<Ports>,
    /// One launch at a time: a child has copies of all sockets until it executes, and the copy of
    /// another launch's probe would keep that one's server from its port.
    launching: Mutex<()>,
    config_folder: PathBuf,
    data: PathBuf,
    listen: SocketAddr,
}

pub(super) struct Launched {
    pub child: Child,
    pub relay: Child,
    pub process: Process,
    pub log: Log,
}

/// A process that waits for its [`ExecSpec`], and the far ends of its standard streams.
struct Waiting {
    child: Child,
    input: PipeWriter,
    output: OwnedFd,
    control: UnixStream,
}

impl Launcher {
    pub fn new(config: &Config) -> io::Result<Self> {
        let state = config.state.canonicalize()?;
        let owner = [config.name.as_str().as_bytes(), state.as_os_str().as_encoded_bytes()];
        Ok(Self {
            owner: format!("{:016x}", digest(&owner)),
            logs: Logs::new(state.join("logs")),
            ports: Mutex::default(),
            launching: Mutex::default(),
            config_folder: path::absolute(config.folder())?,
            data: state.join("instances"),
            listen: config.listen,
        })
    }

    /// The value of [`procfs::MARK`] for an instance.
    pub fn mark(&self, id: Serial) -> String {
        format!("{}-{}", self.owner, id.0)
    }

    pub fn launch(
        &self,
        id: Serial,
        launch: &Launch,
        config: &Config,
    ) -> Result<Launched, Failure> {
        let turn = lock(&self.launching);
        let recipe = &launch.template.recipe;
        let ports = lock(&self.ports).take(recipe.ports.clone(), recipe.port_span)?;
        drop(turn);
        self.spawn(id, launch, config, *ports.start()).map_err(|cause| {
            self.clean_up(id, &launch.world, ports);
            Code::StartFailed.because(format!("{cause:#}"))
        })
    }

    /// Takes back all that an instance was given, once none of its processes is left.
    pub fn clean_up(&self, id: Serial, world: &WorldName, ports: RangeInclusive<u16>) {
        lock(&self.ports).free(ports);
        self.logs.close(world);
        // The template of an adopted instance is not known here.
        for data in fs::read_dir(&self.data).into_iter().flatten().flatten() {
            let temporary = data.path().join(temporary_folder(id));
            if temporary.exists()
                && let Err(error) = fs::remove_dir_all(&temporary)
            {
                warn!("cannot remove {}: {error}", temporary.display());
            }
        }
    }

    fn spawn(
        &self,
        id: Serial,
        launch: &Launch,
        config: &Config,
        port: u16,
    ) -> anyhow::Result<Launched> {
        let spec = self.spec(id, launch, config, port)?;
        let log = self.logs.open(&launch.world).context(UNWRITABLE)?;
        let boot = procfs::boot_id().context("cannot read /proc")?;

        let turn = lock(&self.launching);
        let Waiting { mut child, input, output, mut control } =
            self.fork(id).context("cannot start a process")?;
        // A child keeps its id and its entry until it is waited for, even if it has ended.
        let pid = child.id().unwrap_or_default();
        let ticks = procfs::stat(pid).map_or(0, |stat| stat.ticks);
        let stand_in = spec.isolation.as_ref().and_then(Plan::stand_in);
        let relay = relay::spawn(pid, input, output, log.path(), stand_in);
        drop(turn);

        let begin = || {
            let (relay, relays_errors) = relay?;
            wait_for_start(relays_errors).context("cannot start the relay of its output")?;
            control.write_all(&serde_json::to_vec(&spec)?)?;
            control.shutdown(Shutdown::Write)?;
            wait_for_start(control)?;
            anyhow::Ok(relay)
        };
        // The kill fails only if the process has ended.
        let relay = begin().inspect_err(|_| child.start_kill().unwrap_or_default())?;
        let more_ports = launch.template.recipe.port_span - 1;
        let process = Process { pid, boot, ticks, port, more_ports };
        Ok(Launched { child, relay, process, log })
    }

    fn fork(&self, id: Serial) -> io::Result<Waiting> {
        let ((its_input, input), (control, its_control)) = (io::pipe()?, UnixStream::pair()?);
        let (output, its_output) = relay::terminal()?;
        let mut command = Command::from(Helper::Exec.command());
        command.env(procfs::MARK, self.mark(id));
        let child = command
            .stdin(its_input)
            .stdout(its_output)
            .stderr(OwnedFd::from(its_control))
            .spawn()?;
        Ok(Waiting { child, input, output, control })
    }

    fn spec(
        &self,
        id: Serial,
        launch: &Launch,
        config: &Config,
        port: u16,
    ) -> anyhow::Result<ExecSpec> {
        let Launch { template, world, copy_of, token, params } = launch;
        let copy_of = copy_of.as_ref().unwrap_or(world).as_str();
        let recipe = &template.recipe;
        let (dir, program) =
            crate::config::locate(recipe, &self.config_folder).map_err(|why| anyhow!("{why}"))?;
        let data = self.data.join(template.name.as_str());
        DirBuilder::new().recursive(true).mode(0o700).create(&data).context(UNWRITABLE)?;
        let isolation =
            recipe.isolate.then(|| Plan::new(config, &self.owner, &dir, &data, &recipe.writable));

        let port_text = port.to_string();
        let values = [
            OsStr::new(world.as_str()),
            OsStr::new(copy_of),
            OsStr::new(&port_text),
            data.as_os_str(),
        ];
        let mut values = Vec::from_iter(PLACEHOLDERS.into_iter().zip(values));
        let more = Vec::from_iter(recipe.more_ports().map(|(it, n)| (it, (port + n).to_string())));
        values.extend(more.iter().map(|(name, port)| (name.as_str(), OsStr::new(port))));
        let mut env = inherited(recipe.isolate);
        // An isolated server cannot write in the user's home, and under the unit the stores are there.
        if recipe.isolate || env::var_os("STATE_DIRECTORY").is_some() {
            let temporary = data.join(temporary_folder(id));
            DirBuilder::new().mode(0o700).create(&temporary).context(UNWRITABLE)?;
            env.extend([("HOME".into(), (&data).into()), ("TMPDIR".into(), temporary.into())]);
        }
        env.extend(recipe.env.iter().map(|(name, value)| (name.into(), fill(value, &values))));
        let own: [(&str, OsString); 9] = [
            ("ZONEMESH_ADDRESS", self.listen.to_string().into()),
            ("ZONEMESH_TOKEN", token.expose().into()),
            ("ZONEMESH_WORLD", world.as_str().into()),
            ("ZONEMESH_COPY_OF", copy_of.into()),
            ("ZONEMESH_PORT", port_text.as_str().into()),
            ("ZONEMESH_PARAMS", params.as_ref().map_or("null", Json::as_str).into()),
            ("ZONEMESH_PUBLIC_ADDRESS", format!("{}:{port}", config.public_host()).into()),
            ("ZONEMESH_DATA", data.as_os_str().into()),
            (procfs::MARK, self.mark(id).into()),
        ];
        env.extend(own.map(|(name, value)| (name.into(), value)));
        Ok(ExecSpec {
            program: program.into(),
            arguments: recipe.arguments.iter().map(|argument| fill(argument, &values)).collect(),
            env,
            isolation: isolation.transpose()?,
            dir: dir.into(),
        })
    }
}

/// The name of an instance's `TMPDIR`, in its template's data folder.
fn temporary_folder(id: Serial) -> String {
    format!(".tmp-{:x}", id.0)
}

/// The variables that a server has before its template's are added.
fn inherited(is_isolated: bool) -> Vec<(OsString, OsString)> {
    let is_passed = |name: &str| {
        if is_isolated {
            HARMLESS_VARIABLES.contains(&name) || name.starts_with("LC_")
        } else {
            !SYSTEMD_VARIABLES.iter().any(|start| name.starts_with(start))
        }
    };
    let mut env =
        Vec::from_iter(env::vars_os().filter(|(name, _)| is_passed(&name.to_string_lossy())));
    // Its terminal is only a log, where nothing can be redrawn.
    env.push(("TERM".into(), "dumb".into()));
    env
}

/// Replaces the placeholders in one pass. Other braces stay, for JSON and the like.
fn fill(text: &str, values: &[(&str, &OsStr)]) -> OsString {
    let (mut filled, mut rest) = (OsString::new(), text);
    while let Some(brace) = rest.find('{') {
        let (before, from_brace) = rest.split_at(brace);
        let known = values.iter().find(|(placeholder, _)| from_brace.starts_with(placeholder));
        let (placeholder, value) = known.copied().unwrap_or(("{", OsStr::new("{")));
        filled.push(before);
        filled.push(value);
        rest = &from_brace[placeholder.len()..];
    }
    filled.push(rest);
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_not_searched_for_placeholders() {
        let values = [("{world}", OsStr::new("{port}")), ("{port}", OsStr::new("7"))];
        assert_eq!(fill(r#"{"map":"{world}"}:{port}{"#, &values), r#"{"map":"{port}"}:7{"#);
    }
}
