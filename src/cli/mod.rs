//! The command line: one file a command. Commands print, and hold no rules.
//!
//! A command returns its error; this module alone prints it and picks the exit status.

mod backup;
mod call;
mod check;
mod consent;
mod console;
pub mod demo;
mod dev;
mod doctor;
mod drain;
mod forget;
mod init;
mod instances;
mod key;
mod lines;
mod manuals;
mod map;
mod migrate;
mod operator;
mod output;
mod peer;
mod players;
mod reload;
mod restart;
mod restore;
mod run;
mod schedules;
mod setup;
mod shared;
mod sshd_config;
mod status;
mod stop;
mod support;
mod trace;
mod typed;
mod vault;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::eprintln;
use clap::{Parser, Subcommand};

use crate::config::{ConfigError, DEFAULT_PATHS};

/// What clap exits with, too.
const WRONG_USAGE: u8 = 2;
/// `EX_CONFIG` of sysexits.h.
const BAD_CONFIGURATION: u8 = 78;

/// Wrong usage that the arguments alone do not show.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongUsage(&'static str);

#[derive(Parser)]
#[command(name = "zonemesh", version, about)]
#[command(after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 78 bad configuration.")]
struct Cli {
    /// The configuration [default: ./peers.toml, then /etc/zonemesh/peers.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run one node with no set-up, to develop against, and perhaps the game's server beside it
    Dev(dev::Args),
    /// Make hosts one mesh over your own ssh, or add hosts to it
    Setup(setup::Args),
    /// Set this host up as a node, and print the lines for the other hosts
    Init(init::Args),
    /// Add, remove or list the nodes in the configuration
    #[command(subcommand)]
    Peer(peer::Command),
    /// Change this node's key, or the keys that are listed for another
    #[command(subcommand)]
    Key(key::Command),
    /// Print what the host's own OpenSSH needs to let peers in
    SshdConfig(sshd_config::Args),
    /// Run the node, until SIGTERM or SIGINT
    Run,
    /// Have the running node apply its changed files, and print the outcome
    Reload,
    /// Check the configuration, the key and the tokens
    Check,
    /// Show the nodes, links and worlds; fail if a peer is down, or the vault lacks anything
    Status(status::Args),
    /// Print a link that signs you in to the console
    Console(console::Args),
    /// Try this host and the way to each peer, and name the step that fails
    Doctor,
    /// Close this node's worlds to new players, and wait until none is left
    Drain(drain::Args),
    /// List the game servers that the mesh has started
    Instances(instances::ListArgs),
    /// Print the last output of an instance, while it runs or afterwards
    Logs(instances::LogArgs),
    /// Replace a template's instances: the unused at once, the others by a deadline
    Restart(restart::Args),
    /// Send one request as the operator, and print the reply
    Call(call::Args),
    /// Print the events of channels as JSON lines
    Watch(watch::Args),
    /// Write the whole game to one file, whether this node runs or not
    Backup(backup::Args),
    /// Bring the vault back from a backup, on a node that is stopped
    Restore(restore::Args),
    /// Accept another store as the vault, or move the vault to a database or back
    #[command(subcommand)]
    Vault(vault::Command),
    #[command(flatten)]
    Support(support::Command),
    /// Export or import players, as JSON lines
    #[command(subcommand)]
    Players(players::Command),
    /// Export or import records, leaderboards, kept chat, worlds' states and schedules, as JSON lines
    #[command(subcommand)]
    Shared(shared::Command),
    /// Show, import or export a map
    #[command(subcommand)]
    Map(map::Command),
    /// Print the packets of a world's zone as they pass, with secrets masked
    Trace(trace::Args),
    /// Watch a sample game on three real nodes on this machine, one of which is lost with its disk
    Demo(demo::Args),
    /// Print the JSON Schema of every request, reply and event
    Schema,
    /// Print the script with which a shell completes these commands
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command into a folder
    Man {
        /// Made if it is missing
        folder: PathBuf,
    },
}

impl Command {
    fn run(self, config: &Path) -> anyhow::Result<()> {
        match self {
            Self::Dev(args) => dev::run(&args),
            Self::Setup(args) => setup::run(&args),
            Self::Init(args) => init::run(config, args),
            Self::Peer(command) => peer::run(config, command),
            Self::Run => run::run(config),
            Self::Key(command) => key::run(config, command),
            Self::SshdConfig(args) => sshd_config::run(config, args),
            Self::Doctor => doctor::run(config),
            Self::Drain(args) => drain::run(config, args),
            Self::Instances(args) => instances::list(config, args),
            Self::Logs(args) => instances::logs(config, args),
            Self::Restart(args) => restart::run(config, &args),
            Self::Reload => reload::run(config),
            Self::Check => check::run(config),
            Self::Status(args) => status::run(config, args),
            Self::Console(args) => console::run(config, args),
            Self::Call(args) => call::run(config, args),
            Self::Watch(args) => watch::run(config, args),
            Self::Backup(args) => backup::run(config, args),
            Self::Restore(args) => restore::run(config, args),
            Self::Vault(command) => vault::run(config, command),
            Self::Support(command) => support::run(config, command),
            Self::Players(command) => players::run(config, command),
            Self::Shared(command) => shared::run(config, command),
            Self::Map(command) => map::run(config, command),
            Self::Trace(args) => trace::run(config, args),
            Self::Demo(args) => demo::run(&args),
            Self::Schema => manuals::schema(),
            Self::Completions { shell } => manuals::completions(shell),
            Self::Man { folder } => manuals::man(&folder),
        }
    }
}

// What the imports do with a file before they send any of it. The fuzzer calls these.
pub use self::{
    map::check_file as check_map, players::check_file as check_players,
    shared::check_file as check_shared,
};

pub fn main() -> ExitCode {
    if let Some(status) = crate::host::instances::run_as_helper() {
        return status;
    }
    let cli = Cli::parse();
    let config = cli.config.unwrap_or_else(default_config);
    let Err(error) = cli.command.run(&config) else {
        return ExitCode::SUCCESS;
    };
    if error.is::<output::ReaderGone>() {
        return ExitCode::SUCCESS;
    }
    if let Some(dev::Ended(status)) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    if !error.is::<run::Logged>() {
        eprintln!("error: {error:#}");
    }
    if error.chain().any(|cause| cause.is::<ConfigError>() || cause.is::<reload::BadFiles>()) {
        ExitCode::from(BAD_CONFIGURATION)
    } else if error.is::<WrongUsage>() {
        ExitCode::from(WRONG_USAGE)
    } else {
        ExitCode::FAILURE
    }
}

/// The first default path that may exist. One that cannot be looked at counts, so that its error
/// is shown. With none, it is the first, where `init` starts a new file.
fn default_config() -> PathBuf {
    let may_exist = |path: &&str| Path::new(path).try_exists().unwrap_or(true);
    let found = DEFAULT_PATHS.into_iter().find(may_exist);
    found.unwrap_or(DEFAULT_PATHS[0]).into()
}
