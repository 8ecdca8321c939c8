//! One scenario as it is played. `clients/conformance/README.md` says what each step means.

use std::collections::BTreeMap;
use std::{fs, thread};

use serde_json::{Value, json};

use super::client::{Client, Library};
use super::wire::Wire;
use super::{checkout, read};
use crate::support::{Mesh, Zone, eventually, merged};

/// What the drivers add handlers for.
const EVENTS: &[&str] = &[
    "d3",
    "disconnected",
    "evict",
    "gap",
    "mail",
    "message",
    "node-back",
    "node-silent",
    "player-lost",
    "record",
    "resumed",
    "speech",
    "task",
    "world-lost",
    "world-replaced",
    "wtl",
];

pub struct Story {
    client: Client,
    wire: Wire,
    peers: BTreeMap<String, Zone>,
    mesh: Mesh,
    values: BTreeMap<String, Value>,
    /// The present step and its latest result, to show if it fails.
    trail: [String; 2],
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Story {
    pub fn begin(library: Library, timeouts: &Value) -> Self {
        let timeouts = timeouts.as_object().into_iter().flatten();
        let plan = Mesh::plan(&["alpha", "beta"]);
        let mesh = timeouts.fold(plan, |plan, (name, time)| plan.timeout(name, text(time))).start();
        let wire = Wire::to(mesh["beta"].address());
        let values = [("$:large", "é€😀".repeat(100_000)), ("$:huge", "x".repeat(5_000_000))];
        Self {
            client: Client::start(library, wire.address()),
            values: values.map(|(name, value)| (name.into(), value.into())).into(),
            peers: BTreeMap::new(),
            trail: Default::default(),
            wire,
            mesh,
        }
    }

    pub fn end(mut self) {
        self.play(&json!({"no": "fault"}));
    }

    pub fn play(&mut self, written: &Value) {
        self.trail = [written.to_string(), String::new()];
        let mut step = written.clone();
        self.fill_in(&mut step);
        let expected = step.get("event").or(step.get("expect")).cloned().unwrap_or(json!({}));
        let mut attempt = || {
            let result = self.perform(&step);
            self.trail[1] = result.to_string();
            let may_fail = expected.get("error").is_some() || step.get("event").is_some();
            (may_fail || result.get("error").is_none()) && self.matches(&expected, &result)
        };
        if step["until"] == true {
            eventually("the step has its result", attempt);
        } else {
            assert!(attempt(), "the step has another result");
        }
    }

    fn perform(&mut self, step: &Value) -> Value {
        let has = |key| step.get(key);
        if has("do").is_some() {
            for turn in 1..step["times"].as_u64().unwrap_or(1) {
                let later = format!("turn {turn} of {}", step["later"]);
                self.ask(merged(step.clone(), json!({"later": later})));
            }
            return self.ask(step.clone());
        } else if let Some(id) = has("await") {
            return self.client.result(text(id));
        } else if let Some(name) = has("peer") {
            let peer = self.peer(text(name));
            return match has("event") {
                Some(event) => peer.event(text(&event["from"])),
                None if step["later"] == true => {
                    peer.send(text(&step["c"]), step["d"].clone());
                    json!({})
                }
                None => peer.call(text(&step["c"]), step["d"].clone()),
            };
        } else if let Some(event) = has("event") {
            return self.client.event(&event["from"]);
        } else if let Some(from) = has("no") {
            // Two turns, so that whatever the node had sent has reached its handlers.
            self.ask(json!({"do": "call", "c": "ping"}));
            self.ask(json!({"do": "players"}));
            assert_eq!(self.client.events.iter().find(|event| event["from"] == *from), None);
        } else if let Some(word) = has("swallowed").or(has("carried")) {
            let times = step["times"].as_u64().unwrap_or(1);
            let count = || {
                let state = self.wire.state();
                let seen = if has("carried").is_some() { &state.carried } else { &state.swallowed };
                seen.matches(&word.to_string()).count() as u64
            };
            eventually("the wire has seen it", || count() >= times);
            assert!(step["exactly"] != true || count() == times, "seen {} times", count());
        } else if let Some(file) = has("positions") {
            self.walk(&read(&checkout(text(file))));
        } else {
            self.disturb(step);
        }
        json!({})
    }

    fn ask(&mut self, mut step: Value) -> Value {
        if step["do"] == "connect" {
            step["events"] = EVENTS.into();
        }
        let later = step["later"].take();
        self.client.send(later.as_str().unwrap_or("now"), step);
        if later.is_null() { self.client.result("now") } else { json!({}) }
    }

    fn peer(&mut self, name: &str) -> &mut Zone {
        self.peers.entry(name.into()).or_insert_with(|| match name {
            "twin" => self.mesh["beta"].zone_of_run(&self.wire.run_id()),
            "neighbour" => self.mesh["beta"].zone(),
            _ => self.mesh["alpha"].zone(),
        })
    }

    fn disturb(&mut self, step: &Value) {
        let node = &mut self.mesh[step["on"].as_str().unwrap_or("beta")];
        match (step["wire"].as_str(), step["node"].as_str()) {
            (Some("deaf"), _) => self.wire.state().deaf = true,
            (Some("mute"), _) => self.wire.state().mute = true,
            (Some("cut"), _) => self.wire.cut(),
            (Some("heal"), _) => self.wire.heal(),
            (_, Some("kill")) => node.kill(),
            (_, Some("freeze")) => node.freeze(),
            (_, Some("thaw")) => node.thaw(),
            (_, Some("start")) => node.start(),
            (_, Some("settle")) => self.mesh.settle(),
            (_, Some("revoke")) => {
                let token = "another-token-for-tests-0123456789abcdef\n";
                fs::write(node.folder().join("keys/zone.token"), token).unwrap();
                node.operator().ok("reload", json!({}));
            }
            _ => panic!("no such step"),
        }
    }

    fn walk(&mut self, golden: &Value) {
        let tolerance = golden["tolerance"].as_f64().unwrap();
        for case in golden["cases"].as_array().unwrap() {
            let d = merged(case["d"].clone(), json!({"player": "ann"}));
            self.play(&json!({"do": "call", "c": case["command"], "d": d}));
            let from = if case["command"] == "d3" { "d3" } else { "wtl" };
            let heard = self.client.event(&from.into())["course"].take();
            // A course as it is sent may leave the speed out.
            for course in [Some(&heard), case["d"].get("course")].into_iter().flatten() {
                for golden in case["positions"].as_array().unwrap() {
                    let found =
                        self.ask(json!({"do": "position", "course": course, "at": golden["at"]}));
                    let off = |axis| found[axis].as_f64().unwrap() - golden[axis].as_f64().unwrap();
                    let near = ["x", "y", "z"].map(|axis| off(axis).abs() <= tolerance);
                    assert_eq!(near, [true; 3], "{}: {found} is not {golden}", case["name"]);
                }
            }
        }
    }

    fn fill_in(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.fill_in(field)),
            Value::String(name) if self.values.contains_key(name) => {
                *value = self.values[name].clone()
            }
            _ => {}
        }
    }

    fn matches(&mut self, expected: &Value, found: &Value) -> bool {
        match (expected, found) {
            (Value::String(name), found) if name.starts_with("$:") => {
                self.values.insert(name.clone(), found.clone());
                !found.is_null()
            }
            (Value::Object(fields), Value::Object(found)) => fields.iter().all(|(name, field)| {
                found.get(name).is_some_and(|found| self.matches(field, found))
            }),
            (Value::Array(items), Value::Array(found)) => {
                items.len() == found.len()
                    && items.iter().zip(found).all(|(a, b)| self.matches(a, b))
            }
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            _ => expected == found,
        }
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if thread::panicking() {
            let ([step, result], name) = (&self.trail, thread::current().name().map(String::from));
            let events = format!("{:?}", self.client.events);
            eprintln!(
                "{name:?} failed\n  at {step}\n  with {result:.500}\n  events {events:.1000}"
            );
        }
    }
}
