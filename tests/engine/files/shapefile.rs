//! Shapefiles that GDAL has written, and what becomes of them on their way to a user.

use std::path::Path;

use crate::support::{assert_fails, gdal, read, read_path, zipped};

const ROWS: &str = "WKT,name,n,size,day
\"MULTIPOLYGON(((0 0,0 9,9 9,9 0,0 0),(1 1,8 1,8 8,1 8,1 1)),((2 2,2 7,7 7,7 2,2 2),(3 3,4 3,4 4,3 3)))\",Zürich,1,0.5,2024-01-31
,,,,
\"POLYGON((0 0,0 1,1 1,0 0))\",b,-7,2,2024-02-03
";

fn convert(folder: &Path, rows: &str, options: &str) {
    std::fs::write(folder.join("in.csv"), rows).unwrap();
    gdal(
        folder,
        &format!(
            "rm -f t.*; ogr2ogr t.shp in.csv -oo AUTODETECT_TYPE=YES -oo KEEP_GEOM_COLUMNS=NO {options}"
        ),
    );
}

fn expected() -> [String; 3] {
    let first = ROWS.split('"').nth(1).unwrap();
    [
        format!("Zürich|1|0.5|2024-01-31|{first}"),
        "NULL|NULL|NULL|NULL|NULL".into(),
        "b|-7|2|2024-02-03|POLYGON((0 0,0 1,1 1,0 0))".into(),
    ]
}

#[tokio::test]
async fn in_each_encoding_zipped_or_with_files_missing() {
    let folder = tempfile::tempdir().unwrap();
    let at = |extension: &str| folder.path().join("t").with_extension(extension);
    let all = async || read_path(at("shp"), "", "SELECT * FROM t").await.unwrap();
    for encoding in ["CP850", "ISO-8859-1", "CP1252", "UTF-8"] {
        convert(folder.path(), ROWS, &format!("-lco ENCODING={encoding}"));
        assert_eq!(all().await, (expected().into(), String::new()), "{encoding}");
    }
    let [shp, shx, dbf] = ["shp", "shx", "dbf"].map(|extension| std::fs::read(at(extension)).unwrap());
    let mut files =
        vec![("a/T.SHP", &shp[..]), ("a/T.DBF", &dbf), ("a/T.SHX", &shx), ("__MACOSX/a/._T.SHP", b"")];
    assert_eq!(read("t.zip", zipped(&files), "SELECT * FROM t").await.unwrap(), expected());
    files.push(("other.shp", &shp));
    assert_fails(read("t.zip", zipped(&files), "").await, &["a/T.SHP, other.shp", "layer"]);
    std::fs::write(at("zip"), zipped(&files)).unwrap();
    assert_eq!(read_path(at("zip"), "layer=t", "SELECT * FROM t").await.unwrap().0, expected());

    std::fs::remove_file(at("shx")).unwrap();
    assert_eq!(all().await.0, expected());
    let mut edited = dbf.clone();
    edited[usize::from(u16::from_le_bytes([dbf[8], dbf[9]]))] = b'*';
    std::fs::write(at("dbf"), &edited).unwrap();
    let (rows, warning) = all().await;
    assert!(rows == expected()[1..] && warning.contains("deleted"));
    edited[4] = 2;
    std::fs::write(at("dbf"), &edited).unwrap();
    assert_fails(read_path(at("shp"), "", "").await, &["3 shapes", "2 rows"]);
    std::fs::remove_file(at("dbf")).unwrap();
    let (rows, warning) = all().await;
    assert!(rows[1..] == ["NULL", "POLYGON((0 0,0 1,1 1,0 0))"] && warning.contains("no .dbf"));
    assert_fails(read("t.shp", &shp[..shp.len() - 8], "SELECT * FROM t").await, &["t.shp", "cut short"]);
}

