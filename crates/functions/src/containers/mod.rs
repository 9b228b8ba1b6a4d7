//! Arrays, records and enums, and the functions that return sets of numbers or strings.
//!
//! Every array starts at subscript 1. One of several dimensions is an array of arrays. Items may be of any type, so
//! kernels copy them by position and compare them by their sort keys.

mod casts;
mod dimensions;
mod edit;
mod lists;
mod literal;
mod search;
mod series;
mod strings;
mod variadic;

pub(crate) use self::casts::{can_cast, cast};
pub(crate) use self::lists::{Lists, innermost};
use crate::Type;
use crate::declare::{Function, Pattern};

const ARRAY: (&str, Pattern) = ("array", Pattern::Array);
const ELEMENT: (&str, Pattern) = ("element", Pattern::Element);

fn parameter(name: &'static str, exact: Type) -> (&'static str, Pattern) {
    (name, Pattern::Exact(exact))
}

pub(crate) fn functions() -> Vec<Function> {
    let groups = [
        dimensions::functions(),
        edit::functions(),
        search::functions(),
        series::functions(),
        strings::functions(),
        variadic::functions(),
    ];
    groups.into_iter().flatten().collect()
}
