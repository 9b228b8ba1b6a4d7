//! What the fuzz targets share: a cap on allocations, and what must hold of any geometry and any table.

mod allocator;
mod geometry;
mod table;

pub use self::geometry::{check_geometry, check_message};
pub use self::table::{Table, context, folder, open, read, replace, source_of};
