//! Polygons that share their edges and do not overlap.

use super::*;

pub(super) static ALL: &[Function] = &[];
