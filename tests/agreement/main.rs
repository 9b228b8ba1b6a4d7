//! Kelir gives what PostgreSQL gives for the same text: for listed statements, and for random queries.

mod comparison;
mod dialect;
mod dice;
mod grammar;
mod oracle;
mod outcome;
mod placements;
#[path = "../engine/private_server.rs"]
mod private_server;
mod queries;
mod random;
mod shapes;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/support.rs"]
mod support;
mod tables;
