//! Units and axes.

use serde_json::{Value, json};

use crate::crs::conversion::Unit;
use crate::crs::wkt_node::Node;

const UNITS: [&str; 4] = ["LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT", "UNIT"];
pub(super) const DEGREE: f64 = std::f64::consts::PI / 180.0;

/// An axis as its name and its direction.
pub(super) type Axis = (&'static str, &'static str);

pub(super) const LON_LAT: &[Axis] = &[("Longitude", "east"), ("Latitude", "north")];
pub(super) const EAST_NORTH: &[Axis] = &[("Easting", "east"), ("Northing", "north")];
pub(super) const GEOCENTRIC: &[Axis] = &[("X", "geocentricX"), ("Y", "geocentricY"), ("Z", "geocentricZ")];

/// The size of the node's own unit, in metres or radians.
pub(super) fn unit_size(node: &Node<'_>) -> Option<f64> {
    node.any_child(&UNITS)?.number(1)
}

/// The node that has a system's unit, which is either the system or its first axis.
pub(super) fn unit_holder<'n, 'a>(system: &'n Node<'a>) -> &'n Node<'a> {
    system.child("AXIS").filter(|axis| unit_size(axis).is_some()).unwrap_or(system)
}

pub(super) fn radians_per_unit(geographic: &Node<'_>) -> f64 {
    unit_size(unit_holder(geographic)).unwrap_or(DEGREE)
}

/// Writers round the size of the degree in different ways.
fn is_degree(radians: f64) -> bool {
    (radians / DEGREE - 1.0).abs() < 1e-8
}

pub(super) fn to_degrees(angle: f64, radians_per_unit: f64) -> f64 {
    if is_degree(radians_per_unit) { angle } else { (angle * radians_per_unit).to_degrees() }
}

/// The node's own unit. `kind` counts where the keyword does not say what it measures.
pub(super) fn unit(node: &Node<'_>, kind: Unit) -> Option<Value> {
    let unit = node.any_child(&UNITS)?;
    let size = unit.number(1)?;
    let kind = match unit.keyword.to_uppercase().as_str() {
        "LENGTHUNIT" => Unit::Metre,
        "ANGLEUNIT" => Unit::Degree,
        "SCALEUNIT" => Unit::Unity,
        _ => kind,
    };
    let (type_name, is_standard) = match kind {
        Unit::Degree => ("AngularUnit", is_degree(size)),
        Unit::Metre => ("LinearUnit", size == 1.0),
        Unit::Unity => ("ScaleUnit", size == 1.0),
    };
    Some(if is_standard {
        kind.name().into()
    } else {
        json!({"type": type_name, "name": unit.name(), "conversion_factor": size})
    })
}

/// The member `coordinate_system`. `subtype` and `default_axes` count where the system states none.
pub(super) fn coordinate_system(system: &Node<'_>, subtype: &str, default_axes: &[Axis]) -> Option<Value> {
    let stated = system.child("CS").map(Node::name).filter(|stated| !stated.eq_ignore_ascii_case(subtype));
    let subtype = stated.unwrap_or(subtype);
    let mut axes = Vec::new();
    // The directions in WKT1's geocentric systems, such as OTHER, mean nothing.
    let nodes = if system.is("GEOCCS") { Vec::new() } else { system.all("AXIS") };
    if nodes.is_empty() {
        for (name, direction) in default_axes {
            axes.push(json!({"name": name, "abbreviation": "", "direction": direction}));
        }
    }
    for node in &nodes {
        axes.push(axis(node)?);
    }
    for (i, axis) in axes.iter_mut().enumerate() {
        let is_angle = matches!(subtype, "ellipsoidal" | "spherical") && i < 2;
        let kind = if is_angle { Unit::Degree } else { Unit::Metre };
        let own = nodes.get(i).and_then(|node| unit(node, kind));
        axis["unit"] = own.or_else(|| unit(system, kind)).unwrap_or_else(|| kind.name().into());
    }
    Some(json!({"subtype": subtype, "axis": axes}))
}

/// `AXIS["easting (E)", east]`, without its unit.
fn axis(node: &Node<'_>) -> Option<Value> {
    let label = node.name();
    let (name, abbreviation) =
        label.strip_suffix(')').and_then(|label| label.rsplit_once('(')).unwrap_or((label, ""));
    let name = match (name.trim(), abbreviation) {
        ("", "E") | ("easting", _) => "Easting",
        ("", "N") | ("northing", _) => "Northing",
        ("", abbreviation) => abbreviation,
        (name, _) => name,
    };
    // WKT1 has them in capitals.
    let direction = match *node.values.get(1)? {
        "OTHER" => "unspecified".to_owned(),
        word if word.starts_with(char::is_uppercase) => word.to_lowercase(),
        word => word.to_owned(),
    };
    let mut json = json!({"name": name, "abbreviation": abbreviation, "direction": direction});
    if let Some(meridian) = node.child("MERIDIAN") {
        json["meridian"] = json!({"longitude": to_degrees(meridian.number(0)?, radians_per_unit(meridian))});
    }
    Some(json)
}
