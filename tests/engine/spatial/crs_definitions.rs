//! A CRS with no code of EPSG: a PROJ string, or a row of a server's `spatial_ref_sys`.

use kelir::Crs;

use crate::support::{Database, gdal, placements, query};

const PROJ_STRINGS: [&str; 7] = [
    "+proj=aeqd +lat_0=41 +lon_0=-101 +datum=WGS84",
    "+proj=aea +lat_0=37 +lon_0=-96 +lat_1=29 +lat_2=45 +x_0=100 +datum=WGS84 +units=us-ft",
    "+proj=lcc +lat_1=40 +lon_0=-100 +ellps=GRS80",
    "+proj=lcc +lat_1=40 +lat_0=40 +lon_0=-100 +ellps=GRS80",
    "+proj=stere +lat_0=90 +lat_ts=70 +lon_0=-100 +datum=WGS84",
    "+proj=tmerc +lon_0=-99 +ellps=bessel +towgs84=598.1,73.7,418.2,0.202,0.045,-2.455,6.7",
    "+proj=moll +lon_0=-90 +datum=WGS84",
];

fn numbers(cells: &[String]) -> Vec<f64> {
    cells.iter().map(|cell| cell.parse().unwrap()).collect()
}

fn assert_near(found: &[f64], expected: [f64; 2], what: &str) {
    let off = (found[0] - expected[0]).hypot(found[1] - expected[1]);
    assert!(off < 1e-6, "{what}: {found:?} is {off} degrees off");
}

/// Where GDAL puts the point (1000 2000) of `definition`, in degrees.
fn by_gdal(definition: &str) -> [f64; 2] {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("crs.txt"), definition).unwrap();
    std::fs::write(folder.path().join("t.csv"), "id,WKT\n1,POINT(1000 2000)\n").unwrap();
    gdal(
        folder.path(),
        r#"ogr2ogr -s_srs "$(cat crs.txt)" -t_srs OGC:CRS84 -lco GEOMETRY=AS_XY out.csv t.csv"#,
    );
    let written = std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    let mut cells = written.lines().nth(1).unwrap().split(',');
    [(); 2].map(|()| cells.next().unwrap().parse().unwrap())
}

#[test]
fn a_proj_string_means_the_same_as_wkt_and_as_projjson() {
    for text in PROJ_STRINGS {
        let crs = Crs::parse(text);
        let wkt = crs.to_wkt().unwrap();
        let projjson = crs.to_projjson().unwrap().to_string();
        let expected = by_gdal(text);
        assert_near(&by_gdal(&wkt), expected, &wkt);
        assert_near(&by_gdal(&projjson), expected, &projjson);
        assert_eq!(Crs::from_wkt(&wkt).unwrap(), crs);
        assert_eq!(Crs::parse(&projjson), crs);
    }
}

#[test]
fn a_code_of_esri_has_projjson() {
    for name in ["ESRI:102003", "ESRI:54009"] {
        let projjson = Crs::parse(name).to_projjson().unwrap().to_string();
        assert_near(&by_gdal(&projjson), by_gdal(name), &projjson);
        assert_eq!(Crs::parse(&projjson), Crs::parse(name));
    }
}

#[tokio::test]
async fn an_srid_means_what_the_server_says() {
    // The first row keeps the code of the zone that it was copied from.
    let mut setup =
        "INSERT INTO spatial_ref_sys SELECT 990000, 'local', 1, replace(srtext, '500000', '400000'), NULL
        FROM spatial_ref_sys WHERE srid = 32632;"
            .to_owned();
    for (srid, text) in (990_001..).zip(PROJ_STRINGS) {
        setup += &format!("INSERT INTO spatial_ref_sys VALUES ({srid}, NULL, NULL, NULL, '{text}');");
    }
    let srids = 990_000..=990_007;
    for srid in srids.clone() {
        setup += &format!(
            "CREATE TABLE t{srid} AS SELECT ST_Point(1000, 2000, {srid})::geometry(Point, {srid}) AS geom;"
        );
    }
    let database = Database::new(&setup).await;
    let context = database.context().await;
    for srid in srids {
        let sql = format!(
            "SELECT ST_X(ST_Transform(geom, 4326)), ST_Y(ST_Transform(geom, 4326)), ST_SRID(geom) FROM pg.t{srid}
             WHERE ST_DWithin(geom, ST_Point(1000, 2000, {srid}), 1)"
        );
        let expected = numbers(&database.answer(&sql.replace("pg.", "")).await[0]);
        let found = numbers(&query(&context, &sql).await.unwrap()[0]);
        assert_near(&found, [expected[0], expected[1]], &sql);
        assert_eq!(found[2], f64::from(srid));
    }
    for (placement, context) in placements(&context) {
        let found = query(&context, "SELECT ST_AsEWKT(geom) FROM pg.t990001").await.unwrap();
        assert_eq!(found[0][0], "SRID=990001;POINT(1000 2000)", "on {placement}");
    }
}
