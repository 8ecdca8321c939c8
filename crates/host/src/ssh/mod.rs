//! SSH, at both ends of a link: the built-in server, the dialler, and the node's signatures.
//!
//! Every host key is pinned and every client key listed. A session carries channels to the peering
//! port and nothing else.

mod dial;
mod dial_error;
mod keyring;
mod packet_size;
mod server;
mod socket;
#[cfg(test)]
mod tests;
mod tunnel;

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use russh::{Preferred, SshId, cipher};

pub use dial::dial;
pub use dial_error::{DialError, Failure, Step};
pub use keyring::SshKeyring;
pub use server::Server;
pub use tunnel::Tunnel;

/// Every built-in server takes a channel to this address, whatever its own `listen` is, so that a
/// dialler need not know that.
const PEERING_PORT: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::LOCALHOST), 5005);

/// The largest size that russh recommends.
const PACKET_BYTES: u32 = 65_535;

fn identification() -> SshId {
    SshId::Standard("SSH-2.0-zonemesh".into())
}

/// The dialler's order decides. Without the CPU's help, AES is slower than ChaCha20.
fn algorithms() -> Preferred {
    let mut ciphers = vec![cipher::AES_256_GCM, cipher::CHACHA20_POLY1305];
    if !cpu_has_aes() {
        ciphers.reverse();
    }
    Preferred { cipher: ciphers.into(), ..Preferred::DEFAULT }
}

fn cpu_has_aes() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return is_x86_feature_detected!("aes") && is_x86_feature_detected!("pclmulqdq");
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("aes");
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    false
}
