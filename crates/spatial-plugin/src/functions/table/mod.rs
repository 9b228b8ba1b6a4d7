//! The declarations, by theme.

mod accessors;
mod affine;
mod boxes;
mod byte_order;
mod circles;
mod clusters;
mod coercions;
mod collections;
mod constructors;
mod coverages;
mod crs;
mod curves;
mod dumps;
mod editors;
mod encodings;
mod features;
mod geodesic;
mod geography;
mod grids;
mod h3;
mod lines;
mod markup;
mod measures;
mod operators;
mod overlays;
mod processing;
mod properties;
mod relations;
mod shapes;
mod three_d;
mod tiles;
mod trajectories;
mod validity;

pub(crate) use self::crs::with_transformer;
use super::arguments::{Arguments, Rows};
use super::declaration::{Function, Outcome};
use super::kind::Kind;
use super::oracle::{Comparison, Inputs};
use super::output::Output;
use super::signature::Parameter;

/// Each file's declarations, and their title in the reference, which files can share.
pub(super) static SECTIONS: &[(&str, &[Function])] = &[
    ("Constructors", encodings::CONSTRUCTORS),
    ("Outputs", encodings::OUTPUTS),
    ("Accessors", accessors::ALL),
    ("Relations", relations::ALL),
    ("Measures", measures::ALL),
    ("Processing", processing::ALL),
    ("Coordinate systems", crs::ALL),
    ("Curves", curves::ALL),
    ("Operators", operators::ALL),
    ("Sets of rows", dumps::ALL),
    ("Boxes", boxes::ALL),
    ("Aggregates and arrays", collections::ALL),
    ("Constructors", constructors::ALL),
    ("Constructors", markup::READERS),
    ("Outputs", features::ALL),
    ("Outputs", markup::ALL),
    ("Lines", lines::ALL),
    ("Lines", trajectories::ALL),
    ("Processing", shapes::ALL),
    ("Processing", overlays::ALL),
    ("Processing", circles::ALL),
    ("Validity", validity::ALL),
    ("Coverages", coverages::ALL),
    ("Outputs", byte_order::ALL),
    ("Accessors", properties::ALL),
    ("Relations", properties::RELATIONS),
    ("Editors", editors::ALL),
    ("Editors", coercions::ALL),
    ("Editors", affine::ALL),
    ("Relations", three_d::RELATIONS),
    ("Measures", three_d::ALL),
    ("Geography", geography::ALL),
    ("Geography", geodesic::ALL),
    ("Clusters", clusters::ALL),
    ("Sets of rows", grids::ALL),
    ("Tiles", tiles::ALL),
    ("H3", h3::ALL),
];

pub(super) fn all() -> impl DoubleEndedIterator<Item = &'static Function> {
    SECTIONS.iter().flat_map(|(_, functions)| *functions)
}

/// The functions of a name, in any letter case.
pub(crate) fn overloads(name: &str) -> impl Iterator<Item = &'static Function> {
    all().filter(move |function| {
        function.aliases.iter().chain([&function.name]).any(|own| own.eq_ignore_ascii_case(name))
    })
}

/// The first function of a name that must be declared.
pub(crate) fn named(name: &str) -> kelir_core::Result<&'static Function> {
    overloads(name).next().ok_or_else(|| kelir_core::Error::internal(format!("{name} is not declared")))
}

/// The first function with a role.
pub(crate) fn find(role: super::Role) -> kelir_core::Result<&'static Function> {
    all()
        .find(|function| function.role == role)
        .ok_or_else(|| kelir_core::Error::Query(format!("there is no function for {role:?}")))
}

const fn parameter(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, default: None }
}

const fn float(name: &'static str) -> Parameter {
    parameter(name, Kind::Float)
}

const fn integer(name: &'static str) -> Parameter {
    parameter(name, Kind::Integer)
}

const fn boolean(name: &'static str) -> Parameter {
    parameter(name, Kind::Boolean)
}

const fn text(name: &'static str) -> Parameter {
    parameter(name, Kind::Text)
}

const GEOG: Parameter = parameter("geog", Kind::Geography);
const GEOMS: Parameter = parameter("geoms", Kind::GEOMETRIES);
const GEOM: Parameter = parameter("geom", Kind::Geometry);
const A: Parameter = parameter("a", Kind::Geometry);
const B: Parameter = parameter("b", Kind::Geometry);
const SRID: Parameter = parameter("srid", Kind::Srid);
const SRID_OF_INPUT: Parameter = parameter("", Kind::SridOfInput);

fn ok(value: impl Into<Output>) -> Outcome {
    Ok(value.into())
}

/// What `compute` makes of the first argument, a geometry.
fn of<T: Into<Output>>(
    arguments: &Arguments<'_>,
    compute: impl FnOnce(kelir_geometry::Geometry) -> T,
) -> Outcome {
    ok(compute(arguments.geometry(0)?))
}

fn refuse<T>(cause: String) -> kelir_geometry::Result<T> {
    Err(kelir_geometry::GeometryError::Argument(cause))
}
