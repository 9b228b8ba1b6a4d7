//! Random queries over random tables give PostgreSQL's rows on every platform and in every mixed plan.
//!
//! `KELIR_RANDOM_QUERIES` says how many to run, and `KELIR_RANDOM_SEED` where to start. A difference is
//! reported with the two values that repeat it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use kelir::prelude::*;

use crate::comparison::differences;
use crate::dice::Dice;
use crate::oracle::Oracle;
use crate::outcome::{Outcome, run};
use crate::placements::Placement;
use crate::queries::{Fallibility, Query};
use crate::shapes::Shapes;
use crate::support::Database;
use crate::tables::Tables;

/// So many queries share one set of tables.
const QUERIES_PER_SEED: usize = 50;
/// In a longer run, each query gets only one placement.
const MAX_QUERIES_ON_ALL_PLACEMENTS: usize = 1000;
const PLAINEST_PLAN: &str = "the plainest plan";
const MAX_REPORTS: usize = 40;
const MAX_REFUSED_PERCENT: usize = 3;

#[derive(Debug, Default)]
struct Tally {
    with_rows: usize,
    without_rows: usize,
    /// A failure was expected, as for an overflow.
    failing: usize,
    /// PostGIS could not be the oracle.
    compared_with_kelir: usize,
    refused: usize,
    different: usize,
}

struct Run {
    database: Database,
    context: Context,
    uses_all_placements: bool,
    tally: Mutex<Tally>,
    /// How often Kelir gave each reason.
    refusals: Mutex<BTreeMap<String, usize>>,
}

impl Run {
    async fn check_seed(self: Arc<Self>, seed: usize) {
        let dice = &mut Dice::seeded(seed as u64);
        let shapes = if seed % 5 == 4 { Shapes::Awkward } else { Shapes::Ordinary };
        let oracle = Oracle::connect(&self.database).await;
        let tables = Tables::create(&self.database, &oracle, &self.context, seed, shapes, dice).await;
        let mut agrees = true;
        for number in 0..QUERIES_PER_SEED {
            let query = Query::random(dice, shapes);
            let mut placements = Placement::all(dice);
            if !self.uses_all_placements {
                placements = vec![placements[number % placements.len()].clone()];
            }
            let report = self.check_query(&query, &oracle, &tables, &placements).await;
            if report.is_empty() {
                continue;
            }
            agrees = false;
            let mut tally = self.tally.lock().unwrap();
            tally.different += 1;
            if tally.different <= MAX_REPORTS {
                println!(
                    "KELIR_RANDOM_SEED={seed} KELIR_RANDOM_QUERIES={QUERIES_PER_SEED}, query {number}: {}\n{}",
                    query.sql(),
                    report.join("\n")
                );
            }
        }
        if agrees {
            tables.remove(&self.database).await;
        }
    }

    async fn check_query(
        &self,
        query: &Query,
        oracle: &Oracle,
        tables: &Tables,
        placements: &[Placement],
    ) -> Vec<String> {
        let sql = query.sql();
        let (expected, reference) = match ask_postgresql(query, oracle).await {
            Some(outcome) => (outcome, "PostgreSQL"),
            None => {
                self.tally.lock().unwrap().compared_with_kelir += 1;
                let outcome = run(&tables.plainest(), &query.without_spatial_operators()).await;
                if let Err(failure) = &outcome
                    && !failure.is_refusal()
                    && !failure.depends_on_data()
                {
                    return vec![format!("  in the plainest plan: {failure}")];
                }
                (outcome, PLAINEST_PLAN)
            }
        };
        self.count(&expected);
        let mut refusal = None;
        let mut report = Vec::new();
        for placement in placements {
            let (name, context) = placement.prepare(tables);
            match run(&context, &sql).await {
                Err(failure) if failure.is_refusal() => refusal = Some(failure.message),
                found if depends_on_plan(query, &found, &expected) => {}
                mut found => {
                    // The plainest plan is of another text, whose columns have other names.
                    if let (PLAINEST_PLAN, Ok(found), Ok(expected)) = (reference, &mut found, &expected) {
                        for (own, wanted) in found.columns.iter_mut().zip(&expected.columns) {
                            own.name.clone_from(&wanted.name);
                        }
                    }
                    let lines = differences(&sql, &found, &expected);
                    report
                        .extend(lines.iter().map(|line| format!("  on {name}, against {reference}: {line}")));
                }
            }
        }
        if let Some(reason) = refusal {
            self.tally.lock().unwrap().refused += 1;
            *self.refusals.lock().unwrap().entry(reason).or_default() += 1;
        }
        report
    }

    fn count(&self, expected: &Outcome) {
        let mut tally = self.tally.lock().unwrap();
        match expected {
            Ok(answer) if answer.rows.is_empty() => tally.without_rows += 1,
            Ok(_) => tally.with_rows += 1,
            Err(_) => tally.failing += 1,
        }
    }
}

async fn ask_postgresql(query: &Query, oracle: &Oracle) -> Option<Outcome> {
    if !query.suits_postgis() {
        return None;
    }
    match oracle.run(&query.sql()).await {
        // PostgreSQL has no FULL JOIN without an equality.
        Err(failure) if failure.is_refusal() => None,
        outcome => Some(outcome),
    }
}

/// Whether only one side failed, on a value that the other need not compute or on a plan that it need not make.
fn depends_on_plan(query: &Query, found: &Outcome, expected: &Outcome) -> bool {
    match (found, expected) {
        (Ok(_), Err(failure)) if failure.is_refusal() => true,
        (Ok(_), Err(failure)) => failure.depends_on_data() && query.fallibility != Fallibility::Definite,
        (Err(failure), Ok(_)) => {
            failure.depends_on_data() && query.fallibility == Fallibility::OrderDependent
        }
        _ => false,
    }
}

fn setting_or(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

#[tokio::test(flavor = "multi_thread")]
async fn random_queries_agree_everywhere() {
    let first = setting_or("KELIR_RANDOM_SEED", 0);
    let seeds = setting_or("KELIR_RANDOM_QUERIES", 300).div_ceil(QUERIES_PER_SEED);
    let queries = seeds * QUERIES_PER_SEED;
    let database = Database::new("").await;
    Oracle::create(&database).await;
    let version = database.answer("SELECT postgis_lib_version()").await.remove(0).remove(0);
    let shared = Arc::new(Run {
        context: database.context().await,
        database,
        uses_all_placements: queries <= MAX_QUERIES_ON_ALL_PLACEMENTS,
        tally: Mutex::default(),
        refusals: Mutex::default(),
    });
    let tasks = (first..first + seeds).map(|seed| tokio::spawn(shared.clone().check_seed(seed)));
    let mut checked = stream::iter(tasks).buffer_unordered(3);
    while let Some(finished) = checked.next().await {
        finished.unwrap();
    }
    for (reason, count) in shared.refusals.lock().unwrap().iter().take(MAX_REPORTS) {
        println!("refused {count} times: {reason}");
    }
    let tally = shared.tally.lock().unwrap();
    println!("{tally:?} on PostGIS {version}");
    assert_eq!(
        tally.different, 0,
        "the tables of each seed that differs are still at {}",
        shared.database.url
    );
    assert!(tally.refused * 100 <= queries * MAX_REFUSED_PERCENT, "Kelir refuses too many queries");
    assert!(tally.failing * 10 <= queries, "too many queries are invalid");
    assert!(tally.with_rows > tally.without_rows, "too few queries have rows to compare");
}
