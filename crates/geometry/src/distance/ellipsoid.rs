//! Which ellipsoid a CRS is on. Measures in metres are computed on WGS 84 alone.

use serde_json::Value;

use crate::Crs;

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

fn is_wgs84(ellipsoid: &Value) -> bool {
    // A length in another unit than metres is an object, and belongs to another ellipsoid.
    let Some(major) = ellipsoid["semi_major_axis"].as_f64() else {
        return false;
    };
    let by_flattening = ellipsoid["inverse_flattening"].as_f64().map(|inverse| major - major / inverse);
    let minor = ellipsoid["semi_minor_axis"].as_f64().or(by_flattening).unwrap_or(major);
    (major - SEMI_MAJOR_METRES).abs().max((minor - SEMI_MINOR_METRES).abs()) < MAX_DIFFERENCE_METRES
}

impl Crs {
    /// The name of its ellipsoid, if that is known and is neither WGS 84 nor GRS 80.
    #[doc(hidden)]
    pub fn other_ellipsoid(&self) -> Option<String> {
        if *self == Crs::LON_LAT {
            return None;
        }
        let definition = self.to_projjson()?;
        let ellipsoid = ellipsoid_of(&definition)?;
        (!is_wgs84(ellipsoid)).then(|| ellipsoid["name"].as_str().unwrap_or("another").to_owned())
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
