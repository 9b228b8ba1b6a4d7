//! The tables and queries that calibration measures. Together they vary every quantity.

use std::sync::Arc;

use super::IN_PROCESS;
use crate::arrow::array::{Int64Array, RecordBatch};
use crate::{Context, Local, ParquetWriter, PlatformId, PostGis, ReadFiles, Result};

/// Steps that scatter rows evenly over the unit square, in no order.
const X: &str = "(id * 754877 % 1000003) / 1000003.0::float8";
const Y: &str = "(id * 569840 % 999983) / 999983.0::float8";

fn point() -> String {
    format!("ST_Point({X}, {Y})")
}

/// A square that holds about `points` of `rows` points. X and Y are swapped, so that its position is
/// independent of theirs.
fn square(points: f64, rows: usize) -> String {
    let side = (points / rows as f64).sqrt();
    format!("ST_MakeEnvelope({Y}, {X}, {Y} + {side}, {X} + {side})")
}

pub(super) async fn register_files(context: &Context, rows: usize) -> Result<()> {
    let tables = [
        ("points", rows, point()),
        ("boxes", rows / 2, square(0.5, rows)),
        ("hundredth", rows / 100, square(2.0, rows)),
        ("hundredth_wide", rows / 100, square(400.0, rows)),
        ("thousandth", rows / 1000, square(2.0, rows)),
        ("thousandth_wide", rows / 1000, square(400.0, rows)),
        ("discs", rows / 500, format!("ST_Segmentize({}, 0.001)", square(rows as f64 / 100.0, rows))),
        ("ten", 10, square(2.0, rows)),
    ];
    for (name, rows, geometry) in tables {
        let ids = RecordBatch::try_from_iter([(
            "id",
            Arc::new(Int64Array::from_iter_values(0..rows as i64)) as _,
        )])?;
        context.register("ids", context.batches("ids", vec![ids])?);
        let frame = context.sql(&format!("SELECT id, {geometry} AS geom FROM ids")).await?;
        let mut writer = ParquetWriter::new(Vec::new(), &*frame.schema()?)?;
        frame.collect().await?.iter().try_for_each(|batch| writer.write(batch))?;
        context.register(name, context.read_bytes(&format!("{name}.parquet"), writer.finish()?).await?);
    }
    Ok(())
}

pub(super) fn server_tables(rows: usize) -> String {
    let ids = |rows: usize| format!("(SELECT generate_series(0, {rows} - 1)::int8 AS id) ids");
    // A pooler's backend that has had temporary tables before keeps the buffers that it has.
    format!(
        "DO $$ BEGIN SET LOCAL temp_buffers = '128MB'; EXCEPTION WHEN invalid_parameter_value THEN NULL; END $$;
         CREATE TEMP TABLE kelir_plain AS SELECT id, id * 754877 % 1000003 AS key, {point}::geometry(Point) AS geom FROM {all};
         CREATE TEMP TABLE kelir_indexed (LIKE kelir_plain); INSERT INTO kelir_indexed TABLE kelir_plain;
         CREATE INDEX ON kelir_indexed USING gist (geom); CREATE INDEX ON kelir_indexed (key);
         CREATE TEMP TABLE kelir_discs AS SELECT id, ST_Buffer({point}, 0.02, 100)::geometry(Polygon) AS geom FROM {few};
         CREATE INDEX ON kelir_discs USING gist (geom);
         ANALYZE kelir_plain, kelir_indexed, kelir_discs",
        point = point(),
        all = ids(rows),
        few = ids(rows / 500),
    )
}

fn join(left: &str, right: &str) -> String {
    format!("SELECT count(*), max(a.id + b.id) FROM {left} a JOIN {right} b ON ST_Intersects(a.geom, b.geom)")
}

fn window(table: &str, side: f64) -> String {
    format!("SELECT max(id) FROM {table} WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, {side}, {side}))")
}

