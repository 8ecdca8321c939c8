//! The secret in a link to the console.
//!
//! A link lands in scrollback and in a browser's history, so it does not hold the operator's token.
//! It holds a time of expiry, signed with that token. The node stores nothing for it: a pass lasts
//! through a restart, and ends with its token.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::model::limits::CONSOLE_PASS_TIME;
use crate::model::{Token, UnixMs};
use crate::wire::{Code, Failure};

const PREFIX: &str = "console.";

/// All that the console asks, beside watching channels.
const COMMANDS: &[&str] = &[
    "ping",
    "mesh-status",
    "world-list",
    "instance-list",
    "player-list",
    "player-find",
    "player-lookup",
    "player-belongings",
    "map-list",
    "map-info",
    "map-view",
    "publish",
];

pub struct Pass {
    expires: UnixMs,
    /// The first half of the HMAC, which keeps a link within a line of a terminal.
    signature: [u8; 16],
}

impl Pass {
    pub fn issue(token: &Token, now: UnixMs) -> Self {
        let expires = now + CONSOLE_PASS_TIME;
        let mut signature = [0; 16];
        signature.copy_from_slice(&sign(token, expires).finalize().into_bytes()[..16]);
        Self { expires, signature }
    }

    pub(super) fn parse(bearer: &str) -> Option<Self> {
        let (expires, signature) = bearer.strip_prefix(PREFIX)?.split_once('.')?;
        let signature = hex::FromHex::from_hex(signature).ok()?;
        Some(Self { expires: UnixMs(expires.parse().ok()?), signature })
    }

    pub fn bearer(&self) -> String {
        format!("{PREFIX}{}.{}", self.expires.0, hex::encode(self.signature))
    }

    /// The pass is the link's fragment, which a browser sends to nobody.
    pub fn link(&self, http_listen: SocketAddr) -> String {
        format!("http://{}/#{}", Self::door(http_listen), self.bearer())
    }

    /// Where this host reaches a node that listens on `http_listen`.
    pub fn door(mut http_listen: SocketAddr) -> SocketAddr {
        match http_listen {
            _ if !http_listen.ip().is_unspecified() => {}
            SocketAddr::V4(_) => http_listen.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => http_listen.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        http_listen
    }

    /// The token that this pass stands for.
    pub(super) fn redeem<'a>(
        &self,
        tokens: &'a [Token],
        now: UnixMs,
    ) -> Result<&'a Token, Failure> {
        let signed = |token: &&Token| {
            sign(token, self.expires).verify_truncated_left(&self.signature).is_ok()
        };
        let cause = match tokens.iter().find(signed) {
            // Nothing else would end a pass that was made while the clock was years ahead.
            Some(_) if self.expires.since(now) > 2 * CONSOLE_PASS_TIME => {
                "this link was made while the host's clock was ahead"
            }
            Some(token) if now < self.expires => return Ok(token),
            Some(_) => "this link has expired",
            None => "this link was not made with a line of this node's operator.token",
        };
        Err(Code::BadCredentials.because(format!("{cause}; `zonemesh console` prints a new one")))
    }

    pub(super) fn check_command(command: &str) -> Result<(), Failure> {
        if COMMANDS.contains(&command) {
            return Ok(());
        }
        let message = format!("a console's link opens only {}; use a token", COMMANDS.join(", "));
        Err(Code::Forbidden.because(message))
    }
}

fn sign(token: &Token, expires: UnixMs) -> Hmac<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(token.expose().as_bytes());
    let mac = mac.expect("HMAC takes a key of any length");
    mac.chain_update(format!("zonemesh console pass 1, until {}", expires.0))
}
