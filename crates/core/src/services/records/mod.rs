//! Reading and watching shared records, on the zone's node. Their rules are in `vault/records.rs`.
//!
//! Each watched prefix is a channel of this node, which it feeds from the vault's news. The vault
//! forgets a node's prefixes when that opens its account again, so each then gets a `gap`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use crate::ConnId;
use crate::context::{Caller, Context, Handled};
use crate::model::limits::named;
use crate::net::channels::{Channels, watch_key};
use crate::net::stream::Lane;
use crate::part::{Command, Ended, NodeEvent, Part, Wake, commands};
use crate::stored::Serial;
use crate::vault::{Answer, Question, RecordNews, RecordQuestion, prefixes};
use crate::wire::Failure;
use crate::wire::event::Gap;
use crate::wire::records::{
    self, RecordChanged, RecordGet, RecordList, RecordUnwatch, RecordWatch,
};
use crate::wire::reply::{Done, Subscribed};

#[derive(Debug, Default)]
pub(crate) struct Records {
    watches: BTreeMap<String, Watch>,
    /// The connection and the prefix of each `record-watch` that waits for the vault.
    requests: BTreeMap<Serial, (ConnId, String)>,
}

#[derive(Debug)]
struct Watch {
    feed: Feed,
    /// The requests that wait for the vault's first answer. Absent once that has come.
    waiting: Option<BTreeSet<Serial>>,
    /// Somebody has been reading since before the vault's next answer, and may have missed changes.
    has_readers: bool,
}

/// Whether the vault sends the news of a prefix. Until it does, news that comes for an overlapping prefix
/// is not passed on, since it would come before the `gap`.
#[derive(Debug, PartialEq)]
enum Feed {
    Lapsed,
    /// By this question.
    Asked(Serial),
    Live,
}

pub(crate) struct Uses<'a> {
    pub channels: &'a mut Channels,
}

impl Part for Records {
    type Uses<'a> = Uses<'a>;

    const COMMANDS: &'static [Command<Self>] = commands! {
        "record-get" => record_get [waits] -> records::Records,
        "record-list" => record_list [waits] -> records::RecordPage,
        "record-watch" => record_watch [at_once, waits] -> Subscribed,
        "record-unwatch" => record_unwatch [at_once],
    };

    /// A watch ends with its channel, which outlasts its readers for a while.
    fn clean_up(&mut self, _: &mut Context, _: &mut Uses, ended: &Ended) {
        if let Ended::Request(request) = ended
            && let Some((_, prefix)) = self.requests.remove(request)
            && let Some(Watch { waiting: Some(waiting), .. }) = self.watches.get_mut(&prefix)
        {
            waiting.remove(request);
        }
    }

    fn resume(&mut self, cx: &mut Context, uses: &mut Uses, request: Serial, _: &Wake) {
        let Some((conn, prefix)) = self.requests.get(&request) else { return };
        if let Some(later) = cx.extended_vault_deadline(Lane::Data) {
            return cx.wake_at(request, later);
        }
        uses.channels.remove_reader(cx, *conn, &watch_key(prefix));
        cx.fail_request(request, cx.vault_unreachable());
    }

    fn on_event(&mut self, cx: &mut Context, uses: &mut Uses, event: &NodeEvent) {
        match event {
            NodeEvent::JournalClosed => {
                self.watches.values_mut().for_each(|watch| watch.feed = Feed::Lapsed);
            }
            NodeEvent::JournalOpened { .. } => {
                self.watches.iter_mut().for_each(|(prefix, watch)| watch.feed = ask(cx, prefix));
            }
            NodeEvent::WatchDropped(prefix) => {
                self.watches.remove(prefix);
                cx.send_to_vault(Question::Record(RecordQuestion::Unwatch(prefix.clone())));
            }
            NodeEvent::Answer(answer) => {
                if let Answer::Record(news) = &**answer {
                    self.handle_news(cx, uses, news);
                }
            }
            _ => {}
        }
    }
}

