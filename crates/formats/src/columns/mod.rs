//! Columns as all formats share them: their names, their geometry and its bounding boxes.

mod bounds;
mod builder;
mod names;
mod schema;
pub(crate) mod stored;

pub(crate) use self::bounds::{boxes_of, geography_boxes_of, windows};
pub(crate) use self::builder::{GeometryColumn, MOST_ROW_BYTES, fault_in, too_large};
pub(crate) use self::names::Names;
pub(crate) use self::schema::{estimate_of, geometry_column, geometry_columns, type_name};
