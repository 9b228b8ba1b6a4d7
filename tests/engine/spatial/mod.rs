//! Spatial operators and functions, geography, and coordinate systems.

mod cases;
mod crs_labels;
mod functions;
mod geography;
mod operators;
mod transforms;
