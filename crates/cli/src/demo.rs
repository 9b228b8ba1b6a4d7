//! Queries on the sample data, which is built into the binary.

use std::time::Instant;

use kelir::prelude::*;
use kelir::{Explanation, PostGisOptions};

use crate::Failure;
use crate::output::print;
use crate::table::Table;

const SAMPLES: [(&str, &[u8]); 3] = [
    ("countries", include_bytes!("../sample/countries.parquet")),
    ("cities", include_bytes!("../sample/cities.parquet")),
    ("earthquakes", include_bytes!("../sample/earthquakes.parquet")),
];

const QUERY: &str = "\
SELECT countries.name AS country, count(*) AS cities, sum(cities.population) AS people
FROM countries JOIN cities ON ST_Contains(countries.geom, cities.geom)
WHERE EXISTS (SELECT 1 FROM earthquakes
              WHERE mag >= 4 AND ST_DWithinSphere(cities.geom, earthquakes.geom, 100000))
GROUP BY countries.name ORDER BY people DESC LIMIT 8";

/// Made-up readings on a lattice over the world. They go when the connection does.
const SCRATCH_TABLES: &str = "
    CREATE TEMP TABLE readings (hour int, geom geometry(Point, 4326));
    INSERT INTO readings SELECT i % 997, ST_MakePoint(i % 720 / 2.0 - 180, i / 720 / 2.0 - 60) FROM generate_series(0, 199999) i;
    CREATE TEMP TABLE readings_with_no_index AS TABLE readings;
    CREATE INDEX ON readings USING gist (geom);
    CREATE INDEX ON readings (hour);
    ANALYZE readings, readings_with_no_index";

const NEAR: &str = "ST_DWithin(cities.geom, r.geom, 0.5)";

/// A join whose plan the demo shows.
struct Scenario {
    title: &'static str,
    table: &'static str,
    condition: &'static str,
    filter: &'static str,
}

const SCENARIOS: [Scenario; 4] = [
    Scenario {
        title: "The nearest readings for a few cities",
        table: "readings",
        condition: "ST_KNN(cities.geom, r.geom, 5)",
        filter: "population > 10000000",
    },
    Scenario {
        title: "Many cities in one region",
        table: "readings",
        condition: NEAR,
        filter: "ST_Within(cities.geom, ST_MakeEnvelope(0, 40, 30, 55))",
    },
    Scenario {
        title: "All cities against a table with no index",
        table: "readings_with_no_index",
        condition: NEAR,
        filter: "population >= 0",
    },
    Scenario {
        title: "All cities against the readings of one hour",
        table: "readings",
        condition: NEAR,
        filter: "hour = 7",
    },
];

/// What the server is asked to do.
fn summary(plan: &Explanation) -> &'static str {
    let mut on_server =
        plan.operators.iter().filter(|operator| operator.platform == "postgis" && operator.name != "Scan");
    if on_server.clone().any(|operator| operator.name.ends_with("Join")) {
        "PostGIS runs the join"
    } else if on_server.clone().any(|operator| operator.detail.contains("covering")) {
        "PostGIS sends the rows in a covering of the cities"
    } else if on_server.next().is_some() {
        "PostGIS filters, and the join runs here"
    } else {
        "the whole table is fetched"
    }
}

pub async fn with_samples(kelir: Context) -> kelir::Result<Context> {
    for (name, contents) in SAMPLES {
        kelir.register(name, kelir.read_bytes(&format!("{name}.parquet"), contents).await?);
    }
    Ok(kelir)
}

pub async fn run_with_server(url: &str) -> Result<(), Failure> {
    let options = PostGisOptions::default().with_temporary_tables(SCRATCH_TABLES);
    let kelir =
        with_samples(kelir::context().with_plugin(PostGis::connect_with(url, options).await?)).await?;
    print(
        "A file of cities is joined to 200,000 readings in temporary tables. The plan follows the data.\n",
    )?;
    for Scenario { title, table, condition, filter } in SCENARIOS {
        let sql = format!("SELECT count(*) FROM cities JOIN pg.{table} r ON {condition}\nWHERE {filter}");
        let plan = kelir.sql(&sql).await?.analyze().await?;
        print(&format!("\n== {title}: {}\n\n{sql}\n\n{plan}\n", summary(&plan)))?;
    }
    Ok(())
}

pub async fn run() -> Result<(), Failure> {
    let kelir = with_samples(kelir::context()).await?;
    print(&format!(
        "Which countries had the most city dwellers within 100 km of an earthquake, in one week of 2018?\n\n{QUERY}\n\n"
    ))?;
    print(&format!("{}\n\n", kelir.sql(QUERY).await?.explain().await?))?;

    let start = Instant::now();
    print(&Table::of(&kelir.sql(QUERY).await?).await?.fitted_to_terminal(true))?;
    let build = if cfg!(debug_assertions) { " in a debug build; --release is many times faster" } else { "" };
    print(&format!(
        "\nAnswered in {:.0?}{build}.\nData: Natural Earth, GeoNames (CC BY 4.0) and USGS.\n",
        start.elapsed()
    ))
}
