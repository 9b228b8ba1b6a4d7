//! GeoJSON: a collection, a feature, a bare geometry, or a sequence of those.
//!
//! The file is read into memory when it is opened, and its features are parsed in parallel.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use kelir_core::Result;
use kelir_core::plugin::{MemorySource, batch_of};
use kelir_geometry::Crs;
use kelir_geometry::encoding::geojson;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::cell::{Fit, typed_column};
use crate::columns::{GeometryColumn, Names, geometry_field};
use crate::input::Input;

const FEATURES_PER_BATCH: usize = 1024;
const RECORD_SEPARATOR: char = '\u{1e}';

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    crs: Option<Value>,
    id: Option<Value>,
    properties: Option<Value>,
    #[serde(borrow)]
    features: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    geometry: Option<&'a RawValue>,
}

/// Parsed features, before the types of their properties are known.
struct Features {
    ids: Vec<Value>,
    properties: Vec<Map<String, Value>>,
    geometries: ArrayRef,
}

pub(crate) fn open(input: &Input) -> Result<MemorySource> {
    let bytes = input.read(input.text_start()?..input.len())?;
    let mut text =
        std::str::from_utf8(&bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(&bytes).0, Into::into);
    if text.starts_with(RECORD_SEPARATOR) {
        text = text.replace(RECORD_SEPARATOR, " ").into();
    }
    let (features, crs) = find_features(input, &text)?;
    let parts = features
        .par_chunks(FEATURES_PER_BATCH)
        .enumerate()
        .map(|(i, part)| parse(input, i * FEATURES_PER_BATCH, part));
    let parts = parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;

    let properties = survey(&parts);
    let mut names = Names::default();
    let geometry = geometry_field(&names.unique("geom"), Some(crs));
    let fields = properties
        .iter()
        .map(|property| Field::new(names.unique(property.key.unwrap_or("id")), property.data_type(), true));
    let schema = Arc::new(Schema::new(fields.chain([geometry]).collect::<Vec<_>>()));
    let to_batch = |(i, part): (usize, &Features)| -> Result<RecordBatch> {
        let columns = properties.iter().zip(schema.fields()).map(|(property, field)| {
            let place =
                |row| format!("feature {}, property {}", i * FEATURES_PER_BATCH + row + 1, field.name());
            column(&part.values(property.key), field.data_type())
                .map_err(|row| input.fault_at(place(row), "the time is out of range"))
        });
        batch_of(
            &schema,
            columns.chain([Ok(part.geometries.clone())]).collect::<Result<_>>()?,
            part.ids.len(),
        )
    };
    let batches = parts.par_iter().enumerate().map(to_batch).collect::<Result<_>>()?;
    MemorySource::new(input.name(), schema, batches)
}

fn find_features<'a>(input: &Input, text: &'a str) -> Result<(Vec<&'a str>, Crs)> {
    let (mut features, mut crs) = (Vec::new(), None);
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object<'a>>();
    let mut start = 0;
    while let Some(object) = objects.next() {
        let object = object.map_err(|error| input.fault(format!("it is not valid GeoJSON: {error}")))?;
        let own = object.crs.as_ref().map(|member| {
            Crs::from_geojson_member(member)
                .ok_or_else(|| input.fault(format!("its crs member names no CRS: {member}")))
        });
        if let Some(own) = own.transpose()?
            && *crs.get_or_insert_with(|| own.clone()) != own
        {
            return Err(input.fault("its objects name different CRSs; a column has one, so split the file"));
        }
        match object.features {
            Some(members) => features.extend(members.into_iter().map(RawValue::get)),
            None => features.push(&text[start..objects.byte_offset()]),
        }
        start = objects.byte_offset();
    }
    Ok((features, crs.unwrap_or(Crs::LON_LAT)))
}

