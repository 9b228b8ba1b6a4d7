//! The types of parameters and results.

use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use kelir_core::plugin::common::ScalarValue;
use kelir_geometry::GeometryType;
use kelir_geometry::encoding::boxes::BoxType;

use super::parts;

/// As a [`Kind::SridOfInput`] of text or bytes: a value may name any SRID.
pub(crate) const ANY_SRID: i32 = -1;

/// The type of a parameter or a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Geometry,
    /// An overload with such a parameter is chosen when any argument is `geography`, and the others are cast.
    Geography,
    Box(BoxType),
    Float,
    /// A float in the units of the geometry, which as a constant must not be negative.
    Distance,
    Integer,
    BigInt,
    /// Only a result, which the kernel gives as an integer.
    SmallInt,
    /// An integer constant of at least 1.
    Count,
    Boolean,
    Text,
    Bytes,
    /// A number, which may differ by row, or a constant name such as `'EPSG:3857'`.
    Srid,
    /// Not written by the caller: binding fills in the SRID of the first argument. For text or bytes,
    /// that is the SRID which a value may name.
    SridOfInput,
    /// As `SridOfInput`, but the definition of its CRS, which need not have a number.
    CrsOfInput,
    /// An array of one dimension.
    Array(&'static Kind),
    /// Only a parameter: a record with any fields, such as a table's whole row.
    AnyRecord,
    /// Only a result: a record with these fields.
    Record(&'static [(&'static str, Kind)]),
    /// Only a result: a set of rows. It is held as a list, which the planner unnests.
    Set(&'static Kind),
    /// Only a result: a set of rows with a `path` and a `geom`, as PostGIS's `geometry_dump`.
    Parts,
}

impl Kind {
    pub const BOX2D: Self = Self::Box(BoxType::Box2d);
    pub const BOX3D: Self = Self::Box(BoxType::Box3d);
    pub const GEOMETRIES: Self = Self::Array(&Self::Geometry);

    pub fn data_type(self) -> DataType {
        match self {
            Kind::Geometry | Kind::Geography | Kind::Box(_) | Kind::Bytes => DataType::BinaryView,
            Kind::Float | Kind::Distance => DataType::Float64,
            Kind::Integer | Kind::Count | Kind::Srid | Kind::SridOfInput => DataType::Int32,
            Kind::BigInt => DataType::Int64,
            Kind::SmallInt => DataType::Int16,
            Kind::Boolean => DataType::Boolean,
            Kind::Text | Kind::CrsOfInput => DataType::Utf8,
            Kind::Array(item) | Kind::Set(item) => DataType::List(item.item_field()),
            Kind::AnyRecord => DataType::Struct(Fields::empty()),
            Kind::Record(fields) => DataType::Struct(record_fields(fields)),
            Kind::Parts => DataType::List(parts::item_field()),
        }
    }

    /// The Arrow type in which a kernel takes an argument that has the type `given`.
    pub fn taken_as(self, given: &DataType) -> DataType {
        if self == Kind::AnyRecord { given.clone() } else { self.data_type() }
    }

    /// The tag tells SQL's binder geometry from `bytea`, and lets PostGIS take an uploaded column as
    /// `geometry` at once. It names no CRS.
    pub fn field(self, name: &str) -> FieldRef {
        let field = Field::new(name, self.data_type(), true);
        let mut geometry = GeometryType::planar(None);
        geometry.is_geography = self == Kind::Geography;
        Arc::new(match self {
            Kind::Geometry | Kind::Geography => field.with_metadata(geometry.to_metadata()),
            Kind::Box(box_type) => field.with_metadata(box_type.to_metadata(&geometry)),
            _ => field,
        })
    }

    /// The field of a list of this kind.
    pub fn item_field(self) -> FieldRef {
        self.field(Field::LIST_FIELD_DEFAULT_NAME)
    }

    pub fn accepts(self, given: &DataType) -> bool {
        if let DataType::Dictionary(_, values) = given {
            return self.accepts(values);
        }
        match self {
            Kind::AnyRecord => matches!(given, DataType::Struct(_)),
            _ if given.is_null() => true,
            Kind::Geometry | Kind::Geography | Kind::Box(_) => given.is_binary() || given.is_string(),
            Kind::Bytes => given.is_binary(),
            Kind::Float | Kind::Distance => given.is_numeric(),
            Kind::Integer | Kind::BigInt | Kind::Count | Kind::SridOfInput => given.is_integer(),
            Kind::Srid => given.is_integer() || given.is_string(),
            Kind::Boolean => *given == DataType::Boolean,
            Kind::Text | Kind::CrsOfInput => given.is_string(),
            Kind::Array(item) => list_item(given).is_some_and(|given| item.accepts(given.data_type())),
            Kind::SmallInt | Kind::Record(_) | Kind::Set(_) | Kind::Parts => false,
        }
    }

    /// The number or the boolean that a quoted literal stands for, as a parameter of this kind.
    pub fn read(self, quoted: &ScalarValue) -> Option<ScalarValue> {
        let data_type = self.data_type();
        if !data_type.is_numeric() && self != Kind::Boolean {
            return None;
        }
        ScalarValue::from(quoted.try_as_str()??.trim()).cast_to(&data_type).ok()
    }

    /// Whether a value is one geometry in WKB.
    pub fn is_wkb(self) -> bool {
        matches!(self, Kind::Geometry | Kind::Geography | Kind::Box(_))
    }

    pub fn holds_geometry(self) -> bool {
        match self {
            Kind::Array(item) | Kind::Set(item) => item.holds_geometry(),
            Kind::Record(fields) => fields.iter().any(|(_, kind)| kind.holds_geometry()),
            _ => self.is_wkb() || self == Kind::Parts,
        }
    }

    pub fn is_set(self) -> bool {
        matches!(self, Kind::Set(_) | Kind::Parts)
    }

    /// The name in SQL.
    pub fn name(self) -> String {
        let name = match self {
            Kind::Geometry => "geometry",
            Kind::Geography => "geography",
            Kind::Box(box_type) => box_type.name(),
            Kind::Float | Kind::Distance => "float",
            Kind::Integer | Kind::Count | Kind::Srid | Kind::SridOfInput => "integer",
            Kind::BigInt => "bigint",
            Kind::SmallInt => "smallint",
            Kind::Boolean => "boolean",
            Kind::Text | Kind::CrsOfInput => "text",
            Kind::Bytes => "bytea",
            Kind::AnyRecord => "record",
            Kind::Parts => "setof geometry_dump",
            Kind::Array(item) => return format!("{}[]", item.name()),
            Kind::Set(item) => return format!("setof {}", item.name()),
            Kind::Record(fields) => {
                let fields = fields.iter().map(|(name, kind)| format!("{name} {}", kind.name()));
                return format!("({})", Vec::from_iter(fields).join(", "));
            }
        };
        name.to_owned()
    }
}

pub(super) fn record_fields(fields: &[(&str, Kind)]) -> Fields {
    fields.iter().map(|(name, kind)| kind.field(name)).collect()
}

pub(super) fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}
