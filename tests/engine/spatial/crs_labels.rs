//! A CRS belongs to its column, and no container, closure, plugin or constructor loses or changes it.

use std::sync::Arc;

use kelir::arrow::datatypes::{DataType, FieldRef};
use kelir::plugin::common::{self, ScalarValue};
use kelir::plugin::logical::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility, create_udf,
};
use kelir::plugin::{Plugin, Registry};
use kelir::prelude::*;
use kelir::{Crs, Geo, GeometryType};

use crate::support::{Database, assert_fails, lines, placements, query};

const TWO_SYSTEMS: &[&str] = &["EPSG:3857", "EPSG:4326", "ST_Transform"];

/// The table `t`, of one row, has `g` in EPSG:3857 and `d` in EPSG:4326. In its file both are in EPSG:4326.
async fn with_table(context: Context) -> Context {
    context.register("file", context.read_bytes("file.csv", "id,lon,lat\n1,1,2\n").await.unwrap());
    let sql = "SELECT id, ST_SetSRID(geom, 3857) AS g, geom AS d FROM file";
    context.register("t", context.sql(sql).await.unwrap());
    context
}

/// Checks that `rows` has the point of `t.g` as its column `x`, with its CRS.
async fn assert_keeps_crs(context: &Context, rows: &str) {
    let found = query(context, &format!("SELECT DISTINCT ST_AsEWKT(x) FROM ({rows}) r")).await;
    assert_eq!(found, Ok(vec![vec!["SRID=3857;POINT(1 2)".to_owned()]]), "{rows}");
    let join = format!("SELECT count(*) FROM ({rows}) r JOIN file ON ST_Intersects(r.x, file.geom)");
    assert_fails(query(context, &join).await, TWO_SYSTEMS);
}

#[tokio::test]
async fn lists_structs_and_maps_keep_the_crs() {
    let context = with_table(kelir::context()).await;
    for value in [
        "array_append([g], g)[2]",
        "array_prepend(g, [g])[1]",
        "array_concat([g], [g])[2]",
        "array_reverse([g])[1]",
        "array_slice([g, g], 1, 1)[1]",
        "array_pop_back([g, g])[1]",
        "array_distinct([g, g])[1]",
        "array_union([g], [g])[1]",
        "array_replace([g], g, g)[1]",
        "array_repeat(g, 2)[2]",
        "array_any_value([g])",
        "flatten([[g], [g]])[2]",
        "unnest(array_reverse([g]))",
        "get_field(named_struct('a', d, 'b', g), 'b')",
        "get_field(struct(d, g), 'c1')",
        "get_field(array_element([named_struct('a', d, 'b', g)], 1), 'b')",
        "map_values(map(['k'], [g]))[1]",
        "map_extract(map(['k'], [g]), 'k')[1]",
        "array_reverse(array_agg(g))[1]",
        "lag(g, 1, 'POINT(1 2)') OVER (ORDER BY id)",
    ] {
        assert_keeps_crs(&context, &format!("SELECT {value} AS x FROM t")).await;
    }
}

#[tokio::test]
async fn operators_keep_the_crs() {
    let context = with_table(kelir::context()).await;
    for rows in [
        "SELECT x FROM (SELECT unnest(named_struct('a', d, 'b', g)) FROM t) u(a, x)",
        "SELECT ST_Centroid(g) AS x FROM t GROUP BY GROUPING SETS ((ST_Centroid(g)), (ST_Centroid(g), id))",
        "SELECT geom AS x FROM (SELECT DISTINCT ON (id) ST_SetSRID(geom, 3857) AS geom FROM file) u",
    ] {
        assert_keeps_crs(&context, rows).await;
    }
    let moved = st("ST_SetSRID", [col("geom"), lit(3857)]).unwrap();
    let gathered = st("ST_Collect", [moved]).unwrap().alias("geom");
    let frame = context.table("file").await.unwrap().aggregate([col("id")], [gathered]).unwrap();
    assert_eq!(lines(&frame.select([st("ST_SRID", [col("geom")]).unwrap()]).unwrap()).await, ["3857"]);
}