fn parse(input: &Input, before: usize, features: &[&str]) -> Result<Features> {
    let (mut ids, mut properties, mut geometries) = (Vec::new(), Vec::new(), GeometryColumn::default());
    for (i, &text) in features.iter().enumerate() {
        let fault = |cause: &dyn std::fmt::Display| {
            input.fault_at(
                format_args!("feature {}", before + i + 1),
                format_args!("{cause}; mend or remove it"),
            )
        };
        let object: Object<'_> = serde_json::from_str(text).map_err(|error| fault(&error))?;
        let is_feature =
            object.geometry.is_some() || object.kind.is_some_and(|kind| kind.eq_ignore_ascii_case("Feature"));
        let geometry = if is_feature { object.geometry.map(RawValue::get) } else { Some(text) };
        geometries.push(geometry.map(geojson::read).transpose().map_err(|error| fault(&error))?.as_ref());
        ids.push(object.id.unwrap_or_default());
        properties.push(match object.properties {
            Some(Value::Object(all)) => all,
            // PHP writes an empty object as an empty array.
            Some(other) if other != Value::Array(Vec::new()) => {
                return Err(fault(&"its properties are not an object"));
            }
            _ => Map::new(),
        });
    }
    Ok(Features { ids, properties, geometries: geometries.finish() })
}

impl Features {
    /// A property of each feature, or with no key its id.
    fn values(&self, key: Option<&str>) -> Vec<Option<&Value>> {
        let values =
            self.properties.iter().zip(&self.ids).map(|(all, id)| key.map_or(Some(id), |key| all.get(key)));
        values.map(|value| value.filter(|value| !value.is_null())).collect()
    }
}

/// What the values of a property, or with no key the features' ids, have been so far.
struct Property<'a> {
    key: Option<&'a str>,
    plain: Option<DataType>,
    strings: Option<Fit>,
}

impl Property<'_> {
    fn add(&mut self, value: &Value) {
        let own = match value {
            Value::Null => return,
            Value::String(text) => return self.strings.get_or_insert(Fit::TIMES).add(text.as_bytes()),
            Value::Bool(_) => DataType::Boolean,
            Value::Number(number) if number.is_i64() => DataType::Int64,
            Value::Number(number) if number.is_f64() => DataType::Float64,
            _ => DataType::Utf8,
        };
        self.plain = Some(match self.plain.take() {
            Some(known) if known != own && known.is_numeric() && own.is_numeric() => DataType::Float64,
            Some(known) if known != own => DataType::Utf8,
            _ => own,
        });
    }

    fn data_type(&self) -> DataType {
        match (&self.plain, self.strings) {
            (Some(plain), None) => plain.clone(),
            (None, Some(strings)) => strings.data_type(false),
            _ => DataType::Utf8,
        }
    }
}

/// The properties in the order that they first appear, after the ids if those are a column.
fn survey(parts: &[Features]) -> Vec<Property<'_>> {
    let (mut properties, mut positions) = (Vec::new(), HashMap::new());
    for (key, value) in parts.iter().flat_map(|part| &part.properties).flatten() {
        let at = *positions.entry(key.as_str()).or_insert_with(|| {
            properties.push(Property { key: Some(key), plain: None, strings: None });
            properties.len() - 1
        });
        properties[at].add(value);
    }
    let mut ids = Property { key: None, plain: None, strings: None };
    parts.iter().flat_map(|part| &part.ids).for_each(|id| ids.add(id));
    if !positions.keys().any(|key| key.eq_ignore_ascii_case("id"))
        && (ids.plain.is_some() || ids.strings.is_some())
    {
        properties.insert(0, ids);
    }
    properties
}

fn column(values: &[Option<&Value>], data_type: &DataType) -> Result<ArrayRef, usize> {
    let values = values.iter().copied();
    Ok(match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from_iter(values.map(|value| value?.as_bool()))),
        DataType::Int64 => Arc::new(Int64Array::from_iter(values.map(|value| value?.as_i64()))),
        DataType::Float64 => Arc::new(Float64Array::from_iter(values.map(|value| value?.as_f64()))),
        DataType::Utf8 => {
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Arc::new(StringArray::from_iter(values.map(|value| value.map(text))))
        }
        time => typed_column(values.map(|value| value?.as_str().map(str::as_bytes)), time)?,
    })
}