#[tokio::test]
async fn each_type_of_shape_with_z_and_m() {
    let folder = tempfile::tempdir().unwrap();
    for (shape, options) in [
        ("POINT M (1 2 3)", "-dim XYM"),
        ("POINT ZM (1 2 3 4)", "-dim XYZM"),
        ("MULTIPOINT Z ((1 2 3),(4 5 6))", "-dim XYZ"),
        ("LINESTRING M (1 2 3,4 5 6)", "-dim XYM"),
        ("MULTILINESTRING ZM ((1 2 3 4,5 6 7 8),(0 0 0 0,1 1 1 1))", "-dim XYZM"),
        ("POLYGON Z ((0 0 1,0 1 2,1 1 3,0 0 1))", "-dim XYZ"),
        ("MULTIPOLYGON Z (((0 0 1,0 1 2,1 1 3,0 0 1)),((5 5 1,5 6 2,6 6 3,5 5 1)))", "-lco SHPT=MULTIPATCH"),
    ] {
        convert(folder.path(), &format!("WKT,id\n\"{shape}\",1"), options);
        assert_eq!(
            read_path(folder.path().join("t.shp"), "", "SELECT geom FROM t").await.unwrap().0,
            [shape]
        );
    }
}

#[tokio::test]
async fn a_prj_with_no_code_is_identified() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.shp");
    let sql = "SELECT ST_SRID(geom) FROM t";
    for code in [
        4326, 4269, 4267, 4258, 4283, 3857, 3395, 27700, 25832, 32633, 32756, 26910, 2263, 2154, 28992, 2056,
        3035, 5070, 31467, 2193,
    ] {
        convert(folder.path(), "WKT,id\nPOINT(1 2),1", &format!("-a_srs EPSG:{code}"));
        assert_eq!(read_path(&file, "", sql).await.unwrap().0, [code.to_string()]);
    }
    convert(folder.path(), "WKT,id\nPOINT(1 2),1", "-a_srs '+proj=tmerc +lon_0=9.5 +datum=WGS84'");
    assert!(read_path(&file, "", "SELECT geom FROM t").await.unwrap().1.contains("no EPSG system"));
    assert_eq!(
        read_path(&file, "crs=EPSG:25832", sql).await.unwrap(),
        (vec!["25832".to_owned()], String::new())
    );
}

type Ring = Vec<[f64; 2]>;

/// A square that runs clockwise, as a shell should.
fn clockwise(x: f64, y: f64, side: f64) -> Ring {
    vec![[x, y], [x, y + side], [x + side, y + side], [x + side, y], [x, y]]
}

fn anticlockwise(x: f64, y: f64, side: f64) -> Ring {
    clockwise(x, y, side).into_iter().rev().collect()
}

/// A `.shp` of polygons with their rings as given, which GDAL would rewind. Its boxes are all zeros.
fn shp_of(shapes: &[Vec<Ring>]) -> Vec<u8> {
    let mut file = vec![0_u8; 100];
    file[..4].copy_from_slice(&9994_u32.to_be_bytes());
    for (rings, number) in shapes.iter().zip(1_u32..) {
        let mut record = vec![0_u8; 36];
        record[0] = 5;
        record.extend((rings.len() as u32).to_le_bytes());
        record.extend((rings.iter().map(Vec::len).sum::<usize>() as u32).to_le_bytes());
        let mut start = 0_u32;
        for ring in rings {
            record.extend(start.to_le_bytes());
            start += ring.len() as u32;
        }
        record.extend(rings.iter().flatten().flatten().flat_map(|ordinate| ordinate.to_le_bytes()));
        file.extend(number.to_be_bytes());
        file.extend((record.len() as u32 / 2).to_be_bytes());
        file.extend(record);
    }
    file
}

const PARTS_AND_AREA: &str = "SELECT ST_NumGeometries(geom), ST_Area(geom) FROM t";

