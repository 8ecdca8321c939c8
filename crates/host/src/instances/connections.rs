//! Counting the clients of servers that cannot report their players, from the kernel's tables.
//!
//! One reading of the tables serves all instances.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;

use super::procfs::{self, Socket};
use crate::mesh::process::Clients;
use crate::mesh::stored::Serial;

/// States of a TCP socket, as `/proc/net/tcp` writes them.
const ESTABLISHED: &str = "01";
const HALF_OPEN: &str = "03";
const LISTENING: &str = "0A";

#[derive(Debug, Default)]
pub(super) struct Connections {
    /// The port and the peer of each connection at the last count. A closed one stays in the table
    /// for a while, so one that is new there is a visit between two counts, as of an HTTP client.
    seen: BTreeSet<(u16, String)>,
}

impl Connections {
    pub fn count(
        &mut self,
        instances: &[(Serial, RangeInclusive<u16>)],
    ) -> io::Result<Vec<(Serial, Clients)>> {
        let owners = instances.iter().flat_map(|(id, ports)| ports.clone().map(|port| (port, *id)));
        let mut owners = BTreeMap::from_iter(owners);
        // Players on UDP leave no trace, and a TCP port beside theirs is often only a console.
        let on_udp = sockets("udp")?.filter_map(|socket| owners.get(&socket.port).copied());
        let on_udp = BTreeSet::from_iter(on_udp);
        owners.retain(|_, id| !on_udp.contains(id));

        let mut found =
            BTreeMap::from_iter(instances.iter().map(|(id, _)| (*id, Clients::Unknown)));
        let mut seen = BTreeSet::new();
        // The TCP table is the large one, and a host of UDP servers need not read it.
        let tcp = if owners.is_empty() { None } else { Some(sockets("tcp")?) };
        for Socket { port, peer, state } in tcp.into_iter().flatten() {
            let Some(clients) = owners.get(&port).and_then(|id| found.get_mut(id)) else {
                continue;
            };
            if state == LISTENING {
                *clients = Clients::Absent.max(*clients);
            } else if state != HALF_OPEN {
                let connection = (port, peer);
                if state == ESTABLISHED || !self.seen.contains(&connection) {
                    *clients = Clients::Present;
                }
                seen.insert(connection);
            }
        }
        self.seen = seen;
        Ok(found.into_iter().collect())
    }
}

/// On IPv4, and on IPv6 if the host has it.
fn sockets(protocol: &str) -> io::Result<impl Iterator<Item = Socket>> {
    let on_ipv6 = match procfs::sockets(&format!("{protocol}6")) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        table => Some(table?),
    };
    Ok(procfs::sockets(protocol)?.chain(on_ipv6.into_iter().flatten()))
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_visit_between_two_counts_is_counted_once() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, mut connections) = (listener.local_addr().unwrap(), Connections::default());
        let instances = [(Serial(1), address.port()..=address.port())];
        let mut count = || connections.count(&instances).unwrap()[0].1;
        assert_eq!(count(), Clients::Absent);
        let mut client = TcpStream::connect(address).unwrap();
        drop(listener.accept().unwrap());
        assert_eq!(client.read(&mut [0]).unwrap(), 0);
        drop(client);
        assert_eq!([count(), count()], [Clients::Present, Clients::Absent]);
    }
}
