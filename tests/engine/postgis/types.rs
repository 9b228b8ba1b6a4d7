//! The server's types that Arrow lacks: reading, comparing and writing them.

use kelir::WriteMode;
use kelir::arrow::datatypes::DataType;
use kelir::prelude::*;

use crate::support::{Database, assert_fails, lines, placements, platforms_of, query};

const KINDS: &str = r#"
CREATE EXTENSION citext;
CREATE TYPE level AS ENUM ('low', 'medium', 'high');
CREATE DOMAIN rank AS level;
CREATE TABLE t (gone int, id int PRIMARY KEY, e level, r rank, es level[], c citext, ip inet, j jsonb, k uuid, n numeric,
  d date, span interval, cost money);
ALTER TABLE t DROP gone;
INSERT INTO t VALUES
  (1, 'low', 'high', '{high,low}', 'Bern', '10.0.0.10', '{"a": 1}', md5('1')::uuid, 2.50, 'infinity', '1 mon', 9),
  (2, 'high', 'low', '{}', 'bern', '10.0.0.9/8', '{"a": 1.0}', md5('2')::uuid, 2.5, '-infinity', '30 days', 10),
  (3, 'medium', NULL, NULL, 'Aarau', '::1', '{}', NULL, 1e-40, '2020-01-01', '1 hour', NULL),
  (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN', NULL, NULL, NULL)"#;

#[tokio::test]
async fn each_type_compares_as_on_the_server() {
    let database = Database::new(KINDS).await;
    for (platform, context) in placements(&database.context().await) {
        for sql in [
            "SELECT id FROM TABLE WHERE e >= 'medium' ORDER BY e",
            "SELECT id FROM TABLE ORDER BY r, id",
            "SELECT id FROM TABLE WHERE e = ANY (es)",
            "SELECT id FROM TABLE WHERE c = 'BERN' ORDER BY id",
            "SELECT id FROM TABLE WHERE c::text = 'bern'",
            "SELECT id FROM TABLE ORDER BY c, id",
            "SELECT ip, ip::text FROM TABLE ORDER BY id",
            "SELECT id FROM TABLE WHERE ip > '10.0.0.9' ORDER BY ip",
            "SELECT id FROM TABLE WHERE j = '{\"a\": 1.00}' ORDER BY id",
            "SELECT id FROM TABLE WHERE (j ->> 'a')::numeric > 0 ORDER BY id",
            "SELECT id FROM TABLE WHERE k = 'C4CA4238A0B923820DCC509A6F75849B'",
            "SELECT id FROM TABLE WHERE k::text = 'no uuid'",
            "SELECT n::text FROM TABLE ORDER BY n, id",
            "SELECT id FROM TABLE WHERE n IN (2.5, 7) ORDER BY id",
            "SELECT count(DISTINCT n), count(DISTINCT c), count(DISTINCT j) FROM TABLE",
            "SELECT sum(n)::text FROM TABLE WHERE n < 3",
            "SELECT d::text FROM TABLE WHERE d > now() OR d < '1900-01-01' ORDER BY d",
            "SELECT id FROM TABLE WHERE span = '720 hours' ORDER BY id",
            "SELECT id, c, count(*) FROM TABLE GROUP BY id ORDER BY id",
        ] {
            let expected = database.answer(&sql.replace("TABLE", "t")).await;
            let found = query(&context, &sql.replace("TABLE", "pg.t")).await;
            assert_eq!(found.unwrap(), expected, "{sql} on {platform}");
        }
    }
}

#[tokio::test]
async fn a_column_reaches_its_index_uncast() {
    let database = Database::new(KINDS).await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (column, condition) in [
        ("k", "= 'c4ca4238-a0b9-2382-0dcc-509a6f75849b'"),
        ("e", "IN ('low', 'high')"),
        ("e", "> 'low'"),
        ("ip", "= '10.0.0.10'"),
        ("n", "= 2.5"),
        ("n", "< 2.5"),
        ("j", "@> '{\"a\": 1}'"),
    ] {
        let frame = context.sql(&format!("SELECT id FROM pg.t WHERE {column} {condition}")).await.unwrap();
        let plan = frame.analyze().await.unwrap();
        assert_eq!(platforms_of(&plan, "Filter"), ["postgis"], "{plan}");
        let sent: String = plan.transfers.iter().map(|transfer| transfer.statements.concat()).collect();
        assert!(sent.contains(&format!("(t1.\"{column}\" ")), "{sent}");
    }
}

#[tokio::test]
async fn the_builder_sees_a_plain_numeric_as_a_decimal() {
    let database = Database::new(KINDS).await;
    for (platform, context) in placements(&database.context().await) {
        let table = context.table("pg.t").await.unwrap();
        let frame = table.filter(col("id").lt(lit(3))).unwrap().select([col("n")]).unwrap();
        assert_eq!(frame.schema().unwrap().field(0).data_type(), &DataType::Decimal256(76, 24));
        assert_eq!(lines(&frame).await, ["2.5", "2.5"], "on {platform}");
    }
}

#[tokio::test]
async fn a_type_that_is_read_as_text_is_not_compared_as_text() {
    let context = Database::new(KINDS).await.context().await;
    for sql in [
        "SELECT id FROM pg.t ORDER BY cost",
        "SELECT max(cost) FROM pg.t",
        "SELECT id FROM pg.t WHERE cost = '9'",
    ] {
        assert_fails(query(&context, sql).await, &["cost", "money"]);
    }
    assert_eq!(query(&context, "SELECT count(DISTINCT cost) FROM pg.t").await.unwrap(), [["2"]]);
}

#[tokio::test]
async fn types_survive_a_write() {
    let source = Database::new(KINDS).await;
    let target = Database::new("").await;
    let near = PostGis::connect(&source.url).await.unwrap();
    let far = PostGis::connect(&target.url).await.unwrap().named("far");
    let context = kelir::context().with_plugin(near.clone()).with_plugin(far.clone());
    let sql = "SELECT e, es, c, ip, j, k, n, round(id / 3.0, 1) AS share, d, span FROM pg.t WHERE id = 1";
    let frame = context.sql(sql).await.unwrap();
    for (postgis, database, own_types) in
        [(near, &source, "level level[] citext"), (far, &target, "text text[] text")]
    {
        postgis.write(&frame, "u", WriteMode::Create).await.unwrap();
        postgis.write(&frame, "u", WriteMode::Append).await.unwrap();
        let types = "SELECT string_agg(atttypid::regtype::text, ' ' ORDER BY attnum) FROM pg_attribute \
                     WHERE attrelid = 'u'::regclass AND attnum > 0";
        assert_eq!(
            database.answer(types).await,
            [[format!("{own_types} inet jsonb uuid numeric numeric date interval")]]
        );
        assert_eq!(
            database.answer("SELECT concat_ws(' ', e, es, c, ip, j, n, share, d, span) FROM u").await,
            [["low {high,low} Bern 10.0.0.10 {\"a\": 1} 2.50 0.3 infinity 1 mon"]; 2]
        );
    }
}

#[tokio::test]
async fn text_stands_for_a_value_only_where_that_is_sure() {
    let setup =
        "CREATE TABLE t (r numrange, b bit(3)); INSERT INTO t VALUES ('[1.0,2)', '101'), ('[1,2)', '101')";
    let context = Database::new(setup).await.context().await;
    for sql in [
        "SELECT count(DISTINCT r) FROM pg.t",
        "SELECT r FROM pg.t GROUP BY r",
        "SELECT 1 FROM pg.t x JOIN pg.t y ON x.r = y.r",
        "SELECT b::int FROM pg.t",
        "SELECT 1 FROM pg.t ORDER BY coalesce(r, r)",
    ] {
        assert_fails(query(&context, sql).await, &["reads as text"]);
    }
    assert_eq!(query(&context, "SELECT b, count(r) FROM pg.t GROUP BY b").await.unwrap(), [["101", "2"]]);
}

#[tokio::test]
async fn an_array_with_other_bounds_is_not_fetched() {
    let database = Database::new("CREATE TABLE t AS SELECT '[0:1]={1,2}'::int[] AS items").await;
    let context = database.context().await;
    assert_fails(query(&context, "SELECT items FROM pg.t").await, &["column items", "do not start at 1"]);
}
