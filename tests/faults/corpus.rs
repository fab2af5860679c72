//! The fuzzer's seeds and findings, replayed without the fuzzer.

use std::fs;
use std::path::Path;

#[path = "../fuzz/targets.rs"]
mod targets;

#[test]
fn every_input_of_the_corpus_passes_its_target() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/corpus");
    assert_eq!(fs::read_dir(&corpus).unwrap().count(), targets::ALL.len());
    let mut failed = Vec::new();
    for (name, target) in targets::ALL {
        for file in fs::read_dir(corpus.join(name)).unwrap() {
            let path = file.unwrap().path();
            let input = fs::read(&path).unwrap();
            failed.extend(std::panic::catch_unwind(|| target(&input)).err().map(|_| path));
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
