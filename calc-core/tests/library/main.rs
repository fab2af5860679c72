//! The library through its public surface: its backends, and properties that hold for any input.

mod backends;
mod conversations;
mod custom_backend;
mod effects;
mod import;
mod layers;
mod properties;
mod scale;
