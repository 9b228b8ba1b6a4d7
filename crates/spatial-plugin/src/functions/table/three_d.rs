//! Measures and relations in three dimensions.

use super::*;

pub(super) static ALL: &[Function] = &[];
