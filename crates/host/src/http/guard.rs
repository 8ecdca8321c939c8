//! Keeps other sites' pages, open in the operator's browser, away from this port.
//!
//! Such a page gives itself away by its `Origin` or, if it has pointed its own name at this host,
//! by `Host`. The port in `Host` is not looked at, since an SSH forward may have any.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;

use super::Shared;
use super::answer::Refusal;
use crate::config::Address;
use crate::wire::Code;

/// The console's own files and requests, and nothing else: no inline code, no text made markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const CONFINEMENT: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    // A reply may hold a ticket, and the console changes with the binary.
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) async fn confine(mut response: Response) -> Response {
    let headers = CONFINEMENT.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

pub(super) async fn refuse_foreigners(
    State(shared): State<Shared>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (headers, config) = (request.headers(), shared.config.borrow().clone());
    let is_ours = |host| goes_by(host, shared.on_loopback, config.address.as_ref());
    // A request with no `Host` at all comes from no browser, but from some load balancers' checks.
    if !headers.get_all(header::HOST).iter().all(is_ours) {
        let message = "this node does not go by the name in `Host`; use localhost or, if \
                       `http_listen` faces a network, an IP address or the host of its `address`";
        return Err(Code::Forbidden.because(message).into());
    }
    let own = headers.get(header::HOST).map(|host| [b"http://", host.as_bytes()].concat());
    let is_own = |origin: &HeaderValue| {
        own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(origin.as_bytes()))
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_own) {
        let message = "the `Origin` is another site's; only this node's console may call it";
        return Err(Code::Forbidden.because(message).into());
    }
    Ok(next.run(request).await)
}

/// `listed` is where the others dial this node.
fn goes_by(host: &HeaderValue, on_loopback: bool, listed: Option<&Address>) -> bool {
    let Ok(authority) = Authority::try_from(host.as_bytes()) else {
        return false;
    };
    let host = authority.host();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        // Behind NAT a node does not know its own address, and no site can claim one as a name.
        Ok(ip) => ip.is_loopback() || !on_loopback,
        Err(_) if host.eq_ignore_ascii_case("localhost") => true,
        Err(_) => !on_loopback && listed.is_some_and(|own| own.host.eq_ignore_ascii_case(host)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_faces_a_network_also_goes_by_addresses_and_by_the_listed_name() {
        let listed = "alpha.example.com:5022".parse().ok();
        for (host, on_loopback, on_a_network) in [
            ("localhost:5080", true, true),
            ("[2001:db8::1]:5080", false, true),
            ("Alpha.example.com:5080", false, true),
            ("beta.example.com:5080", false, false),
            ("", false, false),
        ] {
            let passes = |local| goes_by(&HeaderValue::from_static(host), local, listed.as_ref());
            assert_eq!([true, false].map(passes), [on_loopback, on_a_network], "{host}");
        }
    }
}
