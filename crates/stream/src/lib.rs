//! Live layers and continuous queries for Kelir.
//!
//! - A [`LiveLayer`] holds the latest state of each [`Feature`], and is a table like any other.
//! - A [`Continuous`] query turns a stream of features into results, in event time.
//! - A [`Replay`] makes a stream of any table. With the `kafka` feature, so does a `Topic`.

mod columns;
mod feature;
mod geojson;
#[cfg(feature = "kafka")]
mod kafka;
mod layer;
mod query;
mod replay;
mod rows;
mod sink;
mod units;
mod visibility;

pub use kelir_geometry::{Bounds, Xy};

pub use self::columns::{Columns, Kind};
pub use self::feature::{Feature, Message, Value};
#[cfg(feature = "kafka")]
pub use self::kafka::{Schemas, Topic, Worker};
pub use self::layer::{Change, LayerOptions, LiveLayer, SpatialIndex};
pub use self::query::{Continuous, Counts, InProcess, Zones};
pub use self::replay::Replay;
pub use self::sink::{Sink, TextSink};
pub use self::units::{parse_duration, parse_metres};
pub use self::visibility::Authorizations;

fn data_error(error: kelir_geometry::GeometryError) -> kelir_core::Error {
    kelir_core::Error::Data(error.to_string())
}
