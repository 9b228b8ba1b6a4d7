//! A projection under the names that EPSG and WKT1 give to its method and parameters.
//!
//! The writers of `proj-wkt` 0.13 use names of their own, and PROJ misreads several of those.

use proj_core::ProjectionMethod;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Degree,
    Metre,
    Unity,
}

impl Unit {
    /// The unit of a parameter that states none, judged by its name.
    pub fn of_parameter(name: &str) -> Self {
        const LENGTHS: [&str; 4] = ["easting", "northing", "height", "translation"];
        const ANGLES: [&str; 8] =
            ["latitude", "longitude", "meridian", "parallel", "azimuth", "angle", "rotation", "width"];
        let name = name.to_lowercase();
        if name.contains("scale") {
            Unit::Unity
        } else if LENGTHS.iter().any(|word| name.contains(word)) {
            Unit::Metre
        } else if ANGLES.iter().any(|word| name.contains(word)) {
            Unit::Degree
        } else {
            Unit::Unity
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Unit::Degree => "degree",
            Unit::Metre => "metre",
            Unit::Unity => "unity",
        }
    }
}

/// Its code (or 0) and name at EPSG, its name in WKT1, and its unit.
#[derive(Clone, Copy)]
pub(super) struct Parameter(pub u32, pub &'static str, pub &'static str, pub Unit);

impl Parameter {
    pub fn to_projjson(self, value: f64) -> Value {
        let Parameter(code, name, _, unit) = self;
        let mut json = named(code, name);
        json["value"] = value.into();
        json["unit"] = unit.name().into();
        json
    }
}

/// A method or a parameter in PROJJSON, with its code at EPSG unless that is 0.
pub(super) fn named(code: u32, name: &str) -> Value {
    match code {
        0 => json!({"name": name}),
        _ => json!({"name": name, "id": {"authority": "EPSG", "code": code}}),
    }
}

pub(super) const LATITUDE: Parameter =
    Parameter(8801, "Latitude of natural origin", "latitude_of_origin", Unit::Degree);
pub(super) const LONGITUDE: Parameter =
    Parameter(8802, "Longitude of natural origin", "central_meridian", Unit::Degree);
pub(super) const SCALE: Parameter =
    Parameter(8805, "Scale factor at natural origin", "scale_factor", Unit::Unity);
pub(super) const EASTING: Parameter = Parameter(8806, "False easting", "false_easting", Unit::Metre);
pub(super) const NORTHING: Parameter = Parameter(8807, "False northing", "false_northing", Unit::Metre);
pub(super) const PARALLEL: Parameter =
    Parameter(8823, "Latitude of 1st standard parallel", "standard_parallel_1", Unit::Degree);

pub(super) const NATURAL_ORIGIN: &[Parameter] = &[LATITUDE, LONGITUDE, EASTING, NORTHING];
pub(super) const SCALED: &[Parameter] = &[LATITUDE, LONGITUDE, SCALE, EASTING, NORTHING];
pub(super) const CYLINDER: &[Parameter] = &[PARALLEL, LONGITUDE, EASTING, NORTHING];
pub(super) const CONE: &[Parameter] = &[
    Parameter(8821, "Latitude of false origin", "latitude_of_origin", Unit::Degree),
    Parameter(8822, "Longitude of false origin", "central_meridian", Unit::Degree),
    PARALLEL,
    Parameter(8824, "Latitude of 2nd standard parallel", "standard_parallel_2", Unit::Degree),
    Parameter(8826, "Easting at false origin", "false_easting", Unit::Metre),
    Parameter(8827, "Northing at false origin", "false_northing", Unit::Metre),
];
pub(super) const POLAR: &[Parameter] = &[
    Parameter(8832, "Latitude of standard parallel", "latitude_of_origin", Unit::Degree),
    Parameter(8833, "Longitude of origin", "central_meridian", Unit::Degree),
    EASTING,
    NORTHING,
];
pub(super) const OBLIQUE_LINE: [Parameter; 5] = [
    Parameter(8811, "Latitude of projection centre", "latitude_of_center", Unit::Degree),
    Parameter(8812, "Longitude of projection centre", "longitude_of_center", Unit::Degree),
    Parameter(8813, "Azimuth of initial line", "azimuth", Unit::Degree),
    Parameter(8814, "Angle from Rectified to Skew Grid", "rectified_grid_angle", Unit::Degree),
    Parameter(8815, "Scale factor on initial line", "scale_factor", Unit::Unity),
];
pub(super) const AT_CENTRE: [Parameter; 2] = [
    Parameter(8816, "Easting at projection centre", "false_easting", Unit::Metre),
    Parameter(8817, "Northing at projection centre", "false_northing", Unit::Metre),
];

/// Its code and name at EPSG, and its name in WKT1.
struct Method(u32, &'static str, &'static str);

impl Method {
    fn with(self, parameters: &[Parameter], values: &[f64]) -> Conversion {
        Conversion {
            method: self,
            parameters: parameters.iter().copied().zip(values.iter().copied()).collect(),
        }
    }
}

pub(super) struct Conversion {
    method: Method,
    parameters: Vec<(Parameter, f64)>,
}

