//! The one node that decides where a name, or a key, runs.
//!
//! Every node ranks the hosts of a template in the same way for each name, and asks the first. That
//! keeps one case open for the name until a host has answered. The host lists its instance before it
//! answers, so whoever asks later is led to the same process.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use super::protocol::{Goal, Subject, Verdict};
use super::{Order, Packet};
use crate::Node;
use crate::control::Control;
use crate::model::limits::named;
use crate::model::{NodeName, digest};
use crate::stored::Serial;
use crate::wire::Failure;
use crate::wire::instances::State;

/// A node that has just started has this long to meet the others, which may run what it is asked for.
const MEETING_TIME: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Case {
    goal: Goal,
    wishes: BTreeSet<(NodeName, Serial)>,
    /// The last is the one that is being asked.
    hosts: Vec<NodeName>,
    /// Why the first of them declined.
    refusal: Option<Failure>,
}

fn rank(subject: Subject, node: &NodeName) -> u64 {
    let name = match subject {
        Subject::World(world) => world.folded(),
        Subject::Key(_, key) => key.as_str(),
    };
    digest(&[node.as_str().as_bytes(), name.as_bytes()])
}

impl Node {
    pub(super) fn arbiter_of(&self, goal: &Goal) -> Option<&NodeName> {
        let hosts = self.instances.directory.hosts(goal.template()).map(|(node, _)| node);
        hosts.max_by_key(|node| rank(goal.subject(), node))
    }

    pub(super) fn arbitrate(
        &mut self,
        from: &NodeName,
        wish: Serial,
        goal: Goal,
        seen_on: Option<NodeName>,
    ) {
        let cases = &mut self.instances.cases;
        let waiting = cases.values().map(|case| case.wishes.len()).sum::<usize>() + 1;
        let what = "requests that wait for a start";
        let verdict = if let Err(full) = Failure::check_count(what, waiting, named::WAITING_STARTS)
        {
            Verdict::Failed(full)
        } else if let Some(case) = cases.values_mut().find(|c| c.goal.subject() == goal.subject()) {
            case.wishes.insert((from.clone(), wish));
            return;
        } else {
            let known = self.locate(goal.subject()).map(|(node, _)| node.clone()).or(seen_on);
            let is_sure = match &known {
                Some(host) => self.members.has(host),
                None => is_pinned(&goal) || self.knows_all_instances(),
            };
            if is_sure {
                let wishes = BTreeSet::from([(from.clone(), wish)]);
                let case = Case { goal, wishes, hosts: Vec::new(), refusal: None };
                return self.ask_host(case, known);
            }
            Verdict::Again {}
        };
        self.send_at_once(from, Control::Instances(Packet::Found(wish, verdict)));
    }

    fn knows_all_instances(&self) -> bool {
        let is_new = self.now.mono.since(self.booted) < MEETING_TIME;
        let mut peers = self.settings.peers.keys();
        peers.all(|peer| self.members.get(peer).map_or(!is_new, |member| member.ready))
    }

    /// Asks the node that has the instance or, if none has, the best that has not been asked.
    fn ask_host(&mut self, mut case: Case, known: Option<NodeName>) {
        let Some(host) = known.or_else(|| self.best_host(&case)) else {
            let refusal = case.refusal.take().unwrap_or_else(|| self.no_host(case.goal.template()));
            return self.close_case(case, &Verdict::Failed(refusal));
        };
        let serial = self.serial();
        self.send_at_once(&host, Control::Instances(Packet::Ensure(serial, case.goal.clone())));
        case.hosts.push(host);
        self.instances.cases.insert(serial, case);
    }

    /// One with a warm instance if that will do, else the emptiest. The host itself judges its room.
    fn best_host(&self, case: &Case) -> Option<NodeName> {
        let (goal, directory) = (&case.goal, &self.instances.directory);
        let takes_warm = matches!(goal, Goal::Private(Order { params: None, .. }));
        let untried = directory.hosts(goal.template()).filter(|(node, _)| {
            !case.hosts.contains(node) && (!is_pinned(goal) || **node == self.settings.name)
        });
        let best = untried.min_by_key(|&(node, offering)| {
            let entries = || directory.on(node).map(|(_, entry)| entry);
            let of_template = || entries().filter(|entry| entry.template == offering.template);
            let cases = self.instances.cases.values();
            let promised = cases.filter(|case| case.hosts.last() == Some(node)).count();
            (
                self.members.profile(node).is_none_or(|profile| profile.draining),
                !(takes_warm && of_template().any(|entry| entry.state == State::Warm)),
                of_template().count() >= offering.max,
                entries().count() + promised,
                Reverse(rank(goal.subject(), node)),
            )
        });
        best.map(|(node, _)| node.clone())
    }

    pub(super) fn handle_ensured(&mut self, from: &NodeName, serial: Serial, verdict: Verdict) {
        let is_asked = |_: &Serial, case: &mut Case| case.hosts.last() == Some(from);
        let Some((_, mut case)) = self.instances.cases.extract_if(serial..=serial, is_asked).next()
        else {
            return;
        };
        match verdict {
            Verdict::Declined(refusal) => {
                case.refusal.get_or_insert(refusal);
                self.ask_host(case, None);
            }
            verdict => self.close_case(case, &verdict),
        }
    }

    fn close_case(&mut self, case: Case, verdict: &Verdict) {
        for (node, wish) in case.wishes {
            self.send_at_once(&node, Control::Instances(Packet::Found(wish, verdict.clone())));
        }
    }

    pub(super) fn lose_cases(&mut self, node: &NodeName) {
        let lost = self.instances.cases.extract_if(.., |_, case| case.hosts.last() == Some(node));
        for (_, case) in Vec::from_iter(lost) {
            self.close_case(case, &Verdict::Again {});
        }
    }
}

fn is_pinned(goal: &Goal) -> bool {
    matches!(goal, Goal::Private(Order { here: true, .. }))
}
