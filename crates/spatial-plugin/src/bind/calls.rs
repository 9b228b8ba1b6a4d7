//! Checking a call of a spatial function, and giving it all its arguments.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::logical::{Expr, ExprSchemable, lit};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::{wkb, wkt};
use kelir_geometry::ops::Transformer;
use kelir_geometry::{Crs, GeometryType, Metric};

use super::{Bound, Typed, common_type};
use crate::functions::{CrsRule, Function, Kind, OnGeography, Role, SpatialFunction, bound_call, overloads};

/// Hardly anyone means a distance of more degrees than this.
const SUSPICIOUS_DEGREES: f64 = 10.0;

/// The value of an expression that is a literal, perhaps cast or negated, or the SRID of a column.
fn constant(expr: &Expr) -> Option<ScalarValue> {
    match expr {
        Expr::Literal(value, _) => Some(value.clone()),
        Expr::Alias(alias) => constant(&alias.expr),
        Expr::Cast(cast) => constant(&cast.expr)?.cast_to(cast.field.data_type()).ok(),
        Expr::Negative(operand) => constant(operand)?.arithmetic_negate().ok(),
        call => bound_call(call)
            .filter(|(function, _)| function.name == "ST_SRID")
            .and_then(|(_, arguments)| constant(&arguments[1])),
    }
}

pub(crate) fn number(expr: &Expr) -> Option<f64> {
    match constant(expr).filter(|value| value.data_type().is_numeric())?.cast_to(&DataType::Float64) {
        Ok(ScalarValue::Float64(value)) => value,
        _ => None,
    }
}

pub(super) fn not_for_geography(name: &str) -> Error {
    Error::Query(format!(
        "{name} works in the plane, and does not take geography: cast its argument ::geometry"
    ))
}

/// The CRS that a constant's EWKT, EWKB or GeoJSON names.
fn embedded_crs(expr: &Expr) -> Option<Crs> {
    match constant(expr)? {
        ScalarValue::Binary(bytes) | ScalarValue::BinaryView(bytes) | ScalarValue::LargeBinary(bytes) => {
            Crs::from_srid(wkb::check(&bytes?).ok()?.srid?)
        }
        text => {
            let text = text.try_as_str()??.trim();
            wkt::recognize(text.as_bytes())
                .flatten()
                .and_then(Crs::from_srid)
                .or_else(|| Crs::of_geojson(text))
        }
    }
}

pub(super) struct Calls<'a> {
    pub schema: &'a DFSchema,
    pub warn: &'a dyn Fn(&str),
}

