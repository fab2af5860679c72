//! The library through its public surface: its backends, and properties that hold for any input.

mod backends;
mod properties;
mod scale;
