//! A filter on a PostGIS table. With a spatial index, it runs on the server.
//!
//! `cargo run --example filter_table -- postgres://localhost/gis parks`

use kelir::geo::Rect;
use kelir::prelude::*;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [url, table] = <[String; 2]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
        .map_err(|_| "usage: filter_table URL TABLE")?;
    let kelir = kelir::context().with_plugin(PostGis::connect(&url).await?);

    let around_munich = geometry(Rect::new((11.3, 48.0), (11.8, 48.3)));
    let found =
        kelir.table(&format!("pg.{table}")).await?.spatial_filter(Predicate::Intersects, around_munich)?;

    println!("{}", found.explain().await?);
    println!("{} rows", found.count().await?);
    Ok(())
}
