//! Placeholder.

use crate::declare::Function;

pub(crate) fn functions() -> Vec<Function> {
    Vec::new()
}

pub(crate) fn casts() -> Vec<Function> {
    Vec::new()
}
