//! A CRS as a datum, and a projection between its own coordinates and degrees on that datum.

use proj_core::{CrsDef, DatumToWgs84, SelectionOptions, Transform};
use proj4rs::Proj;

use super::catalog::{self, Entry};
use super::datum::{Datum, registered, unprojected};
use super::proj_string::ProjString;
use super::{Crs, nzmg, web_mercator, wkt};
use crate::Xy;

pub(super) struct System {
    pub datum: Datum,
    projection: Projection,
}

enum Projection {
    /// Longitude and latitude, in a unit of so many degrees.
    Angles(f64),
    Registry {
        forward: Box<Transform>,
        inverse: Box<Transform>,
    },
    Proj4 {
        degrees: Box<Proj>,
        projected: Box<Proj>,
    },
    NewZealandMapGrid,
    WebMercator,
}

/// Why there is no way.
type Attempt<T> = Result<T, String>;

fn text(error: impl ToString) -> String {
    error.to_string()
}

impl System {
    pub fn of(crs: &Crs) -> Attempt<Self> {
        let code = match crs {
            Crs::Srid(code) => *code,
            Crs::Defined(text) if let Some(named) = Crs::named(text) => return Self::of(&named),
            Crs::Defined(text) => {
                return Self::of_text(text).or_else(|cause| match ProjString::parse(text) {
                    Some(parameters) => Self::of_proj_string(&parameters, cause),
                    None => Err(cause),
                });
            }
            Crs::Local { system, .. } => return Self::of(system),
        };
        match registered(code) {
            Some(definition) if code == web_mercator::SRID => {
                Ok(Self { datum: Datum::of_definition(&definition), projection: Projection::WebMercator })
            }
            // The registry has each geographic system in degrees, also those that are in grads.
            Some(definition) if definition.is_projected() || *crs == Crs::LON_LAT => {
                Self::of_definition(&definition)
            }
            known => match (catalog::by_code(code), known) {
                (Some(entry), _) => Self::of_entry(&entry),
                (None, Some(definition)) => Self::of_definition(&definition),
                (None, None) => Err("it is no system of EPSG or Esri in the plane".into()),
            },
        }
    }

    fn of_text(definition: &str) -> Attempt<Self> {
        let parsed = wkt::interpret(definition)?;
        if !parsed.datum().declares_shift() {
            return Self::of_definition(&parsed);
        }
        // Its own shift to WGS 84, such as TOWGS84, counts as a part of the projection.
        let own = proj_wkt::to_wkt2(&parsed).map_err(text)?;
        let options = SelectionOptions::default();
        let inverse = proj_wkt::transform_from_crs_strings_horizontal_with_selection_options(
            &own,
            "EPSG:4326",
            options,
        )
        .map_err(text)?;
        let forward = inverse.inverse().map_err(text)?;
        Ok(Self {
            datum: Datum::of_definition(inverse.target_crs()),
            projection: Projection::Registry { forward: forward.into(), inverse: inverse.into() },
        })
    }

    /// For a PROJ string that `proj-wkt` refuses for this `cause`: it lacks many projections, and sees no grid files.
    fn of_proj_string(parameters: &ProjString, cause: String) -> Attempt<Self> {
        let datum = Datum::of_proj_string(parameters.geographic())?;
        if parameters.is_geographic() && wkt::interpret(&parameters.whole()).is_ok() {
            return Ok(Self { datum, projection: Projection::Angles(1.0) });
        }
        if !parameters.suits_proj4rs() {
            return Err(cause);
        }
        let ellipsoid = datum.geographic.datum().ellipsoid();
        let definition =
            format!("{} +a={} +b={}", parameters.without_datum(), ellipsoid.semi_major_axis(), ellipsoid.b());
        Ok(Self { datum, projection: Self::by_proj4(&definition)? })
    }

