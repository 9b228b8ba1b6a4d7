//! B-trees on rounded times and on text, and what a search costs.

use kelir::Explanation;
use kelir::prelude::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{Database, has_transfer, query};

async fn analyzed(context: &Context, filter: &str) -> Explanation {
    context.sql(&format!("SELECT count(*) FROM pg.t WHERE {filter}")).await.unwrap().analyze().await.unwrap()
}

#[tokio::test]
async fn a_range_searches_an_index_on_the_rounded_time() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT at AS a, at AS b, at::timestamptz AS c, at AS d, at AS e
         FROM generate_series(timestamp '2020-01-01', '2025-01-01', '1 hour') at;
         CREATE INDEX ON t ((a::date)); CREATE INDEX ON t (date_trunc('day', b));
         CREATE INDEX ON t (((c AT TIME ZONE 'UTC')::date));
         CREATE INDEX ON t (date_part('year', d)); CREATE INDEX ON t (date_part('month', e))",
    )
    .await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (filter, key) in [
        ("a::date = '2021-03-01'", r#""a")::date <= "#),
        ("date_trunc('day', b) = '2021-03-01'", "date_trunc('day', "),
        ("c >= '2021-03-01 10:00+00' AND c < '2021-03-01 12:00+00'", "timezone('UTC', "),
    ] {
        let plan = analyzed(&context, filter).await;
        assert!(has_transfer(&plan, "search a B-tree") && plan.to_string().contains(key), "{plan}");
    }
    // A year is a fifth of the table, and the months of a year follow no range.
    for filter in ["d::date = '2021-03-01'", "e::date = '2021-03-01'"] {
        let plan = analyzed(&context, filter).await;
        assert!(!has_transfer(&plan, "search a B-tree"), "{plan}");
    }
}

#[tokio::test]
async fn a_limit_on_the_rounded_time_changes_no_row() {
    const TIMES: [&str; 7] = [
        "1969-12-31 23:59:59.999999",
        "1970-01-01",
        "2024-02-29 12:00",
        "2024-03-01",
        "2025-01-01",
        "infinity",
        "-infinity",
    ];
    let database = Database::new(&format!(
        "CREATE TABLE t AS SELECT ts, ts::timestamptz AS tz, ts::date AS d FROM (
           SELECT start + shift FROM unnest('{{{}, NULL}}'::timestamp[]) start,
             unnest('{{-1 day, -1 microsecond, 0, 1 microsecond, 1 day}}'::interval[]) shift) given(ts);
         CREATE INDEX ON t (date(ts)); CREATE INDEX ON t ((date_trunc('week', ts)::date));
         CREATE INDEX ON t (extract(year FROM ts)); CREATE INDEX ON t (date_trunc('hour', tz AT TIME ZONE 'UTC'));
         CREATE INDEX ON t (date_trunc('month', d::timestamp))",
        TIMES.join(", ")
    ))
    .await;
    let context = database.context().await.with_platform(PostGis::ID);
    let random = &mut StdRng::seed_from_u64(1);
    for _ in 0..150 {
        let time = ["ts", "tz", "d", "ts::date", "date_trunc('month', tz)"].choose(random).unwrap();
        let op = ["=", "<>", "<", "<=", ">", ">="].choose(random).unwrap();
        let limit = TIMES.choose(random).unwrap();
        let outcome = if random.random_bool(0.5) { "" } else { "IS FALSE" };
        let sql = format!("SELECT count(*) FROM pg.t WHERE ({time} {op} '{limit}') {outcome}");
        assert_eq!(
            query(&context, &sql).await.unwrap(),
            database.answer(&sql.replace("pg.", "")).await,
            "{sql}"
        );
    }
}

#[tokio::test]
async fn text_is_searched_only_in_the_collation_of_its_comparison() {
    let database = Database::new(
        r#"CREATE TABLE t AS SELECT md5(i::text) AS usual, md5(i::text) AS by_bytes, md5(i::text) COLLATE "C" AS own
           FROM generate_series(1, 40000) i;
           CREATE INDEX ON t (usual); CREATE INDEX ON t (by_bytes COLLATE "C"); CREATE INDEX ON t (own)"#,
    )
    .await;
    let context = database.context().await.with_platform(PostGis::ID);
    for (filter, is_searched) in [
        ("usual = '001'", true),
        ("usual < '001'", false),
        ("by_bytes = '001'", false),
        ("by_bytes < '001'", true),
        ("own = '001'", true),
        ("own < '001'", true),
    ] {
        let plan = analyzed(&context, filter).await;
        assert_eq!(has_transfer(&plan, "search a B-tree"), is_searched, "{filter}\n{plan}");
    }
}

#[tokio::test]
async fn a_search_pays_for_calls_only_on_the_rows_that_it_finds() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT ST_Point(i, 0)::geometry(Point) AS geom FROM generate_series(1, 40000) i;
         CREATE INDEX ON t (ST_Length(geom))",
    )
    .await;
    let plan = analyzed(&database.context().await.with_platform(PostGis::ID), "ST_Length(geom) = 7").await;
    assert!(has_transfer(&plan, "search a B-tree"), "{plan}");
    assert!(plan.quantities["spatial.postgis.linear.call"] < 4000.0, "{:?}", plan.quantities);
}
