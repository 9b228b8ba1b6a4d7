//! The spatial part of the query builder.

mod frame;
mod matching;
mod time;
mod values;

use kelir_core::{Error, Expr, Result};

pub use self::frame::SpatialFrame;
pub use self::matching::Match;
pub use self::time::Time;
pub use self::values::{Geo, GeometryTables, geometry};
use crate::functions::{Role, SpatialAggregate, SpatialFunction, find, overloads};

mod sealed {
    /// Keeps other crates from implementing an extension trait, so that it can gain methods.
    pub trait Sealed {}

    impl Sealed for kelir_core::Context {}
    impl Sealed for kelir_core::Frame {}
}

/// A call of any spatial function or aggregate, by its name in SQL: `st("ST_Area", [col("geom")])`.
pub fn st(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let arguments: Vec<Expr> = arguments.into_iter().collect();
    if let Some(aggregate) = SpatialAggregate::all()
        .into_iter()
        .find(|it| arguments.len() == 1 && it.title.eq_ignore_ascii_case(name))
    {
        return Ok(kelir_core::plugin::logical::AggregateUDF::from(aggregate).call(arguments));
    }
    let function =
        overloads(name).next().ok_or_else(|| Error::Query(format!("there is no spatial function {name}")))?;
    Ok(SpatialFunction::unbound(function).call(arguments))
}

fn call(role: Role, arguments: Vec<Expr>) -> Result<Expr> {
    Ok(SpatialFunction::unbound(find(role)?).call(arguments))
}
