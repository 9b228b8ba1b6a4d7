//! Lines whose M is a measure or a time.

use super::*;

pub(super) static ALL: &[Function] = &[];
