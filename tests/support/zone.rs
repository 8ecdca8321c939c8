//! A blocking zone on a raw socket.
//!
//! It shares no code with the product, so a fault in the product's frames cannot cancel itself out.
//! Replies are found by `id`, and events wait in a queue of their own until a test takes them.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use super::{PATIENCE, eventually_eq};

/// The last byte of a connection that the node closes for a fault.
pub const EM: u8 = 0x19;

pub fn frame(payload: impl AsRef<[u8]>) -> Vec<u8> {
    let payload = payload.as_ref();
    let places = payload.len().max(1).ilog(36);
    let digit = |place| char::from_digit((payload.len() / 36_usize.pow(place) % 36) as u32, 36);
    let length: String = (0..=places).rev().filter_map(digit).collect();
    [b"\x01", length.to_uppercase().as_bytes(), b"\x02", payload, b"\x03"].concat()
}

/// The fields of two objects together. The second wins.
pub fn merged(mut base: Value, more: Value) -> Value {
    let Value::Object(more) = more else {
        panic!("{more} is not an object");
    };
    base.as_object_mut().unwrap().extend(more);
    base
}

/// What a zone needs to act for a player that it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Player {
    pub id: String,
    pub epoch: u64,
}

impl Player {
    /// From the reply to `login`, `claim` or `load`.
    #[track_caller]
    pub fn of(reply: &Value) -> Self {
        Self {
            id: reply["player"].as_str().unwrap().into(),
            epoch: reply["epoch"].as_u64().unwrap(),
        }
    }

    /// `player` and `epoch`.
    pub fn held(&self) -> Value {
        json!({"player": self.id, "epoch": self.epoch})
    }

    /// `player`, `epoch` and `more`.
    pub fn with(&self, more: Value) -> Value {
        merged(self.held(), more)
    }
}

#[derive(Debug)]
pub struct Zone {
    /// What it signed in with, if [`super::Node`] did that.
    pub run_id: String,
    /// The events that have been read, and not taken.
    pub events: VecDeque<Value>,
    replies: HashMap<u64, Value>,
    socket: BufReader<TcpStream>,
    last_id: u64,
    has_ops: bool,
}

/// Bytes and frames.
impl Zone {
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        Self::over(TcpStream::connect(address)?)
    }

    pub fn over(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        Ok(Self {
            run_id: String::new(),
            events: VecDeque::new(),
            replies: HashMap::new(),
            socket: BufReader::with_capacity(64 << 10, socket),
            last_id: 0,
            has_ops: false,
        })
    }

    /// The socket, to write to as it is or to clone for another thread.
    pub fn socket(&self) -> &TcpStream {
        self.socket.get_ref()
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.socket().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read_bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.socket.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// The text of the next frame. The end of the connection, with `EM` or without, is an error.
    pub fn read_text(&mut self) -> io::Result<String> {
        let mut head = Vec::new();
        self.socket.read_until(0x02, &mut head)?;
        let [0x01, digits @ .., 0x02] = &head[..] else {
            let cause = format!("the connection ended with {head:02x?}");
            return Err(io::Error::new(ErrorKind::UnexpectedEof, cause));
        };
        let length = usize::from_str_radix(str::from_utf8(digits).unwrap(), 36).unwrap();
        let mut payload = vec![0; length + 1];
        self.socket.read_exact(&mut payload)?;
        assert_eq!(payload.pop(), Some(0x03), "a frame ends with ETX");
        Ok(String::from_utf8(payload).unwrap())
    }

    /// The next packet on the wire, whatever it is. It is not queued.
    pub fn read_packet(&mut self) -> io::Result<Value> {
        let text = self.read_text()?;
        let packet = serde_json::from_str(&text).unwrap();
        // The benchmarks share this module, and must not time the check.
        if cfg!(debug_assertions)
            && let Err(fault) = super::schema::check_packet(&packet)
        {
            panic!("wire/schema.rs does not describe {text:.500}: {fault}");
        }
        Ok(packet)
    }

    /// Whether anything, or the connection's end, arrives within `time`.
    pub fn readable_within(&mut self, time: Duration) -> bool {
        self.socket().set_read_timeout(Some(time)).unwrap();
        let silent =
            self.socket.fill_buf().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        self.socket().set_read_timeout(Some(PATIENCE)).unwrap();
        !silent
    }

    /// Ends the connection, and keeps `run_id` at hand.
    pub fn hang_up(&self) {
        self.socket().shutdown(Shutdown::Both).unwrap();
    }

    /// Asserts that `EM` comes next, and then the end of the connection.
    #[track_caller]
    pub fn expect_end(&mut self) {
        assert_eq!(self.read_bytes(1), [EM]);
        // A close with our bytes unread arrives as a reset.
        let end = self.socket.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(end, Ok(0) | Err(ErrorKind::ConnectionReset)), "after EM came {end:?}");
    }
}

