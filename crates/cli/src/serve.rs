//! `kelir serve`.

use std::time::Duration;

use kelir_web::Workbench;

use crate::arguments::Session;
use crate::output::print;
use crate::session::Workspace;
use crate::{Failure, demo};

const EXAMPLES: [(&str, &str); 4] = [
    (
        "Reverse geocoding: the country of each large city",
        "SELECT cities.name AS city, cities.population, countries.name AS country, cities.geom\n\
         FROM cities JOIN countries ON ST_Contains(countries.geom, cities.geom)\n\
         WHERE cities.population > 500000\n\
         ORDER BY cities.population DESC",
    ),
    (
        "Space and time: tremors within 50 km and a day after each earthquake",
        "SELECT first.mag, first.time, count(*) AS tremors, first.geom\n\
         FROM earthquakes first JOIN earthquakes later\n  \
           ON ST_DWithinSphere(first.geom, later.geom, 50000)\n \
          AND later.time > first.time AND later.time <= first.time + INTERVAL '1 day'\n\
         WHERE first.mag >= 3\n\
         GROUP BY first.mag, first.time, first.geom ORDER BY tremors DESC",
    ),
    (
        "Nearest neighbours: the three cities nearest to each strong earthquake",
        "SELECT cities.name AS city, quakes.mag, round(ST_DistanceSphere(quakes.geom, cities.geom) / 1000) AS km,\n       \
                ST_MakeLine(quakes.geom, cities.geom) AS geom\n\
         FROM earthquakes quakes JOIN cities ON ST_KNN(quakes.geom, cities.geom, 3)\n\
         WHERE quakes.mag >= 4.5",
    ),
    (
        "Clustering: regions where cities crowd",
        "SELECT 'region ' || region AS region, name, geom\n\
         FROM (SELECT name, geom, ST_ClusterDBSCAN(geom, 0.6, 40) OVER () AS region FROM cities)\n\
         WHERE region IS NOT NULL",
    ),
];

pub async fn run(
    session: Session,
    port: u16,
    tiles: Option<String>,
    time_limit: Duration,
) -> Result<(), Failure> {
    let mut workspace = Workspace::open(session).await?;
    workspace.open_all().await?;
    let workbench = if workspace.context.table_names().is_empty() {
        let samples = Workbench::new(demo::with_samples(workspace.context).await?);
        EXAMPLES.iter().fold(samples, |workbench, (title, sql)| workbench.with_example(title, sql))
    } else {
        Workbench::new(workspace.context)
    };
    let mut workbench = workspace
        .layers
        .into_iter()
        .fold(workbench, |workbench, (name, layer)| workbench.with_layer(&name, layer));
    if let Some(url) = &tiles {
        workbench = workbench.with_tiles(url)?;
    }
    let server = workbench.with_time_limit(time_limit).bind(port).await?;
    print(&format!("The workbench is at {}\n", server.url()))?;
    Ok(server.run().await?)
}
