//! The columns of a stream, which grow as its features show more, and features as rows of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use kelir_core::arrow::array::{
    ArrayRef, BinaryViewArray, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use kelir_core::arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use kelir_core::plugin::batch_of;
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType};

use crate::{Feature, Value};

const UTC: &str = "+00:00";

/// Bounds the table of a stream that names a new property in each message.
const MAX_PROPERTIES: usize = 1000;

/// The type of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// True or false.
    Boolean,
    /// A whole number of 64 bits.
    Integer,
    /// A floating-point number of 64 bits.
    Float,
    /// UTF-8 text.
    Text,
    /// An instant, to the microsecond.
    Time,
    /// Any bytes.
    Bytes,
    /// A geometry, as WKB.
    Geometry,
}

impl Kind {
    fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Boolean(_) => Kind::Boolean,
            Value::Integer(_) => Kind::Integer,
            Value::Float(_) => Kind::Float,
            Value::Text(_) => Kind::Text,
            Value::Time(_) => Kind::Time,
            Value::Bytes(_) => Kind::Bytes,
            Value::Geometry(_) => Kind::Geometry,
        })
    }

    /// The narrowest kind that holds both.
    fn widened(self, other: Kind) -> Kind {
        match (self, other) {
            _ if self == other => self,
            (Kind::Integer, Kind::Float) | (Kind::Float, Kind::Integer) => Kind::Float,
            _ => Kind::Text,
        }
    }
}

/// The properties and the geometry of a stream's features.
///
/// As a table, the columns are `id`, the properties, `event_time`, and the geometry. If a property has one of
/// those names, the built-in column gets the prefix `feature_`.
///
/// ```
/// use kelir_stream::{Columns, Kind};
///
/// let columns = Columns::default().with("knots", Kind::Integer).with("knots", Kind::Float);
/// assert!(columns.properties().eq([("knots", Kind::Float)]));
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Columns {
    /// A property that has only been NULL has no kind yet, and is shown as text.
    properties: Vec<(Arc<str>, Option<Kind>)>,
    /// The positions of those that have had an integer that a float cannot hold. Beside floats they are text.
    with_large_integers: BTreeSet<usize>,
    pub(crate) geometry: Arc<str>,
    pub(crate) crs: Option<Crs>,
}

impl Default for Columns {
    /// No properties, and `geom` in longitude and latitude.
    fn default() -> Self {
        Self {
            properties: Vec::new(),
            with_large_integers: BTreeSet::new(),
            geometry: "geom".into(),
            crs: Some(Crs::LON_LAT),
        }
    }
}

impl Columns {
    /// Declares a property, or widens it.
    pub fn with(mut self, name: &str, kind: Kind) -> Self {
        self.record_kind(self.properties.len(), &name.into(), Some(kind));
        self
    }

    /// Names the geometry column and its CRS.
    pub fn with_geometry(self, name: &str, crs: Option<Crs>) -> Self {
        Self { geometry: name.into(), crs, ..self }
    }

    /// Each property with its kind.
    pub fn properties(&self) -> impl Iterator<Item = (&str, Kind)> {
        self.properties.iter().map(|(name, kind)| (&**name, kind.unwrap_or(Kind::Text)))
    }

    /// Finds a property, trying the position `likely` first, since features nearly always list theirs in the
    /// same order.
    fn position(&self, likely: usize, name: &Arc<str>) -> Option<usize> {
        let is_match =
            |i: &usize| self.properties.get(*i).is_some_and(|(own, _)| Arc::ptr_eq(own, name) || own == name);
        std::iter::once(likely).chain(0..self.properties.len()).find(is_match)
    }

    fn record_kind(&mut self, likely: usize, name: &Arc<str>, kind: Option<Kind>) -> usize {
        let i = self.position(likely, name).unwrap_or_else(|| {
            self.properties.push((name.clone(), None));
            self.properties.len() - 1
        });
        let own = &mut self.properties[i].1;
        *own = own.zip(kind).map(|(own, kind)| own.widened(kind)).or(*own).or(kind);
        if *own == Some(Kind::Float) && self.with_large_integers.contains(&i) {
            *own = Some(Kind::Text);
        }
        i
    }

    /// Makes room for the properties of `feature`, which then shares their names.
    pub(crate) fn learn(&mut self, feature: &mut Feature) -> Result<()> {
        let new = || feature.properties.iter().filter(|(name, _)| self.position(0, name).is_none()).count();
        if self.properties.len() + feature.properties.len() > MAX_PROPERTIES
            && self.properties.len() + new() > MAX_PROPERTIES
        {
            return Err(Error::Data(format!(
                "its properties would give the stream more than {MAX_PROPERTIES} columns"
            )));
        }
        for (likely, (name, value)) in feature.properties.iter_mut().enumerate() {
            let i = self.record_kind(likely, name, Kind::of(value));
            if value.is_too_large_for_float() && self.with_large_integers.insert(i) {
                // A column that is already of floats becomes text now.
                self.record_kind(i, name, None);
            }
            if !Arc::ptr_eq(name, &self.properties[i].0) {
                *name = self.properties[i].0.clone();
            }
        }
        Ok(())
    }

