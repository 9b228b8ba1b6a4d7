//! Columns as all formats share them: their names, their geometry and its bounding boxes.

mod bounds;
mod builder;
mod names;
mod schema;
pub(crate) mod stored;

pub(crate) use self::bounds::{bounding_boxes, geography_bounding_boxes, windows};
pub(crate) use self::builder::{GeometryColumn, MAX_ROW_BYTES, error_in, too_large};
pub(crate) use self::names::UniqueNames;
pub(crate) use self::schema::{estimate_of, geometry_column, geometry_columns, type_name};
