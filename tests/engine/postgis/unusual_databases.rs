//! Tables and databases with rights, encodings, collations and SRIDs other than the usual ones.

use kelir::prelude::*;

use crate::support::{Database, assert_fails, lines, placements, query, rows_agree};

#[tokio::test]
async fn a_grant_on_some_columns_lets_those_be_read() {
    let role = format!("some_columns_{}", std::process::id());
    let database = Database::new(&format!(
        "CREATE TABLE t AS SELECT i AS id, ST_Point(i, 0, 4326) AS geom FROM generate_series(1, 3000) i;
         CREATE VIEW v AS TABLE t;
         CREATE ROLE {role} LOGIN;
         GRANT SELECT (id) ON t, v TO {role}"
    ))
    .await;
    let postgis = PostGis::connect(&database.url.replace("postgres@", &format!("{role}@"))).await.unwrap();
    for (_, context) in placements(&kelir::context().with_plugin(postgis)) {
        for table in ["t", "v"] {
            let counted = query(&context, &format!("SELECT count(*) FROM pg.{table} WHERE id > 1000")).await;
            assert_eq!(counted.unwrap(), [["2000"]]);
            assert_fails(
                query(&context, &format!("SELECT geom FROM pg.{table}")).await,
                &["permission denied"],
            );
        }
    }
}

