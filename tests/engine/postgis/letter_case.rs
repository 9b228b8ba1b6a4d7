//! `lower` and `upper` compared with constants, under locales that map case in other ways than Kelir.

use kelir::prelude::*;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::support::{Database, has_transfer, in_memory, query};

/// Each string has letters that some locale or other takes for each other. U+212A is the Kelvin sign.
const ALPHABETS: [&str; 7] =
    ["iIİı\u{307}", "jJ\u{301}\u{307}", "kK\u{212A}", "sSſßẞ", "σςΣaA", "éÉeE", "άΆιᾳᾼ"];

/// A table `t` with every text of up to three letters of one alphabet, also in a collation of its own.
fn words() -> String {
    format!(
        r#"CREATE EXTENSION IF NOT EXISTS postgis;
           CREATE TABLE t AS SELECT row_number() OVER () AS id, x, x COLLATE "C" AS own FROM (
             SELECT DISTINCT a || b || c FROM unnest('{{{}}}'::text[]) alphabet,
               LATERAL (SELECT string_to_array(alphabet, NULL) || ''::text) split(letters),
               unnest(letters) a, unnest(letters) b, unnest(letters) c
             UNION VALUES (NULL), (repeat('É', 12))) given(x);
           CREATE INDEX ON t (lower(x)); CREATE INDEX ON t (upper(x))"#,
        ALPHABETS.join(",")
    )
}

#[tokio::test]
async fn the_server_gives_the_local_answer_under_any_locale() {
    let random = &mut StdRng::seed_from_u64(1);
    for locale in ["en", "tr", "lt", "el"] {
        let options = format!("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE '{locale}'");
        let database = Database::with_options(&options, &words()).await;
        let there = database.context().await.with_platform(PostGis::ID);
        there.register("words", there.table("pg.t").await.unwrap());
        let here = kelir::context().with_platform(Local::ID);
        here.register("words", in_memory(&there, "t").await);
        let words = database.answer("SELECT x FROM t WHERE x IS NOT NULL ORDER BY id").await.concat();
        let mut tests = vec![format!("lower(x) = '{}'", "é".repeat(12))];
        for word in ["İ", "ı", "I", "\u{212A}", "ß", "ſ", "AΣ", "aς", "É", "J\u{301}", "j\u{307}"] {
            tests.push(format!("lower(x) = lower('{word}')"));
            tests.push(format!("upper('{word}') = upper(x)"));
        }
        for _ in 0..20 {
            let function = ["lower", "upper"].choose(random).unwrap();
            let column = ["x", "own"].choose(random).unwrap();
            let op = ["IN", "IN", "NOT IN"].choose(random).unwrap();
            let count = *[1, 2, 8, 120].choose(random).unwrap();
            let mut items = Vec::new();
            for _ in 0..count {
                let word = words.choose(random).unwrap();
                let is_mapped = random.random_bool(0.8);
                items.push(if is_mapped { format!("{function}('{word}')") } else { format!("'{word}'") });
            }
            if random.random_bool(0.2) {
                items.push("NULL".to_owned());
            }
            tests.push(format!("{function}({column}) {op} ({})", items.join(", ")));
        }
        for test in tests {
            let sql = format!("SELECT x, {test} FROM words ORDER BY id");
            let plan = there.sql(&sql).await.unwrap().explain().await.unwrap();
            assert!(plan.operators.iter().all(|operator| operator.platform == "postgis"), "{sql}\n{plan}");
            let expected = query(&here, &sql).await.unwrap();
            assert_eq!(query(&there, &sql).await.unwrap(), expected, "{test} in {locale}");
        }
    }
}

#[tokio::test]
async fn an_index_on_the_servers_own_mapping_is_searched() {
    let database = Database::new(
        "CREATE TABLE t AS SELECT 'Kiosk É' || i AS x, ('Jürgen' || i)::varchar(20) AS short
         FROM generate_series(1, 40000) i;
         CREATE INDEX ON t (lower(x)); CREATE INDEX ON t (upper(short))",
    )
    .await;
    let context = database.context().await;
    for (filter, count) in [
        ("lower(x) = 'kiosk é7'", "1"),
        ("lower(x) IN ('kiosk é7', 'kiosk é8', 'Kiosk É9')", "2"),
        ("upper(short) = 'JÜRGEN7'", "1"),
    ] {
        let sql = format!("SELECT count(*) FROM pg.t WHERE {filter}");
        assert_eq!(query(&context, &sql).await.unwrap(), [[count]], "{filter}");
        let plan = context.sql(&sql).await.unwrap().explain().await.unwrap();
        assert!(has_transfer(&plan, "search a B-tree"), "{plan}");
    }
}