#[tokio::test]
async fn two_systems_do_not_mix_or_compare() {
    let context = with_table(kelir::context()).await;
    for sql in [
        "SELECT array_append([g], d) FROM t",
        "SELECT array_concat([g], [d]) FROM t",
        "SELECT array_has([g], d) FROM t",
        "SELECT [named_struct('a', g), named_struct('a', d)] FROM t",
        "SELECT named_struct('a', g) FROM t UNION ALL SELECT named_struct('a', d) FROM t",
        "SELECT lag(g, 1, ST_Point(0, 0, 4326)) OVER (ORDER BY id) FROM t",
        "SELECT g = d FROM t",
        "SELECT g IS DISTINCT FROM d FROM t",
        "SELECT g IN (d, d) FROM t",
        "SELECT CASE g WHEN d THEN 1 END FROM t",
        "SELECT id FROM t WHERE g IN (SELECT geom FROM file)",
        "SELECT count(*) FROM t JOIN file ON t.g = file.geom",
        "SELECT count(*) FROM (SELECT g AS geom FROM t) a JOIN file USING (geom)",
        "SELECT g AS geom FROM t INTERSECT SELECT d AS geom FROM t",
    ] {
        assert_fails(query(&context, sql).await, TWO_SYSTEMS);
    }
    let same = "SELECT g = ST_Point(1, 2), g = 'POINT(1 2)', g = 'POINT(2 1)' FROM t";
    assert_eq!(query(&context, same).await.unwrap(), [["true", "true", "false"]]);
}

#[tokio::test]
async fn a_closure_gives_geometry_in_the_crs_of_its_arguments() {
    let context = with_table(kelir::context()).await;
    let table = context.table("t").await.unwrap();
    context.register("mapped", table.clone().map("x", [col("g")], |same: Geo| same).unwrap());
    assert_keeps_crs(&context, "SELECT x FROM mapped").await;
    let mixed = table.map("x", [col("g"), col("d")], |first: Geo, _: Geo| first).unwrap();
    assert_fails(mixed.collect().await, TWO_SYSTEMS);
}

/// `crs_seen` gives the CRS of its argument's field, and `same_field` its argument with that field.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Probe {
    name: &'static str,
    signature: Signature,
}

