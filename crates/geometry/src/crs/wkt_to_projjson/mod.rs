//! Well-known text as PROJJSON, node by node, so that Kelir need not be able to compute the projection.
//!
//! WKT2 has the same structure as PROJJSON. WKT1 has other names, and leaves units and axes to defaults.

mod axes;
mod operations;
mod wkt1_methods;

use serde_json::{Value, json};

use self::axes::{
    Axis, DEGREE, EAST_NORTH, GEOCENTRIC, LON_LAT, coordinate_system, radians_per_unit, to_degrees, unit_size,
};
use self::operations::{abridged_transformation, conversion, shift_to_wgs84, wkt1_conversion};
use super::Crs;
use super::conversion::named;
use super::export::bound;
use super::projjson_to_wkt::BBOX_SIDES;
use super::wkt_node::Node;

const BASES: [&str; 3] = ["BASEGEOGCRS", "BASEGEODCRS", "GEOGCS"];

/// The meridians of Paris lie near this. WKT1 gives them in degrees even if the system's unit is the grad.
const PARIS_DEGREES: f64 = 2.3372;

/// `None` if a part is missing, or for a kind of system that has no place on a map, such as a temporal one.
pub(super) fn convert(text: &str) -> Option<Value> {
    let first = Node::parse(text)?;
    // Esri puts a vertical system after the horizontal one.
    match Node::parse(text[first.text.len()..].trim_start_matches(',')) {
        Some(second) => {
            let name = format!("{} + {}", first.name(), second.name());
            Some(json!({"type": "CompoundCRS", "name": name, "components": [crs(&first)?, crs(&second)?]}))
        }
        None => crs(&first),
    }
}

fn crs(node: &Node<'_>) -> Option<Value> {
    if let Some(extension) = node.proj_extension() {
        return node.stated_code().unwrap_or(extension).to_projjson();
    }
    if node.is("BOUNDCRS") {
        let source = crs(node.child("SOURCECRS")?.children.first()?)?;
        let target = crs(node.child("TARGETCRS")?.children.first()?)?;
        return Some(bound(source, target, abridged_transformation(node.child("ABRIDGEDTRANSFORMATION")?)?));
    }
    let system = unbound(node)?;
    match node.child("GEOGCS").unwrap_or(node).child("DATUM").and_then(shift_to_wgs84) {
        Some(shift) => Some(bound(system, Crs::LON_LAT.to_projjson()?, shift)),
        None => Some(system),
    }
}

fn unbound(node: &Node<'_>) -> Option<Value> {
    let mut json = identified(node);
    let kind = match node.keyword.to_uppercase().as_str() {
        "GEOGCS" | "GEOCCS" | "GEOGCRS" | "GEOGRAPHICCRS" | "GEODCRS" | "GEODETICCRS" | "BASEGEOGCRS"
        | "BASEGEODCRS" => geodetic(node, &mut json)?,
        "PROJCS" | "PROJCRS" | "PROJECTEDCRS" | "BASEPROJCRS" => projected(node, &mut json)?,
        "DERIVEDPROJCRS" => {
            json["base_crs"] = unbound(node.child("BASEPROJCRS")?)?;
            json["conversion"] = conversion(node.child("DERIVINGCONVERSION")?, node)?;
            json["coordinate_system"] = coordinate_system(node, "Cartesian", EAST_NORTH)?;
            "DerivedProjectedCRS"
        }
        "VERT_CS" | "VERTCS" | "VERTCRS" | "VERTICALCRS" => vertical(node, &mut json)?,
        "LOCAL_CS" | "ENGCRS" | "ENGINEERINGCRS" => {
            let datum = node.any_child(&["LOCAL_DATUM", "EDATUM", "ENGINEERINGDATUM"]);
            json["datum"] = datum.map_or_else(|| named(0, "Unknown engineering datum"), identified);
            json["coordinate_system"] = coordinate_system(node, "Cartesian", EAST_NORTH)?;
            "EngineeringCRS"
        }
        "COMPD_CS" | "COMPOUNDCRS" => {
            let is_system = |child: &&Node<'_>| {
                ["CS", "CRS"].iter().any(|end| child.keyword.to_uppercase().ends_with(end))
            };
            json["components"] =
                node.children.iter().filter(is_system).map(crs).collect::<Option<Value>>()?;
            "CompoundCRS"
        }
        _ => return None,
    };
    json["type"] = kind.into();
    if let Some(extent) = node.child("USAGE").unwrap_or(node).child("BBOX") {
        // PROJ chooses a datum shift by it.
        for (i, side) in BBOX_SIDES.into_iter().enumerate() {
            json["bbox"][side] = extent.number(i)?.into();
        }
    }
    Some(json)
}

