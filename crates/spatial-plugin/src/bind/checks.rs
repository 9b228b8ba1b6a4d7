//! What some functions ask of their constants and of the CRS of their input.

use kelir_core::plugin::logical::{Expr, lit};
use kelir_core::{Error, Result};
use kelir_geometry::{Crs, GeometryType, Metric};

use super::calls::{Calls, constant, constant_number, read_quoted};
use super::contents::Contents;
use super::range::remove_coercion;
use crate::functions::{Function, Kind, OnGeography, Role};

/// Hardly anyone means a distance of more degrees than this.
const SUSPICIOUS_DEGREES: f64 = 10.0;

impl Calls<'_> {
    pub fn check(&self, function: &Function, arguments: &mut [Expr], input: &GeometryType) -> Result<()> {
        match (function.role, function.name) {
            // What meets on one ellipsoid meets on every other.
            (_, name @ ("ST_Intersects(geography)" | "ST_Covers(geography)" | "ST_CoveredBy(geography)")) => {
                require_lon_lat(input, name)?
            }
            _ if function.on_geography == OnGeography::Native => require_metres(input, function.name)?,
            (_, name @ ("h3_latlng_to_cell" | "h3_polygon_to_cells")) => require_lon_lat(input, name)?,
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
            _ => {}
        }
        Ok(())
    }

    pub fn warn_of_metres(&self, name: &str, distance: &Expr, input: &GeometryType, advice: &str) {
        let in_degrees = input.crs.as_ref().and_then(Crs::is_lon_lat) == Some(true);
        if let Some(distance) =
            constant_number(distance).filter(|distance| in_degrees && *distance > SUSPICIOUS_DEGREES)
        {
            self.context.warn(&format!(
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
        read_quoted(eps, Kind::Float);
        read_quoted(min_points, Kind::Integer);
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
            _ => {
                require_metres(&input, "ST_ClusterDBSCAN in metres")?;
                remove_coercion(geometry);
            }
        }
        Ok(metric)
    }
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

pub(super) fn require_lon_lat(input: &GeometryType, user: &str) -> Result<()> {
    match &input.crs {
        Some(crs) if crs.is_lon_lat() == Some(false) => Err(Error::Query(format!(
            "{user} needs longitude and latitude, but its input is in {crs}: use ST_Transform(geom, 4326)"
        ))),
        _ => Ok(()),
    }
}
