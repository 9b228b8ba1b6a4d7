//! Geometry as KML, GML, SVG and other notations.

use super::*;

pub(super) static ALL: &[Function] = &[];
