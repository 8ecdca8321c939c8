//! The decoders of files, rows and forms: the fuzzer's seeds, as they are and damaged.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;

use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::pair::ALPHA;
use crate::harness::{TARGETS, files, texts, vault};
use crate::packets::{VALUES, damaged, seed_files, seeds};

#[test]
fn each_target_has_seeds_and_survives_them() {
    let folders = fs::read_dir("fuzz/seeds").unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(
        BTreeSet::from_iter(folders),
        BTreeSet::from(TARGETS.map(|(name, _)| OsString::from(name)))
    );
    for (name, target) in TARGETS {
        seed_files(name).iter().for_each(|seed| target(seed));
    }
}

/// A seed that is refused at the door would leave the rest of its decoder untested.
#[test]
fn the_seeds_are_of_todays_formats() {
    for (name, is_good) in [
        ("backup", files::backup as fn(&[u8]) -> bool),
        ("http", texts::http),
        ("lines", files::lines),
        ("maps", files::maps),
        ("node-rows", texts::node_rows),
    ] {
        for seed in seed_files(name) {
            assert!(
                is_good(&seed),
                "in fuzz/seeds/{name}: {:.200}",
                String::from_utf8_lossy(&seed)
            );
        }
    }
}

#[test]
fn a_vault_that_is_not_damaged_serves_all_that_the_fuzzer_reads() {
    let heard = vault::read_after(|_| {}).heard[ALPHA].concat();
    let heard = String::from_utf8(heard).unwrap();
    for command in vault::READS.lines().filter_map(|line| line.split('"').nth(3)) {
        let success = format!(r#"{{"from":"{command}","id":null,"status":true"#);
        assert!(heard.contains(&success), "{command} has failed in {heard}");
    }
}

proptest! {
    #![proptest_config(crate::cases(100))]

    #[test]
    fn any_text_is_read_or_refused(
        dialect in damaged(seeds("dialect")),
        form in damaged(seeds("http")),
        lines in damaged(seeds("lines")),
        map in damaged(seeds("maps")),
        row in damaged(seeds("node-rows")),
    ) {
        texts::dialect(&dialect);
        texts::http(&form);
        files::lines(&lines);
        files::maps(&map);
        texts::node_rows(&row);
    }
}

proptest! {
    #![proptest_config(crate::cases(10))]

    #[test]
    fn no_value_in_the_vault_makes_a_node_panic(
        place in any::<[u8; 5]>(),
        value in select(VALUES),
    ) {
        let edit = [&place[..], value.as_bytes()].concat();
        [vault::rows, vault::log, vault::replica].iter().for_each(|target| target(&edit));
    }
}
