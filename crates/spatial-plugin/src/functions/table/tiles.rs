//! Map tiles.

use super::*;

pub(super) static ALL: &[Function] = &[];
