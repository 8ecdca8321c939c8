//! `zonemesh call`: one request as the operator. The reply is printed even if it is a refusal.

use std::path::Path;

use anyhow::bail;
use serde_json::value::RawValue;

use super::operator;
use super::output::{json_line, plain, print};
use crate::client::Request;
use crate::mesh;

#[derive(clap::Args)]
pub struct Args {
    /// A command of the protocol, such as world-list
    command: String,
    /// Its fields, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}", value_parser = object)]
    body: Box<RawValue>,
}

fn object(text: &str) -> Result<Box<RawValue>, String> {
    let remedy = r#"write a JSON object in single quotes, such as '{"world":"Red Forest"}'"#;
    match serde_json::from_str::<Box<RawValue>>(text) {
        Ok(json) if json.get().starts_with('{') => Ok(json),
        Ok(_) => Err(remedy.into()),
        Err(error) => Err(format!("{error}; {remedy}")),
    }
}

pub fn run(config: &Path, args: Args) -> anyhow::Result<()> {
    let is_change = mesh::is_change(&args.command);
    let reply = operator::session_of(config, is_change, async |connection, _| {
        let request = Request::new(&args.command, &args.body);
        Ok(connection.send(request).await?)
    })?;
    print(json_line(reply.as_str()))?;
    if let Some(refusal) = reply.refusal() {
        bail!(plain(refusal));
    }
    Ok(())
}
