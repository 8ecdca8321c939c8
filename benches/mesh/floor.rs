//! What this machine charges for the steps that no durable handoff can do without.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Duration;

use crate::table::Delays;

const PAGE_BYTES: usize = 4096;
const PAGES: usize = 256;

/// Writing one page and syncing it, in a file that does not grow: the cheapest durable write.
pub fn sync(time: Duration) -> io::Result<Delays> {
    let mut file = tempfile::tempfile()?;
    // Page by page, since the kernel may cache one large write in pieces that it syncs whole.
    (0..PAGES).try_for_each(|_| file.write_all(&[0; PAGE_BYTES]))?;
    file.sync_all()?;
    let mut page = 0;
    repeat(time, || {
        page = (page + 1) % PAGES;
        file.write_all_at(&[1; PAGE_BYTES], (page * PAGE_BYTES) as u64)?;
        file.sync_data()
    })
}

/// A byte to another thread and back, over plain TCP on loopback.
pub fn round_trip(time: Duration) -> io::Result<Delays> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut near = TcpStream::connect(listener.local_addr()?)?;
    let (mut far, _) = listener.accept()?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    thread::spawn(move || -> io::Result<()> {
        loop {
            far.read_exact(&mut [0])?;
            far.write_all(&[0])?;
        }
    });
    repeat(time, || {
        near.write_all(&[0])?;
        near.read_exact(&mut [0])
    })
}

fn repeat(time: Duration, mut step: impl FnMut() -> io::Result<()>) -> io::Result<Delays> {
    let mut outcome = Ok(());
    let delays = Delays::of(time, || step().unwrap_or_else(|error| outcome = Err(error)));
    outcome.map(|()| delays)
}
