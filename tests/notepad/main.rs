//! The shared notepad, and importing the files that people already keep.

#[path = "../common/mod.rs"]
mod common;

mod relay;
mod resave;
mod topics;

/// The path of a file in `tests/samples`.
fn sample(name: &str) -> String {
    format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn sample_text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}
