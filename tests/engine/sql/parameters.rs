//! A parameter has the type of its value, and works wherever a literal does.

use kelir::arrow::datatypes::DataType;
use kelir::prelude::*;

use crate::support::{assert_fails, query};

fn context() -> Context {
    kelir::context()
        .with_parameter("two", 2)
        .with_parameter("minus", -3)
        .with_parameter("whole", 2.0)
        .with_parameter("infinite", f64::INFINITY)
        .with_parameter("yes", true)
        .with_parameter("day", "2024-02-29")
        .with_parameter("span", "1 day")
        .with_parameter("srid", 3857)
}

#[tokio::test]
async fn a_parameter_has_the_type_of_its_value() {
    let frame = context().sql("SELECT $two, $minus, $whole, $infinite, $yes, $day").await.unwrap();
    let schema = frame.schema().unwrap();
    let types: Vec<_> = schema.fields().iter().map(|field| field.data_type().clone()).collect();
    use DataType::{Boolean, Float64, Int64, Utf8};
    assert_eq!(types, [Int64, Int64, Float64, Float64, Boolean, Utf8]);
}

#[tokio::test]
async fn a_parameter_gives_the_rows_and_names_of_its_literal() {
    let context = context();
    let literals = [
        ("$two", "2"),
        ("$minus", "(-3)"),
        ("$day", "'2024-02-29'"),
        ("$span", "'1 day'"),
        ("$srid", "3857"),
    ];
    for sql in [
        "SELECT $two, -$minus, 1-$minus",
        "SELECT n FROM (VALUES (1), (2), (3), (4), (5)) AS t (n) ORDER BY n LIMIT $two OFFSET $two",
        "SELECT DATE $day + INTERVAL $span",
        "SELECT 'abc'::varchar($two) AS a, CAST('xyz' AS varchar($two)) AS b",
        "SELECT ST_SRID(ST_Point(1, 2, $srid)) AS a, ST_SRID('POINT(1 2)'::geometry(Point, $srid)) AS b",
        "SELECT count(*) OVER (ORDER BY seen RANGE $span PRECEDING) FROM (SELECT TIMESTAMP $day AS seen) AS t",
        "CREATE OR REPLACE VIEW v AS SELECT $two AS n; SELECT n FROM v",
    ] {
        let written = literals.iter().fold(sql.to_owned(), |sql, (name, literal)| sql.replace(name, literal));
        assert_eq!(query(&context, sql).await.unwrap(), query(&context, &written).await.unwrap(), "{sql}");
        let names = async |sql: &str| -> Vec<String> {
            context
                .sql(sql)
                .await
                .unwrap()
                .schema()
                .unwrap()
                .fields()
                .iter()
                .map(|field| field.name().clone())
                .collect()
        };
        assert_eq!(names(sql).await, names(&written).await, "{sql}");
    }
}

#[tokio::test]
async fn a_parameter_is_never_a_name() {
    let context = context().with_parameter("table", "t");
    context.script("CREATE VIEW t AS SELECT 1 AS id").await.unwrap();
    assert_fails(query(&context, "SELECT id FROM $table").await, &["$table"]);
}
