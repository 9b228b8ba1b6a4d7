//! Grouping geometries that lie near each other.

use super::*;

pub(super) static ALL: &[Function] = &[];
