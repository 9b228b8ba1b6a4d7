//! Positions along lines, and new lines from old.

use super::*;

pub(super) static ALL: &[Function] = &[];
