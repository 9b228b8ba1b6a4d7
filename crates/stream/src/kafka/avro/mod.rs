//! Features as Avro records, with GeoMesa's annotations on their fields.

mod key;
mod read;
mod write;

use std::sync::Arc;

use apache_avro::Schema;
use apache_avro::schema::RecordField;
use kelir_core::{Error, Result};
use kelir_geometry::Crs;
use serde_json::Value as Json;

pub(super) use self::key::KeySchema;
pub(super) use self::write::schema_for;
use crate::{Columns, Kind};

const GEOMETRY_FORMAT: &str = "geomesa.geom.format";
const GEOMETRY_TYPE: &str = "geomesa.geom.type";
const IS_MAIN_GEOMETRY: &str = "geomesa.geom.default";
const DATE_FORMAT: &str = "geomesa.date.format";
const IS_LABEL: &str = "geomesa.visibility.field";
const IS_EXCLUDED: &str = "geomesa.exclude.field";
const EVENT_TIME: &str = "geomesa.index.dtg";

/// As in PostgreSQL. A decimal is read as text with all the places of its scale.
const MAX_DECIMAL_PLACES: usize = 1000;

struct Field {
    name: Arc<str>,
    aliases: Vec<String>,
    default: Option<Json>,
    /// As declared, perhaps a union with null.
    schema: Schema,
    kind: Kind,
    /// A time that is written as text with no time of day.
    is_date_text: bool,
    is_property: bool,
}

/// What each field of a record is to a feature.
pub(super) struct Layout {
    pub schema: Schema,
    fields: Vec<Field>,
    geometry: Option<usize>,
    time: Option<usize>,
    label: Option<usize>,
    crs: Option<Crs>,
}

/// The `T` of a union of null and `T`. Any other schema is returned as it is.
fn non_null_type(schema: &Schema) -> &Schema {
    let Schema::Union(union) = schema else { return schema };
    let mut others = union.variants().iter().filter(|variant| !matches!(variant, Schema::Null));
    match (others.next(), others.next()) {
        (Some(only), None) => only,
        _ => schema,
    }
}

fn annotation(field: &RecordField, key: &str) -> Option<String> {
    field.custom_attributes.get(key).map(|value| value.as_str().map_or(value.to_string(), str::to_lowercase))
}

fn is_set(field: &RecordField, key: &str) -> bool {
    annotation(field, key).is_some_and(|value| value == "true")
}

fn kind_of(field: &RecordField) -> Result<Kind> {
    let geometry = annotation(field, GEOMETRY_FORMAT);
    let date = annotation(field, DATE_FORMAT);
    Ok(match (geometry.as_deref(), date.as_deref(), non_null_type(&field.schema)) {
        (Some("wkt"), None, Schema::String) | (Some("wkb"), None, Schema::Bytes) => Kind::Geometry,
        (None, Some("epoch-millis"), Schema::Long | Schema::TimestampMillis) => Kind::Time,
        (None, Some("iso-date" | "iso-datetime"), Schema::String) => Kind::Time,
        (None, None, plain) => match plain {
            Schema::Decimal(decimal) if decimal.scale > MAX_DECIMAL_PLACES => {
                return Err(Error::Data(format!(
                    "the Avro field {} has more than {MAX_DECIMAL_PLACES} decimal places; give it a smaller scale",
                    field.name
                )));
            }
            Schema::Boolean => Kind::Boolean,
            Schema::Int | Schema::Long => Kind::Integer,
            Schema::Float | Schema::Double => Kind::Float,
            Schema::Bytes | Schema::Fixed(_) => Kind::Bytes,
            Schema::Date | Schema::TimestampMillis | Schema::TimestampMicros | Schema::TimestampNanos => {
                Kind::Time
            }
            Schema::LocalTimestampMillis | Schema::LocalTimestampMicros | Schema::LocalTimestampNanos => {
                Kind::Time
            }
            _ => Kind::Text,
        },
        _ => {
            return Err(Error::Data(format!(
                "the annotations of the Avro field {} do not fit its type: {GEOMETRY_FORMAT} is wkt on a string or wkb on bytes, \
                 and {DATE_FORMAT} is epoch-millis on a long, or iso-date or iso-datetime on a string",
                field.name
            )));
        }
    })
}

impl Layout {
    pub fn parse(text: &str) -> Result<Self> {
        let schema = Schema::parse_str(text)
            .map_err(|error| Error::Data(format!("the Avro schema is not valid: {error}")))?;
        let Schema::Record(record) = &schema else {
            return Err(Error::Data("the Avro schema of a feature must be a record".into()));
        };
        let kinds = record.fields.iter().map(kind_of).collect::<Result<Vec<_>>>()?;
        let find = |kind: Kind, is_match: &dyn Fn(&RecordField) -> bool| {
            let mut all = (0..kinds.len()).filter(|&i| kinds[i] == kind);
            let annotated = all.clone().find(|&i| is_match(&record.fields[i]));
            if kind == Kind::Geometry { annotated.or_else(|| all.next()) } else { annotated }
        };
        let named_time = record.attributes.get(EVENT_TIME).and_then(Json::as_str);
        let geometry = find(Kind::Geometry, &|field| is_set(field, IS_MAIN_GEOMETRY));
        let time = find(Kind::Time, &|field| is_set(field, EVENT_TIME) || named_time == Some(&field.name));
        let label = record.fields.iter().position(|field| is_set(field, IS_LABEL));
        let srid = geometry.and_then(|i| annotation(&record.fields[i], "srid"));
        let srid = srid.map(|srid| {
            srid.parse().map_err(|_| Error::Data(format!("the srid {srid} in an Avro schema is no number")))
        });
        let field = |(i, field): (usize, &RecordField)| Field {
            name: field.name.as_str().into(),
            aliases: field.aliases.clone(),
            default: field.default.clone(),
            schema: field.schema.clone(),
            kind: kinds[i],
            is_date_text: annotation(field, DATE_FORMAT).is_some_and(|format| format == "iso-date"),
            is_property: geometry != Some(i) && !is_set(field, IS_EXCLUDED),
        };
        let fields = record.fields.iter().enumerate().map(field).collect();
        let crs = Crs::from_srid(srid.unwrap_or(Ok(4326))?);
        Ok(Self { schema, fields, geometry, time, label, crs })
    }

    fn properties(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.is_property)
    }

    pub fn columns(&self) -> Columns {
        let columns =
            self.properties().fold(Columns::default(), |all, field| all.with(&field.name, field.kind));
        columns.with_geometry(self.geometry.map_or("geom", |i| &self.fields[i].name), self.crs.clone())
    }
}
