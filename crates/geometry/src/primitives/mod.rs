//! Points, bounding boxes and line segments in the plane.

mod bounds;
pub(crate) mod segment;
mod xy;

pub use self::bounds::Bounds;
pub use self::xy::Xy;
