//! Hulls, triangulations and other shapes that are derived from a geometry.

use super::*;

pub(super) static ALL: &[Function] = &[];
