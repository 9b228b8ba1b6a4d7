//! Exact topological predicates, by the OGC's nine-intersection model (DE-9IM).
//!
//! [`intersects()`] has a direct test. Every other [`Predicate`] is read from the intersection [`Matrix`],
//! which [`mod@relate`] fills only until a cell refutes the predicate. Heterogeneous collections take the
//! slower path of [`mixed`].

mod intersects;
mod matrix;
mod mixed;
mod node;
mod predicate;
mod relate;
mod star;

pub(crate) use self::intersects::{intersects, meets_point};
use self::matrix::CellMask;
pub use self::matrix::Matrix;
pub use self::predicate::Predicate;
use crate::Shape;
use crate::shape::Form;

/// The form of the highest dimension among the parts of `shape`.
fn dimension(shape: &Shape) -> Form {
    shape.members.iter().map(|member| member.form).max().unwrap_or(shape.form)
}

impl Shape {
    /// The whole matrix of intersections from this shape to `other`.
    pub fn relate(&self, other: &Shape) -> Matrix {
        relate::relate(self, other, CellMask::NONE)
    }
}
