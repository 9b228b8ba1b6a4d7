//! The generator's allow-list: each expression gives on the server what it gives here.

use kelir::prelude::*;

use crate::support::{Database, in_memory, lattice, platforms_of, query, rows, rows_agree};

const TABLE: &str = r#"
CREATE TABLE t (id int, i int8, s int2, f float8, r float4, n numeric(12, 3), x text, b bool, d date, at timestamp, tz timestamptz);
INSERT INTO t VALUES
  (1, 7, 2, 2.5, 0.1, 1.005, 'abc', true, '2026-01-31', '2026-01-31 23:30:00.000001', '2026-01-31 23:30:00+00'),
  (2, -7, -3, -2.5, -1e10, -20, 'B%_\', false, '1969-12-31', '1969-12-31 12:00', '2026-02-01 08:30:00+09'),
  (3, 0, 1, 0, 0, 0, '', true, '2024-02-29', '2024-02-29', '2024-02-29 00:00+00'),
  (4, 9007199254740993, 32767, '-0', '-0', 999999999.999, 'ä ''quoted'' "too"', NULL, '2026-01-01', '2026-01-01', '2026-01-01 00:00+00'),
  (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (6, 1, 1, 'NaN', 'Infinity', 0.5, 'Z', false, '2026-01-01', '2026-01-01', '2026-01-01 00:00+00')"#;

const ON_THE_SERVER: &[&str] = &[
    "i + s, i - s, i * id / 5, i / s, i % s, -i, i & 6, i | 1, abs(i)",
    "f + r, f - i, f * 2, f / 4, abs(f), floor(f), ceil(f), -f",
    "round(f), f / (s + 0.5), CAST(f AS varchar), n / 3, round(n, 1), extract(year FROM at), to_char(d, 'YYYY-MM')",
    "n + 1, n * n, n - s, n < 1, n = 0.5",
    "f = 0, f < 0, f >= r, f = f, f > 1e308, f IN (0, 2.5), i <> s, i IS DISTINCT FROM s, f IS NOT DISTINCT FROM r",
    "x < 'a', x >= 'Z', x = 'abc', x || '!', length(x), starts_with(x, 'ä'), x IN ('', 'Z', NULL, 'q'), x NOT IN ('a', 'b', 'c', 'Z')",
    r#"x LIKE '%b_', x NOT LIKE '_\%%', x LIKE '%''%', x = 'ä ''quoted'' "too"'"#,
    "NOT b, b AND i > 0, b OR i > 0, b IS TRUE, b IS NOT FALSE, b IS NULL, b IS UNKNOWN, CAST(b AS int)",
    "CASE WHEN b THEN i ELSE s END, CASE s WHEN 1 THEN x END, coalesce(i, s, 3), nullif(i, 7)",
    "CAST(i AS double) AS a, CAST(s AS bigint) AS b, CAST(n AS decimal(20, 5)) AS c, CAST(i AS varchar) AS d, CAST(i / 3.0 AS bigint) AS e, CAST(r AS double) AS g",
    "at > TIMESTAMP '2026-01-31 23:30:00', d <= at, d = DATE '2024-02-29', at = tz, tz < '2026-02-01T08:30:01+09:00'",
    "at + INTERVAL '1 month', tz - INTERVAL '36 hours', CAST(at AS date) AS a, CAST(tz AS date) AS b, at BETWEEN tz - INTERVAL '1 second' AND tz + INTERVAL '1 day'",
];

/// The server would answer these differently.
const NEVER_ON_THE_SERVER: &[&str] = &["upper(x)", "x ILIKE 'Ä%'", "x ~ '\\w'"];

const AGGREGATES: &str = "count(*), count(x), count(DISTINCT s), sum(i), sum(n), sum(f), avg(s), min(x), max(x), min(at), max(d), max(n), \
                          bool_and(b), bool_or(b), sum(DISTINCT s), count(*) FILTER (WHERE f > 0)";

#[tokio::test]
async fn each_expression_agrees_and_runs_where_it_should() {
    let context = Database::new(TABLE).await.context().await;
    context.register("there", context.table("pg.t").await.unwrap());
    context.register("here", in_memory(&context, "t").await);
    let projections = |all: &[&str], on_server| -> Vec<_> {
        all.iter().map(|list| (format!("SELECT id, {list} FROM $t ORDER BY id"), on_server)).collect()
    };
    let others = [
        format!("SELECT {AGGREGATES} FROM $t"),
        format!("SELECT b, {AGGREGATES} FROM $t GROUP BY b ORDER BY b"),
        "SELECT count(*) AS n FROM $t GROUP BY f ORDER BY n".into(),
        "SELECT id FROM $t ORDER BY x DESC NULLS LAST".into(),
        "SELECT id FROM $t ORDER BY f, id DESC".into(),
        "SELECT a.id, b.id FROM $t a JOIN $t b ON a.f = b.r ORDER BY 1, 2".into(),
    ];
    let mut failures = Vec::new();
    for (sql, on_server) in [
        projections(ON_THE_SERVER, true),
        projections(NEVER_ON_THE_SERVER, false),
        others.map(|sql| (sql, true)).into(),
    ]
    .concat()
    {
        let run = async |platform, table| {
            context.clone().with_platform(platform).sql(&sql.replace("$t", table)).await.unwrap()
        };
        let expected =
            rows(&run(DataFusion::ID, "here").await).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
        for (platform, table) in [(Local::ID, "here"), (PostGis::ID, "here"), (PostGis::ID, "there")] {
            let found = rows(&run(platform.clone(), table).await).await;
            failures.extend(
                (found.as_ref() != Ok(&expected))
                    .then(|| format!("on {platform} from {table}: {sql}\n  {found:?}\n     {expected:?}")),
            );
        }
        let plan = run(PostGis::ID, "there").await.explain().await.unwrap();
        let stayed = plan.operators.iter().all(|operator| operator.platform == "postgis");
        failures.extend(
            (stayed != on_server || platforms_of(&plan, "Scan")[0] != "postgis")
                .then(|| format!("{sql}\n{plan}")),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn a_moving_frame_gives_what_its_rows_give_as_a_group() {
    let context = kelir::context();
    lattice(&context, "numbers", 120).await;
    let values = "CREATE VIEW t AS SELECT id, CASE WHEN id * 7919 % 13 > 3 THEN sin(id * id) * 100 END AS x FROM numbers";
    context.script(values).await.unwrap();
    let calls = ["sum", "avg", "var", "var_pop", "stddev", "stddev_pop"];
    let listed = |suffix| calls.map(|call| format!("{call}(b.x) {suffix}")).join(", ");
    for (before, after) in [(0, 0), (1, 0), (3, 5), (40, 1), (0, 200)] {
        let frame = format!("ORDER BY id ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING");
        let moving = format!("SELECT {} FROM t b WINDOW w AS ({frame})", listed("OVER w"));
        let grouped = format!(
            "SELECT {} FROM t a JOIN t b ON b.id BETWEEN a.id - {before} AND a.id + {after} GROUP BY a.id ORDER BY a.id",
            listed("")
        );
        let moving = query(&context, &(moving + " ORDER BY id")).await.unwrap();
        assert!(rows_agree(&moving, &query(&context, &grouped).await.unwrap()), "{frame}");
    }
}
