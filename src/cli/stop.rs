//! The signals that end a command which has processes or files of its own to tidy away first.

use std::io;

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub struct Stop([unix::Signal; 4]);

impl Stop {
    pub fn catch() -> io::Result<Self> {
        let catch = |signal: Signal| unix::signal(SignalKind::from_raw(signal.as_raw()));
        let [int, term, hup, quit] =
            [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT].map(catch);
        Ok(Self([int?, term?, hup?, quit?]))
    }

    pub async fn next(&mut self) -> Signal {
        let [int, term, hup, quit] = &mut self.0;
        tokio::select! {
            _ = int.recv() => Signal::INT,
            _ = term.recv() => Signal::TERM,
            _ = hup.recv() => Signal::HUP,
            _ = quit.recv() => Signal::QUIT,
        }
    }
}
