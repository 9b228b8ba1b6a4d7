//! Random conditions beside PostgreSQL's own answer. All platforms share one simplifier, so they would agree on its faults.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{Database, in_memory, query};

const TABLE: &str = "CREATE TABLE t AS SELECT row_number() OVER () AS id, x, y, s
  FROM unnest(ARRAY[NULL, 1, 2, 3, 7]) x, unnest(ARRAY[NULL, 1, 2]) y, unnest(ARRAY[NULL, 'a', 'b']) s";

fn one_of(random: &mut StdRng, choices: &[&'static str]) -> &'static str {
    choices.choose(random).unwrap()
}

fn test_of_a_column(random: &mut StdRng) -> String {
    let items =
        if random.random() { &["1", "2", "3", "4", "5"][..] } else { &["1", "2", "3", "NULL", "y", "y + 1"] };
    let items: Vec<_> = (0..random.random_range(1..6)).map(|_| one_of(random, items)).collect();
    let chain =
        |test: &str, joint| Vec::from_iter(items.iter().map(|item| format!("x {test} {item}"))).join(joint);
    let not = one_of(random, &["", "NOT"]);
    match random.random_range(0..8) {
        0..3 => format!("x {not} IN ({})", items.join(", ")),
        3 => chain("=", " OR "),
        4 => chain("<>", " AND "),
        5 => format!("x {} {}", one_of(random, &["=", "<>", "<", ">=", "IS DISTINCT FROM"]), items[0]),
        6 => format!("x {not} BETWEEN {} AND {}", items[0], items[items.len() - 1]),
        _ => {
            let pattern = one_of(random, &["'.*'", "'.' || '*'", "'^a$|^c$'", "'^(b|d)$'", "'^a'", "''"]);
            format!("s {} ({pattern})", one_of(random, &["~", "!~", "~*"]))
        }
    }
}

fn condition(random: &mut StdRng, depth: u32) -> String {
    if depth == 0 {
        return test_of_a_column(random);
    }
    let [a, b] = [depth - 1, random.random_range(0..depth)].map(|depth| condition(random, depth));
    match random.random_range(0..10) {
        0..4 => format!("({a}) AND ({b})"),
        4..7 => format!("({a}) OR ({b})"),
        7 => format!("NOT ({a})"),
        8 => format!("({a}) {}", one_of(random, &["= true", "= false", "IS NULL", "IS NOT TRUE"])),
        _ => format!("CASE WHEN {a} THEN {b} {} END", one_of(random, &["", "ELSE false", "ELSE true"])),
    }
}

#[tokio::test]
async fn a_simplified_condition_is_true_false_or_null_as_in_postgresql() {
    let database = Database::new(TABLE).await;
    let context = database.context().await;
    context.register("t", in_memory(&context, "t").await);
    let random = &mut StdRng::seed_from_u64(1);
    let known = [
        "x IN (1, 2, 3, 4) AND x NOT IN (5, 6, 7, NULL)",
        "x IN (y, 4, 5, 6) AND x IN (1, 2, 8, 9)",
        "NOT (x IN (1, 2) AND x IN (3, 4))",
        "NOT (s ~ '.*')",
        "NOT regexp_like(s, '.*')",
        // These lists and patterns appear only once another column has been folded away.
        "(x = coalesce(1, y) OR x = 2) AND (x = coalesce(3, y) OR x = 4)",
        "NOT ((x = 1 OR x = 2 OR (false AND y = 1)) AND (x = 3 OR x = 4 OR (false AND y = 2)))",
        "NOT (x <> coalesce(1, y) AND x <> 2) AND x NOT IN (5, 6, 7, NULL)",
        "(x = coalesce(coalesce(coalesce(1, y), y), y) OR x = 2) AND x IN (3, 4, 5, 6)",
        "NOT (s ~ coalesce('.*', s))",
        "NOT (s ~ CASE WHEN true THEN coalesce('.', s) || '*' ELSE s END)",
        "NOT regexp_like(s, coalesce('.*', s))",
    ];
    let generated = (0..300).map(|i| condition(random, 1 + i % 3));
    for condition in known.map(str::to_owned).into_iter().chain(generated) {
        for sql in [
            format!("SELECT CAST({condition} AS int) FROM t ORDER BY id"),
            format!("SELECT id FROM t WHERE {condition} ORDER BY id"),
        ] {
            assert_eq!(query(&context, &sql).await.unwrap(), database.answer(&sql).await, "{sql}");
        }
    }
}
