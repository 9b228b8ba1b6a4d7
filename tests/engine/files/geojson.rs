//! Reading GeoJSON.

use crate::support::{assert_fails, read, read_with};

#[tokio::test]
async fn a_nested_property_loses_its_layout_and_nothing_else() {
    let feature = r#"{"type": "Feature", "properties": {"p": {"b": [ 1.50, "\u00e9" ], "a": 1, "a": 2}}}"#;
    let rows = read("t.geojson", feature, "SELECT p FROM t").await.unwrap();
    assert_eq!(rows, [r#"{"b":[1.5,"é"],"a":1,"a":2}"#]);
}

#[tokio::test]
async fn geojson_as_a_collection_a_feature_a_geometry_or_a_sequence() {
    let point = r#"{"type": "Point", "coordinates": [1, 2, 3]}"#;
    let feature = format!(
        r#"{{"type": "Feature", "id": 7, "geometry": {point}, "properties": {{"at": "2026-01-01T01:00:00+01:00", "tags": [1]}}}}"#
    );
    let row = "7|2026-01-01T00:00:00Z|[1]|POINT Z (1 2 3)";
    let bare = r#"{"type": "Feature", "geometry": null, "properties": null}"#;
    for (contents, expected) in [
        (point.to_owned(), vec!["POINT Z (1 2 3)"]),
        (format!("\u{feff}{feature}"), vec![row]),
        (format!("\u{1e}{feature}\n\u{1e}{feature}\n"), vec![row, row]),
        (
            format!(r#"{{"features": [{feature}, {bare}], "type": "FeatureCollection"}}"#),
            vec![row, "NULL|NULL|NULL|NULL"],
        ),
        (r#"{"type": "FeatureCollection", "features": []}"#.into(), vec![]),
    ] {
        assert_eq!(read("t.geojson", contents, "SELECT * FROM t").await.unwrap(), expected);
    }
    assert_fails(read("t.geojson", &feature[..40], "").await, &["t.geojson", "line 1"]);
    assert_fails(
        read("t.geojson", format!("{point}{}", point.replace("[1, 2, 3]", "[1]")), "SELECT * FROM t").await,
        &["feature 2", "two numbers"],
    );
}

#[tokio::test]
async fn a_collection_of_many_chunks_with_its_crs_last() {
    let feature = |i: usize| {
        let late = if i == 29_999 { r#", "late": 0.5, "n": 1.5"# } else { "" };
        format!(
            r#"{{"properties": {{"n": {i}, "note": "]}}\"\\ é {{"{late}}}, "type": "Feature", "geometry": {{"type": "Point", "coordinates": [{i}, 0]}}}}"#
        )
    };
    let features = (0..30_000).map(feature).collect::<Vec<_>>().join(",\r\n");
    let crs = r#""crs": {"type": "name", "properties": {"name": "EPSG:2056"}}"#;
    let contents =
        format!(r#"{{"name": "features", "features": [{features}], {crs}, "type": "FeatureCollection"}}"#);
    let sql = "SELECT count(*), sum(n), min(note), max(late), sum(ST_X(geom)), min(ST_SRID(geom)) FROM t";
    let expected = ["30000|449955002.5|]}\"\\ é {|0.5|449985000|2056"];
    assert_eq!(read("t.geojson", &contents, sql).await.unwrap(), expected);
    assert_eq!(
        read("t.geojson", contents.chars().map(|letter| letter as u8).collect::<Vec<_>>(), sql)
            .await
            .unwrap(),
        expected
    );
    assert_eq!(read("t.json", format!("[{features}]"), "SELECT count(*) FROM t").await.unwrap(), ["30000"]);

    let cut = contents.find(r#"{"properties": {"n": 20000"#).unwrap();
    assert_fails(read("t.geojson", &contents[..cut], sql).await, &["line 20001", "ends too early"]);
    assert_fails(
        read("t.geojson", contents.replace("\"n\": 20000", "\"n\": oops"), sql).await,
        &["feature 20001, line 20001"],
    );
}

#[tokio::test]
async fn a_geometry_can_name_the_crs() {
    let feature = |srid: i32| {
        let crs = format!(r#""crs": {{"type": "name", "properties": {{"name": "EPSG:{srid}"}}}}"#);
        format!(r#"{{"type": "Feature", "geometry": {{"type": "Point", {crs}, "coordinates": [1, 2]}}}}"#)
    };
    let sql = "SELECT ST_AsEWKT(geom) FROM t";
    assert_eq!(read("t.geojson", feature(25832), sql).await.unwrap(), ["SRID=25832;POINT(1 2)"]);
    assert_fails(read("t.geojsonl", feature(25832) + "\n" + &feature(2056), sql).await, &["different CRSs"]);
}

#[tokio::test]
async fn properties_keep_what_their_values_say() {
    let contents = r#"{"type": "Feature", "geometry": null, "properties":
        {"code": "12", "big": 123456789012345678901, "size": 1.234, "day": "01/02/2024", "geom": true}}"#;
    let (rows, warning) =
        read_with("t.geojson", contents, "decimal=comma", "SELECT *, arrow_typeof(code) FROM t")
            .await
            .unwrap();
    assert_eq!(rows, ["12|123456789012345678901|1.234|01/02/2024|true|NULL|Utf8"]);
    assert!(warning.contains("day stays text") && warning.contains("date-order"));
    assert_fails(
        read("t.json", r#"[{"lon": 1, "lat": 2}]"#, "").await,
        &["feature 1", "neither a feature nor a geometry"],
    );
    assert_fails(read("t.geojson", " \n", "").await, &["t.geojson", "empty"]);
    assert_fails(read("t.geojson", "[".repeat(100_000), "").await, &["line 1", "not valid JSON"]);
}

#[tokio::test]
async fn no_number_loses_a_digit_and_an_exponent_is_no_code() {
    let contents = r#"
        {"type": "Feature", "id": 9007199254740993,
         "properties": {"n": 9007199254740993, "e": 1E5, "list": [ 12345678901234567890123, "a \" b" ]}}
        {"type": "Feature", "id": 0.5, "properties": {"n": 0.5, "e": 10E4}}"#;
    assert_eq!(
        read("t.geojsonl", contents, "SELECT id, n, e + 1, list FROM t").await.unwrap(),
        [
            r#"9007199254740993|9007199254740993|100001|[12345678901234567890123,"a \" b"]"#,
            "0.5|0.5|100001|NULL"
        ]
    );
}
