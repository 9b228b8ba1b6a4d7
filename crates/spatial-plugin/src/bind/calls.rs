//! Checking a call of a spatial function, and giving it all its arguments.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::logical::{Expr, ExprSchemable, lit};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType, Metric, Transformer};

use super::contents::{Contents, common_type};
use super::{Bound, readers};
use crate::functions::{ANY_SRID, Function, Kind, OnGeography, Role, SpatialFunction, bound_call, overloads};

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

/// The value of a numeric constant of any type, which may be cast or negated. `None` for NULL.
pub fn constant_number(expr: &Expr) -> Option<f64> {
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

pub(super) struct Calls<'a> {
    pub schema: &'a DFSchema,
    pub warn: &'a dyn Fn(&str),
}

impl Calls<'_> {
    /// Turns text or bytes into geometry in place, and returns its type.
    pub fn make_geometry(&self, expr: &mut Expr, contents: &Contents) -> Result<GeometryType> {
        let data_type = expr.get_type(self.schema)?;
        if !Kind::Geometry.accepts(&data_type) {
            return Err(Error::Query(format!(
                "{} is {data_type}, where geometry is needed",
                expr.human_display()
            )));
        }
        if contents.geometry().is_some() || data_type.is_null() {
            if data_type != DataType::BinaryView {
                *expr = expr.clone().cast_to(&DataType::BinaryView, self.schema)?;
            }
            return Ok(contents.geometry().cloned().unwrap_or_default());
        }
        let reader =
            named(if Kind::Text.accepts(&data_type) { "ST_GeomFromText" } else { "ST_GeomFromWKB" })?;
        let (call, read) = self.complete(reader, vec![(expr.clone(), contents.clone())])?;
        *expr = call;
        let mut geometry = read.geometry().cloned().unwrap_or_default();
        geometry.is_geography = is_geography(contents);
        Ok(geometry)
    }

    pub fn cast(&self, (mut operand, contents): Bound, mut target: GeometryType) -> Result<Bound> {
        let mut own = self.make_geometry(&mut operand, &contents)?;
        if target.is_geography {
            require_lon_lat(&own, "::geography")?;
            require_lon_lat(&target, "::geography")?;
            target.crs = target.crs.or_else(|| own.crs.clone()).or(Some(Crs::LON_LAT));
        }
        if readers::accept_crs(&mut operand, target.crs.as_ref()) {
            own.crs = None;
        }
        target.crs = common_type([&own, &target], "a cast")?.and_then(|common| common.crs);
        Ok((operand, Contents::Geometry(target)))
    }

    pub fn function(&self, called: &SpatialFunction, mut arguments: Vec<Bound>) -> Result<Bound> {
        let is_geography = !readers::is_reader(called.function)
            && arguments.iter().any(|(_, contents)| is_geography(contents));
        // PostGIS's last argument `use_spheroid` chooses between two of our functions.
        let takes_spheroid = is_geography
            && matches!(
                called.function.role,
                Role::Distance(Metric::Planar) | Role::WithinDistance(Metric::Planar)
            );
        let use_spheroid = match arguments.last() {
            Some((last, _)) if takes_spheroid => {
                constant(last).filter(|it| it.data_type() == DataType::Boolean)
            }
            _ => None,
        };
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
        // Only what intersects can cover, and an index can find that.
        if matches!(function.name, "ST_Covers(geography)" | "ST_CoveredBy(geography)")
            && !arguments.iter().any(|(argument, _)| argument.is_volatile())
        {
            let (covers, _) = self.complete(function, arguments.clone())?;
            let (intersects, _) = self.complete(named("ST_Intersects(geography)")?, arguments)?;
            return Ok((intersects.and(covers), Contents::Plain));
        }
        self.complete(function, arguments)
    }

    fn complete(&self, function: &'static Function, written: Vec<Bound>) -> Result<Bound> {
        let first_crs = written.first().and_then(|(_, contents)| contents.types().first()?.crs.clone());
        let mut written = written.into_iter();
        let mut arguments = Vec::new();
        let mut input = GeometryType::default();
        let mut declared: Option<Option<Crs>> = None;
        for parameter in function.parameters {
            let wrong =
                |problem: String| Error::Query(format!("{}: {} {problem}", function.name, parameter.name));
            let (mut argument, contents) = match parameter.kind {
                Kind::SridOfInput => {
                    (lit(input.crs.as_ref().and_then(Crs::srid).unwrap_or(0)), Contents::Plain)
                }
                Kind::CrsOfInput => {
                    (lit(input.crs.as_ref().map(Crs::definition).unwrap_or_default()), Contents::Plain)
                }
                kind => match written.next() {
                    Some(argument) => argument,
                    None => (
                        lit(ScalarValue::Float64(parameter.default).cast_to(&kind.data_type())?),
                        Contents::Plain,
                    ),
                },
            };
            match (parameter.kind, constant_number(&argument)) {
                (Kind::Geometry, _) => {
                    let own = self.make_geometry(&mut argument, &contents)?;
                    input = common_type([&input, &own], function.name)?.unwrap_or_default();
                }
                (Kind::Srid, given) => {
                    let name = constant(&argument).and_then(|value| Crs::parse(value.try_as_str()??).srid());
                    let srid = given
                        .map(|srid| srid as i32)
                        .or(name)
                        .ok_or_else(|| wrong("must be a constant such as 4326 or 'EPSG:4326'".into()))?;
                    argument = lit(srid);
                    declared = Some(Crs::from_srid(srid));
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
        self.check(function, &mut arguments, &input)?;
        let drops_crs = function.returns != Kind::Geometry && readers::ignores_crs(function);
        for (argument, parameter) in arguments.iter_mut().zip(function.parameters) {
            if parameter.kind != Kind::Geometry {
                continue;
            }
            if drops_crs || function.name == "ST_SetSRID" {
                readers::accept(argument, ANY_SRID);
            } else {
                readers::accept_crs(argument, input.crs.as_ref());
            }
        }
        let mut result = input;
        if readers::is_reader(function) {
            result.crs = readers::bind(function, &mut arguments, declared.flatten(), first_crs);
        } else if let Some(crs) = declared {
            result.crs = crs;
            if result.is_geography {
                require_lon_lat(&result, "geography")?;
                result.crs.get_or_insert(Crs::LON_LAT);
            }
        }
        // The CRS is part of the type, so there is nothing left for ST_SetSRID to do.
        let call = if function.name == "ST_SetSRID" {
            arguments.swap_remove(0)
        } else {
            SpatialFunction::bound(function, arguments)
        };
        Ok((
            call,
            if function.returns == Kind::Geometry { Contents::Geometry(result) } else { Contents::Plain },
        ))
    }

    /// What some functions ask of the CRS of their input.
    fn check(&self, function: &Function, arguments: &mut [Expr], input: &GeometryType) -> Result<()> {
        match (function.role, function.name) {
            // What meets on one ellipsoid meets on every other.
            (_, name @ ("ST_Intersects(geography)" | "ST_Covers(geography)" | "ST_CoveredBy(geography)")) => {
                require_lon_lat(input, name)?
            }
            _ if function.on_geography == OnGeography::Native => require_metres(input, function.name)?,
            (Role::Nearest, name) => {
                let on_sphere = constant(&arguments[3]).zip(constant_number(&arguments[4]));
                let (on_sphere, limit) = on_sphere.ok_or_else(|| {
                    Error::Query(format!("{name}: on_sphere and max_distance must be constants"))
                })?;
                let on_sphere = input.is_geography || on_sphere == true.into();
                if on_sphere {
                    require_lon_lat(input, "ST_KNN on the sphere")?;
                }
                if on_sphere && limit.is_finite() {
                    require_metres(input, "ST_KNN with a max_distance")?;
                }
                arguments[3] = lit(on_sphere);
                arguments[4] = lit(limit);
            }
            (Role::WithinDistance(_), name) => {
                self.warn_of_metres(name, &arguments[2], input, "use ST_DWithinSphere(a, b, metres)")
            }
            (_, name @ "ST_Buffer") => {
                self.warn_of_metres(name, &arguments[1], input, "ST_Transform it to a CRS in metres first")
            }
            (_, "ST_Transform") => {
                let from = input.crs.as_ref().ok_or_else(|| {
                    Error::Query(
                        "ST_Transform does not know the CRS of its input: declare it with ST_SetSRID".into(),
                    )
                })?;
                let to = Crs::Srid(constant_number(&arguments[1]).unwrap_or_default() as i32);
                Transformer::new(from, &to)
                    .map_err(|error| Error::Query(format!("ST_Transform: {error}")))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn warn_of_metres(&self, name: &str, distance: &Expr, input: &GeometryType, advice: &str) {
        let in_degrees = input.crs.as_ref().and_then(Crs::is_lon_lat) == Some(true);
        if let Some(distance) =
            constant_number(distance).filter(|distance| in_degrees && *distance > SUSPICIOUS_DEGREES)
        {
            (self.warn)(&format!(
                "{name} takes {distance} as degrees, because its input is longitude and latitude; for metres, {advice}"
            ));
        }
    }

    /// Checks the arguments of DBSCAN, and returns its metric.
    pub fn dbscan(&self, metric: Metric, arguments: &mut [Expr], contents: &Contents) -> Result<Metric> {
        let [geometry, eps, min_points] = arguments else {
            return Err(Error::Query("write ST_ClusterDBSCAN(geom, eps, minpoints) OVER ()".into()));
        };
        let input = self.make_geometry(geometry, contents)?;
        let not_negative = |name: &str, argument: &Expr| {
            let wrong = || {
                Error::Query(format!(
                    "ST_ClusterDBSCAN: {name} must be a constant of zero or more, but is {}",
                    argument.human_display()
                ))
            };
            constant_number(argument).filter(|value| *value >= 0.0).ok_or_else(wrong)
        };
        *eps = lit(not_negative("eps", eps)?);
        *min_points = lit(not_negative("minpoints", min_points)? as i32);
        let metric = if input.is_geography && metric == Metric::Planar { Metric::Spheroid } else { metric };
        match metric {
            Metric::Planar => {
                self.warn_of_metres("ST_ClusterDBSCAN", eps, &input, "cast the geometry ::geography")
            }
            _ => require_metres(&input, "ST_ClusterDBSCAN in metres")?,
        }
        Ok(metric)
    }
}

fn named(name: &str) -> Result<&'static Function> {
    overloads(name).next().ok_or_else(|| Error::internal(format!("{name} is not declared")))
}

fn is_geography(contents: &Contents) -> bool {
    contents.types().iter().any(|geometry| geometry.is_geography)
}

/// PostGIS measures on the ellipsoid of the CRS, or on a sphere of its mean radius.
fn require_metres(input: &GeometryType, user: &str) -> Result<()> {
    require_lon_lat(input, user)?;
    if let Some(crs) = &input.crs
        && let Some(ellipsoid) = crs.other_ellipsoid()
    {
        return Err(Error::Query(format!(
            "{user}: Kelir measures metres only on the ellipsoids WGS 84 and GRS 80, but {crs} is on {ellipsoid}: \
             convert it with ST_Transform(geom::geometry, 4326)"
        )));
    }
    Ok(())
}

fn require_lon_lat(input: &GeometryType, user: &str) -> Result<()> {
    match &input.crs {
        Some(crs) if crs.is_lon_lat() == Some(false) => Err(Error::Query(format!(
            "{user} needs longitude and latitude, but its input is in {crs}: use ST_Transform(geom, 4326)"
        ))),
        _ => Ok(()),
    }
}
