//! The bounds of the Rust client.

use futures_util::FutureExt;
use serde_json::json;
use serde_json::value::to_raw_value;
use zonemesh::client::{Error, Options, Zone};
use zonemesh::model::limits::{BODY_BYTES, CLIENT_REQUEST_BYTES, CLIENT_REQUESTS};

use crate::scene::{ONE, body_of};
use crate::support::{Mesh, ZONE_TOKEN};

#[tokio::test]
async fn a_client_keeps_a_most_of_unanswered_requests() {
    let mesh = Mesh::start(ONE);
    for (bytes, most, limit) in [
        (2, CLIENT_REQUESTS, "CLIENT_REQUESTS"),
        (BODY_BYTES, CLIENT_REQUEST_BYTES / BODY_BYTES, "CLIENT_REQUEST_BYTES"),
    ] {
        let options = Options::default().address(mesh["alpha"].address()).token(ZONE_TOKEN);
        let (zone, _events) = Zone::connect(options).await.unwrap();
        let fields = to_raw_value(&json!({"channel": "c", "data": body_of(bytes)})).unwrap();
        // Nothing is awaited, so the client's own task sends none of these.
        let ask = || zone.call("publish", &fields).now_or_never();
        assert!((0..most).all(|_| ask().is_none()), "refused before {limit}");
        let Some(Err(Error::Refused(refusal))) = ask() else { panic!("not refused at {limit}") };
        assert_eq!(refusal.code, "over-limit");
        assert_eq!(refusal.fields["limit"], limit);
    }
}
