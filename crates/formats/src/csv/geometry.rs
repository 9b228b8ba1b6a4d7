//! Which columns hold geometry, or make a point.

use std::collections::HashMap;

use kelir_geometry::Crs;

use super::survey::ColumnSurvey;
use crate::ReadOptions;

const LONGITUDES: [&str; 7] =
    ["longitude", "lon", "lng", "long", "decimallongitude", "longitudedeg", "londeg"];
const LATITUDES: [&str; 5] = ["latitude", "lat", "decimallatitude", "latitudedeg", "latdeg"];
const EASTINGS: [&str; 5] = ["x", "easting", "xcoord", "xcoordinate", "pointx"];
const NORTHINGS: [&str; 5] = ["y", "northing", "ycoord", "ycoordinate", "pointy"];
const GEOMETRY_NAMES: [&str; 5] = ["geom", "geometry", "thegeom", "wkt", "wkb"];

/// A name without its case, punctuation and spaces, and without a unit in brackets.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or(name);
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// The only pair such as `stop_lon` and `stop_lat`.
fn prefixed_pair(names: &[String]) -> Option<(usize, usize)> {
    let prefix = |name: &str, spellings: &[&str]| {
        let (prefix, last) = name.rsplit_once(['_', ' ', '.', '-'])?;
        spellings.contains(&plain(last).as_str()).then(|| plain(prefix))
    };
    let latitudes: HashMap<_, _> =
        names.iter().enumerate().rev().filter_map(|(y, name)| Some((prefix(name, &LATITUDES)?, y))).collect();
    let mut pairs = names
        .iter()
        .enumerate()
        .filter_map(|(x, name)| Some((x, *latitudes.get(&prefix(name, &LONGITUDES)?)?)));
    let first = pairs.next()?;
    pairs.next().is_none().then_some(first)
}

/// The two columns that make a point, and its CRS.
pub(super) fn coordinates(
    names: &[String],
    options: &ReadOptions,
    has_geometry: bool,
) -> Option<(usize, usize, Option<Crs>)> {
    if let Some([x, y]) = &options.coordinates {
        let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let is_lon_lat = LONGITUDES.iter().any(|spelling| plain(x).ends_with(spelling));
        return Some((find(x)?, find(y)?, is_lon_lat.then_some(Crs::LON_LAT)));
    }
    if has_geometry || options.geometry.is_some() {
        return None;
    }
    let find = |spellings: &[&str]| {
        spellings.iter().find_map(|spelling| names.iter().position(|name| plain(name) == *spelling))
    };
    let lon_lat = |(x, y)| (x, y, Some(Crs::LON_LAT));
    find(&LONGITUDES)
        .zip(find(&LATITUDES))
        .map(lon_lat)
        .or_else(|| find(&EASTINGS).zip(find(&NORTHINGS)).map(|(x, y)| (x, y, None)))
        .or_else(|| prefixed_pair(names).map(lon_lat))
}

/// One bad value must be an error, and not turn the whole column into text.
pub(super) fn holds_geometry(name: &str, column: &ColumnSurvey, options: &ReadOptions) -> bool {
    let is_named_so = GEOMETRY_NAMES.contains(&plain(name).as_str());
    let guess = column.geometries * 2 > column.values
        || (is_named_so && (column.geometries > 0 || column.values == 0));
    options.says_geometry(name).unwrap_or(guess && !options.keeps_as_text(name))
}
