//! Which ellipsoid a CRS is on. Measures in metres are computed on WGS 84 alone.

use serde_json::Value;

use super::Crs;
use super::system::System;

const SEMI_MAJOR_METRES: f64 = 6_378_137.0;
const SEMI_MINOR_METRES: f64 = 6_356_752.314_245;
/// The semi-minor axis of GRS 80 is 0.1 mm shorter, which changes a measure by less than 1e-10.
const MAX_DIFFERENCE_METRES: f64 = 0.001;

/// The ellipsoid of a geographic, compound or bound CRS in PROJJSON.
fn ellipsoid_of(crs: &Value) -> Option<&Value> {
    let datum = crs.get("datum").or_else(|| crs.get("datum_ensemble"));
    if let Some(datum) = datum {
        return datum.get("ellipsoid");
    }
    ellipsoid_of(crs.get("source_crs").or_else(|| crs.get("base_crs")).or_else(|| crs["components"].get(0))?)
}

impl Crs {
    /// The name of its ellipsoid, if that is known and is neither WGS 84 nor GRS 80.
    #[doc(hidden)]
    pub fn other_ellipsoid(&self) -> Option<String> {
        if *self.portable() == Crs::LON_LAT {
            return None;
        }
        let ellipsoid = System::of(self).ok()?.datum.geographic.datum().ellipsoid();
        let difference = (ellipsoid.semi_major_axis() - SEMI_MAJOR_METRES)
            .abs()
            .max((ellipsoid.b() - SEMI_MINOR_METRES).abs());
        if difference < MAX_DIFFERENCE_METRES {
            return None;
        }
        let definition = self.to_projjson().unwrap_or_default();
        let name = ellipsoid_of(&definition).and_then(|ellipsoid| ellipsoid["name"].as_str());
        Some(name.unwrap_or("another").to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grs_80_counts_as_wgs_84() {
        for srid in [4326, 4269, 4258, 4979] {
            assert_eq!(Crs::Srid(srid).other_ellipsoid(), None, "{srid}");
        }
        assert_eq!(Crs::Srid(4267).other_ellipsoid().as_deref(), Some("Clarke 1866"));
        assert_eq!(Crs::Srid(4277).other_ellipsoid().as_deref(), Some("Airy 1830"));
    }
}
