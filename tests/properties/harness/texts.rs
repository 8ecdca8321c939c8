//! Decoders that need no node.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use zonemesh::host::http;
use zonemesh::mesh::DIALECT;
use zonemesh::mesh::process::Instance;
use zonemesh::mesh::replica::ReplicaMeta;
use zonemesh::mesh::stored::{Checkpoint, Entry, Held, Meta, Pass, Receipt, Waiting};

use super::wire::split_at_first;

/// A command and its `d` on each line. Respelling gives JSON that needs no more of it, and so does
/// quoting the ids of a packet.
pub fn dialect(bytes: &[u8]) {
    let json = |text: &str| RawValue::from_string(text.into());
    for (command, text) in
        String::from_utf8_lossy(bytes).lines().filter_map(|it| it.split_once(' '))
    {
        let Ok(d) = json(text) else { continue };
        if let Ok(Some(plain)) = DIALECT.respell(command, &d) {
            assert_eq!(DIALECT.respell(command, &json(&plain).unwrap()), Ok(None), "{text}");
        }
        if let Some(quoted) = DIALECT.quote_ids(text.as_bytes()) {
            assert_eq!(DIALECT.quote_ids(json(&quoted).unwrap().get().as_bytes()), None, "{text}");
        }
    }
}

/// Whether a target, a bearer and a body, each on a line, make an HTTP request.
pub fn http(bytes: &[u8]) -> bool {
    let (target, rest) = split_at_first(bytes, b'\n');
    let (bearer, body) = split_at_first(rest, b'\n');
    http::decode(target, &String::from_utf8_lossy(bearer), body).is_ok()
}

/// Whether the bytes are a row or a journal's entry of a node's store. One that can be read can be
/// written, and read again as the same.
pub fn node_rows(bytes: &[u8]) -> bool {
    fn is<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> bool {
        let rewrite = |json: &[u8]| {
            serde_json::from_slice::<T>(json).map(|it| serde_json::to_vec(&it).unwrap())
        };
        let Ok(written) = rewrite(bytes) else { return false };
        assert_eq!(rewrite(&written).unwrap(), written);
        true
    }
    let kinds = [
        is::<Entry>,
        is::<Held>,
        is::<Pass>,
        is::<Receipt>,
        is::<Waiting>,
        is::<Instance>,
        is::<Checkpoint>,
        is::<Meta>,
        is::<ReplicaMeta>,
    ];
    kinds.iter().any(|is| is(bytes))
}
