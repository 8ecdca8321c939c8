//! The promises about maps: an acknowledged change survives, its own node shows it at once, and all
//! caches agree once the faults have ended.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::agenda::Ms;
use crate::model::{Intent, Request};
use crate::packet::Packet;
use crate::sim::Sim;
use crate::zone::Draft;

/// A cell or a thing of a view.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Sight {
    x: i64,
    y: i64,
    name: String,
    thing: String,
    data: usize,
}

/// How each cell and thing looks, in the words of [`Intent::Mark`].
fn looks(view: &Packet) -> BTreeMap<String, String> {
    let cells = view.cells.iter().flatten().map(|c| (format!("{},{}", c.x, c.y), c.name.clone()));
    let mut looks = BTreeMap::from_iter(cells);
    for Sight { thing, x, y, data, .. } in &view.things {
        let other = looks.insert(thing.clone(), format!("{x},{y} {data}"));
        assert!(other.is_none() || view.stale, "a-thing-is-in-one-place: {thing}");
    }
    looks
}

/// When a request was acknowledged, if it was sent just once: by then it had taken effect.
fn settled_at(request: &Request) -> Option<Ms> {
    match &request.attempts[..] {
        [only] if !only.failed => only.answered_at,
        _ => None,
    }
}

/// Asserts that `view` shows nothing older than the acknowledged changes that are `known` to it.
fn check(requests: &[Request], view: &Packet, known: impl Fn(&Request) -> bool) {
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for request in requests {
        if let Intent::Mark(marks) = &request.intent {
            marks
                .iter()
                .for_each(|(of, look)| changes.entry(of).or_default().push((request, look)));
        }
    }
    let looks = looks(view);
    for (of, changes) in changes {
        let acknowledged = changes.iter().filter(|(r, _)| r.success.is_some() && known(r));
        let Some(latest) = acknowledged.map(|(request, _)| request.sent_at).max() else {
            continue;
        };
        let mut standing =
            changes.iter().filter(|(r, _)| settled_at(r).is_none_or(|at| at >= latest));
        let seen = looks.get(of);
        assert!(
            standing.any(|(_, look)| look.as_ref() == seen),
            "map-changes-survive: view {:?} has {seen:?} for {of}, after a change sent at {latest}",
            view.id
        );
    }
}

impl Sim {
    pub fn maps_agree(&mut self) -> Result<(), String> {
        let views = Vec::from_iter((0..self.hosts.len()).map(|zone| self.ask(zone, Draft::view())));
        let seen = |view: &Packet| (view.error.clone(), view.stale, looks(view));
        if let Some(host) =
            views.iter().position(|view| view.stale || seen(view) != seen(&views[0]))
        {
            let (its, first) = (seen(&views[host]), seen(&views[0]));
            return Err(format!("maps-agree: n{host} has {its:?}, and n0 {first:?}"));
        }
        if self.env.model.records_void {
            return Ok(());
        }
        let requests = &self.env.model.requests;
        check(requests, &views[0], |_| true);
        for asked in requests.iter().filter(|request| request.intent == Intent::View) {
            if let Some(view) = asked.success.as_deref().filter(|view| !view.stale) {
                let before =
                    |change: &Request| settled_at(change).is_some_and(|at| at < asked.sent_at);
                check(requests, view, |change| change.host == asked.host && before(change));
            }
        }
        Ok(())
    }
}
