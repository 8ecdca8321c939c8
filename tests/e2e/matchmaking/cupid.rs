//! The Cupid port, asked as its Unity client asks, with the file that the page gives.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Duration;

use zonemesh::model::limits::{CUPID_GUESSES, CUPID_HEAD_BYTES, CUPID_SOURCE_REQUESTS};

use super::*;
use crate::scene::*;
use crate::support::{Answer, Node, PATIENCE, Port, eventually, eventually_some, exchange};

struct Cupid(Port);

impl Cupid {
    /// The server only notes its arguments; the test binds its port for it.
    fn open(node: &Node) -> Self {
        let (port, server) = (Port::reserve(), node.folder().join("server.x86_64"));
        fs::write(&server, "#!/bin/sh\necho \"$3/$4\" > arguments\nexec sleep 120\n").unwrap();
        fs::set_permissions(server, fs::Permissions::from_mode(0o700)).unwrap();
        fs::write(node.folder().join("keys/cupid.password"), "\u{feff}xyz@123\r\n\r\nold\r\n")
            .unwrap();
        let sample = samples()[2].replace("0.0.0.0:1601", &port.address().to_string());
        node.add_to_config(&sample);
        Self(port)
    }

    fn start(nodes: &[&str]) -> (Mesh, Vec<Self>) {
        let mesh = Mesh::plan(nodes).build();
        let ports = mesh.nodes.iter().map(Self::open).collect();
        (mesh.start_with(""), ports)
    }

    fn send(&self, request: &str) -> Answer {
        exchange(self.0.address(), request, &[], b"").unwrap()
    }

    fn ask(&self, path: &str, name: &str) -> String {
        self.send(&format!("GET {path}?password=xyz@123&&username={name}")).body
    }

    /// Polls for all of `names` until each has a room.
    fn rooms<const N: usize>(&self, names: [&str; N]) -> [Value; N] {
        eventually_some("all have a room", || {
            let rooms = names.map(|name| self.ask("/", name).parse::<Value>().unwrap());
            rooms.iter().all(Value::is_object).then_some(rooms)
        })
    }

