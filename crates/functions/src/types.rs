//! PostgreSQL's types, and how each is held in Arrow.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use serde::{Deserialize, Serialize};

/// The key of a field's metadata that names a type which Arrow lacks.
const TYPE_KEY: &str = "kelir.type";
/// The key that holds an enum's labels, as a JSON array.
const LABELS_KEY: &str = "kelir.type.labels";
const EXTENSION_KEY: &str = "ARROW:extension:name";
const EXTENSION_METADATA_KEY: &str = "ARROW:extension:metadata";

/// The time zone of every `timestamptz` that SQL computes.
pub const UTC: &str = "+00:00";

/// The most digits of a [`Type::Decimal`] that SQL computes. A decimal of one digit more holds numbers of any scale,
/// and is shown without the zeros that pad it.
pub const MAX_DECIMAL_DIGITS: u8 = 75;

/// The type of an expression in SQL.
///
/// Several types are held as text in Arrow, in PostgreSQL's output format. The binder tracks which is which, and
/// tells each function. A field's metadata says so only in a table's schema and in a query's result.
///
/// ```
/// use arrow::datatypes::{DataType, Field};
/// use kelir_functions::Type;
///
/// assert_eq!(Type::Int4.array().to_string(), "integer[]");
///
/// // Only the metadata tells a `uuid` column from a `text` column.
/// let field = Field::new("id", DataType::Utf8, false);
/// assert_eq!(Type::of_field(&field), Type::Text);
/// assert_eq!(Type::of_field(&field.with_metadata(Type::Uuid.metadata())), Type::Uuid);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Type {
    /// NULL or a quoted literal, which takes the type that its place needs.
    Unknown,
    /// `boolean`.
    Bool,
    /// `smallint`.
    Int2,
    /// `integer`.
    Int4,
    /// `bigint`.
    Int8,
    /// `real`.
    Float4,
    /// `double precision`.
    Float8,
    /// A `numeric` with this precision, whose values all have this scale. Held as an Arrow decimal.
    Decimal(u8, i8),
    /// A `numeric` whose values each have a scale of their own, as quotients do. Held as text.
    Numeric {
        /// No value has more decimals, if that is known.
        max_scale: Option<u8>,
    },
    /// `text` and `varchar`.
    Text,
    /// `char(n)` of any length. Held as text with its padding, which comparisons and a cast to `text` ignore.
    Bpchar,
    /// `bytea`.
    Bytea,
    /// `date`.
    Date,
    /// `time`.
    Time,
    /// `timestamp`.
    Timestamp,
    /// `timestamptz`.
    TimestampTz,
    /// `interval`.
    Interval,
    /// `json`. Held as text.
    Json,
    /// `jsonb`. Held as text.
    Jsonb,
    /// `uuid`. Held as text.
    Uuid,
    /// `inet`. Held as text.
    Inet,
    /// `citext`. Held as text.
    Citext,
    /// An enum of a server. Held as text.
    Enum(Arc<EnumType>),
    /// An array. One of several dimensions is an array of arrays.
    Array(Arc<Type>),
    /// A row with named fields. Held as a struct.
    Record(Arc<[(String, Type)]>),
    /// A plugin's type such as geometry, or one of Arrow's that PostgreSQL lacks. The field has no name.
    #[serde(skip)]
    Other(FieldRef),
}

/// An enum type of a server.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EnumType {
    /// Its name as SQL, qualified and quoted where needed.
    pub name: String,
    /// Its labels in their order.
    pub labels: Vec<String>,
}

impl Type {
    /// A `numeric` about which nothing more is known.
    pub const NUMERIC: Type = Type::Numeric { max_scale: None };

    /// An array of this type.
    pub fn array(self) -> Type {
        Type::Array(Arc::new(self))
    }

    /// The type that has this name in PostgreSQL's `pg_type`, such as `int4`.
    pub fn from_catalog_name(name: &str) -> Option<Type> {
        Some(match name {
            "bool" => Type::Bool,
            "int2" => Type::Int2,
            "int4" => Type::Int4,
            "int8" => Type::Int8,
            "float4" => Type::Float4,
            "float8" => Type::Float8,
            "numeric" => Type::NUMERIC,
            "text" | "varchar" | "name" => Type::Text,
            "bpchar" => Type::Bpchar,
            "bytea" => Type::Bytea,
            "date" => Type::Date,
            "time" => Type::Time,
            "timestamp" => Type::Timestamp,
            "timestamptz" => Type::TimestampTz,
            "interval" => Type::Interval,
            "json" => Type::Json,
            "jsonb" => Type::Jsonb,
            "uuid" => Type::Uuid,
            "inet" => Type::Inet,
            "citext" => Type::Citext,
            _ => return None,
        })
    }

