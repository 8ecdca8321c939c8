//! Scripts on links with a rate and a delay, with the default timeouts. Times are simulated, so they
//! can be held to those of a sender with no overhead at all.

use zonemesh_proto::model::Timeouts;
use zonemesh_proto::model::limits::BODY_BYTES;

use crate::agenda::Ms;
use crate::model::Intent;
use crate::net::Shape;
use crate::packet::Packet;
use crate::plan::Plan;
use crate::scenarios::scenario;
use crate::sim::Sim;
use crate::zone::Draft;

const MIB: usize = BODY_BYTES - 64;
const PATIENCE: Ms = 600_000;

fn shape(kbit_per_s: u64, delay: Ms) -> Shape {
    Shape { kbit_per_s, delay, until: Ms::MAX }
}

fn plan(nodes: usize) -> Plan {
    let Timeouts { handshake, ticket, resume, recall } = Timeouts::default();
    let [handshake, ticket, resume, recall] =
        [handshake, ticket, resume, recall].map(|time| time.as_millis() as Ms);
    let mut plan = Plan { handshake, ticket, resume, recall, players: 50, ..Plan::calm(nodes) };
    // As the docs advise for hosts behind such links.
    plan.voters = 1;
    (plan.chances.unused_ticket, plan.latency, plan.sync) = (100, 1, 1);
    plan
}

/// Runs `script`, in which no link may be lost and nothing may be sent again.
fn steadily(plan: Plan, script: impl FnOnce(&mut Sim)) {
    scenario(plan, |sim| {
        let troubles = |sim: &Sim| ["links_lost", "resends"].map(|name| sim.counter(name));
        let before = troubles(sim);
        script(sim);
        assert_eq!(troubles(sim), before, "links lost, and resends");
        sim.shape_all(Shape { until: 0, ..shape(1, 0) });
    });
}

impl Sim {
    fn counter(&self, name: &str) -> u64 {
        self.hosts.iter().map(|host| host.counter(name)).sum()
    }

    fn shape_all(&mut self, shape: Shape) {
        for from in 0..self.hosts.len() {
            (0..self.hosts.len()).for_each(|to| self.env.net.shape(from, to, shape));
        }
    }

    fn with_state<T>(&mut self, bytes: usize, make: impl FnOnce(&mut Self) -> T) -> T {
        self.env.padding = bytes;
        let made = make(self);
        self.env.padding = 0;
        made
    }

    fn log_out(&mut self, zone: usize, player: usize, bytes: usize) {
        let member = self.zones[zone].member(&self.env, player, Some(0));
        let draft = self.with_state(bytes, |sim| Draft::logout(&mut sim.env, member));
        self.send(zone, draft);
    }

    fn hand_off_with(&mut self, zone: usize, player: usize, world: usize, bytes: usize) -> Draft {
        let member = self.zones[zone].member(&self.env, player, Some(0));
        let draft = self.with_state(bytes, |sim| Draft::handoff(&mut sim.env, vec![member], world));
        Draft::claim(self.succeed(zone, draft).ticket.expect("a ticket"))
    }

    fn is_resting(&self, player: usize) -> bool {
        self.env.disks.holder(player).is_none()
    }

    fn await_rest(&mut self, players: std::ops::Range<usize>) {
        let rested = self.run_until(PATIENCE, |sim| players.clone().all(|it| sim.is_resting(it)));
        assert!(rested, "the records never return to the vault");
    }

    /// Asks, and waits for as long as it takes to succeed.
    fn succeed(&mut self, zone: usize, draft: Draft) -> Packet {
        let id = self.send(zone, draft);
        self.run_until(PATIENCE, |sim| !sim.zones[zone].run.pending.contains(&id));
        let reply = self.env.model.requests[id].reply().expect("a reply");
        assert!(reply.status, "{:?}: {:?}", reply.error, reply.message);
        reply.clone()
    }

    fn time(&mut self, work: impl FnOnce(&mut Self)) -> Ms {
        let started = self.env.agenda.now;
        work(self);
        self.env.agenda.now - started
    }

    /// `work` moves `bytes` along a `way` of that shape, nearly as fast and with nearly as few bytes
    /// as can be. Like TCP, it may take a few round trips to find the rate.
    fn assert_efficient(
        &mut self,
        (from, to): (usize, usize),
        shape: Shape,
        bytes: usize,
        work: impl FnOnce(&mut Self),
    ) {
        let before = self.env.net.carried(from, to);
        let (took, ideal) = (self.time(work), shape.ideal_time(bytes));
        let sent = self.env.net.carried(from, to) - before;
        println!("{shape:?}: {took} ms for an ideal of {ideal}, {sent} bytes for {bytes}");
        assert!(took <= ideal * 7 / 5 + 10 * shape.delay, "{took} ms, where {ideal} is ideal");
        assert!(sent <= bytes * 5 / 4, "{sent} bytes were sent for {bytes}");
    }
}

fn logouts_are_efficient(shape: Shape, players: usize, bytes: usize) {
    steadily(plan(2), |sim| {
        (0..players).for_each(|player| sim.log_in(1, player));
        sim.shape_all(shape);
        // For the heartbeats to find the new delay.
        sim.run_for(3000);
        sim.assert_efficient((1, 0), shape, players * bytes, |sim| {
            (0..players).for_each(|player| sim.log_out(1, player, bytes));
            sim.await_rest(0..players);
        });
    });
}

