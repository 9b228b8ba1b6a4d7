//! Has the server generate the rows of each layer, builds the indexes and writes the files.

use std::cell::RefCell;
use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use kelir::prelude::*;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio_postgres::{Client, Config, NoTls};

use super::layers::{
    CLASSES, Dataset, INT8_OFFSET, KEYS, KINDS, LATITUDES, LONGITUDES, Layer, MAX_AMOUNT, Polygons, Storage,
    UUID_FACTOR,
};
use crate::Result;

pub const FILE_COLUMNS: [&str; 10] =
    ["id", "code", "account", "uid", "name", "kind", "grade", "amount", "geom", "dest"];

/// Connects a plain client. It has Kelir's time zone, and no JIT, which only slows queries this short.
pub async fn connect(url: &str) -> Result<Client> {
    let mut config: Config = url.parse()?;
    config.options("-c search_path=kelir_bench,public -c timezone=UTC -c jit=off");
    let (client, connection) = config.connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

pub fn path_of(file: &Layer, folder: &Path) -> PathBuf {
    folder.join(format!("{}.parquet", file.name))
}

pub async fn all(dataset: &Dataset, url: &str, folder: &Path) -> Result<()> {
    let first = connect(url).await?;
    let second = connect(url).await?;
    let labels: Vec<_> = (0..KINDS).map(|kind| format!("'k{kind}'")).collect();
    first.batch_execute(&format!("CREATE TYPE kelir_bench.kind AS ENUM ({})", labels.join(", "))).await?;

    let layers = || dataset.tables.iter().chain(&dataset.files);
    let clients = [&first, &second];
    execute_all(clients, layers().map(|layer| create(layer) + &insert(layer, dataset))).await?;
    execute_all(clients, layers().flat_map(indexes)).await?;
    execute_all(clients, layers().map(|layer| format!("VACUUM ANALYZE {}", layer.table()))).await?;

    let context = kelir::context().with_plugin(PostGis::connect(url).await?);
    for file in &dataset.files {
        let sql = format!("SELECT {} FROM pg.{} ORDER BY id", FILE_COLUMNS.join(", "), file.table());
        context.sql(&sql).await?.write(path_of(file, folder)).await?;
    }
    Ok(())
}

/// Runs each script on the first client that is free.
async fn execute_all(clients: [&Client; 2], scripts: impl Iterator<Item = String>) -> Result<()> {
    let scripts = RefCell::new(scripts);
    let next = || scripts.borrow_mut().next();
    let workers = clients.map(|client| async move {
        client.batch_execute("SET maintenance_work_mem = '256MB'").await?;
        while let Some(script) = next() {
            client.batch_execute(&script).await?;
        }
        Ok::<(), tokio_postgres::Error>(())
    });
    futures::future::try_join_all(workers).await?;
    Ok(())
}

fn create(layer: &Layer) -> String {
    let table = layer.table();
    // A file has the types that most writers of Parquet would give it.
    let keys = if layer.is_file() {
        "code int8, account int8, uid text, name text, kind text"
    } else {
        "code int4, account int8, uid uuid, name text, kind kelir_bench.kind"
    };
    let time = if layer.has_time_zone { "timestamptz" } else { "timestamp" };
    let geometry = if layer.polygons.is_some() { "Polygon" } else { "Point" };
    let dest = if layer.is_small { ", dest geometry(Point, 4326)" } else { "" };
    let columns = format!(
        "id int8, {keys}, grade int4, amount int4, active bool, ts {time}, tags jsonb, \
         geom geometry({geometry}, 4326){dest}"
    );
    if layer.storage != Storage::Partitioned {
        return format!("CREATE UNLOGGED TABLE {table} ({columns});");
    }
    let mut script = format!("CREATE TABLE {table} ({columns}) PARTITION BY RANGE (ts);");
    for month in 1..=12 {
        let end = if month == 12 { "2026-01-01".to_owned() } else { format!("2025-{:02}-01", month + 1) };
        script += &format!(
            "CREATE UNLOGGED TABLE {table}_{month} PARTITION OF {table} \
             FOR VALUES FROM ('2025-{month:02}-01') TO ('{end}');"
        );
    }
    script
}

/// An uneven ring around the origin, of which each polygon of a layer is a scaled and moved copy.
fn template(polygons: Polygons, random: &mut StdRng) -> String {
    let mut ring = Vec::new();
    for i in 0..polygons.vertices {
        let (sin, cos) = (i as f64 / polygons.vertices as f64 * TAU).sin_cos();
        let distance = polygons.radius * random.random_range(0.8..1.2);
        ring.push(format!("{} {}", distance * cos, distance * sin));
    }
    format!("'SRID=4326;POLYGON(({}, {}))'::geometry", ring.join(", "), ring[0])
}

/// Seven rows in ten lie in a cluster, which decides their `kind`. Low keys are the most frequent, and `ts`
/// rises with `id` through 2025.
fn insert(layer: &Layer, dataset: &Dataset) -> String {
    let mut random = StdRng::seed_from_u64(layer.seed);
    let seed: f64 = random.random();
    let table = layer.table();
    let rows = layer.rows;
    let clusters = dataset.clusters.len();
    let (xs, ys): (Vec<f64>, Vec<f64>) = dataset.clusters.iter().copied().unzip();
    let coordinate = |centres: &[f64], start: f64, end: f64| {
        format!(
            "coalesce((ARRAY{centres:?}::float8[])[cluster] + 0.6 * (random() - random()), \
             {start} + ({end} - {start}) * random())"
        )
    };
    let x = coordinate(&xs, LONGITUDES.start, LONGITUDES.end);
    let y = coordinate(&ys, LATITUDES.start, LATITUDES.end);
    let mut geometries = match layer.polygons {
        Some(polygons) => {
            format!(
                "ST_Affine({}, 0.5 + random(), 0, 0, 0.5 + random(), x, y)",
                template(polygons, &mut random)
            )
        }
        None => "ST_SetSRID(ST_MakePoint(x, y), 4326)".to_owned(),
    };
    if layer.is_small {
        geometries += ", ST_SetSRID(ST_MakePoint(x + random() - 0.5, y + random() - 0.5), 4326)";
    }
    format!(
        "SELECT setseed({seed});
         INSERT INTO {table}
         SELECT id, key, key + {INT8_OFFSET},
           (lpad(to_hex(key * {UUID_FACTOR} % 4294967296), 8, '0') || '-0000-4000-8000-'
             || lpad(to_hex(key), 12, '0'))::uuid,
           'Name-' || key,
           ('k' || CASE WHEN cluster <= {clusters} THEN cluster % {KINDS} ELSE cluster % 3 END)::kelir_bench.kind,
           floor(20 * random()), floor({MAX_AMOUNT} * random()), random() < 0.2,
           timestamp '2025-01-01' + (id - 1)::float8 / {rows} * interval '365 days',
           ('{{\"class\": \"c' || floor({CLASSES} * random())::int || '\"}}')::jsonb,
           {geometries}
         FROM (SELECT id, key, cluster, {x} AS x, {y} AS y
           FROM (SELECT id, floor({KEYS} * random() ^ 2)::int8 AS key,
               1 + floor({clusters} * random() / 0.7)::int AS cluster
             FROM generate_series(1, {rows}) id) drawn) placed"
    )
}

fn indexes(layer: &Layer) -> Vec<String> {
    let table = layer.table();
    let spatial = match layer.storage {
        Storage::Parquet | Storage::Unindexed => return Vec::new(),
        Storage::Gist | Storage::Partitioned => "(geom)",
        Storage::Geography => "((geom::geography))",
        Storage::Transformed => "(ST_Transform(geom, 3857))",
        Storage::Partial => "(geom) WHERE active",
    };
    // Indexes that are built at the same time could be given the same default name.
    let name = &layer.name;
    let mut statements = vec![format!("CREATE INDEX {name}_gist ON {table} USING gist {spatial}")];
    for (i, key) in layer.btrees.iter().enumerate() {
        statements.push(format!("CREATE INDEX {name}_btree_{i} ON {table} ({key})"));
    }
    statements
}