#[tokio::test]
async fn text_that_a_database_cannot_encode_stays_here() {
    let database = Database::new("").await;
    let name = format!("latin1_{}", std::process::id());
    let create =
        format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc");
    database.client.batch_execute(&create).await.unwrap();
    let url = format!("{}/{name}", database.url.rsplit_once('/').unwrap().0);
    let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let setup = "CREATE EXTENSION postgis;
        CREATE TABLE t AS SELECT i AS id, CASE i WHEN 1 THEN 'Zürich' END AS name, ST_Point(i, 0) AS geom
          FROM generate_series(1, 20000) i;
        CREATE INDEX ON t USING gist (geom); ANALYZE";
    client.batch_execute(setup).await.unwrap();

    let postgis = PostGis::connect(&url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    context.register("towns", context.read_bytes("towns.csv", "name,x,y\nŁódź,2,0\n").await.unwrap());
    for (platform, context) in placements(&context) {
        for (sql, expected) in [
            ("SELECT towns.name, id FROM towns JOIN pg.t ON ST_Intersects(towns.geom, t.geom)", "Łódź 2"),
            ("SELECT name FROM pg.t WHERE name IN ('Łódź', 'Zürich')", "Zürich"),
        ] {
            assert_eq!(lines(&context.sql(sql).await.unwrap()).await, [expected], "{sql} on {platform}");
        }
    }
    let towns = context.table("towns").await.unwrap();
    assert_fails(postgis.write(&towns, "towns", kelir::WriteMode::Create).await, &["LATIN1"]);
}

#[tokio::test]
async fn a_collation_that_ignores_case_is_never_taken_for_bytes() {
    let database = Database::new(
        r#"CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
           CREATE TABLE t (id int, name text COLLATE anycase);
           INSERT INTO t VALUES (1, 'Bern'), (2, 'bern'), (3, NULL);
           CREATE TABLE german (name text COLLATE "de-x-icu");
           CREATE TABLE french (name text COLLATE "fr-x-icu");
           INSERT INTO german VALUES ('a');
           INSERT INTO french VALUES ('a')"#,
    )
    .await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    let context = kelir::context().with_plugin(postgis.clone());
    context
        .register("raw", context.source("raw", postgis.query("SELECT name FROM t").await.unwrap()).unwrap());
    for (platform, context) in placements(&context) {
        for sql in [
            "SELECT id FROM pg.t WHERE name = 'bern'",
            "SELECT DISTINCT name FROM pg.t",
            "SELECT count(*) FROM (SELECT name AS town FROM pg.t) towns GROUP BY town",
            "SELECT count(DISTINCT name) FROM pg.t",
            "SELECT id FROM pg.t JOIN pg.german USING (name)",
            "SELECT 1 FROM pg.german WHERE name IN (SELECT name FROM pg.t)",
            "SELECT name FROM pg.t UNION SELECT 'BERN'",
            "SELECT name FROM raw WHERE name = 'bern'",
        ] {
            assert_fails(query(&context, sql).await, &["anycase", "COLLATE"]);
        }
        for (sql, expected) in [
            ("SELECT * FROM pg.t WHERE name IS NOT NULL", &["1 Bern", "2 bern"][..]),
            ("SELECT count(name) FROM pg.t", &["2"]),
            ("SELECT count(*) FROM pg.german JOIN pg.french USING (name)", &["1"]),
            ("SELECT name FROM pg.german UNION SELECT name FROM pg.french", &["a"]),
        ] {
            assert_eq!(lines(&context.sql(sql).await.unwrap()).await, expected, "{sql} on {platform}");
        }
    }
}

#[tokio::test]
async fn a_row_with_another_srid_than_its_column_is_never_relabelled() {
    for other in [3857, 0] {
        let database = Database::new(&format!(
            "CREATE TABLE t AS SELECT i AS id, ST_Point(i, 1, CASE i WHEN 50 THEN {other} ELSE 4326 END) AS geom
             FROM generate_series(1, 60) i"
        ))
        .await;
        for (_, context) in placements(&database.context().await) {
            for value in [
                "geom",
                "ST_AsEWKT(geom)",
                "ST_SRID(geom)",
                "ST_AsEWKB(ST_Envelope(geom))",
                "coalesce(geom, geom)",
                "ST_Extent(geom)",
                "ST_DistanceSphere(geom, ST_Point(0, 0))",
            ] {
                let outcome = query(&context, &format!("SELECT {value} FROM pg.t WHERE id = 50")).await;
                assert_fails(outcome, &[&format!("mixes the SRIDs 4326 and {other}")]);
            }
        }
    }
}

#[tokio::test]
async fn geography_keeps_its_srid_and_its_index() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT i AS id, ST_Point(-100 + i / 1000.0, 40, 4269)::geography(Point, 4269) AS geog
           FROM generate_series(1, 20000) i;
         CREATE INDEX ON t USING gist (geog)",
    )
    .await;
    let sql = "SELECT ST_SRID(geog), ST_AsEWKT(geog), ST_Distance(geog, ST_Point(-100, 40, 4269)::geography) FROM TABLE \
               WHERE ST_DWithin(geog, ST_Point(-100, 40, 4269)::geography, 100)";
    let expected = database.answer(&sql.replace("TABLE", "t")).await;
    assert_eq!(expected[0][0], "4269");
    let context = database.context().await;
    for (platform, context) in placements(&context) {
        let found = query(&context, &sql.replace("TABLE", "pg.t")).await.unwrap();
        assert!(rows_agree(&found, &expected), "{found:?} on {platform}, for {expected:?}");
    }
    let plan = context.sql(&sql.replace("TABLE", "pg.t")).await.unwrap().analyze().await.unwrap().to_string();
    assert!(plan.contains("\"geog\" && "), "{plan}");
}

#[tokio::test]
async fn an_empty_geometry_needs_no_srid() {
    let database = Database::new(
        "CREATE TABLE t (id int, geom geometry);
         INSERT INTO t VALUES (1, 'GEOMETRYCOLLECTION EMPTY'), (2, 'SRID=4326;POINT(1 1)'), (3, 'POINT EMPTY')",
    )
    .await;
    for (_, context) in placements(&database.context().await) {
        let kept = query(&context, "SELECT ST_AsEWKT(geom) FROM pg.t WHERE NOT ST_IsEmpty(geom)").await;
        assert_eq!(kept.unwrap(), [["SRID=4326;POINT(1 1)"]]);
        assert_eq!(query(&context, "SELECT geom FROM pg.t").await.unwrap().len(), 3);
    }
}
