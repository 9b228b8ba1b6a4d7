//! The overloads for `geography`.

use super::*;

pub(super) static ALL: &[Function] = &[];
