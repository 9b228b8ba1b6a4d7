//! Datum shifts by installed grid files. A process finds its grids once, so each query runs in its own.

use std::path::Path;

use super::{KELIR, command, outcome, sh};

const NTV2: &str = "BETA2007.gsb";
const GEOTIFF: &str = "de_adv_BETA2007.tif";

/// Shifts from DHDN in arc-seconds, at 9° to 11° east and from 52° down to 50° north. `fine.vrt` is a subgrid.
const SOURCES: &str = "
    band() { printf 'ncols 3\\nnrows 3\\nxllcenter %s\\nyllcenter %s\\ncellsize %s\\n%s\\n' $2 $3 $4 \"$5\" > $1.asc; }
    band lat 9 50 1 '1.0 2 4 3 7 5 9 6 8'
    band lon 9 50 1 '-4.0 2 1 3 -7 6 2 5 9'
    band fine 10 51 0.25 '11.0 12 14 13 17 15 19 16 18'
    gdalbuildvrt -q -separate -a_srs EPSG:4314 coarse.vrt lat.asc lon.asc lat.asc lat.asc
    gdalbuildvrt -q -separate -a_srs EPSG:4314 fine.vrt fine.asc fine.asc";

/// Writes a grid as PROJ's own are written.
const TO_GEOTIFF: &str = "gdal_translate -q -mo AREA_OR_POINT=Point -mo TYPE=HORIZONTAL_OFFSET \
    -co COMPRESS=DEFLATE -co PREDICTOR=3 -co INTERLEAVE=BAND";

/// The last is in the subgrid.
const PLACES: [[f64; 2]; 3] = [[9.25, 50.5], [10.9, 51.9], [10.125, 51.2]];

fn run(folder: &Path, script: &str) -> String {
    let (status, output, errors) = sh(folder, &format!("set -e; {script}"));
    assert_eq!(status, 0, "{errors}");
    output
}

fn folder_with(file: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), SOURCES);
    if file.ends_with(".gsb") {
        run(folder.path(), &format!("gdal_translate -q -of NTv2 coarse.vrt {file}"));
    } else {
        run(folder.path(), &format!("{TO_GEOTIFF} coarse.vrt {file}"));
        run(folder.path(), &format!("{TO_GEOTIFF} -co APPEND_SUBDATASET=YES fine.vrt {file}"));
    }
    folder
}

fn position(line: &str) -> [f64; 2] {
    let mut numbers = line.trim().split([' ', ',']);
    [(); 2].map(|()| numbers.next().unwrap().parse().unwrap())
}

fn by_proj(folder: &Path, file: &str, [x, y]: [f64; 2]) -> [f64; 2] {
    let pipeline = format!(
        "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step +proj=hgridshift +grids=./{file} \
         +step +proj=unitconvert +xy_in=rad +xy_out=deg"
    );
    position(&run(folder, &format!("echo {x} {y} | gdaltransform -output_xy -ct '{pipeline}'")))
}

/// With the grids in `folder`, and no others.
fn by_kelir(folder: &Path, from: &str, to: u32, [x, y]: [f64; 2]) -> Result<[f64; 2], String> {
    let sql =
        format!("SELECT ST_X(g), ST_Y(g) FROM (SELECT ST_Transform(ST_Point({x}, {y}), '{from}', {to}) g) t");
    let mut kelir = command(KELIR, folder);
    let (status, output, errors) =
        outcome(kelir.env("PROJ_DATA", folder).args(["query", "--format", "csv", &sql]));
    if status == 0 { Ok(position(output.lines().nth(1).unwrap())) } else { Err(errors) }
}

#[track_caller]
fn assert_near(found: Result<[f64; 2], String>, expected: [f64; 2]) {
    let [x, y] = found.unwrap();
    assert!((x - expected[0]).hypot(y - expected[1]) < 1e-8, "({x} {y}) is not {expected:?}");
}

#[test]
fn a_grid_shifts_both_ways_as_in_proj() {
    for file in [NTV2, GEOTIFF] {
        let folder = folder_with(file);
        for place in PLACES {
            let shifted = by_proj(folder.path(), file, place);
            assert_near(by_kelir(folder.path(), "EPSG:4314", 4326, place), shifted);
            assert_near(by_kelir(folder.path(), "EPSG:4326", 4314, shifted), place);
        }
    }
}

#[test]
fn a_proj_string_names_a_grid_by_either_name() {
    for (file, name) in [(NTV2, NTV2), (GEOTIFF, GEOTIFF), (GEOTIFF, NTV2)] {
        let folder = folder_with(file);
        let from = format!("+proj=longlat +ellps=bessel +nadgrids={name}");
        assert_near(by_kelir(folder.path(), &from, 4326, PLACES[0]), by_proj(folder.path(), file, PLACES[0]));
    }
}

#[test]
fn a_point_beyond_a_grid_takes_another_operation() {
    let berlin = [13.4, 52.5];
    let without_grids = by_kelir(tempfile::tempdir().unwrap().path(), "EPSG:4314", 4326, berlin).unwrap();
    for file in [NTV2, GEOTIFF] {
        assert_near(by_kelir(folder_with(file).path(), "EPSG:4314", 4326, berlin), without_grids);
    }
}

#[test]
fn a_damaged_grid_fails_only_the_points_that_need_it() {
    for file in [NTV2, GEOTIFF] {
        let folder = folder_with(file);
        let path = folder.path().join(file);
        let bytes = std::fs::read(&path).unwrap();
        for length in [0, 100, bytes.len() / 2] {
            std::fs::write(&path, &bytes[..length]).unwrap();
            let error = by_kelir(folder.path(), "EPSG:4314", 4326, PLACES[0]).unwrap_err();
            assert!(error.contains("cannot read the grid file") && error.contains(file), "{error}");
        }
        let named = format!("+proj=longlat +ellps=bessel +nadgrids={file}");
        let error = by_kelir(folder.path(), &named, 4326, PLACES[0]).unwrap_err();
        assert!(error.contains("cannot read the grid file"), "{error}");
        by_kelir(folder.path(), "EPSG:4314", 4326, [20.0, 40.0]).unwrap();
    }
}

#[test]
fn a_grid_that_counts_westwards_is_refused() {
    let folder = folder_with(GEOTIFF);
    run(folder.path(), &format!("rm {GEOTIFF}; {TO_GEOTIFF} -mo positive_value=west coarse.vrt {GEOTIFF}"));
    let error = by_kelir(folder.path(), "EPSG:4314", 4326, PLACES[0]).unwrap_err();
    assert!(error.contains("to the north and east"), "{error}");
}
