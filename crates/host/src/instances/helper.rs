//! The small jobs for which a node runs its own program again, under another name.
//!
//! A helper says on its standard error why it could not begin. One that has begun says nothing more.

use std::env;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use super::{exec, isolation, relay};

#[derive(Debug, Clone, Copy)]
pub(super) enum Helper {
    Exec,
    Relay,
    Probe,
}

impl Helper {
    /// None has "zonemesh" in it, so that `pkill zonemesh` ends only the node.
    fn name(self) -> &'static str {
        match self {
            Self::Exec => "instance-exec",
            Self::Relay => "instance-relay",
            Self::Probe => "instance-probe",
        }
    }

    pub fn command(self) -> Command {
        // This is the running program even after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(self.name()).env_clear().current_dir("/");
        command
    }
}

/// Does a helper's job, if that is what this process was started for.
pub fn run_as_helper() -> Option<ExitCode> {
    let name = env::args_os().next()?;
    let all = [Helper::Exec, Helper::Relay, Helper::Probe];
    let outcome = match all.into_iter().find(|helper| name == helper.name())? {
        Helper::Exec => return Some(exec::run()),
        Helper::Relay => relay::run(),
        Helper::Probe => isolation::probe(),
    };
    Some(
        outcome
            .inspect_err(|error| eprint!("{error:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

/// Waits until a helper has closed its standard error.
pub(super) fn wait_for_start(mut errors: impl Read) -> anyhow::Result<()> {
    let mut cause = Vec::new();
    errors.read_to_end(&mut cause)?;
    anyhow::ensure!(cause.is_empty(), "{}", String::from_utf8_lossy(&cause));
    Ok(())
}