impl Conversion {
    /// `None` for the rare methods, which belong to single national systems or have no name in WKT1.
    pub fn of(method: ProjectionMethod) -> Option<Self> {
        use ProjectionMethod::*;
        Some(match method {
            TransverseMercator { lon0, lat0, k0, false_easting: x, false_northing: y } => {
                Method(9807, "Transverse Mercator", "Transverse_Mercator")
                    .with(SCALED, &[lat0, lon0, k0, x, y])
            }
            ObliqueStereographic { lon0, lat0, k0, false_easting: x, false_northing: y } => {
                Method(9809, "Oblique Stereographic", "Oblique_Stereographic")
                    .with(SCALED, &[lat0, lon0, k0, x, y])
            }
            LambertConformalConic { lon0, lat0, lat1, lat2, k0, false_easting: x, false_northing: y } => {
                if lat0 == lat1 && lat1 == lat2 {
                    Method(9801, "Lambert Conic Conformal (1SP)", "Lambert_Conformal_Conic_1SP")
                        .with(SCALED, &[lat0, lon0, k0, x, y])
                } else if k0 == 1.0 {
                    Method(9802, "Lambert Conic Conformal (2SP)", "Lambert_Conformal_Conic_2SP")
                        .with(CONE, &[lat0, lon0, lat1, lat2, x, y])
                } else {
                    return None;
                }
            }
            AlbersEqualArea { lon0, lat0, lat1, lat2, false_easting: x, false_northing: y } => {
                Method(9822, "Albers Equal Area", "Albers_Conic_Equal_Area")
                    .with(CONE, &[lat0, lon0, lat1, lat2, x, y])
            }
            LambertAzimuthalEqualArea { lon0, lat0, false_easting: x, false_northing: y } => {
                Method(9820, "Lambert Azimuthal Equal Area", "Lambert_Azimuthal_Equal_Area")
                    .with(NATURAL_ORIGIN, &[lat0, lon0, x, y])
            }
            // Older versions of PROJ know `aeqd` only by this code.
            AzimuthalEquidistant { lon0, lat0, false_easting: x, false_northing: y } => {
                Method(9832, "Modified Azimuthal Equidistant", "Azimuthal_Equidistant")
                    .with(NATURAL_ORIGIN, &[lat0, lon0, x, y])
            }
            CassiniSoldner { lon0, lat0, false_easting: x, false_northing: y } => {
                Method(9806, "Cassini-Soldner", "Cassini_Soldner").with(NATURAL_ORIGIN, &[lat0, lon0, x, y])
            }
            AmericanPolyconic { lon0, lat0, false_easting: x, false_northing: y } => {
                Method(9818, "American Polyconic", "Polyconic").with(NATURAL_ORIGIN, &[lat0, lon0, x, y])
            }
            Mercator { lon0, lat_ts, k0, false_easting: x, false_northing: y } => {
                if lat_ts == 0.0 {
                    Method(9804, "Mercator (variant A)", "Mercator_1SP").with(SCALED, &[0.0, lon0, k0, x, y])
                } else {
                    Method(9805, "Mercator (variant B)", "Mercator_2SP").with(CYLINDER, &[lat_ts, lon0, x, y])
                }
            }
            EquidistantCylindrical { lon0, lat_ts, false_easting: x, false_northing: y } => {
                Method(1028, "Equidistant Cylindrical", "Equirectangular")
                    .with(CYLINDER, &[lat_ts, lon0, x, y])
            }
            PolarStereographic { lon0, lat_ts, k0, false_easting: x, false_northing: y } => {
                if lat_ts.abs() == 90.0 {
                    Method(9810, "Polar Stereographic (variant A)", "Polar_Stereographic")
                        .with(SCALED, &[lat_ts, lon0, k0, x, y])
                } else {
                    Method(9829, "Polar Stereographic (variant B)", "Polar_Stereographic")
                        .with(POLAR, &[lat_ts, lon0, x, y])
                }
            }
            HotineObliqueMercator {
                latc,
                lonc,
                azimuth,
                rectified_grid_angle,
                k0,
                false_easting: x,
                false_northing: y,
                variant_b,
            } => {
                let values = [latc, lonc, azimuth, rectified_grid_angle, k0, x, y];
                let mut parameters = OBLIQUE_LINE.to_vec();
                let method = if variant_b {
                    parameters.extend(AT_CENTRE);
                    Method(
                        9815,
                        "Hotine Oblique Mercator (variant B)",
                        "Hotine_Oblique_Mercator_Azimuth_Center",
                    )
                } else {
                    parameters.extend([EASTING, NORTHING]);
                    Method(9812, "Hotine Oblique Mercator (variant A)", "Hotine_Oblique_Mercator")
                };
                method.with(&parameters, &values)
            }
            _ => return None,
        })
    }

    /// The member `conversion` of a projected CRS.
    pub fn to_projjson(&self) -> Value {
        let parameters: Vec<Value> =
            self.parameters.iter().map(|&(parameter, value)| parameter.to_projjson(value)).collect();
        let Method(code, name, _) = self.method;
        json!({"name": "unnamed", "method": named(code, name), "parameters": parameters})
    }

    /// The nodes `PROJECTION` and `PARAMETER`. WKT1 has lengths in the unit of the CRS.
    pub fn to_wkt(&self, metres_per_unit: f64) -> String {
        let Method(code, _, name) = self.method;
        let names_centre = matches!(code, 9820 | 9822 | 9832);
        let mut nodes = vec![format!("PROJECTION[\"{name}\"]")];
        for &(Parameter(_, _, name, unit), value) in &self.parameters {
            let name = match name {
                "latitude_of_origin" if names_centre => "latitude_of_center",
                "central_meridian" if names_centre => "longitude_of_center",
                other => other,
            };
            let value = if unit == Unit::Metre { value / metres_per_unit } else { value };
            nodes.push(format!("PARAMETER[\"{name}\",{value}]"));
        }
        nodes.join(",")
    }
}
