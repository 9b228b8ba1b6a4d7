//! A definition in another notation than its own: PROJJSON for GeoParquet, and WKT1 for GeoPackage and FlatGeobuf.

use proj_core::CrsDef;
use serde_json::{Value, json};

use super::conversion::{Conversion, named};
use super::datum::unprojected;
use super::proj_string::{ProjString, meridian_degrees};
use super::wkt::interpret;
use super::{Crs, catalog, wkt_to_projjson};

/// Begins the `remarks` that hold the original text, so that Kelir reads back the very CRS that it wrote.
const CONVERTED_FROM: &str = "Converted from: ";

/// A definition, taken apart for writing.
struct Parts {
    /// The datum and the unit. Its projection may be a stand-in.
    system: CrsDef,
    projection: Projection,
}

enum Projection {
    None,
    Standard(Conversion),
    /// One that only PROJ's notation can express, by its method's name.
    Proj(String),
}

impl Parts {
    fn of(text: &str) -> Option<Self> {
        if let Ok(system) = interpret(text) {
            let projection = match &system {
                CrsDef::Projected(projected) => Conversion::of(projected.method()).map(Projection::Standard),
                _ => Some(Projection::None),
            };
            if let Some(projection) = projection {
                return Some(Self { system, projection });
            }
        }
        let parameters = ProjString::parse(text).filter(|parameters| !parameters.is_geographic())?;
        let system = interpret(&parameters.stand_in()).ok()?;
        Some(Self { system, projection: Projection::Proj(parameters.method_name()?) })
    }

    fn to_projjson(&self) -> Option<Value> {
        let mut json: Value = serde_json::from_str(&proj_wkt::to_projjson(&self.system).ok()?).ok()?;
        let conversion = match &self.projection {
            Projection::None => return Some(json),
            Projection::Standard(conversion) => conversion.to_projjson(),
            Projection::Proj(name) => json!({"name": "unnamed", "method": {"name": name}}),
        };
        let projected = if json["type"] == "BoundCRS" { &mut json["source_crs"] } else { &mut json };
        projected["conversion"] = conversion;
        Some(json)
    }
}

/// A system together with its `transformation` to `target`.
pub(super) fn bound(source: Value, target: Value, transformation: Value) -> Value {
    json!({"type": "BoundCRS", "source_crs": source, "target_crs": target, "transformation": transformation})
}

/// A transformation to WGS 84 by the grids that `files` lists.
pub(super) fn grid_shift(files: &str) -> Value {
    let mut parameter = named(8656, "Latitude and longitude difference file");
    parameter["value"] = files.into();
    json!({"name": "Transformation to WGS 84", "method": named(9615, "NTv2"), "parameters": [parameter]})
}

/// A PROJ string with `+pm` or `+nadgrids`, which `proj-wkt` 0.13 cannot write.
fn with_rare_datum(mut parameters: ProjString) -> Option<Value> {
    let meridian = parameters.take_from_datum("pm");
    let grids = parameters.take_from_datum("nadgrids");
    let mut json = Parts::of(&parameters.whole())?.to_projjson()?;
    let is_bound = json["type"] == "BoundCRS";
    if let Some(meridian) = meridian {
        let mut system = &mut json;
        for member in ["source_crs", "base_crs"] {
            if system.get(member).is_some() {
                system = &mut system[member];
            }
        }
        // With another meridian, it is no longer a system or a datum that has a code.
        let ellipsoid = system.get("datum").or(system.get("datum_ensemble"))?["ellipsoid"].clone();
        let members = system.as_object_mut()?;
        members.retain(|name, _| name != "id" && name != "datum_ensemble");
        let meridian = json!({"name": meridian, "longitude": meridian_degrees(&meridian)?});
        system["datum"] = json!({
            "type": "GeodeticReferenceFrame",
            "name": "unknown",
            "ellipsoid": ellipsoid,
            "prime_meridian": meridian,
        });
    }
    let Some(grids) = grids else {
        return Some(json);
    };
    // As in PROJ, grids take precedence over `+towgs84`.
    let source = if is_bound { json["source_crs"].take() } else { json };
    Some(bound(source, Crs::LON_LAT.to_projjson()?, grid_shift(&grids)))
}

/// WKT or a PROJ string as PROJJSON.
pub(super) fn projjson_of_text(text: &str) -> Option<Value> {
    let mut json = match ProjString::parse(text) {
        Some(parameters) => {
            Parts::of(text).and_then(|parts| parts.to_projjson()).or_else(|| with_rare_datum(parameters))?
        }
        None => wkt_to_projjson::convert(text)?,
    };
    json["remarks"] = format!("{CONVERTED_FROM}{text}").into();
    Some(json)
}

/// The text that [`projjson_of_text`] made `json` from, if it did.
pub(super) fn original_text(json: &Value) -> Option<&str> {
    json["remarks"].as_str()?.strip_prefix(CONVERTED_FROM)
}

/// A system that EPSG's current list lacks, such as one of Esri's, as PROJJSON.
pub(super) fn projjson_of_code(code: i32) -> Option<Value> {
    let entry = catalog::by_code(code)?;
    let mut json = if entry.projection.starts_with("+proj=longlat") {
        Parts::of(&entry.esri_wkt)?.to_projjson()?
    } else {
        let mut json = Parts::of(&entry.projection)?.to_projjson()?;
        let mut base = Crs::Srid(entry.base).to_projjson()?;
        base.as_object_mut()?.remove("$schema");
        json["base_crs"] = base;
        json
    };
    json["name"] = entry.esri_wkt.split('"').nth(1)?.into();
    json["id"] = json!({"authority": Crs::Srid(code).authority(), "code": code});
    Some(json)
}

/// PROJJSON or a PROJ string as WKT1. The latter is also kept whole, in the extension that GDAL has for it.
pub(super) fn wkt_of_text(text: &str) -> Option<String> {
    let Parts { system, projection } = Parts::of(text)?;
    let geographic = proj_wkt::to_wkt(&unprojected(&system)).ok()?;
    let extension = match ProjString::parse(text) {
        Some(_) => format!(",EXTENSION[\"PROJ4\",\"{text}\"]"),
        None => String::new(),
    };
    let CrsDef::Projected(projected) = &system else {
        return Some(format!("{}{extension}]", geographic.strip_suffix(']')?));
    };
    let metres = projected.linear_unit_to_meter();
    let method = match projection {
        Projection::Standard(conversion) => conversion.to_wkt(metres),
        _ => "PROJECTION[\"custom_proj4\"]".to_owned(),
    };
    let name = if system.name().is_empty() { "unknown".to_owned() } else { system.name().replace('"', "'") };
    let unit = if metres == 1.0 { "metre" } else { "unknown" };
    Some(format!("PROJCS[\"{name}\",{geographic},{method},UNIT[\"{unit}\",{metres}]{extension}]"))
}
