//! Whole queries through the public API, against a real PostGIS. `scripts/test` starts one.

mod builder;
mod cases;
mod examples;
mod expressions;
mod files;
mod functions;
mod operators;
mod placement;
mod plans;
mod server;
mod slt;
mod support;
