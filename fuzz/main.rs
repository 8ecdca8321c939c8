//! Gives libFuzzer's inputs to the target that `FUZZ_TARGET` names.
#![no_main]

use std::sync::LazyLock;

use zonemesh_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found.expect("set FUZZ_TARGET to the name of a folder in fuzz/seeds").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
