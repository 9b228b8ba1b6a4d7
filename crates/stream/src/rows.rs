//! The rows of a table as features.

use std::sync::Arc;

use kelir_core::arrow::array::{ArrayRef, AsArray, RecordBatch};
use kelir_core::arrow::compute::{CastOptions, cast_with_options};
use kelir_core::arrow::datatypes::{
    DataType, Field, Float64Type, Int64Type, Schema, TimeUnit, TimestampMicrosecondType,
};
use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;

use crate::{Columns, Feature, Kind, Value};

/// The position of a column, whatever its letter case unless two differ only in that.
pub(crate) fn column_named(schema: &Schema, name: &str) -> Result<usize> {
    let names = || schema.fields().iter().map(|field| field.name().as_str());
    let found = names()
        .position(|own| own == name)
        .or_else(|| names().position(|own| own.eq_ignore_ascii_case(name)));
    found.ok_or_else(|| Error::Query(format!("there is no column {name}{}", did_you_mean(name, names()))))
}

fn kind_of(field: &Field) -> Kind {
    match field.data_type() {
        _ if GeometryType::from_metadata(field.metadata()).is_some() => Kind::Geometry,
        DataType::Boolean => Kind::Boolean,
        DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Kind::Time,
        integer if integer.is_integer() => Kind::Integer,
        float if float.is_floating() => Kind::Float,
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => {
            if *scale > 0 {
                Kind::Float
            } else {
                Kind::Integer
            }
        }
        bytes if bytes.is_binary() => Kind::Bytes,
        _ => Kind::Text,
    }
}

pub(crate) fn values(column: &ArrayRef, field: &Field) -> Result<Vec<Value>> {
    let cast = |to: DataType| {
        cast_with_options(column, &to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(
            |error| Error::Data(format!("the column {} cannot be a property: {error}", field.name())),
        )
    };
    fn all<T>(values: impl IntoIterator<Item = Option<T>>, value: impl Fn(T) -> Value) -> Vec<Value> {
        values.into_iter().map(|one| one.map_or(Value::Null, &value)).collect()
    }
    Ok(match kind_of(field) {
        Kind::Boolean => all(column.as_boolean(), Value::Boolean),
        Kind::Integer => all(cast(DataType::Int64)?.as_primitive::<Int64Type>(), Value::Integer),
        // Through text, since Arrow's direct cast can miss the nearest float.
        Kind::Float if column.data_type().is_decimal() => {
            all(cast(DataType::Utf8)?.as_string::<i32>(), |text| {
                text.parse().map_or(Value::Null, Value::Float)
            })
        }
        Kind::Float => all(cast(DataType::Float64)?.as_primitive::<Float64Type>(), Value::Float),
        Kind::Text => all(cast(DataType::Utf8)?.as_string::<i32>(), Value::from),
        Kind::Bytes => all(cast(DataType::BinaryView)?.as_binary_view(), |bytes| Value::Bytes(bytes.into())),
        Kind::Geometry => {
            all(cast(DataType::BinaryView)?.as_binary_view(), |bytes| Value::Geometry(bytes.into()))
        }
        Kind::Time => {
            let times = cast(DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())))?;
            all(times.as_primitive::<TimestampMicrosecondType>(), Value::Time)
        }
    })
}

/// Converts rows to features. The first geometry column is the feature's geometry, and each column with no
/// other role is a property.
#[derive(Clone)]
pub(crate) struct RowReader {
    pub id: Option<usize>,
    pub time: Option<usize>,
    pub visibility: Option<usize>,
    pub geometry: Option<usize>,
    /// Columns that are no properties, though they give the id or the time.
    pub hidden: Vec<usize>,
    schema: Schema,
}

impl RowReader {
    pub fn new(schema: &Schema) -> Self {
        let geometry = schema.fields().iter().position(|field| kind_of(field) == Kind::Geometry);
        Self { id: None, time: None, visibility: None, geometry, hidden: Vec::new(), schema: schema.clone() }
    }

    fn properties(&self) -> impl Iterator<Item = (usize, &Field)> {
        let fields = self.schema.fields().iter().map(|field| &**field).enumerate();
        fields.filter(|(i, _)| {
            ![self.geometry, self.visibility].contains(&Some(*i)) && !self.hidden.contains(i)
        })
    }

    pub fn columns(&self) -> Columns {
        let columns = self
            .properties()
            .fold(Columns::default(), |all, (_, field)| all.with(field.name(), kind_of(field)));
        let Some(geometry) = self.geometry else { return columns };
        let field = self.schema.field(geometry);
        let crs = GeometryType::from_metadata(field.metadata()).and_then(|geometry| geometry.crs);
        columns.with_geometry(field.name(), crs)
    }

    /// With no column of ids, the rows are numbered from `first`. A NULL id is an empty one.
    pub fn features(&self, batch: &RecordBatch, first: u64) -> Result<Vec<Feature>> {
        let all =
            batch.columns().iter().zip(self.schema.fields()).map(|(column, field)| values(column, field));
        let all = all.collect::<Result<Vec<_>>>()?;
        let names: Vec<(usize, Arc<str>)> =
            self.properties().map(|(i, field)| (i, field.name().as_str().into())).collect();
        let feature = |row: usize| {
            let value =
                |column: Option<usize>| column.map(|i| &all[i][row]).filter(|value| **value != Value::Null);
            let mut feature = Feature::new(
                self.id.map_or_else(|| (first + row as u64).to_string(), |i| all[i][row].to_string()),
            );
            feature.time = value(self.time).and_then(Value::as_time);
            feature.visibility = value(self.visibility).map(|label| label.to_string().into());
            feature.properties = names.iter().map(|(i, name)| (name.clone(), all[*i][row].clone())).collect();
            if let Some(Value::Geometry(wkb)) = value(self.geometry) {
                feature.with_wkb(wkb)
            } else {
                Ok(feature)
            }
        };
        (0..batch.num_rows()).map(feature).collect()
    }
}
