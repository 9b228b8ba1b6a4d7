//! PROJJSON as WKT2, member by member, for a system that WKT1 has no names for.

use serde_json::Value;

/// The members of `bbox`, in the order of `BBOX`.
pub(super) const BBOX_SIDES: [&str; 4] =
    ["south_latitude", "west_longitude", "north_latitude", "east_longitude"];

/// `None` if a part is missing, or for a kind of system that has no place on a map, such as a temporal one.
pub(super) fn convert(text: &str) -> Option<String> {
    crs(&serde_json::from_str(text).ok()?, false)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// `KEYWORD["name", items…, ID[…]]`
fn node(keyword: &str, json: &Value, mut items: Vec<String>) -> Option<String> {
    items.insert(0, quoted(json["name"].as_str()?));
    if let Some(authority) = json["id"]["authority"].as_str() {
        items.push(format!("ID[{},{}]", quoted(authority), json["id"]["code"]));
    }
    Some(format!("{keyword}[{}]", items.join(",")))
}

/// The base of another system has a keyword of its own, and no axes.
fn crs(json: &Value, is_base: bool) -> Option<String> {
    let mut items = Vec::new();
    let is_geographic =
        json["coordinate_system"]["subtype"].as_str().is_none_or(|subtype| subtype == "ellipsoidal");
    let geodetic = if is_geographic { "GEOGCRS" } else { "GEODCRS" };
    // A base may leave out its type.
    let implied = if json["conversion"].is_null() { "GeodeticCRS" } else { "ProjectedCRS" };
    let (keyword, conversion) = match json["type"].as_str().or(is_base.then_some(implied))? {
        "BoundCRS" => {
            let source = crs(&json["source_crs"], false)?;
            let target = crs(&json["target_crs"], false)?;
            let shift = operation("ABRIDGEDTRANSFORMATION", &json["transformation"], abridged_value)?;
            return Some(format!("BOUNDCRS[SOURCECRS[{source}],TARGETCRS[{target}],{shift}]"));
        }
        "CompoundCRS" => {
            let components = json["components"].as_array()?.iter().map(|component| crs(component, false));
            return node("COMPOUNDCRS", json, components.collect::<Option<_>>()?);
        }
        "GeographicCRS" | "GeodeticCRS" => (geodetic, None),
        "VerticalCRS" => ("VERTCRS", None),
        "EngineeringCRS" => ("ENGCRS", None),
        "ProjectedCRS" => ("PROJCRS", Some("CONVERSION")),
        "DerivedGeographicCRS" | "DerivedGeodeticCRS" => (geodetic, Some("DERIVINGCONVERSION")),
        "DerivedProjectedCRS" => ("DERIVEDPROJCRS", Some("DERIVINGCONVERSION")),
        _ => return None,
    };
    match conversion {
        Some(conversion) => {
            items.push(crs(&json["base_crs"], true)?);
            items.push(operation(conversion, &json["conversion"], value_and_unit)?);
        }
        None => items.extend(datum(keyword, json)?),
    }
    if is_base {
        return node(&format!("BASE{keyword}"), json, items);
    }
    let system = &json["coordinate_system"];
    let axes = system["axis"].as_array()?;
    items.push(format!("CS[{},{}]", system["subtype"].as_str()?, axes.len()));
    for json in axes {
        items.push(axis(json)?);
    }
    if let Some(extent) = json.get("bbox") {
        let sides = BBOX_SIDES.map(|side| extent[side].to_string()).join(",");
        items.push(format!(
            "USAGE[SCOPE[{}],BBOX[{sides}]]",
            quoted(json["scope"].as_str().unwrap_or("unknown"))
        ));
    }
    node(keyword, json, items)
}

/// The nodes for the datum of `system`, which has this `keyword`.
fn datum(keyword: &str, system: &Value) -> Option<Vec<String>> {
    if let Some(ensemble) = system.get("datum_ensemble") {
        let members = ensemble["members"].as_array()?.iter().map(|member| node("MEMBER", member, Vec::new()));
        let mut items: Vec<String> = members.collect::<Option<_>>()?;
        items.extend(ellipsoid(&ensemble["ellipsoid"]));
        items.push(format!("ENSEMBLEACCURACY[{}]", ensemble["accuracy"].as_str()?));
        return Some(vec![node("ENSEMBLE", ensemble, items)?]);
    }
    let datum = &system["datum"];
    let mut nodes = Vec::new();
    if let Some(epoch) = datum["frame_reference_epoch"].as_f64() {
        nodes.push(format!("DYNAMIC[FRAMEEPOCH[{epoch}]]"));
    }
    nodes.push(match keyword {
        "VERTCRS" => node("VDATUM", datum, Vec::new())?,
        "ENGCRS" => node("EDATUM", datum, Vec::new())?,
        _ => node("DATUM", datum, vec![ellipsoid(&datum["ellipsoid"])?])?,
    });
    if let Some(meridian) = datum.get("prime_meridian") {
        nodes.push(node("PRIMEM", meridian, vec![angle(&meridian["longitude"])?])?);
    }
    Some(nodes)
}

fn ellipsoid(json: &Value) -> Option<String> {
    let metres = |length: &Value| length.as_f64().or_else(|| in_base_unit(length));
    let major = metres(json.get("semi_major_axis").or(json.get("radius"))?)?;
    let inverse_flattening = match metres(&json["semi_minor_axis"]) {
        Some(minor) if minor != major => major / (major - minor),
        _ => json["inverse_flattening"].as_f64().unwrap_or(0.0),
    };
    node("ELLIPSOID", json, vec![format!("{major},{inverse_flattening},LENGTHUNIT[\"metre\",1]")])
}

fn axis(json: &Value) -> Option<String> {
    let label = match json["abbreviation"].as_str().unwrap_or_default() {
        "" => json["name"].as_str()?.to_owned(),
        abbreviation => format!("{} ({abbreviation})", json["name"].as_str()?),
    };
    let mut items = vec![quoted(&label), json["direction"].as_str()?.to_owned()];
    items.extend(angle(&json["meridian"]["longitude"]).map(|longitude| format!("MERIDIAN[{longitude}]")));
    items.extend(unit(&json["unit"]));
    Some(format!("AXIS[{}]", items.join(",")))
}

/// `value` writes what follows the name of a parameter that is a number.
fn operation(keyword: &str, json: &Value, value: fn(&Value) -> Option<String>) -> Option<String> {
    let mut items = vec![node("METHOD", &json["method"], Vec::new())?];
    for parameter in json["parameters"].as_array().into_iter().flatten() {
        items.push(match parameter["value"].as_str() {
            Some(file) => node("PARAMETERFILE", parameter, vec![quoted(file)])?,
            None => node("PARAMETER", parameter, vec![value(parameter)?])?,
        });
    }
    node(keyword, json, items)
}

/// An abridged transformation has lengths in metres, angles in arc-seconds, and a scale difference as a ratio.
fn abridged_value(parameter: &Value) -> Option<String> {
    let value = in_base_unit(parameter)?;
    let abridged = match unit_parts(&parameter["unit"])?.0 {
        "ANGLEUNIT" => value.to_degrees() * 3600.0,
        "SCALEUNIT" => 1.0 + value,
        _ => value,
    };
    Some(abridged.to_string())
}

/// A plain number is in degrees.
fn angle(json: &Value) -> Option<String> {
    match json.as_f64() {
        Some(degrees) => Some(format!("{degrees},{}", unit(&Value::from("degree"))?)),
        None => value_and_unit(json),
    }
}

fn value_and_unit(json: &Value) -> Option<String> {
    let value = json["value"].as_f64()?;
    Some(unit(&json["unit"]).map_or_else(|| value.to_string(), |unit| format!("{value},{unit}")))
}

/// A value with a unit, in metres, in radians or as a ratio.
fn in_base_unit(json: &Value) -> Option<f64> {
    Some(json["value"].as_f64()? * unit_parts(&json["unit"])?.2)
}

fn unit(json: &Value) -> Option<String> {
    let (keyword, name, size) = unit_parts(json)?;
    Some(format!("{keyword}[{},{size}]", quoted(name)))
}

/// A unit's keyword, name and size.
fn unit_parts(json: &Value) -> Option<(&'static str, &str, f64)> {
    let keyword = match json.as_str().or(json["type"].as_str())? {
        "metre" => return Some(("LENGTHUNIT", "metre", 1.0)),
        "degree" => return Some(("ANGLEUNIT", "degree", 1f64.to_radians())),
        "unity" => return Some(("SCALEUNIT", "unity", 1.0)),
        "LinearUnit" => "LENGTHUNIT",
        "AngularUnit" => "ANGLEUNIT",
        "ScaleUnit" => "SCALEUNIT",
        "TimeUnit" => "TIMEUNIT",
        _ => "UNIT",
    };
    Some((keyword, json["name"].as_str()?, json["conversion_factor"].as_f64()?))
}
