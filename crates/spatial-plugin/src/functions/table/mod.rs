//! The declarations, by theme.

mod accessors;
mod dumps;
mod encodings;
mod measures;
mod operators;
mod processing;
mod relations;

use super::call::{Arguments, Output};
use super::declaration::{Function, Kind, Parameter};

pub(super) static SECTIONS: [(&str, &[Function]); 8] = [
    ("Constructors", encodings::CONSTRUCTORS),
    ("Outputs", encodings::OUTPUTS),
    ("Accessors", accessors::ALL),
    ("Relations", relations::ALL),
    ("Measures", measures::ALL),
    ("Processing", processing::ALL),
    ("Operators", operators::ALL),
    ("Sets of rows", dumps::ALL),
];

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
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

const GEOM: Parameter = parameter("geom", Kind::Geometry);
const A: Parameter = parameter("a", Kind::Geometry);
const B: Parameter = parameter("b", Kind::Geometry);
const SRID: Parameter = parameter("srid", Kind::Srid);
const SRID_OF_INPUT: Parameter = parameter("", Kind::SridOfInput);

type Outcome = kelir_geometry::Result<Output>;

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