impl ScalarUDFImpl for Probe {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> common::Result<DataType> {
        Ok(if self.name == "crs_seen" { DataType::Utf8 } else { DataType::BinaryView })
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> common::Result<FieldRef> {
        let field = call.arg_fields[0].as_ref().clone().with_data_type(self.return_type(&[])?);
        Ok(Arc::new(if self.name == "crs_seen" { field.with_metadata(Default::default()) } else { field }))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> common::Result<ColumnarValue> {
        if self.name == "same_field" {
            return Ok(call.args[0].clone());
        }
        let crs =
            GeometryType::from_metadata(call.arg_fields[0].metadata()).and_then(|geometry| geometry.crs);
        Ok(ScalarValue::Utf8(crs.as_ref().map(Crs::to_string)).into())
    }
}

struct Probes;

impl Plugin for Probes {
    fn register(self, registry: &mut Registry) {
        for name in ["crs_seen", "same_field"] {
            let signature = Signature::exact(vec![DataType::BinaryView], Volatility::Immutable);
            registry.add_function(Arc::new(Probe { name, signature }.into()));
        }
        registry.add_function(Arc::new(create_udf(
            "same_bytes",
            vec![DataType::BinaryView],
            DataType::BinaryView,
            Volatility::Immutable,
            Arc::new(|values: &[ColumnarValue]| Ok(values[0].clone())),
        )));
    }
}

#[tokio::test]
async fn a_plugins_function_sees_the_current_crs_and_passes_it_on() {
    let context = with_table(kelir::context().with_plugin(Probes)).await;
    let sql = "SELECT crs_seen(g), crs_seen(d), crs_seen(ST_Transform(d, 3857)), crs_seen(ST_Point(1, 2, 2056)) FROM t";
    for platform in [Local::ID, DataFusion::ID] {
        let found = query(&context.clone().with_platform(platform), sql).await.unwrap();
        assert_eq!(found, [["EPSG:3857", "EPSG:4326", "EPSG:3857", "EPSG:2056"]]);
    }
    assert_keeps_crs(&context, "SELECT same_field(g) AS x FROM t").await;
    assert_keeps_crs(&context, "SELECT same_bytes(g) AS x FROM t").await;
}

const TEXTS: &str = r#"CREATE TABLE texts AS SELECT 'SRID=3857;POINT(1 2)'::text AS ewkt, 'POINT(1 2)'::text AS wkt,
  ST_AsEWKB(ST_Point(1, 2, 3857)) AS ewkb, ST_Point(1, 2, 3857)::geometry(Point, 3857) AS geom,
  '{"type":"Point","coordinates":[1,2],"crs":{"type":"name","properties":{"name":"EPSG:3857"}}}'::text AS named,
  '{"type":"Point","coordinates":[1,2]}'::text AS unnamed"#;

#[tokio::test]
async fn a_value_that_names_its_crs_is_never_relabelled_in_silence() {
    let database = Database::new(TEXTS).await;
    for (placement, context) in placements(&database.context().await) {
        for value in [
            "ST_GeomFromGeoJSON(named)",
            "ST_GeomFromGeoJSON(replace(named, 'EPSG:3857', 'a local grid'))",
            "ST_GeomFromGeoJSON(unnamed)::geometry(Point, 3857)",
            "ST_GeomFromEWKT(ewkt)",
            "ST_GeomFromEWKB(ewkb)",
            "ewkt::geometry",
            "ewkt::geometry(Point, 4326)",
            "ewkt::geography",
            "ST_Intersects(ST_Point(1, 2, 4326), ewkt)",
        ] {
            assert_fails(query(&context, &format!("SELECT {value} FROM pg.texts")).await, &["ST_SetSRID"]);
        }
        for value in [
            "ST_AsEWKT(ST_GeomFromGeoJSON(unnamed))",
            "ST_AsEWKT(ST_GeomFromGeoJSON(replace(named, '3857', '4326')))",
            "ST_AsEWKT(ST_GeomFromGeoJSON(named)::geometry(Point, 3857))",
            "ST_AsEWKT(ST_SetSRID(ST_GeomFromGeoJSON(named), 2056))",
            "ST_AsEWKT(ST_GeomFromGeoJSON(ST_AsGeoJSON(geom)))",
            "ST_AsEWKT(ST_GeomFromEWKB(ST_AsEWKB(geom)))",
            "ST_AsEWKT(ST_SetSRID(ST_Centroid(ST_GeomFromEWKB(ewkb)), 2056))",
            "ST_AsEWKT(ST_GeomFromText(ewkt, 2056))",
            "ST_AsEWKT(ewkt::geometry(Point, 3857))",
            "ST_AsEWKT(wkt::geometry)",
            "ST_AsEWKT(ST_GeomFromEWKT('SRID=' || 3857 || ';POINT(1 2)'))",
            "ST_AsText(ewkt::geometry)",
            "ST_Distance(geom, ST_GeomFromEWKT(ewkt))::int",
        ] {
            let expected = database.answer(&format!("SELECT {value} FROM texts")).await;
            let found = query(&context, &format!("SELECT {value} FROM pg.texts")).await;
            assert_eq!(found, Ok(expected), "{value} on {placement}");
        }
        let crs84 = "replace(named, 'EPSG:3857', 'urn:ogc:def:crs:OGC:1.3:CRS84')";
        let sql = format!("SELECT ST_AsEWKT(ST_GeomFromGeoJSON({crs84})) FROM pg.texts");
        assert_eq!(query(&context, &sql).await.unwrap(), [["SRID=4326;POINT(1 2)"]], "{placement}");
    }
}
