//! Conditions and joins that reach a B-tree, however their types differ from the column's.

use kelir::prelude::*;
use kelir::{Explanation, Profile};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{Database, has_transfer, in_memory, lattice, only, query};

const ORDERS: &str = "CREATE TABLE orders AS SELECT i::int8 AS id, (i * 7919 % 50000)::int4 AS customer,
    md5(i::text)::uuid AS token, timestamp '2020-01-01' + i * interval '1 hour' AS at, date '1900-01-01' + i AS day
  FROM generate_series(1, 100000) i;
  CREATE INDEX ON orders (customer); CREATE INDEX ON orders (token);
  CREATE INDEX ON orders (at); CREATE INDEX ON orders (day)";

const TIMES: &str = "CREATE TABLE times AS SELECT row_number() OVER (ORDER BY ts) AS id, ts, ts::timestamptz AS tz, ts::date AS d
  FROM (
    SELECT start + shift FROM
      unnest('{1969-12-31, 1970-01-01, 2024-01-01, 2024-02-29, 2024-03-01, 2025-01-01}'::timestamp[]) start,
      unnest('{-1 microsecond, 0, 1 microsecond, 12 hours, 1 day}'::interval[]) shift
    UNION ALL SELECT unnest('{NULL, infinity, -infinity}'::timestamp[])
  ) given(ts)";

