//! The helper that isolates itself and then executes the server, so that the server is the node's
//! own child.
//!
//! It reads an [`ExecSpec`] from the socket that is its standard error. So a template's variables,
//! such as `LD_PRELOAD`, apply only to the server, and not to a process that is not isolated yet.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

use super::isolation::Plan;

/// Paths are `OsString`s here, which JSON can carry even if they are not UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct ExecSpec {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// If a variable is listed twice, the later value counts.
    pub env: Vec<(OsString, OsString)>,
    pub dir: OsString,
    pub isolation: Option<Plan>,
}

pub(super) fn run() -> ExitCode {
    // The server's errors go where its output does. This copy closes when it is executed.
    if let Ok(mut node) = io::stderr().as_fd().try_clone_to_owned().map(File::from) {
        let Err(error) = become_server(&node);
        // The write fails only if the node has ended, and then nobody is left to tell.
        write!(node, "{error:#}").unwrap_or_default();
    }
    ExitCode::FAILURE
}

fn become_server(node: &File) -> anyhow::Result<Infallible> {
    // In a session of its own, the server cannot type into the terminal that the node runs in.
    rustix::process::setsid()?;
    let ExecSpec { program, arguments, env, dir, isolation } =
        serde_json::from_reader(BufReader::new(node))?;
    let (mut program, mut dir) = (PathBuf::from(program), PathBuf::from(dir));
    if let Some(plan) = isolation {
        let seen = plan.apply(&dir).context("cannot isolate the server")?;
        // A script that looks for its own folder must find the one that it can write in.
        if let Ok(within) = program.strip_prefix(&dir) {
            program = seen.join(within);
        }
        dir = seen;
    }
    let mut server = Command::new(&program);
    server.args(arguments).env_clear().envs(env).current_dir(dir).stderr(io::stdout());
    let error = server.exec();
    let remedy = "check that it is built for this host, or that its #! line is right";
    Err(anyhow!("cannot run {}: {error}; {remedy}", program.display()))
}
