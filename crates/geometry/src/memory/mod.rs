//! Hints that hide the latency of memory. None of them changes a value.

pub(crate) mod pages;
pub(crate) mod prefetch;
