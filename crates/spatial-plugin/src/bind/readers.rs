//! The CRS of geometry that is read from text or bytes, in which each value can name its own.
//!
//! A column has one CRS, which planning must know. So the last argument of a bound reader, such as
//! `ST_GeomFromText`, is the SRID that was assumed, and a value that names another fails the query.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::{Expr, lit};
use kelir_geometry::Crs;
use kelir_geometry::encoding::{gml, wkb, wkt};

use super::constant_number;
use crate::functions::{ANY_SRID, CrsRule, Function, Kind, OnGeography, SpatialFunction, bound_call};

pub(super) fn is_reader(function: &Function) -> bool {
    matches!(function.crs, CrsRule::LonLat | CrsRule::Embedded)
}

/// Whether the function takes one geometry, and computes the same in every CRS.
pub(super) fn ignores_crs(function: &Function) -> bool {
    let [first, others @ ..] = function.parameters else {
        return false;
    };
    // A bound transformation has its two systems as plain arguments.
    first.kind == Kind::Geometry
        && !function.name.starts_with("ST_Transform")
        && function.crs == CrsRule::Inherited
        && function.on_geography != OnGeography::Native
        && !others.iter().any(|other| {
            other.kind.holds_geometry()
                || matches!(other.kind, Kind::Srid | Kind::SridOfInput | Kind::CrsOfInput)
        })
}

/// The CRS of a value that names none.
fn default_crs(reader: &Function) -> Option<Crs> {
    (reader.crs == CrsRule::LonLat).then_some(Crs::LON_LAT)
}

fn srid_of(crs: Option<&Crs>) -> i32 {
    crs.and_then(Crs::srid).unwrap_or(0)
}

/// The CRS that EWKT, EWKB, GeoJSON or GML names.
fn embedded_crs(value: ScalarValue) -> Option<Crs> {
    match value {
        ScalarValue::Binary(bytes)
        | ScalarValue::BinaryView(bytes)
        | ScalarValue::LargeBinary(bytes)
        | ScalarValue::FixedSizeBinary(_, bytes) => Crs::from_srid(wkb::read(&bytes?).ok()?.1?),
        text => {
            let text = text.try_as_str()??.trim();
            if text.starts_with('<') {
                return gml::read(text).ok()?.1;
            }
            wkt::recognize(text.as_bytes())
                .flatten()
                .and_then(Crs::from_srid)
                .or_else(|| Crs::of_geojson(text))
        }
    }
}

/// The CRS that a call such as `ST_AsEWKT` writes into each value.
fn written_crs(input: &Expr) -> Option<Crs> {
    let (writer, arguments) = bound_call(input)?;
    if writer.returns.holds_geometry() || writer.parameters.last()?.kind != Kind::SridOfInput {
        return None;
    }
    Crs::from_srid(constant_number(arguments.last()?)? as i32)
}

/// Returns the CRS of a reader's result, and sets the SRID that it accepts.
///
/// `declared` is by the call's own argument `srid`, which overrides the values as it does in PostGIS.
/// `of_input` is that of the geometry from which the bytes were made.
pub(super) fn bind(
    reader: &Function,
    arguments: &mut [Expr],
    declared: Option<Crs>,
    of_input: Option<Crs>,
) -> Option<Crs> {
    let [input, .., accepted] = arguments else {
        return None;
    };
    *accepted = lit(ANY_SRID);
    if declared.is_some() {
        return declared;
    }
    if let Some(value) = fold_constant(input) {
        return embedded_crs(value).or(of_input).or_else(|| default_crs(reader));
    }
    let crs = written_crs(input).or(of_input).or_else(|| default_crs(reader));
    *accepted = lit(srid_of(crs.as_ref()));
    crs
}

/// If `geometry` comes from a reader or a server's function whose CRS nothing has settled yet, makes that accept
/// `srid`. Returns whether it did.
pub(super) fn accept(geometry: &mut Expr, srid: i32) -> bool {
    match geometry {
        Expr::Alias(alias) => accept(&mut alias.expr, srid),
        Expr::ScalarFunction(call) => {
            #[cfg(feature = "postgis")]
            if super::routines::accept(call, srid) {
                return true;
            }
            let function = SpatialFunction::of(&call.func).map(|called| called.function);
            match (function, &mut call.args[..]) {
                (Some(reader), [_, .., accepted]) if is_reader(reader) => {
                    let is_unsettled = *accepted == lit(srid_of(default_crs(reader).as_ref()));
                    if is_unsettled {
                        *accepted = lit(srid);
                    }
                    is_unsettled
                }
                (Some(function), [input, ..]) if ignores_crs(function) => accept(input, srid),
                _ => false,
            }
        }
        _ => false,
    }
}

/// [`accept`] for the SRID of `crs`, if it has one.
pub(super) fn accept_crs(geometry: &mut Expr, crs: Option<&Crs>) -> bool {
    crs.and_then(Crs::srid).is_some_and(|srid| accept(geometry, srid))
}
