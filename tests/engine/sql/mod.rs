//! The dialect, its limits and errors, and what plugins add to it.

mod conditions;
mod errors;
mod evaluated_once;
mod expressions;
mod hooks;
mod limits;
mod parameters;
mod recursive;
mod scripts;
mod slt;
mod sorted_subqueries;
