//! `ST_Transform` and `.prj` files, beside the PROJ of PostGIS and of GDAL.

use crate::support::{Database, assert_fails, gdal, query, read_path, zipped};

/// A system, a place in it, and the accuracy in metres of its datum shift.
const SYSTEMS: [(i32, f64, f64, f64); 25] = [
    (2039, 35.0, 31.5, 0.5),
    (2056, 8.2, 46.8, 0.01),
    (2163, -100.0, 40.0, 0.01),
    (2180, 19.0, 52.0, 0.01),
    (2193, 174.0, -41.0, 0.01),
    (3031, 20.0, -75.0, 0.01),
    (3067, 25.0, 64.0, 0.01),
    (3413, -40.0, 72.0, 0.01),
    (3844, 25.0, 46.0, 3.0),
    (3857, 10.0, 50.0, 0.01),
    (5513, 15.0, 50.0, 1.0),
    (5514, 15.0, 50.0, 1.0),
    (6933, 30.0, 20.0, 0.01),
    (22279, 19.2, -33.0, 9.0),
    (24047, 100.5, 14.0, 3.0),
    (26718, -75.18, 52.92, 8.0),
    (27200, 174.0, -41.0, 4.0),
    (27391, 5.7, 60.7, 3.0),
    (27572, 2.0, 47.0, 2.0),
    (27700, -2.0, 53.0, 2.0),
    (28992, 5.0, 52.0, 1.0),
    (31467, 9.0, 50.0, 3.0),
    (54009, 30.0, 20.0, 0.01),
    (54030, 30.0, 23.0, 0.01),
    (102003, -96.0, 38.0, 2.0),
];

fn distance(a: &[String], b: &[String]) -> f64 {
    let difference = |i: usize| a[i].parse::<f64>().unwrap() - b[i].parse::<f64>().unwrap();
    difference(0).hypot(difference(1))
}

#[tokio::test]
async fn coordinates_land_where_proj_puts_them() {
    let database = Database::new("").await;
    let context = kelir::context();
    let from_lon_lat =
        SYSTEMS.map(|(to, x, y, accuracy)| (format!("ST_Point({x}, {y}, 4326)"), to, accuracy));
    let between_others = [
        // Tokyo to JGD2011, where the only direct operation needs a grid.
        ("ST_Point(139.7, 35.7, 4301)".to_owned(), 6677, 10.0),
        ("ST_Point(400000, 300000, 27700)".to_owned(), 3035, 3.0),
        // In grads from Paris.
        ("ST_Point(0.5, 52, 4807)".to_owned(), 2154, 2.0),
        ("ST_Point(2600000, 6000000, 27200)".to_owned(), 2193, 4.0),
        ("ST_Point(116, 40, 4490)".to_owned(), 3857, 0.01),
    ];
    for (point, to, accuracy) in from_lon_lat.into_iter().chain(between_others) {
        let sql = format!("SELECT ST_X(ST_Transform({point}, {to})), ST_Y(ST_Transform({point}, {to}))");
        let found = query(&context, &sql).await.unwrap();
        // Without the grid, PROJ 9.8 leaves out the shift from Tokyo to JGD2011, but not that to WGS 84.
        let reference =
            sql.replace("ST_Point(139.7, 35.7, 4301)", "ST_Transform(ST_Point(139.7, 35.7, 4301), 4326)");
        let off = distance(&found[0], &database.answer(&reference).await[0]);
        assert!(off <= 2.0 * accuracy, "{sql} is {off} m off");
    }
}

#[tokio::test]
async fn a_prj_file_is_known_by_its_code_and_leads_back_to_the_place() {
    let folder = tempfile::tempdir().unwrap();
    for (code, x, y, accuracy) in SYSTEMS.into_iter().filter(|system| system.0 != 2163) {
        std::fs::write(folder.path().join("t.csv"), format!("id,WKT\n1,POINT({x} {y})\n")).unwrap();
        let authority = if code > 50_000 { "ESRI" } else { "EPSG" };
        gdal(folder.path(), &format!("ogr2ogr -s_srs OGC:CRS84 -t_srs {authority}:{code} t{code}.shp t.csv"));
        let sql = format!(
            "SELECT ST_SRID(geom), ST_DistanceSphere(ST_Transform(geom, 4326), ST_Point({x}, {y})) FROM t"
        );
        let (rows, _) = read_path(folder.path().join(format!("t{code}.shp")), "", &sql).await.unwrap();
        let (srid, off) = rows[0].split_once('|').unwrap();
        assert_eq!(srid, code.to_string());
        assert!(off.parse::<f64>().unwrap() <= (2.0 * accuracy).max(0.05), "{code} is {off} m off");
    }
}

