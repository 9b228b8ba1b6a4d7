//! Changing the vertices of a geometry.

use super::*;

pub(super) static ALL: &[Function] = &[];