    /// The type of a column. The column's Arrow type may differ from [`Type::data_type`], as `Utf8View` does.
    pub fn of_field(field: &Field) -> Type {
        Self::of(field.data_type(), field.metadata())
    }

    /// The metadata of a list may describe its items.
    fn of(data_type: &DataType, metadata: &HashMap<String, String>) -> Type {
        use DataType::*;
        let other =
            || Type::Other(Arc::new(Field::new("", data_type.clone(), true).with_metadata(metadata.clone())));
        match data_type {
            Dictionary(_, values) => Self::of(values, metadata),
            Utf8 | LargeUtf8 | Utf8View => Self::of_text(metadata),
            _ if metadata.contains_key(EXTENSION_KEY) => other(),
            Null => Type::Unknown,
            Boolean => Type::Bool,
            Int8 | UInt8 | Int16 => Type::Int2,
            UInt16 | Int32 => Type::Int4,
            UInt32 | Int64 => Type::Int8,
            UInt64 => Type::Decimal(20, 0),
            Float16 | Float32 => Type::Float4,
            Float64 => Type::Float8,
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale) => Type::Decimal(*precision, *scale),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Bytea,
            Date32 | Date64 => Type::Date,
            Time32(_) | Time64(_) => Type::Time,
            Timestamp(_, None) => Type::Timestamp,
            Timestamp(_, Some(_)) => Type::TimestampTz,
            Interval(_) | Duration(_) => Type::Interval,
            List(item) | LargeList(item) | FixedSizeList(item, _) => {
                let own = if metadata.contains_key(TYPE_KEY) { metadata } else { item.metadata() };
                Self::of(item.data_type(), own).array()
            }
            Struct(fields) => Type::Record(
                fields.iter().map(|field| (field.name().clone(), Self::of_field(field))).collect(),
            ),
            _ => other(),
        }
    }

    fn of_text(metadata: &HashMap<String, String>) -> Type {
        let Some(name) = metadata.get(TYPE_KEY) else {
            let is_json = metadata.get(EXTENSION_KEY).is_some_and(|name| name == "arrow.json");
            return if is_json { Type::Json } else { Type::Text };
        };
        if let Some(labels) = metadata.get(LABELS_KEY).and_then(|labels| serde_json::from_str(labels).ok()) {
            return Type::Enum(Arc::new(EnumType { name: name.clone(), labels }));
        }
        let held_as_text =
            [Type::NUMERIC, Type::Json, Type::Jsonb, Type::Uuid, Type::Inet, Type::Citext, Type::Bpchar];
        held_as_text.into_iter().find(|known| known.to_string() == *name).unwrap_or(Type::Text)
    }

    /// The Arrow type in which functions take and give values of this type.
    pub fn data_type(&self) -> DataType {
        match self {
            Type::Bool => DataType::Boolean,
            Type::Int2 => DataType::Int16,
            Type::Int4 => DataType::Int32,
            Type::Int8 => DataType::Int64,
            Type::Float4 => DataType::Float32,
            Type::Float8 => DataType::Float64,
            Type::Decimal(precision @ ..=38, scale) => DataType::Decimal128(*precision, *scale),
            Type::Decimal(precision, scale) => DataType::Decimal256(*precision, *scale),
            Type::Bytea => DataType::Binary,
            Type::Date => DataType::Date32,
            Type::Time => DataType::Time64(TimeUnit::Microsecond),
            Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Type::TimestampTz => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
            Type::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Type::Array(item) => DataType::new_list(item.data_type(), true),
            Type::Record(fields) => DataType::Struct(
                fields.iter().map(|(name, field)| Field::new(name, field.data_type(), true)).collect(),
            ),
            Type::Other(field) => field.data_type().clone(),
            Type::Unknown
            | Type::Numeric { .. }
            | Type::Text
            | Type::Bpchar
            | Type::Json
            | Type::Jsonb
            | Type::Uuid
            | Type::Inet
            | Type::Citext
            | Type::Enum(_) => DataType::Utf8,
        }
    }

    /// The metadata by which [`Type::of_field`] knows a column of this type.
    pub fn metadata(&self) -> HashMap<String, String> {
        match self {
            Type::Other(field) => field.metadata().clone(),
            Type::Array(item) if !matches!(**item, Type::Other(_)) => item.metadata(),
            Type::Enum(definition) => HashMap::from([
                (TYPE_KEY.to_owned(), definition.name.clone()),
                (LABELS_KEY.to_owned(), serde_json::Value::from(definition.labels.clone()).to_string()),
            ]),
            _ if self.is_held_as_text() => HashMap::from([(TYPE_KEY.to_owned(), self.to_string())]),
            _ => HashMap::new(),
        }
    }

    /// `metadata` without what [`Type::metadata`] has added to it for a type that is held as text.
    pub fn remove_from(metadata: &mut HashMap<String, String>) {
        metadata.remove(TYPE_KEY);
        metadata.remove(LABELS_KEY);
    }

    /// Whether Arrow takes its values for text, though they are not.
    pub fn is_held_as_text(&self) -> bool {
        !matches!(self, Type::Text | Type::Unknown | Type::Other(_)) && self.data_type() == DataType::Utf8
    }

    /// Whether it is one of the three integer types.
    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Int2 | Type::Int4 | Type::Int8)
    }

    /// Whether it is `real` or `double precision`.
    pub fn is_float(&self) -> bool {
        matches!(self, Type::Float4 | Type::Float8)
    }

    /// Whether it is `numeric`, in either representation.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Type::Decimal(..) | Type::Numeric { .. })
    }

    /// Whether it is an integer, a float or `numeric`.
    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_float() || self.is_numeric()
    }

    /// The type of an array's items.
    pub fn item(&self) -> Option<&Type> {
        if let Type::Array(item) = self { Some(item) } else { None }
    }

    /// Whether `test` holds for this type, or for an item or field of it at any depth.
    pub fn contains(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        match self {
            _ if test(self) => true,
            Type::Array(item) => item.contains(test),
            Type::Record(fields) => fields.iter().any(|(_, field)| field.contains(test)),
            _ => false,
        }
    }
}

