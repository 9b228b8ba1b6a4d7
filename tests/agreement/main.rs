//! Random queries over random tables give the same rows on every platform and in every mixed plan.
//!
//! `KELIR_RANDOM_QUERIES` says how many to run, and `KELIR_RANDOM_SEED` where to start. A difference is
//! reported with the two values that repeat it.

mod dice;
mod expressions;
mod outcome;
mod placements;
#[path = "../engine/private_server.rs"]
mod private_server;
mod queries;
mod shapes;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/support.rs"]
mod support;
mod tables;

use std::ops::AddAssign;
use std::sync::Arc;

use futures::{StreamExt, stream};
use kelir::prelude::*;

use self::dice::Dice;
use self::outcome::Outcome;
use self::placements::Placement;
use self::queries::Query;
use self::support::Database;
use self::tables::Tables;

/// So many queries share one set of tables.
const QUERIES_PER_SEED: usize = 25;

#[derive(Debug, Default)]
struct Tally {
    with_rows: usize,
    without_rows: usize,
    /// Every placement refused, as for an overflow.
    refused: usize,
    different: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.with_rows += other.with_rows;
        self.without_rows += other.without_rows;
        self.refused += other.refused;
        self.different += other.different;
    }
}

fn setting_or(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

async fn check_seed(database: Arc<Database>, context: Context, seed: usize) -> Tally {
    let dice = &mut Dice::seeded(seed as u64);
    let tables = Tables::create(&database, &context, seed, dice).await;
    let mut tally = Tally::default();
    for number in 0..QUERIES_PER_SEED {
        let query = Query::random(dice);
        let expected = Outcome::of(&tables.oracle(), &query.for_the_oracle(), &query).await;
        match &expected {
            Outcome::Rows(rows) if rows.is_empty() => tally.without_rows += 1,
            Outcome::Rows(_) => tally.with_rows += 1,
            Outcome::Refused(_) => tally.refused += 1,
        }
        let mut differences = Vec::new();
        for placement in Placement::all(&tables, dice) {
            let found = Outcome::of(&placement.context, &query.sql(), &query).await;
            if let Some(difference) = found.difference_from(&expected, &query) {
                differences.push(format!("  on {}: {difference}", placement.name));
            }
        }
        if !differences.is_empty() {
            tally.different += 1;
            println!(
                "KELIR_RANDOM_SEED={seed} KELIR_RANDOM_QUERIES={QUERIES_PER_SEED}, query {number}: {}\n{}",
                query.sql(),
                differences.join("\n")
            );
        }
    }
    if tally.different == 0 {
        tables.remove(&database).await;
    }
    tally
}

#[tokio::test(flavor = "multi_thread")]
async fn random_queries_agree_everywhere() {
    let (first, queries) = (setting_or("KELIR_RANDOM_SEED", 0), setting_or("KELIR_RANDOM_QUERIES", 300));
    let database = Arc::new(Database::new("").await);
    let context = database.context().await;
    let seeds = (first..first + queries.div_ceil(QUERIES_PER_SEED))
        .map(|seed| tokio::spawn(check_seed(database.clone(), context.clone(), seed)));
    let (mut checked, mut tally) = (stream::iter(seeds).buffer_unordered(3), Tally::default());
    while let Some(one) = checked.next().await {
        tally += one.unwrap();
    }
    println!("{tally:?} on PostGIS {}", database.answer("SELECT postgis_lib_version()").await[0][0]);
    assert_eq!(tally.different, 0, "the tables of each seed that differs are still at {}", database.url);
    assert!(
        tally.with_rows > tally.without_rows + tally.refused,
        "too few queries have an answer to compare"
    );
}
