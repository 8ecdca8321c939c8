//! Players who each change course twice a second, followed from another node.
//!
//! Courses are numbered in their `startTime`, and go to the players in turn. One counts as followed
//! when it, or a later one of that player, has been read.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::{Buf, BytesMut};
use serde_json::json;

use crate::broker::Broker;
use crate::frames::{Key, call, cut_frame, put_frame, reply, send};
use crate::losses::THREE;
use crate::support::Mesh;
use crate::table::{Column, Delays};
use crate::{chat, process};

const COURSES_A_SECOND: usize = 2;
const LOGINS_AT_ONCE: usize = 250;

pub fn measure(players: usize, time: Duration, column: &mut Column) -> Result<()> {
    let mesh = Mesh::start(&THREE);
    let mut zone = mesh.publisher()?;
    call(&zone, "world-register", json!({"world": "plain", "address": "plain"}))?;
    for group in Vec::from_iter(0..players).chunks(LOGINS_AT_ONCE) {
        group.iter().try_for_each(|player| send(&zone, "login", json!({"player": player})))?;
        group.iter().try_for_each(|_| reply(&zone, "login").map(drop))?;
    }
    let follower = mesh.subscriber("$moves/plain")?;

    let rate = (players * COURSES_A_SECOND) as f64;
    let count = (rate * time.as_secs_f64()) as usize;
    let (meter, start) = (process::CpuMeter::start(&mesh.pids())?, Instant::now());
    let due = |number: usize| start + Duration::from_secs_f64(number as f64 / rate);
    let followed = thread::scope(|scope| {
        let reader = scope.spawn(|| follow(follower, players, count));
        let mut out = Vec::new();
        for number in 0..count {
            put_course(&mut out, number % players, number);
            if number + 1 == count || due(number + 1) > Instant::now() {
                zone.write_all(&out)?;
                out.clear();
                thread::sleep(due(number + 1).saturating_duration_since(Instant::now()));
            }
        }
        chat::join(reader)
    })?;
    let delays = followed.iter().map(|(number, read)| *read - due(*number));
    let delays = Delays::from_iter(delays);
    column.add(format!("courses of {players} players, p50 (µs)"), delays.micros(0.5));
    column.add(format!("courses of {players} players, p99 (µs)"), delays.micros(0.99));
    column.add("… generator's share of CPU, courses (%)", meter.own_percent()?);
    Ok(())
}

fn put_course(out: &mut Vec<u8>, player: usize, number: usize) {
    let path = r#""startPoint":{"x":12.5,"y":0,"z":-40.25},"endPoint":{"x":80.75,"y":0,"z":3.5}"#;
    let request = format!(
        r#"{{"c":"wtl","quiet":true,"d":{{"player":{player},"facing":"NE","course":{{{path},"startTime":{number}}}}}}}"#
    );
    put_frame(out, &[request.as_bytes()]);
}

/// When each of `count` courses was followed.
fn follow(mut socket: TcpStream, players: usize, count: usize) -> Result<Vec<(usize, Instant)>> {
    let key = Key::new("\"startTime\":");
    let mut awaited = Vec::from_iter(0..players);
    let (mut followed, mut unread, mut buffer) = (Vec::new(), BytesMut::new(), vec![0; 256 << 10]);
    while followed.len() < count {
        let read = socket.read(&mut buffer)?;
        ensure!(read > 0, "the follower was dropped");
        unread.extend_from_slice(&buffer[..read]);
        let now = Instant::now();
        while let Some((length, event)) = cut_frame(&unread)? {
            let number = usize::try_from(key.number(event)?)?;
            let oldest = std::mem::replace(&mut awaited[number % players], number + players);
            ensure!(oldest <= number, "course {number} is repeated or out of order");
            followed.extend((oldest..=number).step_by(players).map(|number| (number, now)));
            unread.advance(length);
        }
    }
    Ok(followed)
}
