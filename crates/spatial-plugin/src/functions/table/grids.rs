//! Grids, and geometry cut into pieces.

use super::*;

pub(super) static ALL: &[Function] = &[];
