//! Kelir's map workbench.
