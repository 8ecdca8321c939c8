//! Scripts for a node that stands still, and for a host whose clock jumps.

use crate::agenda::Ms;
use crate::metronome::schedule;
use crate::plan::Plan;
use crate::scenarios::scenario;
use crate::sim::Sim;
use crate::zone::Draft;

const EVERY: Ms = 500;
const MINUTE: Ms = 60_000;
const DAY: i64 = 86_400_000;

/// Beta has the subscriber, so that it hears on while the vault's node restarts.
fn with_schedule(script: impl FnOnce(&mut Sim)) {
    scenario(Plan::calm(2), |sim| {
        assert!(sim.ask(1, Draft::subscribe("c0", None)).status);
        assert!(sim.ask(1, schedule(&sim.env, 0, Some(EVERY))).status);
        sim.run_for(2000);
        script(sim);
    });
}

impl Sim {
    /// The periods that a game has paid out so far.
    fn paid(&self) -> u64 {
        self.zones[1].run.listeners["c0"].ticks.periods
    }

    /// Asserts that a game pays for the time that `script` takes, give or take two periods.
    #[track_caller]
    fn pays_for_its_time(&mut self, script: impl FnOnce(&mut Self)) {
        let (paid, began) = (self.paid(), self.env.agenda.now);
        script(self);
        let (paid, due) = (self.paid() - paid, (self.env.agenda.now - began) / EVERY);
        assert!(paid.abs_diff(due) <= 2, "{paid} periods were paid in the time of {due}");
    }

    /// How far the time of the vault's node is from the true one, in days.
    fn days_off(&mut self) -> i64 {
        let truth = self.hosts[0].clock + self.env.agenda.now;
        ((self.time_of(0) as f64 - truth as f64) / DAY as f64).round() as i64
    }

    fn attention(&mut self) -> String {
        self.ask(0, Draft::plain("mesh-status", String::new())).attention.concat()
    }

    /// Ends the process of the vault's node, and with a power cut the boot of its host too.
    fn take_down(&mut self, power_cut: bool, span: Ms) {
        let back_at = self.env.agenda.now + span;
        self.hosts[0].end_process(&mut self.env, power_cut, back_at);
    }
}

#[test]
fn a_jump_that_is_undone_neither_pays_nor_stops_a_schedule() {
    for jump in [DAY, -DAY] {
        with_schedule(|sim| {
            sim.hosts[0].clock_error = jump;
            sim.pays_for_its_time(|sim| sim.run_for(30_000));
            assert_eq!(sim.days_off(), 0);
            assert!(sim.attention().contains("the host's clock has jumped 1day"));
            sim.hosts[0].clock_error = 0;
            sim.pays_for_its_time(|sim| sim.run_for(2 * MINUTE));
            assert_eq!(sim.attention(), "");
        });
    }
}

#[test]
fn a_jump_that_lasts_is_followed_and_still_neither_pays_nor_stops_a_schedule() {
    for jump in [DAY, -DAY] {
        with_schedule(|sim| {
            for error in [jump, 0] {
                sim.hosts[0].clock_error = error;
                (0..4).for_each(|_| sim.pays_for_its_time(|sim| sim.run_for(MINUTE / 3)));
                assert_eq!((sim.days_off(), sim.attention()), (error / DAY, String::new()));
            }
        });
    }
}

#[test]
fn a_restart_during_a_jump_pays_only_for_the_time_that_the_node_was_down() {
    for jump in [DAY, -DAY] {
        with_schedule(|sim| {
            sim.pays_for_its_time(|sim| {
                sim.take_down(false, 10_000);
                sim.hosts[0].clock_error = jump;
                sim.run_for(30_000);
                sim.hosts[0].clock_error = 0;
                sim.run_for(5000);
            });
        });
    }
}

#[test]
fn a_host_that_boots_with_its_clock_behind_pays_for_the_time_that_it_was_off() {
    with_schedule(|sim| {
        sim.pays_for_its_time(|sim| {
            sim.take_down(true, 2 * MINUTE);
            sim.hosts[0].clock_error = -1000 * DAY;
            sim.run_for(2 * MINUTE + 20_000);
            sim.hosts[0].clock_error = 0;
            sim.run_for(5000);
        });
    });
}

#[test]
fn a_schedule_goes_on_when_a_host_has_booted_with_its_clock_ahead() {
    with_schedule(|sim| {
        sim.take_down(true, 1000);
        sim.hosts[0].clock_error = DAY;
        sim.run_for(20_000);
        sim.hosts[0].clock_error = 0;
        sim.pays_for_its_time(|sim| sim.run_for(MINUTE));
    });
}

#[test]
fn the_ticks_of_a_pause_are_missed() {
    with_schedule(|sim| {
        sim.pays_for_its_time(|sim| {
            sim.hosts[0].frozen_until = sim.env.agenda.now + MINUTE;
            sim.run_for(MINUTE + 5000);
        });
    });
}

#[test]
fn a_ticket_outlasts_a_pause_of_the_node_that_keeps_its_seat() {
    let mut plan = Plan::calm(2);
    plan.chances.unused_ticket = 100;
    scenario(plan, |sim| {
        sim.log_in(0, 0);
        let ticket = sim.hand_off(0, &[0], 1).ticket.unwrap();
        sim.run_for(200);
        let pause = 3 * sim.env.plan.ticket;
        sim.hosts[1].frozen_until = sim.env.agenda.now + pause;
        sim.run_for(pause + 1000);
        assert!(sim.ask(1, Draft::claim(ticket)).status);
    });
}
