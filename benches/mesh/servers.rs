//! Other people's programs, run for as long as they are measured.

use std::env;
use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::support::eventually_some;

/// How long a socket may stay silent while something is due on it, before that counts as a loss.
pub const SILENCE: Duration = Duration::from_secs(10);

/// Where `.ci/get-peers` puts Valkey and etcd.
const FETCHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/bin");

/// The program that `.ci/get-peers` has fetched, or else the one on `PATH`.
pub fn program(name: &str) -> Result<Command> {
    let path = format!("{FETCHED}:{}", env::var("PATH").unwrap_or_default());
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.map(Command::new).with_context(|| {
        format!("{name} is neither in {FETCHED} nor on PATH: run .ci/get-peers, or pass --alone")
    })
}

/// Ends when it is dropped.
pub struct Server(Child);

impl Server {
    /// Starts `command` in `folder`, and waits until it listens on `address`.
    pub fn start(command: &mut Command, folder: &Path, address: SocketAddr) -> Result<Self> {
        let log = File::create(folder.join(format!("{}.log", address.port())))?;
        command.current_dir(folder).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        let mut server = Self(command.spawn().with_context(|| format!("cannot run {command:?}"))?);
        let ended =
            eventually_some(&format!("{command:?} listens"), || match server.0.try_wait() {
                Ok(None) => TcpStream::connect(address).ok().map(|_| false),
                _ => Some(true),
            });
        ensure!(!ended, "{command:?} has ended");
        Ok(server)
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn kill(&mut self) {
        if let Err(error) = self.0.kill().and_then(|()| self.0.wait()) {
            eprintln!("cannot end process {}: {error}", self.pid());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn shell(folder: &Path, script: &str) -> Result<()> {
    let ran = Command::new("sh").args(["-ec", script]).current_dir(folder).output()?;
    ensure!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
    Ok(())
}

pub fn connect(address: SocketAddr) -> Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(SILENCE))?;
    socket.set_write_timeout(Some(SILENCE))?;
    Ok(socket)
}

/// Writes `request`, and reads byte by byte up to `end`, so that nothing after it is taken.
pub fn exchange(mut socket: &TcpStream, request: &str, end: &str) -> Result<()> {
    socket.write_all(request.as_bytes())?;
    let mut heard = Vec::new();
    while !heard.ends_with(end.as_bytes()) {
        let mut byte = [0];
        socket
            .read_exact(&mut byte)
            .with_context(|| String::from_utf8_lossy(&heard).into_owned())?;
        heard.extend(byte);
    }
    Ok(())
}

/// The first line without its CRLF, and what follows it.
pub fn cut_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(b'\n', bytes)?;
    Some((&bytes[..end.saturating_sub(1)], &bytes[end + 1..]))
}

/// The number at the end of `text`.
pub fn trailing_number(text: &[u8]) -> usize {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    text[text.len() - digits..].iter().fold(0, |sum, digit| 10 * sum + usize::from(digit - b'0'))
}
