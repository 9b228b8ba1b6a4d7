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
use crate::functions::{Form, Function, Role, SpatialAggregate, SpatialFunction, find, overloads};

mod sealed {
    /// Keeps other crates from implementing an extension trait, so that it can gain methods.
    pub trait Sealed {}

    impl Sealed for kelir_core::Context {}
    impl Sealed for kelir_core::Frame {}
}

/// A call of any spatial function or aggregate, by its name in SQL: `st("ST_Area", [col("geom")])`.
pub fn st(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let arguments: Vec<Expr> = arguments.into_iter().collect();
    let of_form = |form: Form| overloads(name).filter(move |function| function.form() == form);
    let takes_all = |function: &&Function| function.takes(arguments.len());
    // The arguments have no types yet, so their number tells an aggregate from a scalar function.
    if let Some(aggregate) = of_form(Form::Aggregate).find(takes_all)
        && (arguments.len() == 1 || of_form(Form::Scalar).find(takes_all).is_none())
    {
        return Ok(SpatialAggregate::udf(aggregate).call(arguments));
    }
    let function = of_form(Form::Scalar)
        .next()
        .ok_or_else(|| Error::Query(format!("there is no spatial function {name}")))?;
    Ok(SpatialFunction::unbound(function).call(arguments))
}

fn call(role: Role, arguments: Vec<Expr>) -> Result<Expr> {
    Ok(SpatialFunction::unbound(find(role)?).call(arguments))
}
