//! Whole queries through the public API, against a real PostGIS. `scripts/test` starts one.

mod api;
mod faults;
mod files;
mod optimizer;
mod postgis;
mod private_server;
mod proxy;
#[path = "../slt/runner.rs"]
mod slt_runner;
mod spatial;
mod sql;
mod support;
