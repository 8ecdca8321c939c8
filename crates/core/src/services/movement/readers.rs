//! From a node's copy of a world's courses to the zones that read its channel.

use bytes::Bytes;

use super::{Movement, Uses, channel_of, remove};
use crate::ConnId;
use crate::context::Context;
use crate::model::{Json, NodeName, PlayerId, WorldName};
use crate::wire::movement::CourseEnd;
use crate::wire::packet::event_body;

/// A reader with this much unread gets no more courses for now. It is below the amount at which
/// the publishers of chat would wait for that reader.
const BEHIND_BYTES: usize = 128 << 10;

/// Each node's last word on one player in one world, the newest last. There are two only while a
/// world changes nodes, when the old node's end may come after the new node's course.
pub(super) type Reports = Vec<(NodeName, Json)>;

impl Movement {
    /// Sends a world's current courses to a zone that has just subscribed to the world's channel.
    pub(super) fn show_courses(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        conn: ConnId,
        world: &WorldName,
    ) {
        self.owed_to_readers.owe_all(&conn, &self.followed, world);
        self.catch_up_reader(cx, uses, conn);
    }

    pub(super) fn take_report(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        from: &NodeName,
        world: &WorldName,
        player: &PlayerId,
        event: Option<Json>,
    ) {
        let channel = channel_of(world);
        if !uses.channels.is_read_here(&channel) {
            return;
        }
        let players = self.followed.entry(world.clone()).or_default();
        let reports = players.entry(player.clone()).or_insert_with(|| Vec::with_capacity(1));
        let is_news = event.is_some() || reports.last().is_some_and(|(node, _)| node == from);
        reports.retain(|(node, _)| node != from);
        reports.extend(event.map(|event| (from.clone(), event)));
        if reports.is_empty() {
            remove(&mut self.followed, world, player);
        }
        if is_news {
            self.tell_readers(cx, uses, &channel, world, player);
        }
    }

    /// Ends all the courses in a world that have come from one node.
    pub(super) fn withdraw_reports(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        node: &NodeName,
        world: &WorldName,
    ) {
        let Some((world, players)) = self.followed.get_key_value(world) else {
            return;
        };
        let its = players.iter().filter(|(_, all)| all.iter().any(|(from, _)| from == node));
        let (world, its) = (world.clone(), Vec::from_iter(its.map(|(player, _)| player.clone())));
        for player in its {
            self.take_report(cx, uses, node, &world, &player, None);
        }
    }

    fn tell_readers(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        channel: &str,
        world: &WorldName,
        player: &PlayerId,
    ) {
        let mut frame = None;
        for conn in Vec::from_iter(uses.channels.readers(channel)) {
            if self.keeps_up(cx, conn) && !self.owed_to_readers.has(&conn) {
                let frame =
                    frame.get_or_insert_with(|| self.course_frame(uses, channel, world, player));
                cx.conns.send_chat(cx.now.mono, conn, frame);
            } else if self.owed_to_readers.owe(&conn, world, player) {
                cx.counters.skipped_courses += 1;
            }
        }
    }

    pub(super) fn catch_up_reader(&mut self, cx: &mut Context, uses: &mut Uses, conn: ConnId) {
        while self.keeps_up(cx, conn)
            && let Some((world, player)) = self.owed_to_readers.pop(&conn)
        {
            let channel = channel_of(&world);
            if uses.channels.is_reader(conn, &channel) {
                let frame = self.course_frame(uses, &channel, &world, &player);
                cx.conns.send_chat(cx.now.mono, conn, &frame);
            }
        }
    }

    fn keeps_up(&self, cx: &Context, conn: ConnId) -> bool {
        cx.conns.unread_bytes(conn) < BEHIND_BYTES
    }

    /// The event that tells how a player stands now.
    fn course_frame(
        &self,
        uses: &mut Uses,
        channel: &str,
        world: &WorldName,
        player: &PlayerId,
    ) -> Bytes {
        let reports = self.followed.get(world).and_then(|players| players.get(player));
        let event = match reports.and_then(|reports| reports.last()) {
            Some((_, event)) => event.clone(),
            None => event_body(&CourseEnd { player, world }),
        };
        uses.channels.stamp(channel, event.as_str())
    }
}
