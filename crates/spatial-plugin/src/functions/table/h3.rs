//! H3 cells, under the names of PostgreSQL's `h3` extension.

use super::*;

pub(super) static ALL: &[Function] = &[];
