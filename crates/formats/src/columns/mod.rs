//! What all sources share in naming and building columns.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema};
use kelir_core::plugin::{Estimate, Range};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb::{self, is_canonical};
use kelir_geometry::{Bounds, Geometry, GeometryType, Xy};

/// Of one geometry, and of one row of a format whose rows have to be read whole.
pub(crate) const MOST_ROW_BYTES: u64 = 256 << 20;

/// Why a row or a geometry of more than [`MOST_ROW_BYTES`] is refused.
pub(crate) fn too_large() -> String {
    format!("it is larger than {} MB, the limit for one row or geometry", MOST_ROW_BYTES >> 20)
}

/// Hands out column names that differ: a second `name` becomes `name_2`.
#[derive(Default)]
pub(crate) struct Names {
    /// Each name that is taken, with the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl Names {
    pub fn beside<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self { taken: taken.into_iter().map(|name| (name.to_owned(), 1)).collect() }
    }

    pub fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(wanted.to_owned()).or_default();
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

/// No WKB starts with this byte. Where faults are let through, it and the fault's text stand for a geometry.
const FAULT: u8 = 0xff;

pub(crate) fn fault_in(value: &[u8]) -> Option<&str> {
    std::str::from_utf8(value.strip_prefix(&[FAULT])?).ok()
}

pub(crate) struct GeometryColumn {
    values: BinaryViewBuilder,
    buffer: Vec<u8>,
    is_lenient: bool,
}

impl GeometryColumn {
    pub fn new(is_lenient: bool) -> Self {
        Self { values: BinaryViewBuilder::new(), buffer: Vec::new(), is_lenient }
    }

    /// Adds what was `read`. `placed` says where in the file a cause lies.
    pub fn push<E: Display>(
        &mut self,
        read: Result<Option<Geometry>, E>,
        placed: impl FnOnce(String) -> Error,
    ) -> Result<()> {
        self.buffer.clear();
        let checked = read.map_err(|cause| cause.to_string()).and_then(|geometry| {
            geometry.iter().for_each(|geometry| wkb::write(geometry, &mut self.buffer));
            if self.buffer.len() as u64 > MOST_ROW_BYTES {
                return Err(too_large());
            }
            geometry.map(|_| wkb::check(&self.buffer)).transpose().map_err(|cause| cause.to_string())
        });
        match checked {
            Ok(present) => self.values.append_option(present.map(|_| &self.buffer)),
            Err(cause) if self.is_lenient => {
                self.values.append_value([&[FAULT], placed(cause).to_string().as_bytes()].concat())
            }
            Err(cause) => {
                return Err(placed(format!(
                    "{cause}; mend it, or give the read option bad-geometry=null or =skip"
                )));
            }
        }
        Ok(())
    }

    pub fn push_wkb(&mut self, value: Option<&[u8]>, placed: impl FnOnce(String) -> Error) -> Result<()> {
        match value {
            Some(value) if value.len() as u64 > MOST_ROW_BYTES => self.push(Err(too_large()), placed)?,
            Some(value) if !is_canonical(value) => self.push(Geometry::from_wkb(value).map(Some), placed)?,
            _ => self.values.append_option(value),
        }
        Ok(())
    }

    pub fn push_point(&mut self, at: Option<Xy>) {
        self.values.append_option(at.map(wkb::point));
    }

    pub fn finish(mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}

pub(crate) fn geometry_columns(schema: &Schema) -> Vec<usize> {
    (0..schema.fields().len())
        .filter(|&i| GeometryType::from_metadata(schema.field(i).metadata()).is_some())
        .collect()
}

/// A column's type, with the CRS of geometry, for messages and for comparing two.
pub(crate) fn type_name(field: &Field) -> String {
    let Some(geometry) = GeometryType::from_metadata(field.metadata()) else {
        return field.data_type().to_string();
    };
    let name = if geometry.is_geography { "geography" } else { "geometry" };
    match geometry.crs {
        Some(crs) => format!("{name} in {crs}"),
        None => format!("{name} with no CRS"),
    }
}

/// The boxes that an index is asked for. `None` unless each has two dimensions.
pub(crate) fn windows(boxes: &[Vec<Range>]) -> Option<Vec<Bounds>> {
    let window = |sides: &Vec<Range>| {
        Some(Bounds::new(sides.first()?.min, sides.get(1)?.min, sides[0].max, sides[1].max))
    };
    boxes.iter().map(window).collect()
}

/// For a table of which only the rows and the bytes of all its geometry are known.
pub(crate) fn estimate_of(schema: &Schema, rows: usize, geometry_bytes: u64) -> Estimate {
    let mut estimate = Estimate::of_schema(rows as f64, schema);
    estimate.exact = true;
    for i in geometry_columns(schema) {
        estimate.columns[i].width = geometry_bytes as f64 / rows.max(1) as f64;
    }
    estimate
}

/// The position of the geometry column of that name, or of the only one.
pub(crate) fn geometry_column(schema: &Schema, name: Option<&str>) -> Result<usize, String> {
    let all = geometry_columns(schema);
    let names = || all.iter().map(|&i| schema.field(i).name().as_str()).collect::<Vec<_>>().join(", ");
    match (name, &all[..]) {
        (_, []) => Err("it has no geometry column".into()),
        (None, [only]) => Ok(*only),
        (None, _) => Err(format!("it has several geometry columns: name one of {}", names())),
        (Some(name), _) => {
            let named = all.iter().find(|&&i| schema.field(i).name().eq_ignore_ascii_case(name));
            named.copied().ok_or_else(|| format!("it has no geometry column {name}, only {}", names()))
        }
    }
}

/// The box of each row of a column of WKB; an empty one for NULL.
pub(crate) fn boxes_of(column: &ArrayRef) -> Result<Vec<Bounds>> {
    boxes_by(column, wkb::bounds)
}

/// The same with edges as great circles, which leave the box of their ends.
pub(crate) fn geography_boxes_of(column: &ArrayRef) -> Result<Vec<Bounds>> {
    boxes_by(column, Bounds::of_geography)
}

fn boxes_by(
    column: &ArrayRef,
    box_of: impl Fn(&[u8]) -> kelir_geometry::Result<Bounds>,
) -> Result<Vec<Bounds>> {
    let views = cast(column, &DataType::BinaryView)?;
    let each = views.as_binary_view().iter().map(|value| value.map_or(Ok(Bounds::EMPTY), &box_of));
    each.collect::<Result<_, _>>().map_err(|error| Error::Data(error.to_string()))
}