#[test]
fn a_large_logout_takes_about_the_ideal_time_at_any_rate() {
    for (kbit_per_s, delay) in [(32, 300), (128, 1), (128, 150), (1000, 150), (100_000, 150)] {
        logouts_are_efficient(shape(kbit_per_s, delay), 1, MIB);
    }
}

#[test]
fn fifty_logouts_take_about_the_ideal_time() {
    for (kbit_per_s, delay) in [(10_000, 150), (10_000, 1), (1_000_000, 10)] {
        logouts_are_efficient(shape(kbit_per_s, delay), 50, 100 << 10);
    }
}

#[test]
fn a_relay_passes_a_large_logout_on_to_a_slower_link() {
    let mut plan = plan(3);
    (0..2).for_each(|host| plan.hosts[host].has_address = false);
    steadily(plan, |sim| {
        let slow = shape(256, 150);
        sim.log_in(1, 0);
        sim.env.net.shape(2, 0, slow);
        sim.assert_efficient((2, 0), slow, MIB, |sim| {
            sim.log_out(1, 0, MIB);
            sim.await_rest(0..1);
        });
    });
}

#[test]
fn a_login_and_a_logout_that_cross_each_get_their_direction() {
    steadily(plan(2), |sim| {
        let slow = shape(256, 150);
        sim.log_in(0, 0);
        sim.log_out(0, 0, MIB);
        sim.log_in(1, 1);
        sim.shape_all(slow);
        sim.assert_efficient((0, 1), slow, MIB, |sim| {
            sim.log_out(1, 1, MIB);
            sim.succeed(1, Draft::login(0, 1, false, false));
            sim.await_rest(1..2);
        });
    });
}

#[test]
fn a_link_that_slows_down_under_a_wide_window_is_kept() {
    steadily(plan(2), |sim| {
        (0..3).for_each(|player| sim.log_in(1, player));
        sim.log_out(1, 0, MIB);
        sim.await_rest(0..1);
        sim.shape_all(shape(32, 20));
        sim.log_out(1, 1, MIB);
        sim.succeed(1, Draft::plain("player-lookup", r#""player":"p0""#.into()));
        sim.await_rest(1..2);
    });
}

#[test]
fn a_handoff_outlasts_its_ticket_and_is_sent_once() {
    steadily(plan(2), |sim| {
        let slow = shape(128, 150);
        sim.log_in(1, 0);
        sim.shape_all(slow);
        sim.assert_efficient((1, 0), slow, MIB, |sim| {
            let claim = sim.hand_off_with(1, 0, 0, MIB);
            sim.succeed(0, claim);
        });
    });
}

#[test]
fn force_does_not_replace_a_record_that_is_on_its_way_to_the_vault() {
    steadily(plan(3), |sim| {
        sim.log_in(1, 0);
        sim.env.net.shape(1, 0, shape(256, 150));
        sim.log_out(1, 0, MIB);
        sim.succeed(2, Draft::login(0, 2, false, true));
        assert_eq!(sim.counter("forced_logins"), 0);
    });
}

#[test]
fn small_requests_and_chat_pass_a_large_logout() {
    for slow in [shape(1000, 150), shape(128, 20)] {
        steadily(plan(2), |sim| {
            (0..3).for_each(|player| sim.log_in(1, player));
            sim.log_in(0, 3);
            sim.succeed(0, Draft::subscribe("c0", None));
            sim.shape_all(slow);
            sim.log_out(1, 0, MIB);
            sim.run_for(1000);
            let next_id = |sim: &Sim| sim.env.model.requests.len();
            let call = sim.time(|sim| {
                let fields = format!(r#""world":"w0","data":{}"#, next_id(sim));
                sim.succeed(1, Draft::new("world-call", Intent::Call, fields));
            });
            let whisper = sim.time(|sim| {
                let fields = format!(r#""player":"p1","speech":"@p3 {}""#, next_id(sim));
                sim.succeed(1, Draft::new("speak", Intent::Whisper { to: 3 }, fields));
            });
            let chat = sim.time(|sim| {
                sim.succeed(1, Draft::publish(&sim.env, "c0"));
                let missing = |sim: &Sim| sim.zones[0].run.listeners["c0"].missing(&sim.env.model);
                assert!(missing(sim).is_some());
                sim.run_until(PATIENCE, |sim| missing(sim).is_none());
            });
            let login = sim.time(|sim| sim.log_in(1, 4));
            let times = [call, whisper, chat, login];
            println!("{slow:?}: {times:?}");
            assert!(times.iter().all(|time| *time < 1200), "{times:?}");
            assert!(!sim.is_resting(0), "the logout was over too soon to show anything");
            sim.await_rest(0..1);
        });
    }
}

#[test]
fn a_link_that_dies_in_a_transfer_is_found_within_four_seconds() {
    scenario(plan(2), |sim| {
        sim.log_in(1, 0);
        let now = sim.env.agenda.now;
        sim.shape_all(Shape { until: now + 30_000, ..shape(1000, 150) });
        sim.log_out(1, 0, MIB);
        sim.run_for(3000);
        let lost = sim.counter("links_lost");
        sim.block(0, 1, now + 10_000);
        sim.block(1, 0, now + 10_000);
        assert!(sim.run_until(3999, |sim| sim.counter("links_lost") == lost + 2));
        sim.await_rest(0..1);
    });
}
