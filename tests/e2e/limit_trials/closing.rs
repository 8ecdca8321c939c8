//! The trials of connections that the node ends.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use serde_json::json;
use socket2::{Domain, Socket, Type};
use zonemesh::model::limits::{BODY_BYTES, CLOSING_TIME, Limit};

use super::quick::queue;
use super::stage::Stage;
use crate::limits::raise_open_files;
use crate::scene::{SLACK, body_of};
use crate::support::{Answer, Port, Zone, eventually, eventually_some};

pub const TIME: Limit = Limit { name: "CLOSING_TIME", value: CLOSING_TIME.as_secs() as usize };

/// The node reads a closing connection to its end. Once it has let go, the second write fails.
fn is_dropped(zone: &Zone) -> bool {
    zone.socket().write_all(b"x").is_err()
}

pub fn last_bytes(stage: &mut Stage) {
    // More than two sockets' buffers hold, and less than a zone may leave unread.
    const LINES: usize = 12;
    let mut reader = stage.node().zone();
    reader.subscribe("c");
    for _ in 0..LINES {
        stage.ok(("publish", json!({"channel": "c", "data": body_of(BODY_BYTES)})));
    }
    let closed = Instant::now();
    reader.write("not a frame");
    eventually("the node lets go", || is_dropped(&reader));
    let time = closed.elapsed();
    assert!((CLOSING_TIME..CLOSING_TIME + SLACK).contains(&time), "after {time:?}");
    assert!(std::iter::from_fn(|| reader.read_text().ok()).count() < LINES);
}

pub fn too_many(stage: &mut Stage) {
    raise_open_files();
    let mut zones = Vec::from_iter((0..stage.limit.value).map(|_| stage.node().zone()));
    let mut last = stage.node().zone();
    zones.iter_mut().for_each(|zone| zone.write("not a frame"));
    zones.iter_mut().for_each(|zone| drop(zone.expect_fault("bad-frame")));
    last.write("not a frame");
    eventually("the node lets go of the last", || is_dropped(&last));
    assert!(!zones.iter().chain(&zones).any(is_dropped), "an earlier one has no time left");
}

pub fn cupid_crowd(stage: &mut Stage) {
    raise_open_files();
    let port = Port::reserve();
    stage.write("password", "secret");
    let cupid = format!("cupid = {{ listen = '{}', password_file = 'password' }}", port.address());
    let reload = stage.files(&(queue(0, 2) + &cupid), "");
    stage.ok(reload);
    let connect = |host: usize| -> io::Result<TcpStream> {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::from(([127, 0, 0, host as u8], 0)).into())?;
        socket.connect(&port.address().into())?;
        Ok(socket.into())
    };
    let expect_served = |mut socket: &TcpStream| {
        socket.write_all(b"GET /settings?password=secret HTTP/1.1\r\n\r\n").unwrap();
        Answer::read(socket.try_clone().unwrap()).unwrap().ok();
    };

    let oldest = eventually_some("the port is open", || connect(1).ok());
    // Each address stays within its rate, and the waits keep the port's backlog short.
    let crowd = Vec::from_iter((0..stage.limit.value - 1).map(|n| {
        let socket = connect(2 + n / 256).unwrap();
        if n.is_multiple_of(64) {
            expect_served(&socket);
        }
        socket
    }));
    expect_served(crowd.last().unwrap());
    expect_served(&crowd[0]);

    expect_served(&connect(1).unwrap());
    assert_eq!((&crowd[0]).read(&mut [0]).unwrap(), 0);
    expect_served(&oldest);
    expect_served(&crowd[1]);
}
