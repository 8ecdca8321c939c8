//! An SSH channel, as the two halves of a pipe.

use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelWriteHalf, client, server};

use super::PACKET_BYTES;
use super::dial::Session;
use super::packet_size::PacketSize;
use super::server::OpenChannel;
use crate::conn::{Activity, READ_BYTES, Sink, Source};

pub struct Tunnel {
    pub(crate) source: Reader,
    pub(crate) sink: Writer,
}

impl Tunnel {
    pub(super) fn dialled(channel: Channel<client::Msg>, session: Session) -> Self {
        let (reader, channel) = channel.split();
        let (activity, largest) = (session.activity(), session.largest_packet());
        Self::new(reader, activity, Half::Dialled { channel, _session: session }, largest)
    }

    pub(super) fn accepted(
        channel: Channel<server::Msg>,
        activity: Activity,
        _open: OpenChannel,
    ) -> Self {
        let (reader, channel) = channel.split();
        Self::new(reader, activity, Half::Accepted { channel, _open }, PACKET_BYTES)
    }

    fn new(channel: ChannelReadHalf, activity: Activity, half: Half, largest_packet: u32) -> Self {
        let source = Reader { channel, activity, ended: false };
        Self {
            source,
            sink: Writer { half, packet_size: PacketSize::up_to(largest_packet).into() },
        }
    }
}

pub(crate) struct Reader {
    channel: ChannelReadHalf,
    activity: Activity,
    ended: bool,
}

impl Reader {
    async fn packet(&mut self) -> Option<Bytes> {
        while !self.ended {
            match self.channel.wait().await {
                Some(ChannelMsg::Data { data }) if !data.is_empty() => return Some(data),
                Some(ChannelMsg::Eof | ChannelMsg::Close) | None => self.ended = true,
                Some(_) => {}
            }
        }
        None
    }
}

impl Source for Reader {
    async fn receive(&mut self) -> io::Result<BytesMut> {
        let mut bytes = BytesMut::from(self.packet().await.unwrap_or_default());
        // Small packets are joined into one read. A large one is passed on as it is, to save the
        // copy.
        while bytes.len() < READ_BYTES / 2
            && let Some(more) = self.packet().now_or_never().flatten()
        {
            bytes.extend_from_slice(&more);
        }
        Ok(bytes)
    }

    fn activity(&self) -> Option<Activity> {
        Some(self.activity.clone())
    }
}

pub(crate) struct Writer {
    half: Half,
    packet_size: Box<PacketSize>,
}

/// It also holds what ends the session when the tunnel is dropped.
enum Half {
    Dialled { channel: ChannelWriteHalf<client::Msg>, _session: Session },
    Accepted { channel: ChannelWriteHalf<server::Msg>, _open: OpenChannel },
}

impl Sink for Writer {
    async fn send(&mut self, mut bytes: Bytes) -> io::Result<()> {
        while !bytes.is_empty() {
            let packet = bytes.split_to(self.packet_size.next(bytes.len()));
            let sent = match &self.half {
                Half::Dialled { channel, .. } => channel.data_bytes(packet).await,
                Half::Accepted { channel, .. } => channel.data_bytes(packet).await,
            };
            sent.map_err(io::Error::other)?;
        }
        Ok(())
    }

    async fn finish(&mut self) -> io::Result<()> {
        let closed = match &self.half {
            Half::Dialled { channel, .. } => channel.close().await,
            Half::Accepted { channel, .. } => channel.close().await,
        };
        closed.map_err(io::Error::other)
    }
}
