//! Both ends of a link in one process, over loopback, where a test can reach what a node hides.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use russh::keys::ssh_key::LineEnding;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::socket::Socket;
use super::*;
use crate::config::{Config, PeersFile, keys};
use crate::conn::{Connections, Pipe, Sink, Source};
use crate::listener::Listener;
use crate::mesh::{Keyring, Origin};
use crate::model::limits::{SSH_CHANNELS, SSH_SESSIONS, SSH_WINDOW_BYTES};
use crate::model::{NodeName, Timeouts};
use crate::{Event, Events};

const PATIENCE: Duration = Duration::from_secs(60);

fn key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

fn other() -> NodeName {
    "other".parse().unwrap()
}

/// A node with the key `own`, and one peer that is listed with the keys `listed`.
fn config(own: u8, listed: &[u8]) -> Arc<Config> {
    let listed = Vec::from_iter(listed.iter().map(|&seed| keys::to_text(key(seed).public_key())));
    let file = PeersFile::parse(&format!("[[peer]]\nname = \"other\"\nkey = {listed:?}")).unwrap();
    Arc::new(Config {
        socket: None,
        networks: Vec::new(),
        voters: Default::default(),
        path: "peers.toml".into(),
        name: "this".parse().unwrap(),
        key: key(own),
        keys: "keys".into(),
        state: "state".into(),
        sources: Default::default(),
        listen: PEERING_PORT,
        ssh_listen: None,
        http_listen: None,
        http_listen_is_set: true,
        address: None,
        public_host: None,
        templates: Vec::new(),
        queues: Vec::new(),
        cupids: Vec::new(),
        catalogue: None,
        timeouts: Timeouts::default(),
        zone_tokens: Vec::new(),
        operator_tokens: Vec::new(),
        vault: None,
        history_mib: 0,
        vault_is_database: false,
        database: None,
        peers: [(other(), file.peers[0].clone())].into(),
    })
}

fn listener() -> Listener {
    Listener::bind("ssh_listen", "127.0.0.1:0".parse().unwrap()).unwrap()
}

/// The key that each side really has is the second of two that the other lists.
async fn dial_to(address: SocketAddr) -> Result<Tunnel, DialError> {
    let config = config(1, &[8, 2]);
    dial(&config.key, &config.peers[&other()], &address.into()).await
}

struct Served {
    address: SocketAddr,
    queue: UnboundedReceiver<Event>,
    config: watch::Sender<Arc<Config>>,
}

impl Served {
    fn start(limits: russh::Limits) -> Self {
        let ((events, queue), listener) = (Events::queue(), listener());
        let address = listener.address();
        let config = watch::Sender::new(config(2, &[9, 1]));
        let mut server = Server::new(config.subscribe(), events);
        server.rekeying = limits;
        tokio::spawn(server.serve(listener));
        Self { address, queue, config }
    }

    /// The dialler's end and the server's.
    async fn link(&mut self, address: SocketAddr) -> (Tunnel, Tunnel) {
        let dialled = dial_to(address).await.unwrap();
        let Some(Event::Opened(Pipe::Ssh(accepted), origin)) = self.queue.recv().await else {
            panic!("the server handed over no tunnel");
        };
        assert_eq!(origin, Origin::Tunnel(other()));
        (dialled, accepted)
    }
}

fn tasks() -> usize {
    Handle::current().metrics().num_alive_tasks()
}

async fn wait_for_tasks(count: usize) {
    let reached = async {
        while tasks() != count {
            sleep(Duration::from_millis(10)).await;
        }
    };
    let in_time = timeout(PATIENCE, reached).await.is_ok();
    assert!(in_time, "{} tasks are alive, not {count}", tasks());
}

#[tokio::test]
async fn streams_cross_many_rekeys_whole_in_both_directions_at_once() {
    let every = 256 << 10;
    let mut served = Served::start(russh::Limits::new(every, every, PATIENCE));
    let (mut dialled, mut accepted) = served.link(served.address).await;
    let stream = Bytes::from_iter((0..SSH_WINDOW_BYTES as u32).flat_map(u32::to_le_bytes));
    let exchange = async |Tunnel { source, sink }: &mut Tunnel| {
        let read = async {
            let mut rest = &stream[..];
            while !rest.is_empty() {
                let bytes = source.receive().await.unwrap();
                assert!(!bytes.is_empty(), "it ended {} bytes early", rest.len());
                rest = rest.strip_prefix(&bytes[..]).expect("bytes were changed or lost");
            }
        };
        tokio::join!(sink.send(stream.clone()), read).0.unwrap();
    };
    let both = async { tokio::join!(exchange(&mut dialled), exchange(&mut accepted)) };
    timeout(PATIENCE, both).await.unwrap();
}

#[tokio::test]
async fn two_sockets_that_write_before_they_read_do_not_wait_for_each_other() {
    let small = || {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_send_buffer_size(64 << 10).unwrap();
        socket.set_recv_buffer_size(64 << 10).unwrap();
        socket
    };
    let listener = small();
    listener.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = listener.listen(1).unwrap();
    let near = small().connect(listener.local_addr().unwrap()).await.unwrap();
    let (far, _) = listener.accept().await.unwrap();
    let talk = |stream, mine: u8, theirs: u8| async move {
        let (mut socket, read_ahead) = Socket::new(stream);
        read_ahead.grant();
        let mut bytes = vec![mine; SSH_WINDOW_BYTES];
        socket.write_all(&bytes).await.unwrap();
        socket.read_exact(&mut bytes).await.unwrap();
        assert!(bytes == vec![theirs; SSH_WINDOW_BYTES]);
    };
    let both = async { tokio::join!(talk(near, 1, 2), talk(far, 2, 1)) };
    timeout(PATIENCE, both).await.unwrap();
}

