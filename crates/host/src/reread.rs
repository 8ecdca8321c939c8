//! Reading the configuration again: off the loop's thread, one reading at a time, in the order asked.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::{Event, Events};
use crate::config::{Access, Config, ConfigError};
use crate::mesh::stored::Serial;
use crate::model::Token;
use crate::model::limits::WAITING_RELOADS;

#[derive(Debug)]
pub struct Reading {
    /// The requester that the node must answer. There is none for a reload by signal.
    pub request: Option<Serial>,
    pub found: Result<Config, RereadError>,
}

#[derive(Debug)]
pub enum RereadError {
    /// Whoever asked is not the operator, and learns nothing of the files.
    UnknownToken,
    Busy,
    Bad(ConfigError),
}

pub struct Rereader {
    orders: SyncSender<(Option<Serial>, Option<Token>)>,
    events: Events,
}

impl Rereader {
    pub fn spawn(path: PathBuf, events: Events) -> io::Result<Self> {
        let (orders, queue) = mpsc::sync_channel(WAITING_RELOADS);
        let rereader = Self { orders, events: events.clone() };
        thread::Builder::new().name("reload".into()).spawn(move || {
            for (request, if_listed) in queue {
                let found = read(&path, if_listed);
                events.send(Event::Reread(Box::new(Reading { request, found })));
            }
        })?;
        Ok(rereader)
    }

    /// Answered by one [`Event::Reread`].
    pub fn ask(&self, request: Option<Serial>, if_listed: Option<Token>) {
        if self.orders.try_send((request, if_listed)).is_err() {
            let found = Err(RereadError::Busy);
            self.events.send(Event::Reread(Box::new(Reading { request, found })));
        }
    }
}

fn read(path: &Path, if_listed: Option<Token>) -> Result<Config, RereadError> {
    let is_listed = |token| Access::load(path).is_ok_and(|access| access.tokens.contains(&token));
    if !if_listed.is_none_or(is_listed) {
        return Err(RereadError::UnknownToken);
    }
    Config::load(path).map_err(RereadError::Bad)
}
