//! Spatial operators and functions, geography, and coordinate systems.

mod boxes;
mod cases;
mod crs_by_row;
mod crs_definitions;
mod crs_labels;
mod crs_notations;
mod curves;
mod declarations;
mod functions;
mod geography;
mod h3;
mod h3_reference;
mod lateral;
mod operators;
mod transforms;
mod transforms_on_server;