#[tokio::test]
async fn nesting_makes_a_hole_however_the_rings_are_wound_and_listed() {
    // A shell, a lake in it, an island in that, and a pond on the island.
    let nested = [(0.0, 10.0), (1.0, 8.0), (2.0, 6.0), (3.0, 1.0)];
    let mut shapes: Vec<Vec<Ring>> = Vec::new();
    for windings in 0..16_u32 {
        let ring = |(i, &(corner, side)): (usize, &(f64, f64))| {
            if windings & (1 << i) == 0 {
                clockwise(corner, corner, side)
            } else {
                anticlockwise(corner, corner, side)
            }
        };
        shapes.push(nested.iter().enumerate().map(ring).collect());
        shapes.push(nested.iter().enumerate().rev().map(ring).collect());
    }
    assert_eq!(read("t.shp", shp_of(&shapes), PARTS_AND_AREA).await.unwrap(), ["2|71"; 32]);
}

#[tokio::test]
async fn a_shell_that_is_not_within_another_stays_a_shell() {
    let bent = vec![[0.0, 0.0], [0.0, 9.0], [3.0, 9.0], [3.0, 3.0], [9.0, 3.0], [9.0, 0.0], [0.0, 0.0]];
    let shapes = [
        // In the bend, across the edge, repeated, and filling a hole.
        vec![bent.clone(), clockwise(5.0, 5.0, 2.0)],
        vec![bent.clone(), clockwise(2.0, 2.0, 2.0)],
        vec![bent.clone(), bent],
        vec![clockwise(0.0, 0.0, 9.0), anticlockwise(1.0, 1.0, 2.0), clockwise(1.0, 1.0, 2.0)],
    ];
    assert_eq!(
        read("t.shp", shp_of(&shapes), PARTS_AND_AREA).await.unwrap(),
        ["2|49", "2|49", "2|90", "2|81"]
    );
}

#[tokio::test]
async fn thousands_of_rings_each_find_their_shell() {
    let mut rings = vec![anticlockwise(0.0, 0.0, 1000.0)];
    for i in 0..2500 {
        let x = f64::from(i % 50 * 10);
        let y = f64::from(i / 50 * 10);
        rings.extend([clockwise(x + 2.0, y + 2.0, 1.0), clockwise(x + 1.0, y + 1.0, 4.0)]);
    }
    assert_eq!(read("t.shp", shp_of(&[rings]), PARTS_AND_AREA).await.unwrap(), ["2501|962500"]);
}

#[tokio::test]
async fn no_number_of_a_dbf_loses_a_digit() {
    const WIDTH: u8 = 24;
    let rows = [
        ["9007199254740993", "9007199254740993.0", "-12345678901234567890", "9007199254740993", "2.0"],
        ["0.5", "0.5", "1", "1", "0.5"],
    ];
    let mut dbf = vec![0_u8; 32];
    dbf[0] = 3;
    dbf[4] = 2;
    dbf[8] = 6 * 32 + 1;
    dbf[10] = 5 * WIDTH + 1;
    for (name, decimals) in [(b'a', 0), (b'b', 1), (b'c', 0), (b'd', 0), (b'e', 1)] {
        let mut descriptor = [0; 32];
        descriptor[0] = name;
        descriptor[11] = b'N';
        descriptor[16] = WIDTH;
        descriptor[17] = decimals;
        dbf.extend(descriptor);
    }
    dbf.push(b'\r');
    for row in rows {
        dbf.push(b' ');
        for value in row {
            dbf.extend(format!("{value:>width$}", width = usize::from(WIDTH)).bytes());
        }
    }
    let shp = shp_of(&[vec![clockwise(0.0, 0.0, 1.0)], vec![clockwise(0.0, 0.0, 1.0)]]);
    let archive = zipped(&[("t.shp", &shp[..]), ("t.dbf", &dbf[..])]);
    assert_eq!(
        read("t.zip", archive, "SELECT a, b, c, d + 2, e + 1 FROM t").await.unwrap(),
        ["9007199254740993|9007199254740993.0|-12345678901234567890|9007199254740995|3", "0.5|0.5|1|3|1.5"]
    );
}
