//! What Linux tells of processes and sockets.
//!
//! A process may end between any two reads, so one that cannot be read counts as not there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{self, Pid};
use rustix::time::{ClockId, clock_gettime};
use tracing::warn;

use crate::mesh::process::{Process, Signal};
use crate::mesh::stored::Serial;
pub(super) use crate::process::boot_id;

/// The variable by which an instance's processes are known, even those that leave its group.
pub(super) const MARK: &str = "ZONEMESH_INSTANCE";

pub(super) struct Stat {
    pub pid: u32,
    pub group: u32,
    /// When it started.
    pub ticks: u64,
    pub has_ended: bool,
}

pub(super) fn stat(pid: u32) -> Option<Stat> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before these fields may hold any bytes, brackets too.
    let fields = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
    let fields = Vec::from_iter(fields.split_ascii_whitespace());
    let number = |field: usize| fields.get(field)?.parse::<u64>().ok();
    Some(Stat {
        pid,
        group: number(2)?.try_into().ok()?,
        ticks: number(19)?,
        // A first thread that has ended shows as a zombie while the others run on.
        has_ended: matches!(fields.first(), Some(&("Z" | "X"))) && number(17)? <= 1,
    })
}

/// Whether a process of this boot is still running.
pub(super) fn is_running(process: &Process) -> bool {
    stat(process.pid).is_some_and(|stat| stat.ticks == process.ticks && !stat.has_ended)
}

pub(super) fn age(process: &Process) -> Duration {
    let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
    let born = process.ticks.saturating_mul(1000) / rustix::param::clock_ticks_per_second();
    uptime.saturating_sub(Duration::from_millis(born))
}

fn running() -> impl Iterator<Item = Stat> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(stat).filter(|stat| !stat.has_ended)
}

fn mark_of(pid: u32) -> Option<String> {
    let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let mut variables = environment.split(|byte| *byte == 0);
    let value = variables.find_map(|it| it.strip_prefix(MARK.as_bytes())?.strip_prefix(b"="))?;
    String::from_utf8(value.into()).ok()
}

/// The instance and the group of each process that the node `owner` has started.
pub(super) fn marked(owner: &str) -> std::collections::BTreeSet<(Serial, u32)> {
    let instance = |stat: Stat| {
        let id = mark_of(stat.pid)?.strip_prefix(owner)?.strip_prefix('-')?.parse().ok()?;
        Some((Serial(id), stat.group))
    };
    let own_group = process::getpgrp().as_raw_pid().cast_unsigned();
    running().filter(|stat| stat.group != own_group).filter_map(instance).collect()
}

/// An instance's process, and all that it has started.
#[derive(Debug, Clone)]
pub(super) struct Family {
    /// Absent if the group's id may be another's by now.
    pub group: Option<u32>,
    pub mark: String,
    /// None of them started before this tick.
    pub since: u64,
}

impl Family {
    fn members(&self) -> impl Iterator<Item = Stat> {
        running().filter(|stat| {
            stat.ticks >= self.since
                && (Some(stat.group) == self.group
                    || mark_of(stat.pid).as_ref() == Some(&self.mark))
        })
    }

    pub fn is_gone(&self) -> bool {
        self.members().next().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        let signal = match signal {
            Signal::Terminate => process::Signal::TERM,
            Signal::Kill => process::Signal::KILL,
        };
        let (grouped, strayed): (Vec<_>, Vec<_>) =
            self.members().partition(|member| Some(member.group) == self.group);
        // Ids 0 and 1 would mean this node's own group, and every process.
        let id = |id: u32| Pid::from_raw(id.try_into().ok().filter(|id| *id > 1)?);
        let group = grouped.first().and_then(|member| id(member.group));
        let to_group = group.map(|group| process::kill_process_group(group, signal));
        let strayed = strayed.iter().filter_map(|member| id(member.pid));
        for outcome in
            to_group.into_iter().chain(strayed.map(|it| process::kill_process(it, signal)))
        {
            match outcome {
                Ok(()) | Err(Errno::SRCH) => {}
                Err(error) => warn!("cannot signal an instance's process: {error}"),
            }
        }
    }
}

/// Whether anything listens on a TCP port, on any address. A look at the kernel's table, unlike a
/// connection, is nothing that the server could take for a player.
pub(super) fn listens_on_tcp(port: u16) -> bool {
    const LISTENING: &str = "0A";
    // The listeners come first, and the connections after them may be many.
    ["tcp", "tcp6"].into_iter().flat_map(sockets).any(|table| {
        table.take_while(|socket| socket.state == LISTENING).any(|socket| socket.port == port)
    })
}

pub(super) fn is_bound_on_udp(port: u16) -> bool {
    ["udp", "udp6"].into_iter().flat_map(sockets).flatten().any(|socket| socket.port == port)
}

pub(super) struct Socket {
    /// The local port.
    pub port: u16,
    pub peer: String,
    pub state: String,
}

pub(super) fn sockets(table: &str) -> io::Result<impl Iterator<Item = Socket> + use<>> {
    let lines = BufReader::new(File::open(format!("/proc/net/{table}"))?).lines();
    Ok(lines.map_while(Result::ok).filter_map(|line| {
        let mut fields = line.split_ascii_whitespace();
        let port = u16::from_str_radix(fields.nth(1)?.rsplit_once(':')?.1, 16).ok()?;
        Some(Socket { port, peer: fields.next()?.into(), state: fields.next()?.into() })
    }))
}
