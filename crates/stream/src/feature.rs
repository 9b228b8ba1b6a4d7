use std::fmt;
use std::sync::Arc;

use kelir_core::Result;
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Bounds, Geometry, Xy};

use crate::data_error;
use crate::units::{any_time, time_text};

/// The value of a property.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    Text(Arc<str>),
    /// Microseconds since 1970.
    Time(i64),
    /// Any bytes.
    Bytes(Arc<[u8]>),
    /// Valid WKB.
    Geometry(Arc<[u8]>),
}

macro_rules! values_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Value::$variant(value.into())
            }
        }
    )*};
}
values_from!(bool => Boolean, i32 => Integer, i64 => Integer, f64 => Float, &str => Text, String => Text);

impl Value {
    pub(crate) fn as_number(&self) -> Option<f64> {
        match self {
            Value::Integer(value) => Some(*value as f64),
            Value::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// Whether it is an integer that a float would round.
    pub(crate) fn is_too_large_for_float(&self) -> bool {
        match self {
            Value::Integer(value) => {
                value.unsigned_abs() > (1u64 << f64::MANTISSA_DIGITS)
                    && *value as f64 as i128 != i128::from(*value)
            }
            _ => false,
        }
    }

    /// A whole number counts as milliseconds, as in Kafka and GeoMesa.
    pub(crate) fn as_time(&self) -> Option<i64> {
        match self {
            Value::Time(time) => Some(*time),
            Value::Integer(milliseconds) => milliseconds.checked_mul(1000),
            Value::Text(text) => any_time(text),
            _ => None,
        }
    }
}

/// Nothing for NULL, RFC 3339 for a time, hexadecimal for bytes, and WKT for geometry.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => Ok(()),
            Value::Boolean(value) => value.fmt(f),
            Value::Integer(value) => value.fmt(f),
            Value::Float(value) => value.fmt(f),
            Value::Text(text) => f.write_str(text),
            Value::Time(time) => f.write_str(&time_text(*time)),
            Value::Geometry(bytes) if let Ok(geometry) = Geometry::from_wkb(bytes) => geometry.fmt(f),
            Value::Bytes(bytes) | Value::Geometry(bytes) => {
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}

/// A point takes no allocation, since most features are points and are replaced often.
#[derive(Debug, Clone, PartialEq)]
enum Shape {
    None,
    Point([u8; 21]),
    Other(Box<[u8]>),
}

/// The state of one thing at one time.
///
/// ```
/// use kelir_stream::{Feature, Value};
///
/// let ship = Feature::new("ever-given").at(32.58, 30.02).with("knots", 0);
/// assert_eq!(*ship.get("knots"), Value::Integer(0));
/// assert_eq!(*ship.get("heading"), Value::Null);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    pub(crate) id: Arc<str>,
    shape: Shape,
    pub(crate) time: Option<i64>,
    /// When its message was sent.
    pub(crate) sent: Option<i64>,
    pub(crate) visibility: Option<Arc<str>>,
    pub(crate) properties: Vec<(Arc<str>, Value)>,
}

impl Feature {
    /// Creates a feature that has only an id.
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self {
            id: id.into(),
            shape: Shape::None,
            time: None,
            sent: None,
            visibility: None,
            properties: Vec::new(),
        }
    }

    /// Sets the geometry to a point.
    pub fn at(self, x: f64, y: f64) -> Self {
        Self { shape: Shape::Point(wkb::point(Xy::new(x, y))), ..self }
    }

    /// Sets the geometry. Fails if the WKB is malformed.
    pub fn with_wkb(self, bytes: &[u8]) -> Result<Self> {
        let mut canonical = Vec::new();
        wkb::canonicalize(bytes, &mut canonical).map_err(data_error)?;
        let shape = match <[u8; 21]>::try_from(&canonical[..]) {
            Ok(point) if wkb::as_point(&canonical).is_some() => Shape::Point(point),
            _ => Shape::Other(canonical.into()),
        };
        Ok(Self { shape, ..self })
    }

    pub(crate) fn with_geometry(self, geometry: &Geometry) -> Self {
        Self { shape: Shape::Other(geometry.to_wkb().into()), ..self }
    }

    /// Replaces this feature by `later`, keeping the old allocations. Those of `later` are still in the CPU
    /// cache, and much cheaper to free.
    pub(crate) fn overwrite(&mut self, mut later: Self) {
        self.properties.clear();
        self.properties.append(&mut later.properties);
        std::mem::swap(&mut self.properties, &mut later.properties);
        std::mem::swap(&mut self.id, &mut later.id);
        *self = later;
    }

    /// Sets its event time, in microseconds since 1970.
    pub fn with_time(self, time: i64) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Hides it from readers whose [`Authorizations`](crate::Authorizations) do not satisfy `label`.
    pub fn with_visibility(self, label: impl Into<Arc<str>>) -> Self {
        Self { visibility: Some(label.into()), ..self }
    }

    /// Sets a property.
    pub fn with(mut self, name: impl Into<Arc<str>>, value: impl Into<Value>) -> Self {
        let name = name.into();
        let value = value.into();
        match self.properties.iter_mut().find(|(own, _)| *own == name) {
            Some((_, own)) => *own = value,
            None => self.properties.push((name, value)),
        }
        self
    }

    /// The feature's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The geometry, as WKB.
    pub fn wkb(&self) -> Option<&[u8]> {
        match &self.shape {
            Shape::None => None,
            Shape::Point(bytes) => Some(bytes),
            Shape::Other(bytes) => Some(bytes),
        }
    }

    /// The event time, in microseconds since 1970.
    pub fn time(&self) -> Option<i64> {
        self.time
    }

    /// The visibility label.
    pub fn visibility(&self) -> Option<&str> {
        self.visibility.as_deref()
    }

    /// The value of a property; NULL if it has none of that name.
    pub fn get(&self, name: &str) -> &Value {
        self.properties.iter().find(|(own, _)| **own == *name).map_or(&Value::Null, |(_, value)| value)
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let of = |bytes| wkb::as_point(bytes).map(Bounds::at).or_else(|| wkb::bounds(bytes).ok());
        self.wkb().and_then(of).unwrap_or_default()
    }
}

/// One change in a stream. Times are microseconds since 1970.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// This is now the state of its id.
    Upsert(Feature),
    /// The feature of this id is gone, as of a time if one is given.
    Delete(Arc<str>, Option<i64>),
    /// All features are gone; with a time, all that are not newer.
    Clear(Option<i64>),
}
