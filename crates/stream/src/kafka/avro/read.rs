//! Decodes Avro records into features.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Avro;
use apache_avro::{BigDecimal, Schema};
use kelir_core::{Error, Result};
use kelir_geometry::Geometry;
use kelir_geometry::encoding::wkt;
use serde_json::Value as Json;

use super::{Field, Layout, non_null_type};
use crate::{Feature, Kind, Value, data_error, geojson, visibility};

/// No length in a message may ask for more, whatever the message's own size.
pub(super) const MAX_BYTES: usize = 64 << 20;

const MICROS_PER_DAY: i64 = 86_400_000_000;

fn plain(value: Avro, field: &Field) -> Result<Value> {
    let too_far = || Error::Data("it is too far from 1970".into());
    Ok(match value {
        Avro::Null => Value::Null,
        Avro::Union(_, inner) => plain(*inner, field)?,
        Avro::Boolean(value) => value.into(),
        Avro::Int(value) => value.into(),
        Avro::Long(value) => value.into(),
        Avro::Float(value) => f64::from(value).into(),
        Avro::Double(value) => value.into(),
        Avro::String(text) | Avro::Enum(_, text) => text.into(),
        Avro::Bytes(bytes) | Avro::Fixed(_, bytes) => Value::Bytes(bytes.into()),
        Avro::Date(days) => Value::Time(i64::from(days).checked_mul(MICROS_PER_DAY).ok_or_else(too_far)?),
        Avro::TimestampMillis(time) | Avro::LocalTimestampMillis(time) => {
            Value::Time(time.checked_mul(1000).ok_or_else(too_far)?)
        }
        Avro::TimestampMicros(time) | Avro::LocalTimestampMicros(time) => Value::Time(time),
        Avro::TimestampNanos(time) | Avro::LocalTimestampNanos(time) => Value::Time(time.div_euclid(1000)),
        Avro::Decimal(digits) if let Schema::Decimal(decimal) = non_null_type(&field.schema) => {
            BigDecimal::new(digits.into(), decimal.scale as i64).to_plain_string().into()
        }
        other => match Json::try_from(other).map_err(|error| Error::Data(error.to_string()))? {
            Json::String(text) => text.into(),
            json => json.to_string().into(),
        },
    })
}

impl Field {
    /// What its annotations make of a value.
    fn interpret(&self, value: Value) -> Result<Value> {
        let geometry = |geometry: kelir_geometry::Result<Geometry>| {
            geometry.map(|it| Value::Geometry(it.to_wkb().into())).map_err(data_error)
        };
        match (self.kind, value) {
            (_, Value::Null) => Ok(Value::Null),
            (Kind::Geometry, Value::Text(text)) => {
                geometry(wkt::read(text.as_bytes()).map(|(geometry, _)| geometry))
            }
            (Kind::Geometry, Value::Bytes(bytes)) => geometry(Geometry::from_wkb(&bytes)),
            (Kind::Time, value) => {
                value.as_time().map(Value::Time).ok_or_else(|| Error::Data(format!("{value} is no time")))
            }
            (_, value) => Ok(value),
        }
    }

    fn default(&self) -> Result<Value> {
        let Some(default) = self.default.clone() else { return Ok(Value::Null) };
        let typed = Avro::try_from(default.clone()).and_then(|value| value.resolve(&self.schema));
        self.interpret(typed.map_or_else(|_| Ok(geojson::value_of(default)), |value| plain(value, self))?)
    }
}

impl Layout {
    /// The feature in a record that was written with this schema. Its id is empty.
    pub fn read(&self, bytes: &[u8]) -> Result<Feature> {
        self.read_keeping(bytes, |field| field.is_property)
    }

