//! `/metrics`: the node's [`Status`], for Prometheus.
//!
//! A label holds only what `peers.toml` or a release names. So the series are few, and none tells
//! of a player, not even by the name of a private world.

use std::fmt;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

use super::Shared;
use super::answer::Refusal;
use crate::wire::instances::TemplateStatus;
use crate::wire::matchmaker::QueueStatus;
use crate::wire::status::{NodeStatus, Route, Status};

pub(super) async fn metrics(State(shared): State<Shared>) -> Result<impl IntoResponse, Refusal> {
    let mut registry = Registry::with_prefix("zonemesh");
    registry.register_collector(Box::new(Snapshot(shared.status().await?)));
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

/// A name, a kind, the help, and the value if it is known.
type Metric<Of> = (&'static str, MetricType, &'static str, fn(&Of) -> Option<f64>);

const OF_NODE: &[Metric<Status>] = &[
    ("players", Gauge, "Players in this node's worlds.", |status| Some(status.players as f64)),
    ("seats", Gauge, "Seats kept for players on their way.", |status| Some(status.seats as f64)),
    ("draining", Gauge, "Whether this node is being drained.", |status| {
        flag(status.nodes.iter().any(|node| node.route == Route::Local && node.draining))
    }),
    ("attention_items", Gauge, "Things that need the operator.", |status| {
        Some(status.attention.len() as f64)
    }),
    ("disk_free_bytes", Gauge, "Room on the disk of the state folder.", |status| {
        status.disk_free_bytes.map(|bytes| bytes as f64)
    }),
    ("vault_up", Gauge, "Whether logins are served.", |status| {
        status.vault.as_ref().and(flag(status.vault_problem.is_none()))
    }),
    ("vault_spare_copies", Gauge, "Disks with the vault that could be lost.", |status| {
        status.vault_copies.as_ref().map(|copies| copies.to_spare as f64)
    }),
    ("journal_entries", Gauge, "Changes that wait for the vault.", |status| {
        Some(status.journal as f64)
    }),
    ("vault_schedules", Gauge, "Schedules that the vault has.", |status| {
        status.scheduled.map(|schedules| schedules as f64)
    }),
    ("vault_quarantined_records", Gauge, "Records that the vault has set aside.", |status| {
        status.quarantined.map(|records| records as f64)
    }),
];

const OF_PEER: &[Metric<NodeStatus>] = &[
    ("peer_up", Gauge, "Whether there is a route to the peer.", |peer| {
        flag(peer.route != Route::Down)
    }),
    ("peer_relayed", Gauge, "Whether the route goes through another node.", |peer| {
        flag(peer.route == Route::Relayed)
    }),
    ("peer_round_trip_seconds", Gauge, "The round trip to the peer.", |peer| {
        peer.rtt_ms.map(|ms| ms / 1000.0)
    }),
    (
        "peer_config_differs",
        Gauge,
        "Whether its list of peers, its vault or its catalogue differs.",
        |peer| flag(peer.peers_differ || peer.vault_differs || peer.catalogue_differs),
    ),
    ("peer_sent_bytes", Counter, "Bytes sent to the peer.", |peer| Some(peer.sent_bytes as f64)),
    ("peer_received_bytes", Counter, "Bytes received from the peer.", |peer| {
        Some(peer.received_bytes as f64)
    }),
];

const OF_TEMPLATE: &[Metric<TemplateStatus>] = &[
    ("template_instances", Gauge, "Instances on this node.", |it| Some(it.instances as f64)),
    ("template_warm_instances", Gauge, "Those that are ready and unused.", |it| {
        Some(it.warm as f64)
    }),
    ("template_max_instances", Gauge, "The template's `max`.", |it| Some(it.max as f64)),
    ("template_failing", Gauge, "Whether its starts keep failing.", |it| {
        flag(it.problem.is_some())
    }),
];

const OF_QUEUE: &[Metric<QueueStatus>] = &[
    ("queue_waiting_players", Gauge, "Players in the queue, in the whole mesh.", |queue| {
        Some(queue.waiting as f64)
    }),
    ("queue_starting_players", Gauge, "Players whose match is starting.", |queue| {
        Some(queue.starting as f64)
    }),
    ("queue_polling_players", Gauge, "Players who wait on this node's Cupid port.", |queue| {
        Some(queue.polling as f64)
    }),
];

fn flag(set: bool) -> Option<f64> {
    Some(set.into())
}

#[derive(Debug)]
struct Snapshot(Status);

impl Collector for Snapshot {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let (status, mut page) = (&self.0, Page(encoder));
        let is_peer = |node: &&NodeStatus| node.route != Route::Local;
        let peers = || status.nodes.iter().filter(is_peer);

        let this = [("node", status.node.as_str()), ("version", env!("CARGO_PKG_VERSION"))];
        page.family("node_info", Gauge, "This node's name and release.", [(this, 1.0)])?;
        for &(name, kind, help, read) in OF_NODE {
            page.family(name, kind, help, read(status).map(|value| ([], value)))?;
        }
        for &(name, kind, help, read) in OF_PEER {
            let known =
                peers().filter_map(|peer| Some(([("peer", peer.name.as_str())], read(peer)?)));
            page.family(name, kind, help, known)?;
        }

        for &(name, kind, help, read) in OF_TEMPLATE {
            let templates = status.templates.iter();
            let known =
                templates.filter_map(|it| Some(([("template", it.name.as_str())], read(it)?)));
            page.family(name, kind, help, known)?;
        }
        for &(name, kind, help, read) in OF_QUEUE {
            let queues = status.queues.iter();
            let known = queues.filter_map(|of| Some(([("queue", of.queue.as_str())], read(of)?)));
            page.family(name, kind, help, known)?;
        }

        let failures = status.failures.iter().map(|it| {
            let limit = it.limit.as_deref().unwrap_or_default();
            ([("error", it.error.as_str()), ("limit", limit)], it.count as f64)
        });
        page.family("failures", Counter, "Failures that need the operator.", failures)?;

        status.counters.iter().try_for_each(|(name, &count)| {
            let help = format!("The counter `{name}` of mesh-status, since the node started.");
            page.family(name, Counter, &help, [([], count as f64)])
        })
    }
}

struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    fn family<'a, const LABELS: usize>(
        &mut self,
        name: &str,
        kind: MetricType,
        help: &str,
        series: impl IntoIterator<Item = ([(&'a str, &'a str); LABELS], f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        series.into_iter().try_for_each(|(labels, value)| {
            let mut sample = family.encode_family(&labels)?;
            match kind {
                Counter => sample.encode_counter::<NoLabelSet, _, f64>(&value, None),
                _ => sample.encode_gauge(&value),
            }
        })
    }
}
