//! What GeoPackage and FlatGeobuf share: one geometry for each feature, and attributes of a few types.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringBuilder};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema};
use kelir_core::{Context, Error, Result};
use kelir_geometry::{Crs, Dims, Geometry, GeometryType, Kind};

use super::CellFormatter;
use crate::columns::geometry_columns;

pub(super) struct Attribute {
    pub name: String,
    /// The type of the result's column, as far as these formats tell types apart.
    pub declared: DataType,
    position: usize,
    field: Field,
}

fn declared_type(field: &Field) -> DataType {
    match field.data_type() {
        _ if GeometryType::from_metadata(field.metadata()).is_some() => DataType::Utf8,
        DataType::Dictionary(_, values) => declared_type(&Field::new("", (**values).clone(), true)),
        DataType::Float16 => DataType::Float32,
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => {
            if *scale > 0 {
                DataType::Float64
            } else {
                DataType::Int64
            }
        }
        DataType::Date32 | DataType::Date64 => DataType::Date32,
        plain
            if plain.is_integer()
                || plain.is_floating()
                || matches!(plain, DataType::Boolean | DataType::Timestamp(..)) =>
        {
            plain.clone()
        }
        bytes if bytes.is_binary() => DataType::Binary,
        _ => DataType::Utf8,
    }
}

impl Attribute {
    /// Its values as `declared`, but dates and times as ISO text in UTC.
    pub fn values(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let strict = |column: &ArrayRef, data_type: &DataType| {
            cast_with_options(column, data_type, &CastOptions { safe: false, ..CastOptions::default() })
        };
        let own = batch.column(self.position);
        let column = match &self.declared {
            DataType::Timestamp(unit, Some(_)) => {
                strict(own, &DataType::Timestamp(*unit, Some("+00:00".into())))?
            }
            DataType::Timestamp(..) | DataType::Date32 => strict(own, &self.declared)?,
            DataType::Utf8 if !own.data_type().is_string() => own.clone(),
            // Through text, since Arrow's direct cast can miss the nearest float.
            number if own.data_type().is_decimal() => {
                return strict(&strict(own, &DataType::Utf8)?, number).map_err(|_| {
                    Error::Data(format!(
                        "the column {} has an integer that exceeds 64 bits: cast it to text or float8",
                        self.name
                    ))
                });
            }
            plain => return Ok(strict(own, plain)?),
        };
        let formatter = CellFormatter::new(&self.field, &column)?;
        let mut texts = StringBuilder::new();
        for row in 0..column.len() {
            let mut text = String::new();
            if column.data_type().is_nested() {
                formatter.write_json(row, &mut text)
            } else {
                formatter.write(row, &mut text)
            }?;
            texts.append_option((!formatter.is_null(row)).then_some(text));
        }
        Ok(Arc::new(texts.finish()))
    }
}

/// The columns of a result as those of a layer.
pub(super) struct Layout {
    /// The position, the name and the CRS of the first geometry column.
    pub geometry: Option<(usize, String, Option<Crs>)>,
    pub attributes: Vec<Attribute>,
    taken: Vec<String>,
}

impl Layout {
    pub fn of(schema: &Schema, context: &Context) -> Self {
        let mut layout = Self { geometry: None, attributes: Vec::new(), taken: Vec::new() };
        let geometries = geometry_columns(schema);
        for (position, field) in schema.fields().iter().enumerate() {
            let name = layout.unique(field.name());
            match GeometryType::from_metadata(field.metadata()) {
                Some(geometry) if position == geometries[0] => {
                    if geometry.is_geography {
                        context.warn(&format!(
                            "this format has no geography, so {name} will be read back as geometry: cast it \
                             ::geography then, or write Parquet"
                        ));
                    }
                    layout.geometry = Some((position, name, geometry.crs.map(|crs| crs.portable().clone())))
                }
                further => {
                    if further.is_some() {
                        context.warn(&format!("a layer has one geometry, so {name} is written as WKT"));
                    }
                    layout.attributes.push(Attribute {
                        name,
                        declared: declared_type(field),
                        position,
                        field: field.as_ref().clone(),
                    });
                }
            }
        }
        if let Some((.., Some(crs))) = &layout.geometry
            && crs.to_wkt().is_none()
        {
            context.warn(&format!("Kelir has no well-known text for the CRS {crs}, so other programs may not find it in this file"));
        }
        layout
    }

    /// A name that differs from all before it in more than case.
    pub fn unique(&mut self, wanted: &str) -> String {
        let mut tries =
            std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
        let name = tries
            .find(|name| !self.taken.iter().any(|taken| taken.eq_ignore_ascii_case(name)))
            .unwrap_or_default();
        self.taken.push(name.clone());
        name
    }

    pub fn geometries(&self, batch: &RecordBatch) -> Result<Vec<Option<Geometry>>> {
        let Some((position, ..)) = self.geometry else {
            return Ok(vec![None; batch.num_rows()]);
        };
        let formatter = CellFormatter::new(batch.schema_ref().field(position), batch.column(position))?;
        (0..batch.num_rows()).map(|row| formatter.geometry(row)).collect()
    }
}

/// What a layer's header says of all its geometry.
#[derive(Default)]
pub(super) struct GeometrySummary {
    kinds: Vec<Kind>,
    dims: Vec<Dims>,
}

impl GeometrySummary {
    pub fn add(&mut self, geometry: &Geometry) {
        let kind = geometry.body.kind();
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
        if !geometry.body.is_empty() && !self.dims.contains(&geometry.dims) {
            self.dims.push(geometry.dims);
        }
    }

    pub fn only_kind(&self) -> Option<Kind> {
        if let [kind] = self.kinds[..] { Some(kind) } else { None }
    }

    /// Whether any geometry has an ordinate, and whether all have.
    pub fn have(&self, ordinate: impl Fn(&Dims) -> bool) -> (bool, bool) {
        (self.dims.iter().any(&ordinate), self.dims.iter().all(ordinate))
    }
}