    fn read_keeping(&self, mut bytes: &[u8], is_kept: fn(&Field) -> bool) -> Result<Feature> {
        apache_avro::util::max_allocation_bytes(MAX_BYTES);
        let record = GenericDatumReader::builder(&self.schema)
            .build()
            .and_then(|reader| reader.read_value(&mut bytes));
        let values =
            match record.map_err(|error| Error::Data(format!("it does not fit its Avro schema: {error}")))? {
                Avro::Record(values) if bytes.is_empty() => values,
                _ => return Err(Error::Data("it is longer than its Avro schema says".into())),
            };
        let mut feature = Feature::new("");
        for (i, (field, (_, value))) in self.fields.iter().zip(values).enumerate() {
            let value = plain(value, field).and_then(|value| field.interpret(value));
            let value = value.map_err(|error| Error::Data(format!("its field {}: {error}", field.name)))?;
            match &value {
                Value::Geometry(wkb) if self.geometry == Some(i) => feature = feature.with_wkb(wkb)?,
                Value::Time(time) if self.time == Some(i) => feature.time = Some(*time),
                label if self.label == Some(i) && *label != Value::Null => {
                    feature.visibility = Some(label.to_string().into())
                }
                _ => {}
            }
            if is_kept(field) {
                feature.properties.push((field.name.clone(), value));
            }
        }
        Ok(feature)
    }

    /// Reads a record written with `old`, resolved to this newer schema. The feature gets the labels of both.
    pub fn read_older(&self, bytes: &[u8], old: &Layout) -> Result<Feature> {
        let mut feature = old.read_keeping(bytes, |_| true)?;
        if self.crs != old.crs {
            return Err(Error::Data("its schema has another srid than the topic's newest".into()));
        }
        let written = std::mem::take(&mut feature.properties);
        let value = |field: &Field| {
            let mut names = std::iter::once(&*field.name).chain(field.aliases.iter().map(String::as_str));
            let own = names.find_map(|name| written.iter().find(|(own, _)| **own == *name));
            own.map_or_else(|| field.default(), |(_, value)| field.interpret(value.clone()))
        };
        let special = |place: Option<usize>| place.map_or(Ok(Value::Null), |i| value(&self.fields[i]));
        let label =
            Some(special(self.label)?).filter(|label| *label != Value::Null).map(|label| label.to_string());
        feature.visibility = visibility::all_of(feature.visibility().into_iter().chain(label.as_deref()));
        feature.time = special(self.time)?.as_time().or(feature.time);
        let property = |field: &Field| Ok((field.name.clone(), value(field)?));
        feature.properties = self.properties().map(property).collect::<Result<_>>()?;
        Ok(feature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(field: &str) -> Result<Layout> {
        Layout::parse(&format!(r#"{{"type":"record","name":"r","fields":[{{"name":"f","type":{field}}}]}}"#))
    }

    #[test]
    fn lengths_and_scales_have_limits() {
        #[cfg(target_os = "linux")]
        rlimit::Resource::AS.set(2 << 30, 2 << 30).unwrap();
        // 2^26 + 1 and 2^40, as lengths of bytes or of items that take none.
        for length in [&b"\x82\x80\x80\x40\0"[..], b"\x80\x80\x80\x80\x80\x40\0"] {
            for field in [r#""bytes""#, r#""string""#, r#"{"type":"array","items":"null"}"#] {
                let error = layout(field).unwrap().read(length).unwrap_err();
                assert!(matches!(&error, Error::Data(cause) if cause.contains("67108864")), "{error}");
            }
        }
        // Each block of 2^19 items is within the limit.
        let blocks = [b"\x80\x80\x40".repeat(1000), vec![0]].concat();
        assert!(layout(r#"{"type":"array","items":"null"}"#).unwrap().read(&blocks).is_err());

        let decimal = |scale: usize| {
            layout(&format!(
                r#"{{"type":"bytes","logicalType":"decimal","precision":{scale},"scale":{scale}}}"#
            ))
        };
        let least = decimal(1000).unwrap().read(b"\x02\x01").unwrap().get("f").to_string();
        assert_eq!(least, format!("0.{}1", "0".repeat(999)));
        assert!(
            decimal(1001).is_err_and(|error| error.to_string().contains("more than 1000 decimal places"))
        );
    }
}
