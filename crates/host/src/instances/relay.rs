//! The helper that stays beside a server for as long as it runs, with the node or without.
//!
//! It holds the far ends of the server's input, which so never ends, and of its output, which it
//! copies to the log. It also keeps a [`StandIn`] in step with its folder.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};
use tokio::process::{Child, Command};

use super::helper::Helper;
use super::isolation::{StandIn, ViewLock};
use super::logs::Writer;
use super::procfs;

/// The bounds of the pause between two looks for what gives no notice.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The relay's end of a new terminal, and the server's. A program holds back its output when that
/// goes to a file or a pipe, but gives each line to a terminal at once.
pub(super) fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let relays = openpt(flags)?;
    unlockpt(&relays)?;
    let servers = ioctl_tiocgptpeer(&relays, flags)?;
    let mut settings = tcgetattr(&servers)?;
    settings.make_raw();
    tcsetattr(&servers, OptionalActions::Now, &settings)?;
    // Some programs break their lines at the terminal's edge, which could split the ready line.
    tcsetwinsize(&servers, Winsize { ws_row: 50, ws_col: 500, ws_xpixel: 0, ws_ypixel: 0 })?;
    Ok((relays, servers))
}

/// Starts the relay of the process `server`. The pipe ends when it is at work.
pub(super) fn spawn(
    server: u32,
    input: PipeWriter,
    output: OwnedFd,
    log: &Path,
    stand_in: Option<StandIn>,
) -> io::Result<(Child, PipeReader)> {
    let (errors, its_errors) = io::pipe()?;
    let mut command = Command::from(Helper::Relay.command());
    command
        .arg(server.to_string())
        .arg(log)
        .args(stand_in.into_iter().flat_map(|it| [it.path, it.dir]));
    Ok((command.stdin(output).stdout(input).stderr(its_errors).spawn()?, errors))
}

pub(super) fn run() -> anyhow::Result<()> {
    rustix::process::setsid()?;
    // In `top` it would be "exe", after the path that it was started by.
    rustix::thread::set_name(c"instance-relay")?;
    let mut arguments = env::args_os().skip(1);
    let pid = arguments.next().and_then(|pid| pid.to_str()?.parse().ok());
    let server = pid.and_then(procfs::stat).context("the server's process is missing")?;
    let mut log = Writer::open(arguments.next().context("no log is named")?.into())?;
    let stand_in = arguments.next().zip(arguments.next());
    let stand_in = stand_in.map(|(path, dir)| StandIn { path: path.into(), dir: dir.into() });
    let view_lock = stand_in.map(StandIn::occupy).transpose()?;
    let mut output = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;

    let mut chunk = [0; 4096];
    loop {
        if !wait(Some(&output), view_lock.as_ref(), None)? {
            continue;
        }
        match output.read(&mut chunk) {
            Ok(read @ 1..) => log.write(&chunk[..read]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // Every process has closed the terminal.
            _ => break,
        }
    }
    // A server that has sent its output elsewhere still needs its input.
    let closed = Instant::now();
    while procfs::stat(server.pid).is_some_and(|now| now.ticks == server.ticks && !now.has_ended) {
        wait(
            None,
            view_lock.as_ref(),
            Some(closed.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE)),
        )?;
    }
    if let Some(Err(error)) = view_lock.map(ViewLock::leave) {
        log.write(
            format!("zonemesh: cannot move the server's files to its folder: {error}\n").as_bytes(),
        );
    }
    Ok(())
}

/// Whether `output` can be read. A file that the server has made is in its folder before any later
/// line is in the log.
fn wait(
    output: Option<&File>,
    view_lock: Option<&ViewLock>,
    pause: Option<Duration>,
) -> anyhow::Result<bool> {
    let notices = view_lock.and_then(ViewLock::notices);
    let pause = pause.or((view_lock.is_some() && notices.is_none()).then_some(LONGEST_PAUSE));
    let sources = output.map(File::as_fd).into_iter().chain(notices);
    let mut sources = Vec::from_iter(sources.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)));
    match poll(&mut sources, pause.map(Timespec::try_from).transpose()?.as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    if let Some(view_lock) = view_lock {
        view_lock.catch_up();
    }
    Ok(output.is_some() && !sources[0].revents().is_empty())
}
