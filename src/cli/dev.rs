//! `zonemesh dev`: one node with no set-up, and perhaps the game's server beside it.
//!
//! The node runs in this process and outlives the server, so that a server which saves its players on
//! Ctrl-C still has a node to save them to.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::ExitStatus;

use anstream::eprintln;
use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::Command;
use toml::{Table, toml};

use super::demo::cluster::reserve_port;
use super::init::{comment, key_in, make_secrets};
use super::output::print;
use super::stop::Stop;
use crate::config::{Config, Network, keys, save};
use crate::host::http::{Pass, Scope};
use crate::host::presence;
use crate::host::process::{Clock, block_on};
use crate::{daemon, host};

#[derive(clap::Args)]
pub struct Args {
    /// The port for zones; 0 picks a free one, and one for HTTP too
    #[arg(long, default_value_t = 5005)]
    port: u16,
    /// The port of the console and of HTTP zones [default: 5080]
    #[arg(long, value_name = "PORT")]
    http_port: Option<u16>,
    /// Keep the players and the token in this folder, for the next run
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// A catalogue of items
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// In a container: the private networks that zones connect from. HTTP is then open to all
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    networks: Vec<Network>,
    /// The game's server, to run with the variables set; the node stops when it does
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// The game's server has failed with this status, which becomes ours.
#[derive(Debug, thiserror::Error)]
#[error("the game's server has ended with status {0}")]
pub(super) struct Ended(pub u8);

pub fn run(args: &Args) -> anyhow::Result<()> {
    let scratch = args.keep.is_none().then(|| TempDir::with_prefix("zonemesh-dev-")).transpose()?;
    let folder = args.keep.as_deref().or(scratch.as_ref().map(TempDir::path));
    let path = path::absolute(folder.context("there is no folder")?.join("dev.toml"))?;
    let [(_zones, zones), (_http, http)] = [reserve_port()?, reserve_port()?];
    let (port, http_port) = match args.port {
        0 => (zones.port(), args.http_port.unwrap_or(http.port())),
        port => (port, args.http_port.unwrap_or(5080)),
    };
    let config = configure(&path, args, port, http_port)?;

    let console = SocketAddr::from((Ipv4Addr::LOCALHOST, http_port));
    let pass = Pass::issue(&config.operator_tokens[0], Scope::Support, Clock::wall());
    let variables = [
        ("ZONEMESH_ADDRESS", config.listen.to_string()),
        ("ZONEMESH_TOKEN", config.zone_tokens[0].expose().to_owned()),
        ("ZONEMESH_URL", format!("http://{console}")),
    ];
    let mut notes = vec![
        comment(format!("The console: {}", pass.link(console))),
        comment(format!("Other commands reach this node with --config {}", path.display())),
    ];
    notes.extend(
        scratch
            .iter()
            .map(|_| comment("Its players go when it stops, unless you add --keep FOLDER")),
    );

    host::log::start();
    let work = async {
        let mut stop = Stop::catch()?;
        let Some((program, arguments)) = args.command.split_first() else {
            let exports = variables.map(|(name, value)| format!("export {name}={value}"));
            print([&exports[..], &notes].concat().join("\n"))?;
            stop.next().await;
            return Ok(());
        };
        eprintln!("{}", notes.join("\n"));
        let ended = supervise(stop, Command::new(program).args(arguments).envs(variables)).await;
        let ended = ended.with_context(|| format!("cannot run {}", program.display()))?;
        match ended.code().unwrap_or_else(|| 128 + ended.signal().unwrap_or_default()) {
            0 => Ok(()),
            status => Err(Ended(status.try_into().unwrap_or(u8::MAX)).into()),
        }
    };
    block_on(async { daemon::run_beside(config, work).await? })
}

/// Writes the file anew, and the key and tokens if they are missing.
fn configure(path: &Path, args: &Args, port: u16, http_port: u16) -> anyhow::Result<Config> {
    let secrets = path.with_file_name("keys");
    ensure!(
        !presence::may_be_running(&secrets),
        "a node runs in that folder already; stop it, or name another"
    );
    let key = key_in(&secrets)?;
    save::make_folder_for(path)?;
    make_secrets(&secrets, &key)?;

    let key = keys::to_text(key.public_key());
    let networks = Vec::from_iter(args.networks.iter().map(Network::to_string));
    let http_host = if networks.is_empty() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
    let (listen, http_listen) = (format!("127.0.0.1:{port}"), format!("{http_host}:{http_port}"));
    let mut file: Table = toml! {
        vault = "dev"

        [[peer]]
        name = "dev"
        key = key
        state = "state"
        listen = listen
        networks = networks
        ssh_listen = "off"
        http_listen = http_listen
    };
    if let Some(items) = &args.items {
        file.insert("items".into(), toml::Value::try_from(path::absolute(items)?)?);
    }
    save::write(path, &file.to_string(), save::PUBLIC)?;
    Ok(Config::load(path)?)
}

/// Runs a program to its end, and passes signals on to it.
async fn supervise(mut stop: Stop, command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = command.kill_on_drop(true).spawn()?;
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    loop {
        let signal = tokio::select! {
            ended = child.wait() => return ended,
            signal = stop.next() => signal,
        };
        // A terminal has sent Ctrl-C to the program already, and a second often means "now".
        let has_it = signal == Signal::INT && io::stdin().is_terminal();
        if let Some(pid) = pid.filter(|_| !has_it) {
            kill_process(pid, signal)?;
        }
    }
}