/// Adds the members of a geographic or geocentric system to `json`, and returns its type.
fn geodetic(node: &Node<'_>, json: &mut Value) -> Option<&'static str> {
    let is_geocentric = node.is("GEOCCS")
        || node.child("CS").is_some_and(|cs| !cs.name().eq_ignore_ascii_case("ellipsoidal"));
    json["coordinate_system"] = if is_geocentric {
        coordinate_system(node, "Cartesian", GEOCENTRIC)?
    } else {
        coordinate_system(node, "ellipsoidal", LON_LAT)?
    };
    if let Some(deriving) = node.child("DERIVINGCONVERSION") {
        json["base_crs"] = unbound(node.any_child(&BASES)?)?;
        json["conversion"] = conversion(deriving, node)?;
        return Some(if is_geocentric { "DerivedGeodeticCRS" } else { "DerivedGeographicCRS" });
    }
    match node.child("ENSEMBLE") {
        Some(members) => json["datum_ensemble"] = ensemble(members)?,
        None => json["datum"] = geodetic_datum(node)?,
    }
    Some(if is_geocentric { "GeodeticCRS" } else { "GeographicCRS" })
}

/// Adds the members of a projected system to `json`, and returns its type.
fn projected(node: &Node<'_>, json: &mut Value) -> Option<&'static str> {
    json["base_crs"] = unbound(node.any_child(&BASES)?)?;
    json["conversion"] = match node.child("CONVERSION") {
        Some(stated) => conversion(stated, node)?,
        None => wkt1_conversion(node)?,
    };
    let axes: &[Axis] = match json["conversion"]["method"]["name"].as_str() {
        Some("Krovak") => &[("Southing", "south"), ("Westing", "west")],
        Some("Transverse Mercator (South Orientated)") => &[("Westing", "west"), ("Southing", "south")],
        _ => EAST_NORTH,
    };
    json["coordinate_system"] = coordinate_system(node, "Cartesian", axes)?;
    Some("ProjectedCRS")
}

/// Adds the members of a vertical system to `json`, and returns its type.
fn vertical(node: &Node<'_>, json: &mut Value) -> Option<&'static str> {
    if let Some(members) = node.child("ENSEMBLE") {
        json["datum_ensemble"] = ensemble(members)?;
    } else {
        json["datum"] =
            identified(node.any_child(&["VDATUM", "VERT_DATUM", "VERTICALDATUM", "VRF", "DATUM"])?);
        json["datum"]["type"] = "VerticalReferenceFrame".into();
    }
    let direction = node.all("PARAMETER").into_iter().find(|parameter| parameter.name() == "Direction");
    let is_depth = direction.is_some_and(|direction| direction.number(1) == Some(-1.0));
    let axis = if is_depth { ("Depth", "down") } else { ("Gravity-related height", "up") };
    json["coordinate_system"] = coordinate_system(node, "vertical", &[axis])?;
    Some("VerticalCRS")
}

/// An object with the node's name, and its identifier if it has one.
fn identified(node: &Node<'_>) -> Value {
    let mut json = named(0, &node.name().replace("\"\"", "\""));
    if let Some(id) = node.any_child(&["ID", "AUTHORITY"])
        && let Some(code) = id.values.get(1)
    {
        let code = code.parse::<i32>().map_or_else(|_| json!(code), Value::from);
        json["id"] = json!({"authority": id.name(), "code": code});
    }
    json
}

fn geodetic_datum(system: &Node<'_>) -> Option<Value> {
    let node = system.any_child(&["DATUM", "GEODETICDATUM", "TRF"])?;
    let mut datum = identified(node);
    if system.is("GEOGCS") || system.is("GEOCCS") {
        datum["name"] = official_datum_name(system)
            .unwrap_or_else(|| node.name().trim_start_matches("D_").replace('_', " "))
            .into();
    }
    datum["type"] = "GeodeticReferenceFrame".into();
    datum["ellipsoid"] = ellipsoid(node)?;
    if let Some(epoch) = system.child("DYNAMIC").and_then(|dynamic| dynamic.child("FRAMEEPOCH")) {
        datum["type"] = "DynamicGeodeticReferenceFrame".into();
        datum["frame_reference_epoch"] = epoch.number(0)?.into();
    }
    if let Some(meridian) = system.any_child(&["PRIMEM", "PRIMEMERIDIAN"]) {
        let longitude = meridian.number(1)?;
        let is_in_degrees = (longitude - PARIS_DEGREES).abs() < 1e-4 || system.is("GEOCCS");
        let default = if is_in_degrees { DEGREE } else { radians_per_unit(system) };
        datum["prime_meridian"] = identified(meridian);
        datum["prime_meridian"]["longitude"] =
            to_degrees(longitude, unit_size(meridian).unwrap_or(default)).into();
    }
    Some(datum)
}

/// PROJ finds a datum's shifts by its name, and in PROJJSON it does not know those that WKT1 uses.
fn official_datum_name(system: &Node<'_>) -> Option<String> {
    let known = Crs::Srid(Crs::from_wkt(system.text)?.srid()?).to_projjson()?;
    let name = known["datum"]["name"].as_str().or(known["datum_ensemble"]["name"].as_str())?;
    (!name.is_empty()).then(|| name.trim_end_matches(" ensemble").to_owned())
}

fn ensemble(node: &Node<'_>) -> Option<Value> {
    let mut json = identified(node);
    json["members"] = node.all("MEMBER").into_iter().map(identified).collect();
    json["accuracy"] = node.child("ENSEMBLEACCURACY")?.name().into();
    if let Some(ellipsoid) = ellipsoid(node) {
        json["ellipsoid"] = ellipsoid;
    }
    Some(json)
}

fn ellipsoid(datum: &Node<'_>) -> Option<Value> {
    let node = datum.any_child(&["ELLIPSOID", "SPHEROID"])?;
    let mut json = identified(node);
    let radius = node.number(1)? * unit_size(node).unwrap_or(1.0);
    let inverse_flattening = node.number(2)?;
    if inverse_flattening == 0.0 {
        json["radius"] = radius.into();
    } else {
        json["semi_major_axis"] = radius.into();
        json["inverse_flattening"] = inverse_flattening.into();
    }
    Some(json)
}
