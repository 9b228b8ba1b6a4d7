//! The Rust API, the examples of the manual, live layers, and memory.

mod builder;
mod examples;
mod live;
mod memory;