#[tokio::test]
async fn closing_a_stalled_link_ends_its_session_at_both_ends() {
    let mut served = Served::start(russh::Limits::default());
    let (proxy, target) = (listener(), served.address);
    let idle = tasks();
    let mut sockets = None;
    let forward = async {
        let (near, far) =
            sockets.insert((proxy.accept().await.0, TcpStream::connect(target).await?));
        tokio::io::copy_bidirectional(near, far).await
    };
    // From here on the proxy's sockets stay open, and nothing passes them.
    let (dialled, accepted) = tokio::select! {
        link = served.link(proxy.address()) => link,
        ended = forward => panic!("the proxy ended: {ended:?}"),
    };
    let (events, _queue) = Events::queue();
    let mut connections = Connections::new(events);
    for tunnel in [dialled, accepted] {
        let conn = connections.open(Pipe::Ssh(tunnel));
        connections.send(conn, vec![0; 2 * SSH_WINDOW_BYTES].into());
        connections.close(conn);
    }
    wait_for_tasks(idle).await;
}

#[tokio::test]
async fn a_peer_with_too_many_sessions_loses_its_oldest() {
    let mut served = Served::start(russh::Limits::default());
    let mut links = Vec::new();
    for _ in 0..=SSH_SESSIONS {
        links.push(served.link(served.address).await);
    }
    let oldest = timeout(PATIENCE, links[0].0.source.receive()).await;
    assert_eq!(oldest.unwrap().unwrap(), "");
    let (dialled, accepted) = &mut links[1];
    dialled.sink.send("still here".into()).await.unwrap();
    assert_eq!(accepted.source.receive().await.unwrap(), "still here");
}

#[tokio::test]
async fn a_dial_that_gets_no_answer_names_its_step_and_leaves_nothing() {
    let mute = listener();
    let greet_and_fall_silent = async {
        let (mut stream, _) = mute.accept().await;
        stream.write_all(b"SSH-2.0-mute\r\n").await.unwrap();
        stream.read_to_end(&mut Vec::new()).await.unwrap();
    };
    let both = async { tokio::join!(dial_to(mute.address()), greet_and_fall_silent) };
    let error = timeout(PATIENCE, both).await.unwrap().0.err().unwrap();
    assert_eq!((error.step, error.failure), (Step::Handshake, Failure::TimedOut));
    wait_for_tasks(0).await;
}

#[test]
fn a_signature_counts_only_for_its_transcript_its_node_and_our_namespace() {
    let keyring = SshKeyring(config(2, &[9, 1]));
    let signed_by = |seed| SshKeyring(config(seed, &[2])).sign(b"transcript");
    assert!(keyring.verify(&other(), b"transcript", &signed_by(1)));
    assert!(!keyring.verify(&other(), b"another", &signed_by(1)));
    assert!(!keyring.verify(&other(), b"transcript", &signed_by(3)));
    assert!(!keyring.verify(&"this".parse().unwrap(), b"transcript", &signed_by(1)));
    assert!(!keyring.verify(&other(), b"transcript", "no signature"));
    let for_git = key(1).sign("git", HashAlg::Sha512, b"transcript").unwrap();
    assert!(!keyring.verify(&other(), b"transcript", &for_git.to_pem(LineEnding::LF).unwrap()));
}

#[tokio::test]
async fn a_reload_ends_the_sessions_of_a_removed_key_and_no_others() {
    let mut served = Served::start(russh::Limits::default());
    let (mut dialled, mut accepted) = served.link(served.address).await;
    served.config.send_replace(config(2, &[1]));
    accepted.sink.send(Bytes::from("still here")).await.unwrap();
    assert_eq!(dialled.source.receive().await.unwrap(), "still here");

    served.config.send_replace(config(2, &[9]));
    let end = timeout(PATIENCE, dialled.source.receive()).await;
    assert_eq!(end.unwrap().unwrap(), "");
}

struct AnyHost;

impl russh::client::Handler for AnyHost {
    type Error = russh::Error;

    async fn check_server_key(&mut self, _: &PublicKeyOrCertificate) -> Result<bool, russh::Error> {
        Ok(true)
    }
}

#[tokio::test]
async fn a_session_with_too_many_channels_is_refused_the_next() {
    use russh::ChannelOpenFailure::ResourceShortage;

    let served = Served::start(russh::Limits::default());
    let mut session =
        russh::client::connect(Arc::default(), served.address, AnyHost).await.unwrap();
    let listed = PrivateKeyWithHashAlg::new(Arc::new(key(1)), None);
    session.authenticate_publickey("zonemesh", listed).await.unwrap();
    let mut channels = Vec::new();
    for _ in 0..=SSH_CHANNELS {
        let port = PEERING_PORT.port().into();
        channels.push(session.channel_open_direct_tcpip("::1", port, "::1", 0).await);
    }
    assert!(matches!(
        channels.pop(),
        Some(Err(russh::Error::ChannelOpenFailure(ResourceShortage)))
    ));
    assert!(channels.iter().all(Result::is_ok));
}