fn ask(cx: &mut Context, prefix: &str) -> Feed {
    let serial = cx.serial();
    cx.send_to_vault(Question::Record(RecordQuestion::Watch(serial, prefix.into())));
    Feed::Asked(serial)
}

fn check_prefix(prefix: &str) -> Handled {
    Failure::check_size("`prefix`", prefix.chars().count(), named::NAME_CHARS)
}

impl Records {
    fn record_get(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: RecordGet,
    ) -> Handled {
        Failure::check_size("`keys`", d.keys.len(), named::PAGE_RECORDS)?;
        cx.ask_vault(caller, |serial| Question::Record(RecordQuestion::Get(serial, d)))
    }

    fn record_list(
        &mut self,
        cx: &mut Context,
        _: &mut Uses,
        caller: &Caller,
        d: RecordList,
    ) -> Handled {
        check_prefix(&d.prefix)?;
        cx.ask_vault(caller, |serial| Question::Record(RecordQuestion::List(serial, d)))
    }

    fn record_watch(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        RecordWatch { prefix, after }: RecordWatch,
    ) -> Handled {
        check_prefix(&prefix)?;
        // A zone that resumes must get its watch back also while the vault is away.
        if after.is_none() || cx.settings.vault.is_none() {
            cx.need_vault()?;
        }
        uses.channels.add_watcher(cx, caller.conn, &prefix, after)?;
        let new =
            || Watch { feed: ask(cx, &prefix), waiting: Some(BTreeSet::new()), has_readers: false };
        let watch = self.watches.entry(prefix.clone()).or_insert_with(new);
        match watch.waiting.as_mut().filter(|_| after.is_none()) {
            None => {
                watch.has_readers = true;
                cx.reply(caller, &uses.channels.subscribed());
            }
            Some(waiting) => {
                let request = cx.defer(caller);
                cx.wake_after(request, cx.settings.timeouts.handshake);
                waiting.insert(request);
                self.requests.insert(request, (caller.conn, prefix));
            }
        }
        Ok(())
    }

    fn record_unwatch(
        &mut self,
        cx: &mut Context,
        uses: &mut Uses,
        caller: &Caller,
        RecordUnwatch { prefix }: RecordUnwatch,
    ) -> Handled {
        // A zone that acts on each reply in turn must not end up with the older request in force.
        let waiting = self.watches.get(&prefix).and_then(|watch| watch.waiting.as_ref());
        for request in waiting.into_iter().flatten() {
            if self.requests.get(request).is_some_and(|(conn, _)| *conn == caller.conn) {
                cx.reply_to(*request, &uses.channels.subscribed());
            }
        }
        uses.channels.remove_reader(cx, caller.conn, &watch_key(&prefix));
        cx.reply(caller, &Done {});
        Ok(())
    }

    fn handle_news(&mut self, cx: &mut Context, uses: &mut Uses, news: &RecordNews) {
        match news {
            RecordNews::Watching(serial, prefix) => {
                let watch = self.watches.get_mut(prefix);
                let Some(watch) = watch.filter(|it| it.feed == Feed::Asked(*serial)) else {
                    return;
                };
                watch.feed = Feed::Live;
                if mem::replace(&mut watch.has_readers, true) {
                    cx.counters.gaps += 1;
                    uses.channels.notify(cx, &watch_key(prefix), &Gap { node: &cx.name() });
                }
                for request in watch.waiting.take().into_iter().flatten() {
                    cx.reply_to(request, &uses.channels.subscribed());
                }
            }
            RecordNews::Changed(record, reason) => {
                let event = RecordChanged { record, reason: reason.as_deref() };
                let is_live =
                    |it: &&str| self.watches.get(*it).is_some_and(|it| it.feed == Feed::Live);
                for prefix in prefixes(&record.key).filter(is_live) {
                    uses.channels.notify(cx, &watch_key(prefix), &event);
                }
            }
        }
    }
}
