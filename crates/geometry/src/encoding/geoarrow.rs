//! GeoArrow's extension type for WKB columns.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::Crs;

const NAME_KEY: &str = "ARROW:extension:name";
const METADATA_KEY: &str = "ARROW:extension:metadata";
const WKB: &str = "geoarrow.wkb";
/// Beside `crs`, the number that a PostGIS server has for it. Other programs ignore it.
const LOCAL_SRID: &str = "srid";

/// The type of a geometry column: its CRS and the kind of its edges, as GeoArrow stores them in a field's
/// metadata.
///
/// ```
/// use kelir_geometry::GeometryType;
///
/// let metadata = GeometryType::planar(None).to_metadata();
/// assert_eq!(metadata["ARROW:extension:name"], "geoarrow.wkb");
/// assert_eq!(GeometryType::from_metadata(&metadata), Some(GeometryType::planar(None)));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GeometryType {
    /// The coordinate reference system. A column without one is compatible with any.
    pub crs: Option<Crs>,
    /// Whether it is PostGIS's `geography`, which is measured in metres.
    pub is_geography: bool,
}

impl GeometryType {
    /// Geometry in the plane.
    pub fn planar(crs: Option<Crs>) -> Self {
        Self { crs, is_geography: false }
    }

    /// Longitude and latitude on WGS 84.
    pub fn geography() -> Self {
        Self::geography_in(Crs::LON_LAT)
    }

    /// Longitude and latitude in `crs`, as PostGIS's `geography(Point, 4269)` is.
    pub fn geography_in(crs: Crs) -> Self {
        Self { crs: Some(crs), is_geography: true }
    }

    /// Whether its CRS is [`Crs::by_row`].
    pub fn is_by_row(&self) -> bool {
        self.crs.as_ref().is_some_and(Crs::is_by_row)
    }

    /// `None` unless the field is tagged `geoarrow.wkb`.
    pub fn from_metadata(metadata: &HashMap<String, String>) -> Option<Self> {
        if metadata.get(NAME_KEY)? != WKB {
            return None;
        }
        let json: Value =
            metadata.get(METADATA_KEY).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let local_srid = json[LOCAL_SRID].as_i64().and_then(|srid| i32::try_from(srid).ok());
        let crs = match (Crs::from_json(&json["crs"]), local_srid) {
            (Some(system), Some(srid)) => Some(Crs::Local { srid, system: Arc::new(system) }),
            (crs, _) => crs,
        };
        Some(Self { crs, is_geography: json["edges"].as_str().is_some_and(|edges| edges != "planar") })
    }

    /// The metadata of a field of this type.
    pub fn to_metadata(&self) -> HashMap<String, String> {
        let mut json = Map::new();
        if let Some(crs) = &self.crs {
            let definition = crs.definition();
            json.insert("crs".into(), serde_json::from_str(&definition).unwrap_or(Value::String(definition)));
        }
        if let Some(Crs::Local { srid, .. }) = &self.crs {
            json.insert(LOCAL_SRID.into(), Value::from(*srid));
        }
        if self.is_geography {
            json.insert("edges".into(), "spherical".into());
        }
        HashMap::from([(NAME_KEY.into(), WKB.into()), (METADATA_KEY.into(), Value::Object(json).to_string())])
    }
}