impl Calls<'_> {
    /// Turns text or bytes into geometry in place, and returns its type.
    pub fn make_geometry(&self, expr: &mut Expr, typed: Typed) -> Result<Typed> {
        let data_type = expr.get_type(self.schema)?;
        if !Kind::Geometry.accepts(&data_type) {
            return Err(Error::Query(format!(
                "{} is {data_type}, where geometry is needed",
                expr.human_display()
            )));
        }
        if typed.is_some() || data_type.is_null() {
            if data_type != DataType::BinaryView {
                *expr = expr.clone().cast_to(&DataType::BinaryView, self.schema)?;
            }
            return Ok(typed.or(Some(GeometryType::default())));
        }
        let reader =
            named(if Kind::Text.accepts(&data_type) { "ST_GeomFromText" } else { "ST_GeomFromWKB" })?;
        let typed;
        (*expr, typed) = self.complete(reader, vec![(expr.clone(), None)])?;
        Ok(typed)
    }

    pub fn cast(&self, (mut operand, typed): Bound, target: GeometryType) -> Result<Bound> {
        let mut own = self.make_geometry(&mut operand, typed)?.unwrap_or_default();
        if target.is_geography {
            require_lon_lat(&own, "::geography")?;
            own.crs = own.crs.or(target.crs);
        } else {
            own = common_type([&Some(own), &Some(target.clone())], "a cast")?.unwrap_or_default();
        }
        own.is_geography = target.is_geography;
        Ok((operand, Some(own)))
    }

    pub fn function(&self, called: &SpatialFunction, mut arguments: Vec<Bound>) -> Result<Bound> {
        let is_geography =
            arguments.iter().any(|(_, typed)| typed.as_ref().is_some_and(|typed| typed.is_geography));
        // PostGIS's last argument `use_spheroid` chooses between two of our functions.
        let takes_spheroid = is_geography
            && matches!(
                called.function.role,
                Role::Distance(Metric::Planar) | Role::WithinDistance(Metric::Planar)
            );
        let use_spheroid = arguments
            .last()
            .filter(|_| takes_spheroid)
            .and_then(|(last, _)| constant(last))
            .filter(|it| it.data_type() == DataType::Boolean);
        arguments.truncate(arguments.len() - usize::from(use_spheroid.is_some()));

        let given = arguments
            .iter()
            .map(|(argument, _)| argument.get_type(self.schema))
            .collect::<Result<Vec<_>, _>>()?;
        let function = called.resolve(&given)?;
        let function = match function.on_geography {
            OnGeography::Becomes(name) if use_spheroid == Some(false.into()) => {
                named(&name.replace("Spheroid", "Sphere"))?
            }
            OnGeography::Becomes(name) if is_geography => named(name)?,
            OnGeography::Refused if is_geography => return Err(not_for_geography(function.name)),
            _ => function,
        };
        self.complete(function, arguments)
    }

    fn complete(&self, function: &'static Function, written: Vec<Bound>) -> Result<Bound> {
        let (mut written, mut arguments) = (written.into_iter(), Vec::new());
        let (mut input, mut declared): (Typed, Option<Option<Crs>>) = (None, None);
        for parameter in function.parameters {
            let wrong =
                |problem: String| Error::Query(format!("{}: {} {problem}", function.name, parameter.name));
            let (mut argument, typed) = match parameter.kind {
                Kind::SridOfInput => {
                    (lit(input.as_ref().and_then(|input| input.crs.as_ref()?.srid()).unwrap_or(0)), None)
                }
                kind => match written.next() {
                    Some(argument) => argument,
                    None => (lit(ScalarValue::Float64(parameter.default).cast_to(&kind.data_type())?), None),
                },
            };
            match (parameter.kind, number(&argument)) {
                (Kind::Geometry, _) => {
                    input = common_type([&input, &self.make_geometry(&mut argument, typed)?], function.name)?
                }
                (Kind::Srid, given) => {
                    let name = constant(&argument).and_then(|value| Crs::parse(value.try_as_str()??).srid());
                    let srid = given
                        .map(|srid| srid as i32)
                        .or(name)
                        .ok_or_else(|| wrong("must be a constant such as 4326 or 'EPSG:4326'".into()))?;
                    (argument, declared) = (lit(srid), Some(Crs::from_srid(srid)));
                }
                (Kind::Count, Some(count @ 1.0..)) => argument = lit(count as i32),
                (Kind::Count, _) => {
                    return Err(wrong(format!(
                        "must be a constant of at least 1, but is {}",
                        argument.human_display()
                    )));
                }
                (Kind::Distance, Some(distance)) if distance < 0.0 => {
                    return Err(wrong(format!("must be zero or more, but is {distance}")));
                }
                _ => {}
            }
            arguments.push(argument);
        }
        let input = input.unwrap_or_default();
        self.check(function, &mut arguments, &input)?;
        let mut result = input;
        match (declared, function.crs) {
            (Some(Some(crs)), _) => result.crs = Some(crs),
            (_, CrsRule::Embedded) => result.crs = embedded_crs(&arguments[0]),
            (_, CrsRule::LonLat) => result.crs = embedded_crs(&arguments[0]).or(Some(Crs::LON_LAT)),
            (Some(None), CrsRule::Inherited) => result.crs = None,
            (None, CrsRule::Inherited) => {}
        }
        // The CRS is part of the type, so there is nothing left for ST_SetSRID to do.
        let call = if function.name == "ST_SetSRID" {
            arguments.swap_remove(0)
        } else {
            SpatialFunction::bound(function, arguments)
        };
        Ok((call, (function.returns == Kind::Geometry).then_some(result)))
    }

    /// What some functions ask of the CRS of their input.
    fn check(&self, function: &Function, arguments: &mut [Expr], input: &GeometryType) -> Result<()> {
        match (function.role, function.name) {
            _ if function.on_geography == OnGeography::Native => require_lon_lat(input, function.name)?,
            (Role::Nearest, name) => {
                let on_sphere = constant(&arguments[3]).zip(number(&arguments[4]));
                let (on_sphere, limit) = on_sphere.ok_or_else(|| {
                    Error::Query(format!("{name}: on_sphere and max_distance must be constants"))
                })?;
                let on_sphere = input.is_geography || on_sphere == true.into();
                on_sphere.then(|| require_lon_lat(input, "ST_KNN on the sphere")).transpose()?;
                (arguments[3], arguments[4]) = (lit(on_sphere), lit(limit));
            }
            (Role::WithinDistance(_), name) => {
                self.warn_of_metres(name, &arguments[2], input, "use ST_DWithinSphere(a, b, metres)")
            }
            (_, name @ "ST_Buffer") => {
                self.warn_of_metres(name, &arguments[1], input, "ST_Transform it to a CRS in metres first")
            }
            (_, "ST_Transform") => {
                let (from, to) = (
                    input.crs.as_ref().and_then(Crs::srid),
                    number(&arguments[1]).unwrap_or_default() as i32,
                );
                let from = from.ok_or_else(|| {
                    Error::Query(
                        "ST_Transform does not know the EPSG code of its input: declare it with ST_SetSRID"
                            .into(),
                    )
                })?;
                Transformer::new(from, to).map_err(|error| Error::Query(format!("ST_Transform: {error}")))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn warn_of_metres(&self, name: &str, distance: &Expr, input: &GeometryType, advice: &str) {
        let in_degrees = input.crs.as_ref().and_then(Crs::is_lon_lat) == Some(true);
        if let Some(distance) =
            number(distance).filter(|distance| in_degrees && *distance > SUSPICIOUS_DEGREES)
        {
            (self.warn)(&format!(
                "{name} takes {distance} as degrees, because its input is longitude and latitude; for metres, {advice}"
            ));
        }
    }

    /// Checks the arguments of DBSCAN, and returns its metric.
    pub fn dbscan(&self, metric: Metric, arguments: &mut [Expr], typed: Typed) -> Result<Metric> {
        let [geometry, eps, min_points] = arguments else {
            return Err(Error::Query("write ST_ClusterDBSCAN(geom, eps, minpoints) OVER ()".into()));
        };
        let input = self.make_geometry(geometry, typed)?.unwrap_or_default();
        let not_negative = |name: &str, argument: &Expr| {
            let wrong = || {
                Error::Query(format!(
                    "ST_ClusterDBSCAN: {name} must be a constant of zero or more, but is {}",
                    argument.human_display()
                ))
            };
            number(argument).filter(|value| *value >= 0.0).ok_or_else(wrong)
        };
        (*eps, *min_points) =
            (lit(not_negative("eps", eps)?), lit(not_negative("minpoints", min_points)? as i32));
        let metric = if input.is_geography && metric == Metric::Planar { Metric::Spheroid } else { metric };
        match metric {
            Metric::Planar => {
                self.warn_of_metres("ST_ClusterDBSCAN", eps, &input, "cast the geometry ::geography")
            }
            _ => require_lon_lat(&input, "ST_ClusterDBSCAN in metres")?,
        }
        Ok(metric)
    }
}

fn named(name: &str) -> Result<&'static Function> {
    overloads(name).next().ok_or_else(|| Error::internal(format!("{name} is not declared")))
}

fn require_lon_lat(input: &GeometryType, user: &str) -> Result<()> {
    match &input.crs {
        Some(crs) if crs.is_lon_lat() == Some(false) => Err(Error::Query(format!(
            "{user} needs longitude and latitude, but its input is in {crs}: use ST_Transform(geom, 4326)"
        ))),
        _ => Ok(()),
    }
}
