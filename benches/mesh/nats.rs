//! Two clustered NATS servers, with TLS on the route between them.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::broker::{Broker, Cut};
use crate::servers::{SILENCE, Server, connect, cut_line, exchange, shell, trailing_number};
use crate::support::{Port, eventually};

pub struct Nats {
    servers: Vec<Server>,
    ports: [Port; 2],
    _routes: [Port; 2],
    _folder: TempDir,
}

pub fn start() -> Result<Nats> {
    let folder = TempDir::new()?;
    shell(
        folder.path(),
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=nats \
         -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem",
    )?;
    let [ports, routes] = [(); 2].map(|()| [Port::reserve(), Port::reserve()]);
    let mut servers = Vec::new();
    for side in 0..2 {
        let (listen, route) = (ports[side].address(), routes[side].address());
        let dial =
            if side == 0 { String::new() } else { format!("\"nats://{}\"", routes[0].address()) };
        let file = format!(
            "listen: \"{listen}\"
             cluster {{
                 name: bench, listen: \"{route}\", routes: [{dial}]
                 tls {{ cert_file: cert.pem, key_file: key.pem, ca_file: cert.pem }}
             }}"
        );
        let name = format!("{side}.conf");
        fs::write(folder.path().join(&name), file)?;
        let mut server = Command::new("/usr/sbin/nats-server");
        servers.push(Server::start(server.args(["--config", &name]), folder.path(), listen)?);
    }
    let nats = Nats { servers, ports, _routes: routes, _folder: folder };
    nats.subscriber("linked")?;
    Ok(nats)
}

impl Nats {
    fn connect(&self, side: usize) -> Result<TcpStream> {
        let socket = connect(self.ports[side].address())?;
        exchange(&socket, "CONNECT {\"verbose\":false}\r\nPING\r\n", "PONG\r\n")?;
        Ok(socket)
    }
}

impl Broker for Nats {
    fn pids(&self) -> Vec<u32> {
        self.servers.iter().map(Server::pid).collect()
    }

    fn publisher(&self) -> Result<TcpStream> {
        self.connect(0)
    }

    /// The near server hears of subscriptions in order, so a later one that works proves this one.
    fn subscriber(&self, channel: &str) -> Result<TcpStream> {
        let (mut socket, mut prober) = (self.connect(1)?, self.connect(0)?);
        write!(socket, "SUB {channel} 1\r\nSUB {channel}.probe 2\r\nUNSUB 2 1\r\n")?;
        socket.set_read_timeout(Some(Duration::from_millis(10)))?;
        eventually("the subscription is known", || {
            write!(prober, "PUB {channel}.probe 5\r\nprobe\r\n").is_ok()
                && exchange(&socket, "", "\nprobe\r\n").is_ok()
        });
        socket.set_read_timeout(Some(SILENCE))?;
        Ok(socket)
    }

    fn publish(&self, channel: &str, payload: &[u8], out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        let length = digits.format(payload.len()).as_bytes();
        for part in [b"PUB ", channel.as_bytes(), b" ", length, b"\r\n", payload, b"\r\n"] {
            out.extend_from_slice(part);
        }
    }

    fn message<'a>(&self, bytes: &'a [u8]) -> Result<Cut<'a>> {
        let Some((line, rest)) = cut_line(bytes) else {
            return Ok(None);
        };
        let head = bytes.len() - rest.len();
        if !line.starts_with(b"MSG ") {
            ensure!(!line.starts_with(b"-ERR"), "NATS sent {}", String::from_utf8_lossy(line));
            return Ok(Some((head, None)));
        }
        let length = trailing_number(line);
        Ok((rest.len() >= length + 2).then(|| (head + length + 2, Some(&rest[..length]))))
    }
}
