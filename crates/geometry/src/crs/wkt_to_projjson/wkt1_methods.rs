//! A projection in WKT1, in GDAL's or Esri's dialect, under the names that PROJJSON has for it.
//!
//! Any name is valid in PROJJSON, but PROJ looks there only for EPSG's: it would take `Central_Meridian` for absent,
//! and so for 0. A name that is not listed here stays as it is.

use serde_json::{Value, json};

use crate::crs::conversion::{
    AT_CENTRE, CONE, CYLINDER, EASTING, LATITUDE, LONGITUDE, NATURAL_ORIGIN, NORTHING, OBLIQUE_LINE,
    PARALLEL, POLAR, Parameter, SCALE, SCALED, Unit, named,
};

const FIRST_POINT: &[Parameter] = &[
    Parameter(0, "Latitude of 1st point", "latitude_of_1st_point", Unit::Degree),
    Parameter(0, "Longitude of 1st point", "longitude_of_1st_point", Unit::Degree),
];
const SECOND_POINT: &[Parameter] = &[
    Parameter(0, "Latitude of 2nd point", "latitude_of_2nd_point", Unit::Degree),
    Parameter(0, "Longitude of 2nd point", "longitude_of_2nd_point", Unit::Degree),
];
const KROVAK: &[Parameter] = &[
    OBLIQUE_LINE[0],
    Parameter(8833, "Longitude of origin", "central_meridian", Unit::Degree),
    Parameter(1036, "Co-latitude of cone axis", "azimuth", Unit::Degree),
    Parameter(8818, "Latitude of pseudo standard parallel", "pseudo_standard_parallel_1", Unit::Degree),
    Parameter(8819, "Scale factor on pseudo standard parallel", "scale_factor", Unit::Unity),
];
const VIEWPOINT: &[Parameter] = &[
    Parameter(8834, "Latitude of topocentric origin", "latitude_of_origin", Unit::Degree),
    Parameter(8835, "Longitude of topocentric origin", "central_meridian", Unit::Degree),
    Parameter(8840, "Viewpoint height", "height", Unit::Metre),
];
const OBLIQUE: &[Parameter] = &[OBLIQUE_LINE[0], OBLIQUE_LINE[1], OBLIQUE_LINE[2], OBLIQUE_LINE[4]];
const OFFSETS: &[Parameter] = &[EASTING, NORTHING];
const WORLD: &[Parameter] = &[LONGITUDE, EASTING, NORTHING];
const FALSE_ORIGIN: &[Parameter] = &[CONE[0], CONE[1], CONE[4], CONE[5]];
const ELLIPSOID_SCALE: Parameter = Parameter(1038, "Ellipsoid scaling factor", "scale_factor", Unit::Unity);
const PLANE_HEIGHT: Parameter = Parameter(1039, "Projection plane origin height", "height", Unit::Metre);
const SATELLITE_HEIGHT: Parameter = Parameter(0, "Satellite Height", "height", Unit::Metre);

/// What a parameter means unless its method says otherwise.
const USUAL: [Parameter; 7] = [LATITUDE, LONGITUDE, PARALLEL, CONE[3], SCALE, EASTING, NORTHING];

/// Its names in WKT1, its code (or 0) and name at EPSG or in PROJ, and its parameters.
struct Method(&'static str, u32, &'static str, &'static [&'static [Parameter]]);