fn relational(table: &str) -> Vec<String> {
    [
        "SELECT max(id) FROM $t",
        "SELECT count(geom) FROM $t",
        "SELECT max((id * 3 + 1) * (id - 2) + id * 5) FROM $t WHERE id % 7 + id % 5 > 0",
        "SELECT id % 50, count(*) FROM $t GROUP BY 1",
        "SELECT max(n) FROM (SELECT id, count(*) AS n FROM $t GROUP BY id)",
        "SELECT id FROM $t ORDER BY id % 1009, id LIMIT 1000",
        "SELECT count(*) FROM $t a JOIN $t b ON a.id = b.id + 1",
        "SELECT count(*) FROM ten a JOIN $t b ON a.id + b.id < 7",
    ]
    .map(|sql| sql.replace("$t", table))
    .into()
}

/// A function of each cost class, on the first `rows` of `table`.
fn calls(table: &str, rows: usize) -> Vec<String> {
    let mut calls = vec![
        "ST_Length(ST_Reverse(geom))",
        "ST_Distance(geom, ST_Point(id, 2))",
        "ST_XMin(ST_Transform(ST_SetSRID(geom, 4326), 3857))",
        "ST_DistanceSpheroid(ST_SetSRID(geom, 4326), ST_Point(2, 2, 4326))",
    ];
    if cfg!(feature = "geos") {
        calls.push("ST_Area(ST_Buffer(geom, 0.01))");
    }
    calls.iter().map(|call| format!("SELECT max({call}) FROM {table} WHERE id < {rows}")).collect()
}

pub(super) fn in_process() -> Vec<(PlatformId, String)> {
    let mut queries = relational("points");
    queries.extend(["boxes", "hundredth", "hundredth_wide", "ten"].map(|left| join(left, "points")));
    queries.extend(calls("hundredth", 10_000));
    queries.extend(calls("discs", 400));
    queries.extend([
        join("boxes", "boxes"),
        window("points", 0.1),
        window("boxes", 0.1),
        "SELECT count(*) FROM ten".into(),
        "SELECT count(geom) FROM boxes".into(),
        "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY id DESC) AS n FROM points)".into(),
        "SELECT count(c) FROM (SELECT ST_ClusterDBSCAN(geom, 0.001, 4) OVER () AS c FROM points)".into(),
    ]);
    IN_PROCESS.iter().flat_map(|platform| queries.iter().map(|sql| (platform.clone(), sql.clone()))).collect()
}

pub(super) fn spilling() -> [String; 2] {
    [join("points", "points"), join("boxes", "boxes")]
}

pub(super) fn with_server(rows: usize) -> Vec<(PlatformId, String)> {
    let plain = "pg.kelir_plain";
    let indexed = "pg.kelir_indexed";
    let discs = "pg.kelir_discs";
    let mut on_server = relational(plain);
    on_server
        .extend(["ten", "thousandth", "thousandth_wide", "hundredth", discs].map(|left| join(left, indexed)));
    on_server.extend(calls(indexed, 10_000));
    on_server.extend(calls(discs, 400));
    on_server.extend([
        format!("SELECT max(id) FROM {plain} WHERE key < 10"),
        join("ten", plain),
        join("thousandth", plain),
        join("hundredth", discs),
        window(plain, 0.01),
        window(plain, 0.9),
        window(indexed, 0.01),
        window(indexed, 0.1),
        format!("SELECT max(id) FROM {indexed} WHERE key < 10"),
        format!("SELECT max(id) FROM {indexed} WHERE key < 10000"),
        format!("SELECT count(c) FROM (SELECT ST_ClusterDBSCAN(geom, 0.001, 4) OVER () AS c FROM {plain} WHERE id < {})", rows / 4),
        "SELECT max(id) FROM ten".into(),
        "SELECT max(id) FROM thousandth".into(),
        "SELECT count(geom) FROM thousandth".into(),
        "SELECT max(id), count(geom) FROM hundredth".into(),
        format!("SELECT max(id) FROM (SELECT id FROM points LIMIT {rows})"),
    ]);
    let fetched = [
        format!("SELECT max(id) FROM {plain}"),
        format!("SELECT max(id), max(key), count(geom) FROM {plain}"),
        format!("SELECT count(geom) FROM {discs}"),
    ];
    on_server.into_iter().map(|sql| (PostGis::ID, sql)).chain(fetched.map(|sql| (Local::ID, sql))).collect()
}
