//! Packets on both ports, and the configuration: the fuzzer's seeds, damaged.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use zonemesh::mesh::Origin;
use zonemesh::model::limits::UNFINISHED_PEER_SIGN_INS;

use crate::harness::pair::{ALPHA, BETA, Pair, Remote, name};
use crate::harness::wire::values;
use crate::harness::{self, script};

const MOST: &str = "18446744073709551615";

pub const VALUES: &[&str] = &[
    MOST,
    "0",
    "-1",
    "4294967295",
    "1e999",
    "null",
    "true",
    "[]",
    "{}",
    "$epoch",
    "$ticket",
    r#""""#,
    r#""ann""#,
    r#""bob""#,
    r#""town""#,
    r#""cave""#,
    r#""\ud800""#,
    r#""\u0000""#,
];

pub fn seeds(target: &str) -> Vec<String> {
    seed_files(target).into_iter().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

pub fn seed_files(target: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Lines of the seeds, mostly in their order, with some values and some bytes changed.
pub fn damaged(seeds: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    let lines: Vec<_> = seeds.iter().flat_map(|seed| seed.lines()).map(String::from).collect();
    let extra_lines = vec((any::<Index>(), select(lines)), 0..6);
    let new_values = vec((any::<Index>(), select(VALUES)), 0..4);
    let new_bytes = vec((any::<Index>(), any::<u8>()), 0..2);
    (select(seeds), extra_lines, new_values, new_bytes).prop_map(|(seed, extra, swaps, slips)| {
        let mut lines: Vec<_> = seed.lines().collect();
        for (place, line) in &extra {
            lines.insert(place.index(lines.len()), line);
        }
        let mut text = lines.join("\n");
        for (place, value) in swaps {
            let places = values(&text);
            if !places.is_empty() {
                text.replace_range(place.get(&places).clone(), value);
            }
        }
        let mut bytes = text.into_bytes();
        for (place, byte) in slips {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes
    })
}

proptest! {
    #![proptest_config(crate::cases(100))]

    #[test]
    fn nothing_that_a_zone_sends_harms_a_node(script in damaged(seeds("zone"))) {
        harness::zone(&script);
    }

    #[test]
    fn nothing_that_a_peer_sends_makes_a_node_panic(
        script in damaged([seeds("peer"), seeds("zone")].concat()),
    ) {
        harness::peer(&script);
    }
}

proptest! {
    #![proptest_config(crate::cases(500))]

    #[test]
    fn any_text_is_a_configuration_or_a_problem(text in damaged(seeds("config"))) {
        harness::config(&text);
    }
}

#[test]
fn no_number_in_a_packet_is_too_large() {
    let mut panicked = Vec::new();
    for seed in [seeds("zone"), seeds("peer")].concat() {
        let words = seed.match_indices([':', '[', ',', ' ']).map(|(at, _)| at + 1);
        for at in words {
            let digits = seed[at..].bytes().take_while(u8::is_ascii_digit).count();
            let script = [&seed[..at], MOST, &seed[at + digits..]].concat();
            let is_wait = seed[..at].ends_with("\nw ");
            if digits > 0 && !is_wait && catch_unwind(|| harness::peer(script.as_bytes())).is_err()
            {
                panicked.push(script[..at + MOST.len()].lines().last().map(String::from));
            }
        }
    }
    assert!(panicked.is_empty(), "{panicked:#?}");
}

/// Seeds that the node refused at the door would leave the rules untested.
#[test]
fn the_seeds_use_every_command_with_success() {
    let mut replies = Vec::new();
    for seed in seeds("zone") {
        let mut pair = Pair::with_players();
        script::play(
            &mut pair,
            seed.replace(r#""quiet":true,"#, "").as_bytes(),
            script::ZONE_VERBS,
        );
        pair.check_serving();
        let packets = pair.heard.iter().flatten();
        replies
            .extend(packets.map(|json| serde_json::from_slice::<serde_json::Value>(json).unwrap()));
    }
    let served = |name: &str| replies.iter().any(|it| it["from"] == name && it["status"] == true);
    // The harness has no files to reload.
    let missed: Vec<_> =
        zonemesh::mesh::command_names().filter(|name| *name != "reload" && !served(name)).collect();
    assert!(missed.is_empty(), "add {missed:?} to a script in fuzz/seeds/zone");
}

#[test]
fn what_a_script_puts_in_a_peers_mouth_reaches_the_rules() {
    let mut pair = Pair::with_players();
    for (script, word) in [
        (r#"c {"chat":{"wall":"first"}}"#, "first"),
        (r#"c {"chat":{"wall":"second"}}"#, "second"),
        ("h \x016\x02global\x03{\"data\":\"third\"}", "third"),
        (
            "f \"wall\": \"fourth\"\nb {\"c\":\"speak\",\"d\":{\"player\":\"bob\",\"speech\":\"#wall a\"}}",
            "fourth",
        ),
    ] {
        script::play(&mut pair, script.as_bytes(), script::ALL_VERBS);
        let heard = String::from_utf8(pair.heard[ALPHA].concat()).unwrap();
        assert!(heard.contains(word), "no {word} in {heard}");
    }
}

#[test]
fn a_peers_channel_that_is_displaced_hears_of_the_peers_limit() {
    let mut pair = Pair::parted();
    for _ in 0..=UNFINISHED_PEER_SIGN_INS {
        pair.connect(ALPHA, &Remote::Stranger(Origin::Tunnel(name(BETA))));
    }
    pair.wait(Duration::from_millis(1));
    let heard = String::from_utf8(pair.heard[ALPHA].concat()).unwrap();
    assert!(heard.contains(r#""limit":"UNFINISHED_PEER_SIGN_INS""#), "{heard}");
}