#[rustfmt::skip]
const METHODS: &[Method] = &[
    Method("albers albers_conic_equal_area", 9822, "Albers Equal Area", &[CONE]),
    // Older versions of PROJ know `aeqd` only by this code.
    Method("azimuthal_equidistant", 9832, "Modified Azimuthal Equidistant", &[NATURAL_ORIGIN]),
    Method("bonne", 9827, "Bonne", &[NATURAL_ORIGIN]),
    Method("cassini cassini_soldner", 9806, "Cassini-Soldner", &[NATURAL_ORIGIN]),
    Method("cylindrical_equal_area behrmann", 9835, "Lambert Cylindrical Equal Area", &[CYLINDER]),
    Method("equal_earth", 1078, "Equal Earth", &[WORLD]),
    Method("equirectangular equidistant_cylindrical plate_carree", 1028, "Equidistant Cylindrical", &[CYLINDER]),
    Method("equidistant_cylindrical_ellipsoidal", 1028, "Equidistant Cylindrical", &[CYLINDER]),
    Method("geostationary_satellite", 0, "Geostationary Satellite (Sweep Y)", &[WORLD, &[SATELLITE_HEIGHT]]),
    Method("hotine_oblique_mercator hotine_oblique_mercator_azimuth_natural_origin rectified_skew_orthomorphic_natural_origin",
        9812, "Hotine Oblique Mercator (variant A)", &[&OBLIQUE_LINE, OFFSETS]),
    Method("oblique_mercator hotine_oblique_mercator_azimuth_center rectified_skew_orthomorphic_center",
        9815, "Hotine Oblique Mercator (variant B)", &[&OBLIQUE_LINE, &AT_CENTRE]),
    Method("hotine_oblique_mercator_two_point_natural_origin", 0, "Hotine Oblique Mercator Two Point Natural Origin",
        &[&[OBLIQUE_LINE[0], OBLIQUE_LINE[4]], FIRST_POINT, SECOND_POINT, &AT_CENTRE]),
    Method("igac_plano_cartesiano", 1052, "Colombia Urban", &[NATURAL_ORIGIN, &[PLANE_HEIGHT]]),
    Method("international_map_of_the_world_polyconic", 0, "International Map of the World Polyconic",
        &[WORLD, &[FIRST_POINT[0], SECOND_POINT[0]]]),
    Method("krovak", 1041, "Krovak (North Orientated)", &[KROVAK, OFFSETS]),
    Method("krovak_south_west", 9819, "Krovak", &[KROVAK, OFFSETS]),
    Method("laborde_oblique_mercator", 9813, "Laborde Oblique Mercator", &[OBLIQUE, OFFSETS]),
    Method("lambert_azimuthal_equal_area", 9820, "Lambert Azimuthal Equal Area", &[NATURAL_ORIGIN]),
    Method("lambert_conformal_conic_1sp", 9801, "Lambert Conic Conformal (1SP)", &[SCALED]),
    Method("lambert_conformal_conic_2sp", 9802, "Lambert Conic Conformal (2SP)", &[CONE]),
    Method("lambert_conformal_conic_2sp_belgium", 9803, "Lambert Conic Conformal (2SP Belgium)", &[CONE]),
    Method("lambert_conformal_conic_2sp_michigan", 1051, "Lambert Conic Conformal (2SP Michigan)", &[CONE, &[ELLIPSOID_SCALE]]),
    Method("local local_orthographic", 1130, "Local Orthographic", &[OBLIQUE, &AT_CENTRE]),
    Method("mercator_1sp", 9804, "Mercator (variant A)", &[SCALED]),
    Method("mercator mercator_2sp", 9805, "Mercator (variant B)", &[CYLINDER]),
    Method("popular_visualisation_pseudo_mercator", 1024, "Popular Visualisation Pseudo Mercator", &[NATURAL_ORIGIN]),
    Method("new_zealand_map_grid", 9811, "New Zealand Map Grid", &[NATURAL_ORIGIN]),
    Method("oblique_stereographic double_stereographic", 9809, "Oblique Stereographic", &[SCALED]),
    Method("orthographic", 9840, "Orthographic", &[NATURAL_ORIGIN]),
    Method("polar_stereographic_variant_a", 9810, "Polar Stereographic (variant A)", &[SCALED]),
    Method("polar_stereographic stereographic_north_pole stereographic_south_pole",
        9829, "Polar Stereographic (variant B)", &[POLAR]),
    Method("polyconic", 9818, "American Polyconic", &[NATURAL_ORIGIN]),
    Method("transverse_mercator transverse_mercator_complex gauss_kruger", 9807, "Transverse Mercator", &[SCALED]),
    Method("transverse_mercator_south_orientated", 9808, "Transverse Mercator (South Orientated)", &[SCALED]),
    Method("tunisia_mining_grid tunisia_mapping_grid", 9816, "Tunisia Mining Grid", &[FALSE_ORIGIN]),
    Method("two_point_equidistant", 0, "Two Point Equidistant", &[FIRST_POINT, SECOND_POINT, OFFSETS]),
    Method("vandergrinten van_der_grinten_i", 0, "Van Der Grinten", &[WORLD]),
    Method("vertical_near_side_perspective", 9838, "Vertical Perspective", &[VIEWPOINT, OFFSETS]),
];

/// One name for a parameter that has several.
fn canonical(name: &str) -> String {
    let name = name.to_lowercase();
    match name.as_str() {
        "latitude_of_center" | "central_parallel" => "latitude_of_origin",
        "longitude_of_center" | "longitude_of_origin" => "central_meridian",
        "latitude_of_point_1" => "latitude_of_1st_point",
        "longitude_of_point_1" => "longitude_of_1st_point",
        "latitude_of_point_2" => "latitude_of_2nd_point",
        "longitude_of_point_2" => "longitude_of_2nd_point",
        "satellite_height" => "height",
        other => other,
    }
    .to_owned()
}

/// The value that a parameter has where it is left out.
fn neutral(name: &str) -> f64 {
    if name.eq_ignore_ascii_case("scale_factor") { 1.0 } else { 0.0 }
}

/// A projection's parameters by name, in degrees and metres.
pub(super) struct Values<'a>(pub Vec<(&'a str, f64)>);