    pub(crate) fn check_lon_lat(&self, needed_by: &str) -> Result<()> {
        match &self.crs {
            Some(crs) if *crs != Crs::LON_LAT => Err(Error::Query(format!(
                "{needed_by} needs longitude and latitude, but the features are in {crs}; ST_Transform them to 4326"
            ))),
            _ => Ok(()),
        }
    }

    /// Prefixes `wanted`, the name of a built-in column, until no property has that name.
    pub(crate) fn unique_name(&self, wanted: &str) -> String {
        let is_taken = |name: &String| self.properties.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let mut name = wanted.to_owned();
        while is_taken(&name) {
            name.insert_str(0, "feature_");
        }
        name
    }

    fn table(&self) -> impl Iterator<Item = (String, Kind)> {
        let properties = self.properties().map(|(name, kind)| (name.to_owned(), kind));
        let last = [
            (self.unique_name("event_time"), Kind::Time),
            (self.unique_name(&self.geometry), Kind::Geometry),
        ];
        std::iter::once((self.unique_name("id"), Kind::Text)).chain(properties).chain(last)
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        let field = |(name, kind): (String, Kind)| {
            let data_type = match kind {
                Kind::Boolean => DataType::Boolean,
                Kind::Integer => DataType::Int64,
                Kind::Float => DataType::Float64,
                Kind::Text => DataType::Utf8,
                Kind::Time => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
                Kind::Bytes | Kind::Geometry => DataType::BinaryView,
            };
            let tag = (kind == Kind::Geometry).then(|| GeometryType::planar(self.crs.clone()).to_metadata());
            Field::new(name, data_type, true).with_metadata(tag.unwrap_or_default())
        };
        Arc::new(Schema::new(self.table().map(field).collect::<Vec<_>>()))
    }

    /// The property that a column of the table shows.
    pub(crate) fn property_at(&self, column: usize) -> Option<(&str, Kind)> {
        self.properties().nth(column.checked_sub(1)?)
    }

    pub(crate) fn geometry_column(&self) -> usize {
        self.properties.len() + 2
    }

    /// Some `columns` of the table, whose fields are `schema`.
    pub(crate) fn batch(
        &self,
        features: &[Arc<Feature>],
        columns: &[usize],
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let each = || features.iter();
        let column = |&i: &usize| -> Result<ArrayRef> {
            Ok(match self.property_at(i) {
                Some((name, kind)) => property(features, name, kind)?,
                None if i == 0 => Arc::new(StringArray::from_iter_values(each().map(|feature| feature.id()))),
                None if i == self.geometry_column() => {
                    Arc::new(BinaryViewArray::from_iter(each().map(|feature| feature.wkb())))
                }
                None => Arc::new(
                    TimestampMicrosecondArray::from_iter(each().map(|feature| feature.time))
                        .with_timezone(UTC),
                ),
            })
        };
        batch_of(schema, columns.iter().map(column).collect::<Result<_>>()?, features.len())
    }
}

fn property(features: &[Arc<Feature>], name: &str, kind: Kind) -> Result<ArrayRef> {
    let values = || features.iter().map(|feature| feature.get(name));
    if let Some(wider) = values().filter_map(Kind::of).find(|own| kind.widened(*own) != kind) {
        return Err(Error::Data(format!(
            "the column {name} was {kind:?} when its table was named, and now has a value that is {wider:?}; name the table again"
        )));
    }
    if kind == Kind::Float
        && let Some(integer) = values().find(|value| value.is_too_large_for_float())
    {
        return Err(Error::Data(format!(
            "the column {name} was Float when its table was named, and now has {integer}, which a float cannot hold; name the table again"
        )));
    }
    macro_rules! array {
        ($array:ty, $pattern:pat => $value:expr) => {
            <$array>::from_iter(values().map(|value| if let $pattern = value { Some($value) } else { None }))
        };
    }
    Ok(match kind {
        Kind::Boolean => Arc::new(array!(BooleanArray, Value::Boolean(value) => *value)),
        Kind::Integer => Arc::new(array!(Int64Array, Value::Integer(value) => *value)),
        Kind::Float => Arc::new(Float64Array::from_iter(values().map(Value::as_number))),
        Kind::Time => {
            Arc::new(array!(TimestampMicrosecondArray, Value::Time(time) => *time).with_timezone(UTC))
        }
        Kind::Bytes | Kind::Geometry => {
            Arc::new(array!(BinaryViewArray, Value::Bytes(bytes) | Value::Geometry(bytes) => bytes))
        }
        Kind::Text => Arc::new(StringArray::from_iter(
            values().map(|value| (*value != Value::Null).then(|| value.to_string())),
        )),
    })
}