#[tokio::test]
async fn a_prj_file_with_no_code_is_transformed_by_what_it_says() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), "id,WKT\n1,POINT(11 48)\n").unwrap();
    gdal(
        folder.path(),
        "ogr2ogr -s_srs OGC:CRS84 -t_srs '+proj=laea +lat_0=47 +lon_0=12 +datum=WGS84' own.shp t.csv",
    );
    gdal(folder.path(), "ogr2ogr -s_srs OGC:CRS84 -t_srs EPSG:25832 utm.shp t.csv");
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    let utm = String::from_utf8(read("utm.prj")).unwrap();
    for (shapes, prj, srid, longitude) in [
        ("own", String::from_utf8(read("own.prj")).unwrap(), 0, 11),
        ("utm", utm.replace("ETRS_1989_UTM_Zone_32N", "Our grid"), 25832, 11),
        ("own", String::from_utf8(read("own.prj")).unwrap().replace("D_WGS_1984", "D_Unknown"), 0, 11),
        // The name is that of zone 32, but the meridian is not.
        ("utm", utm.replace(r#""Central_Meridian",9.0"#, r#""Central_Meridian",10.0"#), 0, 12),
    ] {
        let [shp, shx, dbf] = ["shp", "shx", "dbf"].map(|extension| read(&format!("{shapes}.{extension}")));
        let archive = zipped(&[("t.shp", &shp), ("t.shx", &shx), ("t.dbf", &dbf), ("t.prj", prj.as_bytes())]);
        let sql = format!(
            "SELECT ST_SRID(geom), ST_DistanceSphere(ST_Transform(geom, 4326), ST_Point({longitude}, 48)) < 0.01 FROM t"
        );
        assert_eq!(
            crate::support::read("t.zip", archive, &sql).await.unwrap(),
            [format!("{srid}|true")],
            "{prj}"
        );
    }
}

#[tokio::test]
async fn transforms_say_what_they_lack() {
    let context = kelir::context();
    for (call, parts) in [
        ("ST_Transform(ST_Point(-63, 18, 4600), 4326)", ["EPSG:4600", "no datum shift"]),
        ("ST_Transform(ST_Point(1, 2, 4326), 54042)", ["ESRI:54042", "lacks its projection"]),
        ("ST_Transform(ST_Point(1, 2), 4326)", ["CRS of its input", "ST_SetSRID"]),
        ("ST_Transform(ST_Point(1, 2, 4326), 99)", ["EPSG:99", "no system"]),
        ("ST_Transform(ST_Point(1, 95, 4326), 3857)", ["(1 95) cannot be transformed", "EPSG:3857"]),
        ("ST_DistanceSphere(ST_Point(1, 2, 3857), ST_Point(1, 2))", ["EPSG:3857", "ST_Transform"]),
    ] {
        assert_fails(query(&context, &format!("SELECT {call}")).await, &parts);
    }
}

#[test]
fn a_prj_file_with_a_former_name_and_datum_keeps_its_code() {
    let poland = r#"PROJCS["ETRS_1989_Poland_CS92",GEOGCS["GCS_ETRS_1989",DATUM["D_ETRS_1989",
        SPHEROID["GRS_1980",6378137.0,298.257222101]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
        PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",-5300000.0],
        PARAMETER["Central_Meridian",19.0],PARAMETER["Scale_Factor",0.9993],PARAMETER["Latitude_Of_Origin",0.0],
        UNIT["Meter",1.0]]"#;
    assert_eq!(kelir::Crs::from_wkt(poland).unwrap().srid(), Some(2180));
    // The Greek Grid has these numbers and this ellipsoid, on a datum that lies 300 m away.
    let not_greek = poland.replace("-5300000.0", "0.0").replace("19.0]", "24.0]").replace("0.9993", "0.9996");
    assert_ne!(kelir::Crs::from_wkt(&not_greek).unwrap().srid(), Some(2100));
}
