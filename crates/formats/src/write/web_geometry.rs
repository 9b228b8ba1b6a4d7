//! Geometry as a web map takes it.

use arrow::datatypes::Field;
use kelir_core::{Error, Result};
use kelir_geometry::encoding::{Precision, geojson};
use kelir_geometry::geo::Rect;
use kelir_geometry::{Bounds, Crs, Geometry, GeometryType, Transformer};

/// About a centimetre.
const PRECISION: Precision = Precision::Decimals(7);

/// Longitudes up to 360 are common, and a map wraps them.
const GLOBE: Bounds = Bounds::new(-360.0, -90.0, 360.0, 90.0);

/// Turns the values of a geometry column into GeoJSON in longitude and latitude, to about a centimetre.
pub struct WebGeometry {
    transformer: Option<Transformer>,
}

impl WebGeometry {
    /// `None` if `field` holds no geometry.
    pub fn of(field: &Field) -> Result<Option<Self>> {
        let Some(GeometryType { crs, .. }) = GeometryType::from_metadata(field.metadata()) else {
            return Ok(None);
        };
        let transformer =
            crs.filter(|crs| *crs != Crs::LON_LAT).map(|crs| Transformer::new(&crs, &Crs::LON_LAT));
        Ok(Some(Self {
            transformer: transformer.transpose().map_err(|error| Error::Data(error.to_string()))?,
        }))
    }

    /// The box of a value in degrees. `None` if it is empty or does not lie on the globe.
    pub fn bounds(&self, wkb: &[u8]) -> Option<Rect> {
        self.on_globe(wkb).map(|(_, bounds)| bounds)
    }

    /// A value as a GeoJSON geometry, with its [box](Self::bounds).
    pub fn geojson(&self, wkb: &[u8]) -> Option<(String, Rect)> {
        let (geometry, bounds) = self.on_globe(wkb)?;
        let mut text = String::new();
        geojson::write(&geometry, None, PRECISION, &mut text);
        Some((text, bounds))
    }

    fn on_globe(&self, wkb: &[u8]) -> Option<(Geometry, Rect)> {
        let own = Geometry::from_wkb(wkb).ok()?;
        let geometry = self.transformer.iter().try_fold(own, |own, to| to.apply(own)).ok()?;
        let bounds @ Bounds { min, max } = geometry.body.bounds();
        let is_shown = !bounds.is_empty() && GLOBE.expanded(0.0, 1e-6).covers(&bounds);
        is_shown.then(|| (geometry, Rect::new((min.x, min.y), (max.x, max.y))))
    }
}
