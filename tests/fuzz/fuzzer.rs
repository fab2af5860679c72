//! One libFuzzer binary for all targets. `CALC_FUZZ_TARGET` says which to run.

#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let wanted = std::env::var("CALC_FUZZ_TARGET").expect("CALC_FUZZ_TARGET names a target");
    targets::ALL.iter().find(|(name, _)| *name == wanted).expect("a target of that name").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