impl Values<'_> {
    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(own, _)| canonical(own) == canonical(name))
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.position(name).map(|i| self.0[i].1)
    }

    fn take(&mut self, name: &str) -> Option<f64> {
        self.position(name).map(|i| self.0.remove(i).1)
    }

    fn set_if_absent(&mut self, name: &'static str, value: Option<f64>) {
        if let (None, Some(value)) = (self.get(name), value) {
            self.0.push((name, value));
        }
    }

    fn rename(&mut self, from: &str, to: &'static str) {
        let value = self.take(from);
        self.set_if_absent(to, value);
    }

    /// Where one name stands for several methods, the one that these values select. Adapts them to it.
    fn select_variant(&mut self, method: &str, is_south_west: bool) -> Option<&'static str> {
        let latitude = self.get("latitude_of_origin").unwrap_or(0.0);
        let is_at_pole = (latitude.abs() - 90.0).abs() < 1e-9;
        let is_scaled = self.get("scale_factor").is_some_and(|scale| scale != 1.0);
        match method {
            "behrmann" => self.set_if_absent("standard_parallel_1", Some(30.0)),
            "bonne" | "stereographic_north_pole" | "stereographic_south_pole" => {
                self.rename("standard_parallel_1", "latitude_of_origin");
            }
            "goode_homolosine" => {
                return match self.take("option") {
                    Some(1.0) => Some("Interrupted Goode Homolosine"),
                    Some(2.0) => Some("Interrupted Goode Homolosine Ocean"),
                    _ => None,
                };
            }
            "krovak" => {
                let is_turned = self.take("xy_plane_rotation").map_or(!is_south_west, |angle| angle != 0.0);
                self.take("x_scale");
                self.take("y_scale");
                return (!is_turned).then_some("krovak_south_west");
            }
            "lambert_conformal_conic" => {
                let parallel = self.get("standard_parallel_1");
                let is_tangent =
                    self.get("scale_factor").is_some() || parallel.is_none_or(|at| at == latitude);
                if is_tangent && self.get("standard_parallel_2").is_none() {
                    self.take("standard_parallel_1");
                    return Some("lambert_conformal_conic_1sp");
                }
                self.set_if_absent("standard_parallel_2", parallel);
                return Some(if is_scaled {
                    "lambert_conformal_conic_2sp_michigan"
                } else {
                    "lambert_conformal_conic_2sp"
                });
            }
            "mercator_1sp" if latitude != 0.0 && !is_scaled => {
                self.rename("latitude_of_origin", "standard_parallel_1");
                return Some("mercator_2sp");
            }
            "mercator_auxiliary_sphere" if self.get("auxiliary_sphere_type").unwrap_or(0.0) == 0.0 => {
                return Some("popular_visualisation_pseudo_mercator");
            }
            // Esri's, which names its centre so, is on a sphere.
            "orthographic" if self.0.iter().any(|(name, _)| *name == "Longitude_Of_Center") => {
                return Some("Orthographic (Spherical)");
            }
            "peirce_quincuncial" => {
                let is_diamond = self.take("option") == Some(1.0);
                return Some(if is_diamond {
                    "Peirce Quincuncial (Diamond)"
                } else {
                    "Peirce Quincuncial (Square)"
                });
            }
            "polar_stereographic" | "stereographic" if is_at_pole => {
                return Some("polar_stereographic_variant_a");
            }
            _ if method.starts_with("rectified_skew") => {
                self.rename("xy_plane_rotation", "rectified_grid_angle")
            }
            _ if method.starts_with("hotine") || method == "oblique_mercator" => {
                let azimuth = self.get("azimuth");
                self.set_if_absent("rectified_grid_angle", azimuth);
            }
            _ => {}
        }
        None
    }
}

/// The member `conversion` of a projected CRS. `is_south_west` says that its axes point that way.
pub(super) fn conversion(name: &str, mut values: Values<'_>, is_south_west: bool) -> Value {
    let key = |name: &str| name.to_lowercase().replace(' ', "_");
    let name = values.select_variant(&key(name), is_south_west).unwrap_or(name);
    let wanted = key(name);
    let mut parameters = Vec::new();
    let method = match METHODS.iter().find(|method| method.0.split(' ').any(|known| known == wanted)) {
        Some(&Method(_, code, name, groups)) => {
            for parameter in groups.concat() {
                let value = values.take(parameter.2).unwrap_or(neutral(parameter.2));
                parameters.push(parameter.to_projjson(value));
            }
            // Esri also lists parameters that the method does not have.
            values.0.retain(|&(name, value)| value != neutral(name));
            named(code, name)
        }
        None => named(0, name),
    };
    // PROJ knows this one method only by Esri's names.
    let usual: &[Parameter] = if wanted == "adams_square_ii" { &[] } else { &USUAL };
    for (name, value) in values.0 {
        parameters.push(match usual.iter().find(|usual| usual.2 == canonical(name)) {
            Some(usual) => usual.to_projjson(value),
            None => json!({"name": name, "value": value, "unit": Unit::of_parameter(name).name()}),
        });
    }
    json!({"name": "unnamed", "method": method, "parameters": parameters})
}
