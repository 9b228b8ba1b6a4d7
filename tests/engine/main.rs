//! Whole queries through the public API, against a real PostGIS. `scripts/test` starts one.

mod builder;
mod calibration;
mod cases;
mod examples;
mod expressions;
mod feedback;
mod files;
mod folders;
mod functions;
mod guest;
mod operators;
mod placement;
mod plans;
mod search;
mod server;
mod slt;
mod statistics;
mod stored;
mod support;
mod transfers;
