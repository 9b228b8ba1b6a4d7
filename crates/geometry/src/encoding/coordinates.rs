//! Lists of coordinates as the XML formats write them.

use super::Precision;
use super::number::write_number;
use crate::Vertex;

/// How the ordinates of a vertex are written. M never is.
#[derive(Clone, Copy)]
pub(super) struct Coordinates {
    pub precision: Precision,
    pub has_z: bool,
    /// Whether y comes before x.
    pub swaps_axes: bool,
    /// The character between ordinates. Vertices are separated by a space.
    pub separator: char,
}

impl Coordinates {
    pub fn text(&self, path: &[Vertex]) -> String {
        let mut text = String::new();
        for vertex in path {
            let mut ordinates = [vertex.x, vertex.y, vertex.z];
            if self.swaps_axes {
                ordinates.swap(0, 1);
            }
            for (axis, value) in ordinates[..self.dimension()].iter().enumerate() {
                if !text.is_empty() {
                    text.push(if axis == 0 { ' ' } else { self.separator });
                }
                write_number(*value, self.precision, &mut text);
            }
        }
        text
    }

    pub fn dimension(&self) -> usize {
        2 + usize::from(self.has_z)
    }
}

/// The vertices of a ring without the last, which repeats the first.
pub(super) fn open_ring(ring: &[Vertex]) -> &[Vertex] {
    ring.split_last().map_or(ring, |(_, others)| others)
}