    fn of_definition(definition: &CrsDef) -> Attempt<Self> {
        let datum = Datum::of_definition(definition);
        if definition.is_geographic() {
            return Ok(Self { datum, projection: Projection::Angles(1.0) });
        }
        // The library projects only within a datum that it knows, and here only the ellipsoid matters.
        let neutral =
            proj_core::Datum::new(definition.datum().ellipsoid(), DatumToWgs84::Identity).map_err(text)?;
        let definition = definition.clone().with_datum(neutral);
        let forward = Transform::from_crs_defs(&unprojected(&definition), &definition).map_err(text)?;
        let inverse = forward.inverse().map_err(text)?;
        Ok(Self {
            datum,
            projection: Projection::Registry { forward: forward.into(), inverse: inverse.into() },
        })
    }

    fn of_entry(entry: &Entry) -> Attempt<Self> {
        let is_geographic = entry.projection.starts_with("+proj=longlat");
        let datum = Datum::of_code(if is_geographic { entry.code } else { entry.base });
        let datum = datum.ok_or("its datum is not known")?;
        let projection = match entry.projection.split(' ').next() {
            Some("+proj=longlat") => {
                Projection::Angles(wkt::degrees_per_unit(&entry.esri_wkt).unwrap_or(1.0))
            }
            Some("+proj=nzmg") => Projection::NewZealandMapGrid,
            _ => match Self::by_proj4(&entry.projection) {
                Ok(projection) => projection,
                Err(cause) => Self::of_text(&entry.esri_wkt).map_err(|_| cause)?.projection,
            },
        };
        Ok(Self { datum, projection })
    }

    fn by_proj4(definition: &str) -> Attempt<Projection> {
        let ellipsoid = &definition[definition.rfind("+a=").ok_or("it has no ellipsoid")?..];
        let lacking = |error| format!("Kelir lacks its projection, {definition} ({error})");
        Ok(Projection::Proj4 {
            projected: Proj::from_proj_string(definition).map_err(lacking)?.into(),
            degrees: Proj::from_proj_string(&format!("+proj=longlat {ellipsoid}")).map_err(lacking)?.into(),
        })
    }

    pub fn is_lon_lat(&self) -> bool {
        match &self.projection {
            Projection::Angles(_) => true,
            Projection::Registry { inverse, .. } => inverse.source_crs().is_geographic(),
            Projection::Proj4 { .. } | Projection::NewZealandMapGrid | Projection::WebMercator => false,
        }
    }

    /// Whether x grows with longitude alone and y with latitude alone, from one antimeridian to the other.
    pub fn is_rectangular(&self) -> bool {
        self.datum.meridian == 0.0
            && matches!(self.projection, Projection::Angles(_) | Projection::WebMercator)
    }

    pub fn project(&self, degrees: Xy) -> Attempt<Xy> {
        let degrees = Xy::new(degrees.x - self.datum.meridian, degrees.y);
        let (x, y) = match &self.projection {
            Projection::Angles(unit) => (degrees.x / unit, degrees.y / unit),
            Projection::Registry { forward, .. } => forward.convert((degrees.x, degrees.y)).map_err(text)?,
            Projection::Proj4 { degrees: from, projected } => proj4rs::adaptors::transform_xy(
                from,
                projected,
                degrees.x.to_radians(),
                degrees.y.to_radians(),
            )
            .map_err(text)?,
            Projection::NewZealandMapGrid => return Ok(nzmg::project(degrees)),
            Projection::WebMercator => {
                return web_mercator::project(degrees).ok_or_else(|| "it lies beyond a pole".into());
            }
        };
        Ok(Xy::new(x, y))
    }

    pub fn unproject(&self, at: Xy) -> Attempt<Xy> {
        let (x, y) = match &self.projection {
            Projection::Angles(unit) => (at.x * unit, at.y * unit),
            Projection::Registry { inverse, .. } => inverse.convert((at.x, at.y)).map_err(text)?,
            Projection::Proj4 { degrees, projected } => {
                let (x, y) = proj4rs::adaptors::transform_xy(projected, degrees, at.x, at.y).map_err(text)?;
                (x.to_degrees(), y.to_degrees())
            }
            Projection::WebMercator => return Ok(web_mercator::unproject(at)),
            Projection::NewZealandMapGrid => {
                return nzmg::unproject(at).ok_or_else(|| "it lies outside the projection".into());
            }
        };
        Ok(Xy::new(x + self.datum.meridian, y))
    }
}