/// Requests, replies and events. A `try_` form returns the loss of the connection; the others panic.
impl Zone {
    /// From now on, a request has its `id` as its `op`, as the client libraries' requests do.
    pub fn with_ops(mut self) -> Self {
        self.has_ops = true;
        self
    }

    /// Sends `packet` with a new `id`, and returns that.
    pub fn try_send_packet(&mut self, mut packet: Value) -> io::Result<u64> {
        self.last_id += 1;
        packet["id"] = self.last_id.into();
        if self.has_ops {
            packet["op"] = self.last_id.to_string().into();
        }
        self.socket().write_all(&frame(packet.to_string()))?;
        Ok(self.last_id)
    }

    pub fn try_reply(&mut self, id: u64) -> io::Result<Value> {
        loop {
            if let Some(reply) = self.replies.remove(&id) {
                return Ok(reply);
            }
            self.take_in()?;
        }
    }

    pub fn try_call(&mut self, command: &str, d: Value) -> io::Result<Value> {
        let id = self.try_send_packet(json!({"c": command, "d": d}))?;
        self.try_reply(id)
    }

    /// Reads one packet, and queues it as a reply or an event.
    pub fn take_in(&mut self) -> io::Result<()> {
        let packet = self.read_packet()?;
        match packet.get("id").map(Value::as_u64) {
            None => self.events.push_back(packet),
            Some(Some(id)) => assert_eq!(self.replies.insert(id, packet), None, "a second reply"),
            Some(None) => panic!("a reply to no request of ours: {packet}"),
        }
        Ok(())
    }

    /// Sends a request without waiting, and returns its `id` for [`Zone::reply`].
    #[track_caller]
    pub fn send(&mut self, command: &str, d: Value) -> u64 {
        self.try_send_packet(json!({"c": command, "d": d})).unwrap()
    }

    #[track_caller]
    pub fn send_op(&mut self, op: &str, command: &str, d: Value) -> u64 {
        self.try_send_packet(json!({"c": command, "op": op, "d": d})).unwrap()
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        match self.try_reply(id) {
            Ok(reply) => reply,
            Err(error) => panic!("no reply: {error}; the last event was {:?}", self.events.back()),
        }
    }

    /// The reply to `id`, which must be a success.
    #[track_caller]
    pub fn reply_ok(&mut self, id: u64) -> Value {
        let reply = self.reply(id);
        assert_eq!(reply["status"], true, "{reply}");
        reply
    }

    /// The reply to `id`, which must be the failure `error`, with a message.
    #[track_caller]
    pub fn reply_err(&mut self, id: u64, error: &str) -> Value {
        let reply = self.reply(id);
        assert!(reply["status"] == false && reply["error"] == error, "expected {error}: {reply}");
        assert!(reply["message"].as_str().is_some_and(|text| !text.is_empty()), "{reply}");
        reply
    }

