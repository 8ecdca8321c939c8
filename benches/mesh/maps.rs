//! A square map of random terrain: its import from CSV, its size in the vault, and views of it from
//! the other node's cache.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use ::zonemesh::game::map::SIDE;
use anyhow::{Result, ensure};
use bytes::{Buf, BytesMut};

use crate::frames::{Key, cut_frame, put_frame};
use crate::process::{self, pid};
use crate::support::{Mesh, Node};
use crate::table::{Column, Delays};

const VIEWS_AT_ONCE: usize = 128;
/// Of the default view.
const RADIUS: usize = 2;

pub fn measure(cells: usize, time: Duration, column: &mut Column) -> Result<()> {
    let side = cells.isqrt();
    let cells = (side * side) as f64;
    let mut mesh = Mesh::start(&["alpha", "beta"]);
    let empty = stored_bytes(&mut mesh)?;
    write_csv(&mesh["beta"], side)?;
    let start = Instant::now();
    mesh["beta"].cli(&["map", "import", "land", "land.csv"]).ok();
    column.add("cells of a map", cells);
    column.add("… their import from CSV (s)", start.elapsed().as_secs_f64());
    column.add("… bytes a cell in the vault", (stored_bytes(&mut mesh)? - empty) as f64 / cells);

    let zone = mesh["beta"].zone();
    let mut viewer = Viewer::new(zone.socket(), side);
    let lines = || (RADIUS..side + SIDE).step_by(SIDE);
    for y in lines() {
        viewer.ask(lines().map(|x| (x, y)))?;
        viewer.wait_until_open(0)?;
    }

    let (start, mut views) = (Instant::now(), 0);
    while start.elapsed() < time {
        viewer.ask_anywhere(VIEWS_AT_ONCE / 2)?;
        viewer.wait_until_open(VIEWS_AT_ONCE / 2)?;
        views += VIEWS_AT_ONCE / 2;
    }
    viewer.wait_until_open(0)?;
    column.add("… cached 5 × 5 views a second", views as f64 / start.elapsed().as_secs_f64());

    let alone = Delays::of(time, || {
        viewer.ask_anywhere(1).and_then(|()| viewer.wait_until_open(0)).expect("a view comes");
    });
    column.add("… one view, p50 (µs)", alone.micros(0.5));
    let memory = process::mebibytes(&[pid(&mesh["beta"])], "VmRSS")?;
    column.add("… memory of the node that caches it (MiB)", memory);
    Ok(())
}

/// No cell is the default, so all are stored.
fn write_csv(node: &Node, side: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(node.folder().join("land.csv"))?);
    let mut rng = fastrand::Rng::with_seed(1);
    writeln!(file, "x,y,type")?;
    for cell in 0..side * side {
        writeln!(file, "{},{},{}", cell % side, cell / side, rng.u8(2..12))?;
    }
    Ok(file.flush()?)
}

/// The size of the vault's file, once a clean stop has folded its log in.
fn stored_bytes(mesh: &mut Mesh) -> Result<u64> {
    ensure!(mesh["alpha"].terminate().success());
    let bytes = fs::metadata(mesh["alpha"].state().join("vault.db"))?.len();
    mesh.start_all();
    Ok(bytes)
}

struct Viewer<'a> {
    socket: &'a TcpStream,
    side: usize,
    /// Views that were asked for and have not come.
    open: usize,
    unread: BytesMut,
    buffer: Vec<u8>,
    first_cell: Key,
}

impl<'a> Viewer<'a> {
    fn new(socket: &'a TcpStream, side: usize) -> Self {
        let first_cell = Key::new("\"cells\":[[{\"x\":");
        Self {
            socket,
            side,
            open: 0,
            unread: BytesMut::new(),
            buffer: vec![0; 256 << 10],
            first_cell,
        }
    }

    fn ask(&mut self, spots: impl Iterator<Item = (usize, usize)>) -> Result<()> {
        let mut out = Vec::new();
        for (x, y) in spots {
            let request = format!(r#"{{"c":"map-view","d":{{"map":"land","x":{x},"y":{y}}}}}"#);
            put_frame(&mut out, &[request.as_bytes()]);
            self.open += 1;
        }
        Ok(self.socket.write_all(&out)?)
    }

    fn ask_anywhere(&mut self, count: usize) -> Result<()> {
        let inside = RADIUS..self.side - RADIUS;
        let anywhere = || fastrand::usize(inside.clone());
        self.ask((0..count).map(|_| (anywhere(), anywhere())))
    }

    fn wait_until_open(&mut self, most: usize) -> Result<()> {
        while self.open > most {
            let read = self.socket.read(&mut self.buffer)?;
            ensure!(read > 0, "the viewer was dropped");
            self.unread.extend_from_slice(&self.buffer[..read]);
            while let Some((length, view)) = cut_frame(&self.unread)? {
                self.first_cell.number(view)?;
                self.unread.advance(length);
                self.open -= 1;
            }
        }
        Ok(())
    }
}
