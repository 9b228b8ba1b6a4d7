//! A query on the sample data, which is built into the binary.

use std::time::Instant;

use kelir::prelude::*;

use crate::Failure;
use crate::arguments::RowFormat;
use crate::output::Output;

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

pub async fn run() -> Result<(), Failure> {
    let (kelir, mut output) = (kelir::context(), Output::Standard);
    for (name, contents) in SAMPLES {
        kelir.register(name, kelir.read_bytes(&format!("{name}.parquet"), contents).await?);
    }
    output.text(&format!("Which countries had the most city dwellers within 100 km of an earthquake, in one week of 2018?\n\n{QUERY}\n\n"))?;
    output.text(&format!("{}\n\n", kelir.sql(QUERY).await?.explain().await?))?;

    let start = Instant::now();
    output.rows(kelir.sql(QUERY).await?.stream().await?, RowFormat::Table).await?;
    let build = if cfg!(debug_assertions) { " in a debug build; --release is many times faster" } else { "" };
    output.text(&format!(
        "\nAnswered in {:.0?}{build}.\nData: Natural Earth, GeoNames (CC BY 4.0) and USGS.\n",
        start.elapsed()
    ))
}
