//! Kelir runs one spatial query over files and PostGIS, and picks the platform for each operator.
//!
//! ```
//! use kelir::geo::{point, polygon};
//! use kelir::prelude::*;
//!
//! let kelir = kelir::context();
//! let square = polygon![(x: 0., y: 0.), (x: 4., y: 0.), (x: 4., y: 4.), (x: 0., y: 4.)];
//! let parks = kelir.geometries("parks", [square], None)?;
//! let trees = kelir.geometries("trees", [point!(x: 1., y: 1.), point!(x: 9., y: 9.)], None)?;
//!
//! let pairs = parks.spatial_join(trees, Predicate::Contains)?;
//! assert_eq!(pairs.count().wait()?, 1); // or `.await` in async code
//! # Ok::<(), kelir::Error>(())
//! ```
//!
//! To add an operator, a platform or a source, see [`plugin`]. To run the spatial operators on a platform
//! of your own, see [`spatial`].
//!
//! Later releases keep what these pages show. An enum or struct marked `non_exhaustive` may gain variants
//! or fields, a trait that plugins implement may gain methods that have a default, and the wording of an
//! error or a plan may change.

mod calibrate;
#[cfg(feature = "cluster")]
pub mod cluster;
mod known_plugins;
pub mod spatial;

pub use self::calibrate::Calibration;
pub use self::known_plugins::KnownPlugins;
pub use futures;
pub use kelir_core::{
    Advice, CancelledStage, Context, Error, ErrorKind, Explanation, Expr, Frame, JoinType, OperatorReport,
    Parameter, PlatformId, Position, Profile, Progress, Rejected, Result, RowFn, Rows, ScriptRunner,
    ScriptStatement, SortExpr, TransferReport, Value, Wait, aggregates, arrow, closure, col, functions, lit,
    plugin, sqlstate,
};
pub use kelir_formats::{
    BadGeometry, CellFormatter, DateOrder, DecimalMark, Draft, Files, Format, ParquetWriter, Partitioning,
    ReadFiles, ReadOptions, WebGeometry, WriteFiles, WriteOptions, is_decoder_panic,
};
pub use kelir_platform_datafusion::DataFusion;
pub use kelir_platform_local::{Local, Pipeline};
pub use kelir_platform_postgis::{PostGis, PostGisOptions, WriteMode};
pub use kelir_spatial_plugin::{
    Crs, Geo, GeometryTables, GeometryType, Hints, IndexMode, Match, Metric, Partitioner, Predicate, Spatial,
    SpatialFrame, Time, function_reference, geo, geometry, st,
};

pub use kelir_stream as stream;

/// The traits and names that most programs need.
pub mod prelude {
    pub use crate::{
        Context, DataFusion, Frame, GeometryTables, JoinType, Local, Match, Metric, PostGis, Predicate,
        ReadFiles, Spatial, SpatialFrame, Time, Wait, WriteFiles, col, geometry, lit, st,
    };
}

/// A context with the local and DataFusion platforms, files in SQL and the spatial plugin. Add a server with
/// `.with_plugin(PostGis::connect(url).await?)`.
pub fn context() -> Context {
    Context::new()
        .with_plugin(KnownPlugins)
        .with_plugin(Files)
        .with_plugin(Local::default())
        .with_plugin(DataFusion::default())
        .with_plugin(Spatial::default())
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/builder.md")]
struct BuilderGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
struct FilesGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/streams.md")]
struct StreamsGuide;
