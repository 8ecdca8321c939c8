//! Who is connected, and what travels between them: zones, links to peers, streams and channels.

pub(crate) mod channels;
pub(crate) mod links;
pub(crate) mod stream;
pub(crate) mod zones;