    /// Polls each second, takes any JSON object for a match, and sends one datagram to its port.
    fn play(&self, name: &str) -> Value {
        let room = (0..PATIENCE.as_secs()).find_map(|_| {
            let room = serde_json::from_str(&self.ask("/", name)).ok().filter(Value::is_object);
            room.or_else(|| {
                thread::sleep(Duration::from_secs(1));
                None
            })
        });
        let (room, socket) = (room.unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.connect((self.0.address().ip(), room["Port"].as_u64().unwrap() as u16)).unwrap();
        socket.send(b"hello").unwrap();
        assert_eq!(socket.recv(&mut [0; 8]).unwrap(), 5);
        room
    }
}

#[test]
fn two_clients_get_a_match_on_the_node_that_they_poll_whose_port_answers_the_first_try() {
    let (mesh, ports) = Cupid::start(TWO);
    let (cupid, started) = (&ports[1], unix_ms());
    let settings = json!({"minimum_players": 2, "maximum_players": 5, "waiting_time": 30_000});
    assert_eq!(cupid.send("GET /settings?password=xyz@123").json(), settings);
    assert_eq!(ports[0].ask("/", "stranger"), "0");
    let (server, rooms) = thread::scope(|scope| {
        let clients = ["ann", "B%C3%B8b%20%22B%22"].map(|name| scope.spawn(|| cupid.play(name)));
        let server = mesh.new_server(&[]);
        // A server is slow to load, and both clients poll meanwhile.
        thread::sleep(Duration::from_millis(1200));
        let socket = UdpSocket::bind(("127.0.0.1", server.port())).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        for _ in 0..2 {
            socket.send_to(b"howdy", socket.recv_from(&mut [0; 8]).unwrap().1).unwrap();
        }
        (server, clients.map(|client| client.join().unwrap()))
    });
    let room = &rooms[0];
    assert_eq!(*room, rooms[1]);
    let mut names = column(&room["Players"], "Name");
    names.sort_by_key(Value::to_string);
    assert_eq!(names, ["Bøb \"B\"", "ann"]);
    assert!(room["Players"][0]["LastSeen"].as_u64().unwrap() >= started, "{room}");
    assert!(u32::try_from(room["InitTime"].as_u64().unwrap()).is_ok(), "{room}");
    let arguments = fs::read_to_string(mesh["beta"].folder().join("arguments")).unwrap();
    assert_eq!(arguments, format!("-port/{}\n", server.port()));

    // A client whose answer was lost gets the same again, until the match is over.
    assert_eq!(cupid.send("GET /?password=old&username=ann").json(), *room);
    server.kill();
    eventually_eq(|| cupid.ask("/", "ann"), "0");
}

/// A node whose servers are ready at once.
fn quick_node(wait: &str) -> (Mesh, Cupid) {
    let mesh = Mesh::plan(ONE).build();
    let (node, cupid) = (&mesh["alpha"], Cupid::open(&mesh["alpha"]));
    fs::write(node.folder().join("server.x86_64"), "#!/bin/sh\necho up\nexec sleep 120\n").unwrap();
    node.edit_config(r#""udp""#, "{ log = 'up' }");
    node.edit_config("30s", wait);
    (mesh.start_with(""), cupid)
}

#[test]
fn a_room_opens_at_once_and_takes_others_on_their_first_poll_until_it_is_full() {
    let (mesh, cupid) = quick_node("9m");
    let [room, _] = cupid.rooms(["ann", "bob"]);
    let port_for = |name| cupid.ask("/", name).parse::<Value>().unwrap()["Port"].clone();
    assert_eq!(["cy", "di", "ed"].map(port_for), [(); 3].map(|()| room["Port"].clone()));
    assert_eq!(cupid.ask("/", "flo"), "0");

    // A player who has had the port stops polling, and keeps the seat.
    wait_for_queue(&mut mesh["alpha"].operator(), "polling", 0);
    assert_eq!(cupid.ask("/", "flo"), "0");
    let [again] = cupid.rooms(["ann"]);
    assert_eq!(column(&again["Players"], "Name"), ["ann", "bob", "cy", "di", "ed"]);
    assert_ne!(cupid.rooms(["flo", "gus"])[0]["Port"], room["Port"]);
    assert_eq!(mesh.servers().len(), 2);
}

#[test]
fn a_room_takes_nobody_after_the_waiting_time() {
    let (_mesh, cupid) = quick_node("200ms");
    let [room, _] = cupid.rooms(["ann", "bob"]);
    let told = unix_ms();
    eventually("the time is over", || unix_ms() > told + 200);
    assert_eq!(cupid.ask("/", "cy"), "0");
    assert_ne!(cupid.rooms(["cy", "di"])[0]["Port"], room["Port"]);
}

#[test]
fn those_who_come_while_a_server_loads_share_it_and_a_cancel_frees_a_seat() {
    let (mesh, ports) = Cupid::start(ONE);
    let cupid = &ports[0];
    assert_eq!([cupid.ask("/", "ann"), cupid.ask("/", "bob")], ["0", "0"]);
    let server = mesh.new_server(&[]);
    assert_eq!(["cy", "di", "ed"].map(|name| cupid.ask("/", name)), ["0"; 3]);
    assert_eq!([cupid.ask("/cancel", "di"), cupid.ask("/", "flo")], ["1", "0"]);
    let _socket = UdpSocket::bind(("127.0.0.1", server.port())).unwrap();
    let names = ["ann", "bob", "cy", "ed", "flo"];
    assert_eq!(column(&cupid.rooms(names)[4]["Players"], "Name"), names);
    assert_eq!(mesh.servers().len(), 1);
}

#[test]
fn one_who_cancels_or_stops_polling_leaves_the_queue() {
    let (mesh, ports) = Cupid::start(ONE);
    let (cupid, mut operator) = (&ports[0], mesh["alpha"].operator());
    assert_eq!([cupid.ask("/", "ann"), cupid.ask("/cancel", "ann")], ["0", "1"]);
    let last_poll = unix_ms();
    assert_eq!(cupid.ask("/", "bob"), "0");
    wait_for_queue(&mut operator, "polling", 1);
    wait_for_queue(&mut operator, "polling", 0);
    assert!(unix_ms() >= last_poll + 3000);
    assert!(mesh.servers().is_empty());
}

#[test]
fn players_for_whom_there_is_no_room_keep_waiting_and_the_log_says_why_once() {
    let (mesh, ports) = Cupid::start(ONE);
    let (node, cupid) = (&mesh["alpha"], &ports[0]);
    let mut operator = node.operator();
    operator.ok("drain", json!({}));
    eventually("three matches have failed", || {
        assert_eq!([cupid.ask("/", "ann"), cupid.ask("/", "bob")], ["0", "0"]);
        operator.status()["counters"]["failed_matches"].as_u64() >= Some(3)
    });
    eventually_eq(|| node.log().matches(r#"get no match: "alpha is draining"#).count(), 1);
}

#[test]
fn no_refusal_is_json_and_none_joins_the_queue() {
    let (mesh, ports) = Cupid::start(ONE);
    let cupid = &ports[0];
    let long = format!("GET /?password=old&&username={}", "n".repeat(129));
    let huge = format!("GET /?password=old&&username=ann&more={}", "n".repeat(CUPID_HEAD_BYTES));
    for (request, status, text) in [
        ("GET /settings", 200, "403 Unauthorized"),
        ("GET /?password=xyz@12&&username=ann", 200, "403 Unauthorized"),
        ("GET /cancel?password=&&username=ann", 200, "403 Unauthorized"),
        ("GET /?password=old&&username=%C3%B8", 200, "Bad credentials"),
        ("GET /cancel?password=old", 200, "Bad credentials"),
        (&long, 200, "Bad credentials"),
        ("GET /metrics?password=old&&username=ann", 404, "404 Not Found"),
        ("POST /?password=old&&username=ann", 405, "405 Method Not Allowed"),
    ] {
        let answer = cupid.send(request);
        assert_eq!((answer.status, answer.body.as_str()), (status, text), "{request}");
    }
    // A close with our bytes unread may arrive as a reset.
    let refused = exchange(cupid.0.address(), &huge, &[], b"").map(|answer| answer.status);
    assert!(matches!(refused.map_err(|e| e.kind()), Ok(431) | Err(ErrorKind::ConnectionReset)));
    assert_eq!(mesh["alpha"].operator().status()["queues"][0]["polling"], 0);
    assert!(!mesh["alpha"].log().contains("xyz@12"));
}

/// Sends `count` requests at once on one connection, and says how many were answered with 200.
fn served_of(cupid: &Cupid, password: &str, count: usize) -> usize {
    eventually("the port serves this address", || {
        exchange(cupid.0.address(), "GET /", &[], b"").is_ok_and(|answer| answer.status == 200)
    });
    let mut socket = TcpStream::connect(cupid.0.address()).unwrap();
    let request = format!("GET /settings?password={password} HTTP/1.1\r\nHost: a\r\n\r\n");
    let (mut writer, mut answers) = (socket.try_clone().unwrap(), Vec::new());
    thread::scope(|scope| {
        // The node hangs up part-way, which either side may see as an error.
        scope.spawn(move || writer.write_all(request.repeat(count).as_bytes()).is_ok());
        socket.read_to_end(&mut answers).is_ok()
    });
    String::from_utf8(answers).unwrap().matches("HTTP/1.1 200").count()
}

#[test]
fn a_flood_and_a_run_of_wrong_passwords_are_cut_off_for_that_second() {
    let (_mesh, ports) = Cupid::start(ONE);
    // A run may begin in one second and end in the next.
    let served = served_of(&ports[0], "old", 10 * CUPID_SOURCE_REQUESTS);
    assert!((1..=2 * CUPID_SOURCE_REQUESTS).contains(&served), "{served}");
    let guessed = served_of(&ports[0], "wrong", 10 * CUPID_GUESSES);
    assert!((1..=2 * CUPID_GUESSES).contains(&guessed), "{guessed}");
}

#[test]
fn the_port_and_its_password_follow_a_reload_and_a_taken_port_is_reported() {
    let mesh = Mesh::start(ONE);
    let (node, mut operator) = (&mesh["alpha"], mesh["alpha"].operator());
    let (before, cupid) = (fs::read(node.config()).unwrap(), Cupid::open(node));
    let squatter = TcpListener::bind(cupid.0.address()).unwrap();
    node.cli(&["reload"]).ok();
    let worry =
        eventually_some("it needs attention", || operator.status()["attention"].get(0).cloned());
    assert_says(&worry, "the port is in use");
    drop(squatter);
    eventually_eq(|| operator.status()["attention"].take(), json!([]));
    assert_eq!(cupid.ask("/", "ann"), "0");

    fs::write(node.folder().join("keys/cupid.password"), "new").unwrap();
    assert!(node.cli(&["reload"]).ok().contains("changed the queue"));
    assert_eq!(cupid.ask("/", "ann"), "403 Unauthorized");
    fs::write(node.config(), before).unwrap();
    node.cli(&["reload"]).ok();
    eventually("the port closes", || TcpStream::connect(cupid.0.address()).is_err());
}