/// The name that PostgreSQL shows, which is also valid in a cast. In a cast, `character` would mean `char(1)`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Unknown => "unknown",
            Type::Bool => "boolean",
            Type::Int2 => "smallint",
            Type::Int4 => "integer",
            Type::Int8 => "bigint",
            Type::Float4 => "real",
            Type::Float8 => "double precision",
            Type::Decimal(..) | Type::Numeric { .. } => "numeric",
            Type::Text => "text",
            Type::Bpchar => "bpchar",
            Type::Bytea => "bytea",
            Type::Date => "date",
            Type::Time => "time without time zone",
            Type::Timestamp => "timestamp without time zone",
            Type::TimestampTz => "timestamp with time zone",
            Type::Interval => "interval",
            Type::Json => "json",
            Type::Jsonb => "jsonb",
            Type::Uuid => "uuid",
            Type::Inet => "inet",
            Type::Citext => "citext",
            Type::Enum(definition) => &definition.name,
            Type::Array(item) if item.item().is_some() => return item.fmt(f),
            Type::Array(item) => return write!(f, "{item}[]"),
            Type::Record(_) => "record",
            Type::Other(field) => match field.metadata().get(EXTENSION_KEY) {
                Some(name) if name.starts_with("geoarrow.") && has_curved_edges(field) => "geography",
                Some(name) if name.starts_with("geoarrow.") => {
                    field.metadata().get(TYPE_KEY).map_or("geometry", String::as_str)
                }
                Some(name) => name,
                None if matches!(field.data_type(), DataType::Map(..)) => "map",
                None => return field.data_type().fmt(f),
            },
        })
    }
}

/// Whether a GeoArrow field declares edges that are not planar.
fn has_curved_edges(field: &Field) -> bool {
    let text = field.metadata().get(EXTENSION_METADATA_KEY);
    let json: serde_json::Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    json["edges"].as_str().is_some_and(|edges| edges != "planar")
}
