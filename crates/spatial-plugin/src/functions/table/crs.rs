//! Coordinate reference systems. Binding turns each form of `ST_Transform` into the one from text to text.

use std::cell::RefCell;
use std::collections::VecDeque;

use kelir_geometry::{Crs, Transformer};

use super::*;
use crate::functions::CostClass;
use crate::functions::OnGeography::Same;
use crate::functions::labels::{self, MAX_SRID, label_of_srid, srid_of_label};

/// Enough for the way to each of the 120 UTM zones, and back.
const MAX_TRANSFORMERS: usize = 256;

const CRS_OF_INPUT: Parameter = parameter("", Kind::CrsOfInput);
const LABELLED: Parameter = parameter("labelled", Kind::Bytes);

thread_local! {
    /// Each with the definitions that it converts from and to, the newest first.
    static TRANSFORMERS: RefCell<VecDeque<(String, String, Transformer)>> = const { RefCell::new(VecDeque::new()) };
}

fn transform(arguments: &Arguments<'_>, from: &str, to: &str) -> Outcome {
    if from.is_empty() {
        return refuse("a geometry has the unknown SRID 0: declare its CRS with ST_SetSRID".into());
    }
    if to.is_empty() {
        return refuse("0 is an invalid target SRID".into());
    }
    let geometry = arguments.geometry(0)?;
    ok(with_transformer(from, to, |transformer| transformer.apply(geometry))??)
}

/// Calls `apply` with this thread's transformer between two definitions.
pub(crate) fn with_transformer<T>(
    from: &str,
    to: &str,
    apply: impl FnOnce(&Transformer) -> T,
) -> kelir_geometry::Result<T> {
    TRANSFORMERS.with_borrow_mut(|cache| {
        let position = match cache.iter().position(|known| known.1 == to && known.0 == from) {
            Some(position) => position,
            None => {
                let transformer = Transformer::new(&Crs::parse(from), &Crs::parse(to))?;
                cache.truncate(MAX_TRANSFORMERS - 1);
                cache.push_front((from.to_owned(), to.to_owned(), transformer));
                0
            }
        };
        Ok(apply(&cache[position].2))
    })
}

fn checked_label(arguments: &Arguments<'_>) -> Outcome {
    match arguments.integer(0) {
        srid if srid > MAX_SRID => refuse(format!("an SRID must be at most {MAX_SRID}, but is {srid}")),
        srid => ok(label_of_srid(srid)),
    }
}

fn in_same_crs(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    let own = arguments.text(1);
    let other = arguments.text(3);
    if own != other && !arguments.is_null(2) {
        let shown = |label: &str| match srid_of_label(label) {
            0 if !label.is_empty() => Crs::parse(label).to_string(),
            srid => srid.to_string(),
        };
        return refuse(format!(
            "{}: Operation on mixed SRID geometries ({} != {}); convert one with ST_Transform",
            arguments.text(4),
            shown(own),
            shown(other)
        ));
    }
    ok(arguments.bytes(0).to_vec())
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_SRID",
        &[GEOM, SRID_OF_INPUT],
        Kind::Integer,
        "Returns the SRID of a geometry, or 0 if it has none.",
    )
    .row(|a| ok(a.integer(1)))
    .geography(Same)
    .of_bounds()
    .example("ST_SRID(ST_Point(11.58, 48.14, 4326))"),
    Function::new(
        "ST_SetSRID",
        &[GEOM, SRID],
        Kind::Geometry,
        "Declares the CRS of a geometry, without changing its coordinates.",
    )
    .row(|a| ok(a.bytes(0).to_vec()))
    .geography(Same)
    .example("ST_SetSRID('POINT(1 2)'::geometry, 4326)"),
    Function::new(
        "ST_Transform",
        &[GEOM, SRID, CRS_OF_INPUT],
        Kind::Geometry,
        "Converts the coordinates of a geometry to the CRS `srid`, which may differ by row.",
    )
    .row(|a| transform(a, a.text(2), &label_of_srid(a.integer(1))))
    .costing(CostClass::Projection)
    .compared_with_srid()
    .example("ST_Transform(ST_Point(11.58, 48.14, 4326), 3857)"),
    Function::new(
        "ST_Transform",
        &[GEOM, text("to_proj"), CRS_OF_INPUT],
        Kind::Geometry,
        "Converts a geometry to a CRS given as a PROJ string, WKT, PROJJSON or a name such as `EPSG:3857`. \
         The result has that CRS, and the SRID 0.",
    )
    .row(|a| transform(a, a.text(2), a.text(1)))
    .costing(CostClass::Projection)
    .compared_with_srid()
    .example("ST_Transform(ST_Point(11.58, 48.14, 4326), '+proj=merc +lon_0=10 +datum=WGS84')"),
    Function::new(
        "ST_Transform",
        &[GEOM, text("from_proj"), text("to_proj")],
        Kind::Geometry,
        "Converts a geometry from the CRS `from_proj`, whatever its own is, to `to_proj`.",
    )
    .row(|a| transform(a, a.text(1), a.text(2)))
    .costing(CostClass::Projection)
    .example("ST_Transform(ST_Point(11.58, 48.14), 'EPSG:4326', 'EPSG:3857')"),
    Function::new(
        "ST_Transform",
        &[GEOM, text("from_proj"), parameter("to_srid", Kind::Srid)],
        Kind::Geometry,
        "Converts a geometry from the CRS `from_proj`, whatever its own is, to `to_srid`.",
    )
    .row(|a| transform(a, a.text(1), &label_of_srid(a.integer(2))))
    .costing(CostClass::Projection)
    .example("ST_Transform(ST_Point(11.58, 48.14), '+proj=longlat +datum=WGS84', 3857)"),
    Function::new(
        "ST_Transform(same datum)",
        &[GEOM, integer("from_srid"), integer("to_srid")],
        Kind::Geometry,
        "Converts between two systems on one datum, which a server may do too.",
    )
    .row(|a| transform(a, &label_of_srid(a.integer(1)), &label_of_srid(a.integer(2))))
    .costing(CostClass::Projection),
    Function::new("label(srid)", &[integer("srid")], Kind::Text, "Returns the label of an SRID.")
        .row(checked_label),
    Function::new("srid(label)", &[text("label")], Kind::Integer, "Returns the SRID of a label, or 0.")
        .row(|a| ok(srid_of_label(a.text(0)))),
    Function::new("label(labelled)", &[LABELLED], Kind::Text, "Returns the label of a labelled geometry.")
        .row(|a| ok(labels::split(a.bytes(0))?.0.to_owned())),
    Function::new("geometry(labelled)", &[LABELLED], Kind::Geometry, "Removes the label of a geometry.")
        .row(|a| ok(labels::split(a.bytes(0))?.1.to_vec())),
    Function::new(
        "geometry(same CRS)",
        &[A, text("label_of_a"), B, text("label_of_b"), text("function")],
        Kind::Geometry,
        "Returns `a`, and fails if `b` is in another CRS.",
    )
    .row(in_same_crs)
    .called_on_null(),
];
