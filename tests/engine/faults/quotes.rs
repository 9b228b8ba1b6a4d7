//! Names and values that would be syntax to SQL, or to the templates that SQL is made from.

use kelir::prelude::*;
use kelir::{Profile, WriteMode};

use crate::support::{Database, has_transfer, placements, query};

const AWKWARD: [&str; 5] =
    [r#"a"b'c""d''e"#, "'); DROP TABLE bystander; --", "{0} {1}{} }{", r"\'\\ \N %_ \", "$1 $$ $v /* ?, a.b"];

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

#[tokio::test]
async fn they_stay_data_when_written_read_pushed_down_and_sent() {
    let database = Database::new("CREATE TABLE bystander AS SELECT 1 AS one").await;
    let postgis = PostGis::connect(&database.url).await.unwrap();
    for text in AWKWARD {
        // It names a schema, a table and two columns, and is a value too.
        let name = quoted(text);
        let geom = quoted(&format!("g{text}"));
        let table = format!("{name}.{name}");
        database.answer(&format!("CREATE SCHEMA {name}")).await;
        let context = kelir::context().with_plugin(postgis.clone()).with_parameter("v", text);
        let row = context.sql(&format!("SELECT $v AS {name}, ST_Point(1, 2, 4326) AS {geom}")).await.unwrap();
        let here = context.batches("here", row.collect().await.unwrap()).unwrap();
        context.register("here", here.clone());

        let upsert = WriteMode::Upsert(vec![text.to_owned()]);
        for mode in [upsert.clone(), upsert, WriteMode::Replace] {
            assert_eq!(postgis.write(&here, &table, mode).await, Ok(1), "{text}");
            let stored = database.answer(&format!("SELECT {name}, ST_AsText({geom}) FROM {table}")).await;
            assert_eq!(stored, [[text, "POINT(1 2)"]]);
        }

        let filter = format!(
            "SELECT {name} FROM pg.{table} WHERE {name} IN ($v, 'x', 'y', 'z') AND {name} || '!' = $v || '!'
             AND ST_Intersects({geom}, ST_Point(1, 2, 4326))"
        );
        let join = format!(
            "SELECT max(here.{name}) FROM here JOIN pg.{table} t
             ON ST_Intersects(here.{geom}, t.{geom}) AND here.{name} = t.{name}"
        );
        for (placement, context) in placements(&context) {
            for sql in [&filter, &join] {
                assert_eq!(query(&context, sql).await.unwrap(), [[text]], "{sql} on {placement}");
            }
        }
        for (dear, way) in [
            ("postgis.parameter.row", "copy to a scratch table"),
            ("postgis.scratch.table", "send as parameters"),
        ] {
            let prices = Profile::default().with_weight(dear, 1e9);
            let context = context.clone().with_platform(PostGis::ID).with_profile(prices);
            let plan = context.sql(&join).await.unwrap().explain().await.unwrap();
            assert!(has_transfer(&plan, way), "{plan}");
            assert_eq!(query(&context, &join).await.unwrap(), [[text]], "{plan}");
        }
    }
    assert_eq!(database.answer("TABLE bystander").await, [["1"]]);
}

#[tokio::test]
async fn they_stay_data_in_each_format_of_file() {
    let folder = tempfile::tempdir().unwrap();
    for text in AWKWARD {
        let name = quoted(text);
        let context = kelir::context().with_parameter("v", text);
        let row = context.sql(&format!("SELECT $v AS {name}, ST_Point(1, 2, 4326) AS geom")).await.unwrap();
        for extension in ["csv", "geojson", "parquet", "fgb", "gpkg"] {
            let file = folder.path().join("t").with_extension(extension);
            row.write(&file).await.unwrap();
            context.register("t", context.read(&file).await.unwrap());
            let found = query(&context, &format!("SELECT {name} FROM t WHERE {name} = $v")).await;
            assert_eq!(found.unwrap(), [[text]], "{extension}");
        }
    }
}
