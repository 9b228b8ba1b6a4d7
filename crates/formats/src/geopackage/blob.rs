//! A stored geometry: `GP`, a version, flags, the id of the CRS and perhaps a box, then WKB.

use kelir_geometry::Bounds;

const LITTLE_ENDIAN: u8 = 1;
const FLAT_BOX: u8 = 1 << 1;
const EMPTY: u8 = 1 << 4;
const EXTENDED: u8 = 1 << 5;
/// The size of the bounding box, by its code in the flags: none, XY, XYZ, XYM, XYZM.
const BOX_BYTES: [usize; 5] = [0, 32, 48, 48, 64];

pub(super) fn wkb_in(blob: &[u8]) -> Result<&[u8], &'static str> {
    let [b'G', b'P', _, flags, _, _, _, _, rest @ ..] = blob else {
        return Err("the value is no GeoPackage geometry");
    };
    let box_bytes = if flags & EXTENDED == 0 { BOX_BYTES.get(usize::from(flags >> 1 & 7)) } else { None };
    box_bytes
        .and_then(|bytes| rest.get(*bytes..))
        .ok_or("the geometry's header is damaged, or of an extension")
}

pub(crate) fn write_blob(wkb: &[u8], bounds: &Bounds, crs_id: i32) -> Vec<u8> {
    let has_box = !bounds.is_empty() && bounds.min != bounds.max;
    let flags =
        LITTLE_ENDIAN | if has_box { FLAT_BOX } else { 0 } | if bounds.is_empty() { EMPTY } else { 0 };
    let mut blob = vec![b'G', b'P', 0, flags];
    blob.extend(crs_id.to_le_bytes());
    let sides = [bounds.min.x, bounds.max.x, bounds.min.y, bounds.max.y];
    if has_box {
        blob.extend(sides.into_iter().flat_map(f64::to_le_bytes));
    }
    blob.extend(wkb);
    blob
}
