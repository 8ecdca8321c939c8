//! What the mesh adds to the start of a game server, which here is this program.
//!
//! The server's own start ends when it is about to connect to its node. So its sign-in, its
//! registration and all the syncs count against the mesh.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use ::zonemesh::cli::demo::cluster::Cluster;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::frames::{call, reply};
use crate::pipe::block_on;
use crate::table::{Column, Delays};

/// Makes this program the server.
pub const SERVER: &str = "BENCH_AS_SERVER";

const PATIENCE: Duration = Duration::from_secs(30);

/// Ends at `world-stopping`, or with its node.
pub fn serve() -> Result<()> {
    println!("started");
    let Ok(address) = env::var("ZONEMESH_ADDRESS") else {
        return Ok(());
    };
    let node = sign_in(TcpStream::connect(address)?, &env::var("ZONEMESH_TOKEN")?)?;
    let (world, address) = (env::var("ZONEMESH_WORLD")?, env::var("ZONEMESH_PUBLIC_ADDRESS")?);
    call(&node, "world-register", json!({"world": world, "address": address}))?;
    reply(&node, "world-stopping").map(drop)
}

fn sign_in(node: TcpStream, token: &str) -> Result<TcpStream> {
    node.set_nodelay(true)?;
    call(&node, "sign-in", json!({"role": "zone", "token": token}))?;
    Ok(node)
}

/// The zone that asks is on one node, and the servers are on the other.
pub fn measure(count: usize, column: &mut Column) -> Result<()> {
    let program = env::current_exe()?;
    let template = |name, warm| {
        format!(
            "\n[[template]]\nname = '{name}'\ncommand = [{program:?}]\nenv = {{ {SERVER} = '1' }}\n\
             ports = '10000-14999'\nnodes = ['beta']\nwarm = {warm}\n"
        )
    };
    let templates = template("cold", 0) + &template("warm", 1);
    let node = Path::new(env!("CARGO_BIN_EXE_zonemesh"));
    let mut cluster =
        Cluster::start(node, &tempfile::env::temp_dir(), &["alpha", "beta"], &templates)?;
    block_on(cluster.linked())?;
    let host = &cluster.nodes[0].host;
    let lobby = sign_in(TcpStream::connect(host.address)?, host.token.expose())?;
    lobby.set_read_timeout(Some(PATIENCE))?;

    let own = (0..count).map(|_| own_start(&program)).collect::<io::Result<Delays>>()?;
    let starts = |template| (0..count).map(|key| start(&lobby, template, key)).collect();
    let (cold, warm): (Result<Delays>, Result<Delays>) = (starts("cold"), starts("warm"));
    let (cold, warm) = (cold?, warm?);
    column.add("a server's own start, p50 (µs)", own.micros(0.5));
    column.add("… what `world-start` adds, p50 (µs)", cold.micros(0.5) - own.micros(0.5));
    column.add("… what `world-start` adds, p99 (µs)", cold.micros(0.99) - own.micros(0.5));
    column.add("a warm `world-start`, p50 (µs)", warm.micros(0.5));
    column.add("a warm `world-start`, p99 (µs)", warm.micros(0.99));
    Ok(())
}

fn own_start(program: &Path) -> io::Result<Duration> {
    let began = Instant::now();
    let mut server = Command::new(program).env(SERVER, "1").stdout(Stdio::piped()).spawn()?;
    let first_line = server.stdout.take().map(|output| BufReader::new(output).lines().next());
    let took = began.elapsed();
    first_line.flatten().transpose()?;
    server.wait().map(|_| took)
}

fn start(lobby: &TcpStream, template: &str, key: usize) -> Result<Duration> {
    let waiting = Instant::now();
    let is_quiet = |list: Value| {
        let instances = list["instances"].as_array().context("no `instances`")?;
        anyhow::Ok(matches!(&instances[..], [only] if only["state"] == "warm"))
    };
    while !is_quiet(call(lobby, "instance-list", json!({}))?)? {
        ensure!(waiting.elapsed() < PATIENCE, "no instance got warm");
        thread::sleep(Duration::from_millis(5));
    }
    let began = Instant::now();
    let started =
        call(lobby, "world-start", json!({"template": template, "key": key.to_string()}))?;
    let took = began.elapsed();
    call(lobby, "world-stop", json!({"world": started["world"]}))?;
    Ok(took)
}