fn statements(plan: &Explanation) -> String {
    plan.transfers.iter().flat_map(|transfer| transfer.statements.clone()).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn a_column_is_compared_without_a_cast() {
    let database = Database::new(ORDERS).await;
    let context = database.context().await.with_platform(PostGis::ID);
    let numbers: Vec<_> = (0..150).map(|i| (i * 3).to_string()).collect();
    let tokens = database.answer("SELECT quote_literal(token) FROM orders WHERE id <= 150").await.concat();
    for condition in [
        "customer = 5000000000".to_owned(),
        "customer IN (7, 5000000000)".to_owned(),
        format!("customer IN ({}, NULL, 5000000000)", numbers.join(", ")),
        format!("token IN ({})", tokens.join(", ")),
        "at::date = '2020-03-01'".to_owned(),
        "date(at) BETWEEN '2020-03-01' AND '2020-03-02'".to_owned(),
        "at::date IN ('2020-03-01', '2020-03-02', '2020-05-01', '2020-07-01')".to_owned(),
        "date_trunc('week', at) = '2020-03-02'".to_owned(),
        "at < timestamptz '2020-01-02 00:00+00'".to_owned(),
        "day < timestamp '1900-02-01 10:00'".to_owned(),
        "extract(year FROM day) = 1950".to_owned(),
    ] {
        let sql = |table| format!("SELECT count(*), sum(id) FROM {table} WHERE {condition}");
        let plan = context.sql(&sql("pg.orders")).await.unwrap().analyze().await.unwrap();
        assert!(has_transfer(&plan, "search a B-tree"), "{plan}");
        let sent = statements(&plan);
        for hiding in ["customer\")::", "token\")::", "at\")::", "day\")::", "date_trunc", "extract", "$9"] {
            assert!(!sent.contains(hiding), "{sent}");
        }
        assert_eq!(query(&context, &sql("pg.orders")).await.unwrap(), database.answer(&sql("orders")).await);
    }
}

#[tokio::test]
async fn a_join_with_few_keys_searches_the_index() {
    let database =
        Database::new(&format!("{ORDERS}; CREATE TABLE few AS SELECT generate_series(0, 19)::int8 AS id"))
            .await;
    let context = database.context().await;
    lattice(&context, "few", 20).await;
    let on_server = context.clone().with_platform(PostGis::ID);
    for tail in [
        "few f JOIN ORDERS o ON o.customer = f.id",
        "few f LEFT JOIN ORDERS o ON o.customer = f.id AND o.id = f.id",
        "ORDERS f WHERE customer IN (SELECT id FROM few)",
        "few f WHERE id IN (SELECT customer FROM ORDERS)",
        "few f WHERE NOT EXISTS (SELECT FROM ORDERS o WHERE o.customer = f.id)",
    ] {
        let sql = |table| format!("SELECT count(*), sum(f.id) FROM {}", tail.replace("ORDERS", table));
        let plan = on_server.sql(&sql("pg.orders")).await.unwrap().analyze().await.unwrap();
        assert_eq!(only(&plan, "Join").algorithm, Some("the table's B-tree"), "{plan}");
        assert!(!statements(&plan).contains("\"customer\")::int8 ="), "{plan}");
        assert_eq!(query(&context, &sql("pg.orders")).await.unwrap(), database.answer(&sql("orders")).await);
    }
}

#[tokio::test]
async fn keys_thin_a_fetch_where_rows_are_costly_to_send() {
    let database = Database::new(ORDERS).await;
    let context = database.context().await;
    lattice(&context, "few", 20).await;
    let context = context.with_profile(
        Profile::default().with_weight("postgis.parameter.row", 1e3).with_weight("postgis.upload.row", 1e3),
    );
    let sql = "SELECT count(*) FROM few f JOIN pg.orders o ON o.customer = f.id";
    let plan = context.sql(sql).await.unwrap().analyze().await.unwrap();
    assert!(statements(&plan).contains("\"customer\" = ANY ($1::int4[])"), "{plan}");
    assert_eq!(query(&context, sql).await.unwrap(), [["40"]]);
}

fn comparison_of_a_rounded_time(random: &mut StdRng) -> String {
    const DAYS: [&str; 7] = [
        "'1969-12-31'",
        "'1970-01-01'",
        "'2024-01-01'",
        "'2024-02-29'",
        "'2024-03-01'",
        "'infinity'",
        "NULL",
    ];
    const INSTANTS: [&str; 5] =
        ["'1970-01-01'", "'2024-01-01'", "'2024-02-29 12:00'", "'2024-03-01'", "'-infinity'"];
    const YEARS: [&str; 6] = ["1969", "1970", "2024", "2024.5", "2025", "0"];
    let column = ["ts", "tz", "d"].choose(random).unwrap();
    let unit =
        ["second", "hour", "day", "week", "month", "quarter", "year", "century"].choose(random).unwrap();
    let (rounded, constants) = match random.random_range(0..4) {
        0 => (format!("{column}::date"), &DAYS[..]),
        1 => (format!("{column}::timestamp"), &INSTANTS[..]),
        2 => (format!("date_trunc('{unit}', {column})"), &INSTANTS[..]),
        _ => (format!("date_part('year', {column})"), &YEARS[..]),
    };
    let [a, b, c, d] = [(); 4].map(|()| *constants.choose(random).unwrap());
    let op = ["=", "<>", "<", "<=", ">", ">="].choose(random).unwrap();
    match random.random_range(0..5) {
        0 => format!("{a} {op} {rounded}"),
        1 => format!("{rounded} BETWEEN {a} AND {b}"),
        2 => format!("{rounded} IN ({a}, {b}, {c}, {d})"),
        _ => format!("{rounded} {op} {a}"),
    }
}

#[tokio::test]
async fn a_range_is_true_false_or_null_where_the_comparison_is() {
    let database = Database::new(TIMES).await;
    let context = database.context().await;
    context.register("times", in_memory(&context, "times").await);
    let random = &mut StdRng::seed_from_u64(1);
    for _ in 0..150 {
        let comparison = comparison_of_a_rounded_time(random);
        for condition in [format!("NOT ({comparison})"), comparison] {
            let sql = format!("SELECT count(*), sum(id) FROM times WHERE {condition}");
            assert_eq!(query(&context, &sql).await.unwrap(), database.answer(&sql).await, "{sql}");
        }
    }
}
