//! What a system must do to carry chat here: give ready sockets, and write and cut up its own bytes.
//!
//! Chat is published on its near side, and read on its far side.

use std::net::TcpStream;

use anyhow::Result;

/// The packet at the start of some bytes: its length, and its payload if it has one. `None` if it
/// is not whole yet.
pub type Cut<'a> = Option<(usize, Option<&'a [u8]>)>;

pub trait Broker: Sync {
    /// The servers, whose memory and CPU time are measured.
    fn pids(&self) -> Vec<u32>;

    fn publisher(&self) -> Result<TcpStream>;

    /// A socket that gets everything published on `channel` from now on.
    fn subscriber(&self, channel: &str) -> Result<TcpStream>;

    /// Appends a request to publish `payload`, which is letters only. It must get no reply.
    fn publish(&self, channel: &str, payload: &[u8], out: &mut Vec<u8>);

    /// Finds the payload in a subscriber's next packet.
    fn message<'a>(&self, bytes: &'a [u8]) -> Result<Cut<'a>>;
}
