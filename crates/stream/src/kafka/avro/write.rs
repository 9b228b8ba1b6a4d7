//! Encodes features as Avro records, and derives a schema from columns.

use apache_avro::Schema;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use kelir_core::{Error, Result};
use serde_json::json;

use super::{
    EVENT_TIME, Field, GEOMETRY_FORMAT, GEOMETRY_TYPE, IS_EXCLUDED, IS_LABEL, IS_MAIN_GEOMETRY, Layout,
    non_null_type,
};
use crate::units::time_text;
use crate::{Columns, Feature, Kind, Value};

/// Each field may be null and is so by default, which lets later schemas add and remove any.
pub(in crate::kafka) fn schema_for(columns: &Columns, time: Option<&str>) -> String {
    let field = |name: &str, kind: Kind| {
        let own = match kind {
            Kind::Boolean => json!("boolean"),
            Kind::Integer => json!("long"),
            Kind::Float => json!("double"),
            Kind::Text => json!("string"),
            Kind::Time => json!({ "type": "long", "logicalType": "timestamp-micros" }),
            Kind::Bytes | Kind::Geometry => json!("bytes"),
        };
        let mut field = json!({ "name": name, "type": ["null", own], "default": null });
        if kind == Kind::Geometry {
            field[GEOMETRY_FORMAT] = json!("wkb");
            field[GEOMETRY_TYPE] = json!("Geometry");
        }
        field
    };
    let mut geometry = field(&columns.unique_name(&columns.geometry), Kind::Geometry);
    geometry[IS_MAIN_GEOMETRY] = json!("true");
    geometry["srid"] = json!(columns.crs.as_ref().and_then(|crs| crs.srid()).unwrap_or(0).to_string());
    let mut label = field(&columns.unique_name("visibility"), Kind::Text);
    label[IS_LABEL] = json!("true");
    label[IS_EXCLUDED] = json!("true");

    let fields: Vec<_> =
        columns.properties().map(|(name, kind)| field(name, kind)).chain([geometry, label]).collect();
    let mut schema = json!({ "type": "record", "name": "Feature", "namespace": "kelir", "fields": fields });
    if let Some((time, _)) = columns
        .properties()
        .find(|(name, kind)| time.is_some_and(|time| time.eq_ignore_ascii_case(name)) && *kind == Kind::Time)
    {
        schema[EVENT_TIME] = json!(time);
    }
    schema.to_string()
}

impl Field {
    fn typed(&self, value: &Value) -> Result<Avro, String> {
        let plain = match (value, non_null_type(&self.schema)) {
            (Value::Null, _) if let Some(default) = &self.default => {
                Avro::try_from(default.clone()).map_err(|error| error.to_string())?
            }
            (Value::Null, _) => Avro::Null,
            (Value::Time(time), Schema::TimestampMicros | Schema::LocalTimestampMicros) => Avro::Long(*time),
            (Value::Time(time), Schema::TimestampNanos | Schema::LocalTimestampNanos) => {
                Avro::Long(time.checked_mul(1000).ok_or("it is too far from 1970")?)
            }
            (Value::Time(time), Schema::Long | Schema::TimestampMillis | Schema::LocalTimestampMillis) => {
                Avro::Long(time.div_euclid(1000))
            }
            (Value::Time(time), Schema::Date) => Avro::Int(time.div_euclid(86_400_000_000) as i32),
            (Value::Time(time), _) if self.is_date_text => {
                Avro::String(time_text(*time).split('T').take(1).collect())
            }
            (other, Schema::String) => Avro::String(other.to_string()),
            (Value::Boolean(value), _) => Avro::Boolean(*value),
            (Value::Integer(value), Schema::Int) => {
                Avro::Int((*value).try_into().map_err(|_| "it is too large for an int")?)
            }
            (Value::Integer(_), Schema::Float | Schema::Double) if value.is_too_large_for_float() => {
                return Err(format!("a float cannot hold {value}"));
            }
            (Value::Integer(value), _) => Avro::Long(*value),
            (Value::Float(value), _) => Avro::Double(*value),
            (Value::Bytes(bytes) | Value::Geometry(bytes), _) => Avro::Bytes(bytes.to_vec()),
            (other, _) => Avro::String(other.to_string()),
        };
        plain.resolve(&self.schema).map_err(|error| error.to_string())
    }
}

impl Layout {
    pub fn write(&self, feature: &Feature, out: &mut Vec<u8>) -> Result<()> {
        let refused = |cause: String| {
            Error::Data(format!("the feature {} does not fit the topic's schema: {cause}", feature.id))
        };
        let is_unknown = |name: &str| self.fields.iter().all(|field| *field.name != *name);
        let lacking = feature
            .properties
            .iter()
            .find(|(name, value)| *value != Value::Null && is_unknown(name))
            .map(|(name, _)| &**name);
        let lacking = lacking.or(feature
            .visibility()
            .filter(|label| !label.is_empty() && self.label.is_none())
            .map(|_| "its label"));
        let lacks_geometry = feature.wkb().is_some() && self.geometry.is_none();
        if let Some(what) = lacking.or(lacks_geometry.then_some("its geometry")) {
            return Err(refused(format!(
                "that has no field for {what}; `kelir stream schema create` adds one"
            )));
        }
        let field = |(i, field): (usize, &Field)| {
            let own = match (feature.wkb(), feature.visibility()) {
                (Some(wkb), _) if self.geometry == Some(i) => Value::Geometry(wkb.into()),
                (_, Some(label)) if self.label == Some(i) => label.into(),
                _ => feature.get(&field.name).clone(),
            };
            Ok((
                field.name.to_string(),
                field.typed(&own).map_err(|cause| refused(format!("{}: {cause}", field.name)))?,
            ))
        };
        let record = Avro::Record(self.fields.iter().enumerate().map(field).collect::<Result<_>>()?);
        let written = GenericDatumWriter::builder(&self.schema)
            .build()
            .and_then(|writer| writer.write_value_ref(out, &record));
        written.map(drop).map_err(|error| refused(error.to_string()))
    }
}