    /// The reply, whether success or failure.
    #[track_caller]
    pub fn call(&mut self, command: &str, d: Value) -> Value {
        let id = self.send(command, d);
        self.reply(id)
    }

    #[track_caller]
    pub fn ok(&mut self, command: &str, d: Value) -> Value {
        let id = self.send(command, d);
        self.reply_ok(id)
    }

    #[track_caller]
    pub fn err(&mut self, command: &str, d: Value, error: &str) -> Value {
        let id = self.send(command, d);
        self.reply_err(id, error)
    }

    /// Takes the oldest event, and waits for one if there is none.
    #[track_caller]
    pub fn next_event(&mut self) -> Value {
        self.event_where("any", |_| true)
    }

    /// Takes the oldest event of the kind `from`, and leaves the others.
    #[track_caller]
    pub fn event(&mut self, from: &str) -> Value {
        self.event_where(from, |event| event["from"] == from)
    }

    #[track_caller]
    fn event_where(&mut self, kind: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.events.iter().position(&wanted) {
                return self.events.remove(position).unwrap();
            }
            if let Err(error) = self.take_in() {
                panic!("no event ({kind}): {error}; the last other was {:?}", self.events.back());
            }
        }
    }

    /// Asserts that the node has queued no event of the kind `from` for this zone so far.
    #[track_caller]
    pub fn expect_no(&mut self, from: &str) {
        self.ok("ping", json!({}));
        assert_eq!(self.events.iter().find(|event| event["from"] == from), None);
    }

    /// Asserts that the node ends this connection for the fault `error`, and returns the event.
    #[track_caller]
    pub fn expect_fault(&mut self, error: &str) -> Value {
        let event = self.event("error");
        assert!(event["status"] == false && event["error"] == error, "expected {error}: {event}");
        self.expect_end();
        event
    }
}

/// The steps that most tests take on their way to what they test.
impl Zone {
    /// The `address` that [`Zone::register`] gives a world. Nothing connects to it.
    pub const WORLD_ADDRESS: &str = "127.0.0.1:7777";

    #[track_caller]
    pub fn register(&mut self, world: &str, settings: Value) -> Value {
        let d = json!({"world": world, "address": Self::WORLD_ADDRESS});
        self.ok("world-register", merged(d, settings))
    }

    #[track_caller]
    pub fn wait_for_world(&mut self, world: &str) {
        eventually_eq(
            || self.call("world-resolve", json!({"world": world}))["error"].take(),
            Value::Null,
        );
    }

    #[track_caller]
    pub fn login(&mut self, player: &str) -> Player {
        Player::of(&self.ok("login", json!({"player": player})))
    }

    #[track_caller]
    pub fn save(&mut self, player: &Player, state: Value) {
        self.ok("save", json!({"players": [player.with(json!({"state": state}))]}));
    }

    /// Hands `player` to `world` with their last saved state, once that resolves. Returns the ticket.
    #[track_caller]
    pub fn handoff(&mut self, player: &Player, world: &str) -> Value {
        self.wait_for_world(world);
        self.ok("handoff", player.with(json!({"world": world})))["ticket"].take()
    }

    #[track_caller]
    pub fn claim(&mut self, ticket: &Value) -> Value {
        self.ok("claim", json!({"ticket": ticket}))
    }

    #[track_caller]
    pub fn subscribe(&mut self, channel: &str) -> Value {
        self.ok("subscribe", json!({"channel": channel}))
    }

    #[track_caller]
    pub fn status(&mut self) -> Value {
        self.ok("mesh-status", json!({}))
    }

    /// The entry of the node `name` in `mesh-status`.
    #[track_caller]
    pub fn peer(&mut self, name: &str) -> Value {
        let status = self.status();
        let nodes = status["nodes"].as_array().unwrap();
        nodes.iter().find(|node| node["name"] == name).expect("the node is listed").clone()
    }
}
