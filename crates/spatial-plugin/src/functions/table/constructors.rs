//! Typed constructors, and readers of further formats.

use super::*;

pub(super) static ALL: &[Function] = &[];
