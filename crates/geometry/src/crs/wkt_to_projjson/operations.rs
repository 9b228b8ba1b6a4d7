//! Projections and datum shifts, each as a method with parameters.

use serde_json::{Value, json};

use super::axes::{DEGREE, radians_per_unit, to_degrees, unit, unit_holder, unit_size};
use super::wkt1_methods::{self, Values};
use super::{BASES, identified};
use crate::crs::conversion::{Unit, named};
use crate::crs::export::grid_shift;
use crate::crs::wkt_node::Node;

/// The parameters of `TOWGS84` in their order. Their codes at EPSG are consecutive.
const HELMERT: [&str; 7] = [
    "X-axis translation",
    "Y-axis translation",
    "Z-axis translation",
    "X-axis rotation",
    "Y-axis rotation",
    "Z-axis rotation",
    "Scale difference",
];
const FIRST_HELMERT_CODE: u32 = 8605;

/// A parameter that has no unit of its own, in degrees or metres. It is in the units of its `system`.
fn in_standard_unit(parameter: &Node<'_>, system: &Node<'_>) -> Option<f64> {
    let value = parameter.number(1)?;
    Some(match Unit::of_parameter(parameter.name()) {
        Unit::Degree => to_degrees(value, system.any_child(&BASES).map_or(DEGREE, radians_per_unit)),
        Unit::Metre => value * unit_size(unit_holder(system)).unwrap_or(1.0),
        Unit::Unity => value,
    })
}

/// The `PROJECTION` and the `PARAMETER`s of a `PROJCS`.
pub(super) fn wkt1_conversion(system: &Node<'_>) -> Option<Value> {
    let mut values = Vec::new();
    for parameter in system.all("PARAMETER") {
        values.push((parameter.name(), in_standard_unit(parameter, system)?));
    }
    let direction = system.child("AXIS").and_then(|axis| axis.values.get(1));
    let is_south_west = direction.is_some_and(|direction| direction.eq_ignore_ascii_case("south"));
    Some(wkt1_methods::conversion(system.child("PROJECTION")?.name(), Values(values), is_south_west))
}

/// A conversion of `system` in WKT2.
pub(super) fn conversion(node: &Node<'_>, system: &Node<'_>) -> Option<Value> {
    operation(node, |parameter, kind| Some((in_standard_unit(parameter, system)?, kind.name().into())))
}

/// The transformation of a `BOUNDCRS`. It has fixed units, and gives a scale difference as a ratio.
pub(super) fn abridged_transformation(node: &Node<'_>) -> Option<Value> {
    operation(node, |parameter, kind| {
        let value = parameter.number(1)?;
        let is_ratio = parameter.name().eq_ignore_ascii_case("Scale difference");
        Some((if is_ratio { (value - 1.0) * 1e6 } else { value }, shift_unit(kind)))
    })
}

/// `implied` gives the value and the unit of a parameter that states no unit.
fn operation(node: &Node<'_>, implied: impl Fn(&Node<'_>, Unit) -> Option<(f64, Value)>) -> Option<Value> {
    let mut parameters = Vec::new();
    for parameter in node.all("PARAMETER") {
        let kind = Unit::of_parameter(parameter.name());
        let (value, unit) = match unit(parameter, kind) {
            Some(unit) => (parameter.number(1)?, unit),
            None => implied(parameter, kind)?,
        };
        let mut json = identified(parameter);
        json["value"] = value.into();
        json["unit"] = unit;
        parameters.push(json);
    }
    for file in node.all("PARAMETERFILE") {
        let mut json = identified(file);
        json["value"] = (*file.values.get(1)?).into();
        parameters.push(json);
    }
    let mut json = identified(node);
    json["method"] = identified(node.any_child(&["METHOD", "PROJECTION"])?);
    json["parameters"] = parameters.into();
    Some(json)
}

fn shift_unit(kind: Unit) -> Value {
    match kind {
        Unit::Metre => kind.name().into(),
        Unit::Degree => {
            json!({"type": "AngularUnit", "name": "arc-second", "conversion_factor": DEGREE / 3600.0})
        }
        Unit::Unity => json!({"type": "ScaleUnit", "name": "parts per million", "conversion_factor": 1e-6}),
    }
}

/// The shift that a `DATUM` of WKT1 states, as `TOWGS84` or in GDAL's extension for grids.
pub(super) fn shift_to_wgs84(datum: &Node<'_>) -> Option<Value> {
    if let Some(extension) = datum.child("EXTENSION").filter(|extension| extension.name() == "PROJ4_GRIDS") {
        return Some(grid_shift(extension.values.get(1)?));
    }
    let helmert = datum.child("TOWGS84")?;
    let mut parameters = Vec::new();
    for (i, name) in HELMERT.into_iter().enumerate() {
        let mut parameter = named(FIRST_HELMERT_CODE + i as u32, name);
        parameter["value"] = helmert.number(i).unwrap_or(0.0).into();
        parameter["unit"] = shift_unit(Unit::of_parameter(name));
        parameters.push(parameter);
    }
    let method = named(9606, "Position Vector transformation (geog2D domain)");
    Some(json!({"name": "Transformation to WGS 84", "method": method, "parameters": parameters}))
}
