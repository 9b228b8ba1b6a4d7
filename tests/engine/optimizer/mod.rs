//! Estimates, the search for the cheapest plan, and what it chooses.

mod advice;
mod calibration;
mod either;
mod feedback;
mod first_rows;
mod metres;
mod placement;
mod plans;
mod pricing;
pub mod recovery;
mod sargable;
mod search;
mod server_weights;
mod statistics;
