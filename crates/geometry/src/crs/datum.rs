//! The geographic system that a CRS is based on.

use proj_core::{CrsDef, GeographicCrsDef, Transform};

use super::{catalog, grids, wkt};

pub(super) struct Datum {
    /// Its number at EPSG or Esri, or 0.
    pub code: i32,
    /// Its system of degrees. For a datum with another prime meridian, that is its twin on Greenwich.
    pub geographic: CrsDef,
    /// The degrees to add to a longitude for `geographic`.
    pub meridian: f64,
    /// Its definition with a shift to WGS 84, for where the registry lists no operation.
    with_shift: Option<String>,
}

pub(super) fn registered(code: i32) -> Option<CrsDef> {
    proj_core::lookup_epsg(u32::try_from(code).ok()?)?.horizontal_crs()
}

impl Datum {
    /// That of the geographic system `code`.
    pub fn of_code(code: i32) -> Option<Self> {
        let entry = if code == 4326 { None } else { catalog::by_code(code) };
        let Some(entry) = entry else {
            return Some(Self { code, geographic: registered(code)?, meridian: 0.0, with_shift: None });
        };
        if let Some((_, meridian)) = entry.projection.split_once(" +pm=") {
            return Some(Self { meridian: meridian.parse().ok()?, ..Self::of_code(entry.base)? });
        }
        let (bare, shift) = entry.projection.split_once(" +towgs84=").unwrap_or((&entry.projection, ""));
        Some(Self {
            code,
            geographic: registered(code).or_else(|| proj_wkt::parse_crs(bare).ok())?,
            meridian: 0.0,
            with_shift: (!shift.is_empty()).then(|| entry.projection.clone()),
        })
    }

    pub fn of_definition(definition: &CrsDef) -> Self {
        let code = definition.base_geographic_crs_epsg().and_then(|code| i32::try_from(code).ok());
        code.and_then(Self::of_code).unwrap_or_else(|| Self {
            code: 0,
            geographic: unprojected(definition),
            meridian: 0.0,
            with_shift: None,
        })
    }

    /// That of a geographic system in PROJ's notation.
    pub fn of_proj_string(text: String) -> Result<Self, String> {
        let definition = wkt::interpret(&text)?;
        let with_shift = definition.datum().declares_shift().then_some(text);
        Ok(Self { with_shift, ..Self::of_definition(&definition) })
    }

    /// Its ellipsoid's size and shape, if nothing else is known of it.
    fn bare_ellipsoid(&self) -> Option<[f64; 2]> {
        let datum = self.geographic.datum();
        let is_bare = self.code == 0 && datum.epsg() == 0 && self.with_shift.is_none();
        is_bare.then(|| [datum.ellipsoid().semi_major_axis(), datum.ellipsoid().flattening()])
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let datum = self.geographic.datum().epsg();
        (self.code != 0 && self.code == other.code)
            || (datum != 0 && datum == other.geographic.datum().epsg())
            || (self.bare_ellipsoid().is_some() && self.bare_ellipsoid() == other.bare_ellipsoid())
    }

    /// An error if the grid file that it names cannot be read.
    pub fn own_shift_to_wgs84(&self) -> Option<Result<Transform, String>> {
        let definition = self.with_shift.as_ref()?;
        if !definition.contains("+nadgrids=") {
            return proj_wkt::transform_from_crs_strings(definition, "EPSG:4326").ok().map(Ok);
        }
        grids::with_installed(|options| {
            proj_wkt::transform_from_crs_strings_horizontal_with_selection_options(
                definition,
                "EPSG:4326",
                options,
            )
            .ok()
        })
    }

    /// A datum on GRS 80 or WGS 84 for which no shift is known has the Earth's centre as its own, and so
    /// lies within about two metres of WGS 84. A sphere is a convention for world maps, with the same degrees.
    pub fn stands_for_wgs84(&self) -> bool {
        let needs_shift =
            |definition: &str| definition.ends_with("=unknown") || definition.contains("+nadgrids=");
        if self.with_shift.as_deref().is_some_and(needs_shift) {
            return false;
        }
        let ellipsoid = self.geographic.datum().ellipsoid();
        let radius = ellipsoid.semi_major_axis();
        if ellipsoid.flattening() == 0.0 {
            return (radius - 6_375_000.0).abs() < 5000.0;
        }
        radius == 6_378_137.0 && (ellipsoid.inverse_flattening() - 298.257).abs() < 1e-3
    }
}

/// Degrees on the datum of `definition`, from its own prime meridian.
pub(super) fn unprojected(definition: &CrsDef) -> CrsDef {
    let code = definition.base_geographic_crs_epsg().unwrap_or(0);
    CrsDef::Geographic(GeographicCrsDef::new(code, definition.datum().clone(), ""))
}
