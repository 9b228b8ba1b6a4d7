//! Writing WKB in a byte order that the caller names.

use kelir_geometry::encoding::wkb;

use super::encodings::{hex, srid};
use super::*;
use crate::functions::OnGeography::Same;

const ENDIAN: Parameter = text("endian");

/// As in PostGIS, any other text means little-endian.
fn is_big_endian(arguments: &Arguments<'_>) -> bool {
    let name = arguments.text(1);
    name.starts_with("XDR") || name.starts_with("xdr")
}

fn iso(arguments: &Arguments<'_>) -> Outcome {
    let write = if is_big_endian(arguments) { wkb::write_big_endian } else { wkb::write };
    let mut bytes = Vec::new();
    write(&arguments.geometry(0)?, &mut bytes);
    ok(bytes)
}

fn extended(arguments: &Arguments<'_>) -> kelir_geometry::Result<Vec<u8>> {
    let write = if is_big_endian(arguments) { wkb::write_extended_big_endian } else { wkb::write_extended };
    let mut bytes = Vec::new();
    write(&arguments.geometry(0)?, srid(arguments, 2), &mut bytes);
    Ok(bytes)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AsBinary",
        &[GEOM, ENDIAN],
        Kind::Bytes,
        "Writes ISO WKB, big-endian for `'XDR'` and little-endian for `'NDR'`.",
    )
    .row(iso)
    .geography(Same)
    .example("ST_AsBinary('POINT(1 2)'::geometry, 'XDR')"),
    Function::new(
        "ST_AsEWKB",
        &[GEOM, ENDIAN, SRID_OF_INPUT],
        Kind::Bytes,
        "Writes EWKB, big-endian for `'XDR'` and little-endian for `'NDR'`.",
    )
    .row(|a| ok(extended(a)?))
    .geography(Same)
    .example("ST_AsEWKB(ST_Point(11.58, 48.14, 4326), 'XDR')"),
    Function::new(
        "ST_AsHEXEWKB",
        &[GEOM, ENDIAN, SRID_OF_INPUT],
        Kind::Text,
        "Writes EWKB in hexadecimal digits, big-endian for `'XDR'` and little-endian for `'NDR'`.",
    )
    .row(|a| ok(hex(&extended(a)?)))
    .geography(Same)
    .example("ST_AsHEXEWKB(ST_Point(11.58, 48.14, 4326), 'XDR')"),
];
