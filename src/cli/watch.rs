//! `zonemesh watch`: the events of channels, one a line, until it is interrupted or the node ends.

use std::path::Path;

use anstream::eprintln;
use anyhow::Context;
use serde::de::IgnoredAny;
use serde_json::json;

use super::operator;
use super::output::{json_line, stream};
use crate::client::{Inbox, Incoming};
use crate::model::ChannelName;

#[derive(clap::Args)]
pub struct Args {
    /// Such as global, or in single quotes '$nodes', '$worlds' or '$players'
    #[arg(value_name = "CHANNEL", required = true)]
    channels: Vec<ChannelName>,
}

pub fn run(config: &Path, args: Args) -> anyhow::Result<()> {
    operator::session(config, async |connection, inbox| {
        for channel in &args.channels {
            let reply = connection.call("subscribe", json!({"channel": channel}));
            let IgnoredAny = reply.await.context(format!("cannot watch {channel}"))?;
            eprintln!("watching {channel}");
        }
        print_events(inbox).await
    })
}

pub async fn print_events(mut inbox: Inbox) -> anyhow::Result<()> {
    loop {
        if let Incoming::Event(event) = inbox.next().await? {
            stream(json_line(event.as_str()))?;
        }
    }
}
