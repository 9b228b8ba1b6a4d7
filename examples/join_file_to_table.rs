//! A file joined to a PostGIS table, from a program with no async runtime.
//!
//! `cargo run --example join_file_to_table -- postgres://localhost/gis parks lakes.parquet`

use kelir::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, table, file] = &arguments[..] else {
        return Err("usage: join_file_to_table URL TABLE FILE".into());
    };
    let kelir = Context::new()
        .with_plugin(Local::default())
        .with_plugin(DataFusion::default())
        .with_plugin(PostGis::connect(url).wait()?)
        .with_plugin(Spatial::default());

    let in_table = kelir.table(&format!("pg.{table}")).wait()?;
    let pairs = in_table.spatial_join(kelir.read(file).wait()?, Predicate::Intersects)?;

    println!("{}", pairs.explain().wait()?);
    println!("{} pairs", pairs.count().wait()?);
    Ok(())
}
