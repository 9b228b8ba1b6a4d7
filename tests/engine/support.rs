use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use kelir::prelude::*;
use kelir::{CellFormatter, Explanation, PlatformId, PostGisOptions, ReadOptions};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

pub use crate::private_server::setting;

pub const PLATFORMS: [PlatformId; 3] = [Local::ID, DataFusion::ID, PostGis::ID];

async fn client(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// A server with the default weights, however busy this machine is.
pub async fn as_near(url: &str) -> PostGis {
    PostGis::connect_with(url, PostGisOptions::default().with_round_trip(Duration::ZERO)).await.unwrap()
}

/// A database of one test's own.
pub struct Database {
    pub url: String,
    pub client: Client,
}

impl Database {
    pub async fn new(setup: &str) -> Self {
        Self::with_options("", setup).await
    }

    /// `options` are those of `CREATE DATABASE`.
    pub async fn with_options(options: &str, setup: &str) -> Self {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let server = setting("KELIR_TEST_POSTGIS");
        let suffix = format!("_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        client(&server)
            .await
            .batch_execute(&format!("CREATE DATABASE kelir{suffix} {options}"))
            .await
            .unwrap();
        let url = server + &suffix;
        let client = client(&url).await;
        client.batch_execute(&format!("SET timezone = 'UTC'; {setup}; ANALYZE")).await.unwrap();
        Self { url, client }
    }

    /// A context with every plugin.
    pub async fn context(&self) -> Context {
        kelir::context().with_plugin(as_near(&self.url).await)
    }

    /// The server's own answer.
    pub async fn answer(&self, sql: &str) -> Vec<Vec<String>> {
        let messages = self.client.simple_query(sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
        let rows = messages
            .iter()
            .filter_map(|message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None });
        rows.map(|row| (0..row.len()).map(|i| row.get(i).unwrap_or("NULL").to_owned()).collect()).collect()
    }
}

/// `auto`, and each platform as the preferred one.
pub fn placements(context: &Context) -> Vec<(String, Context)> {
    let pinned = PLATFORMS.map(|platform| (platform.to_string(), context.clone().with_platform(platform)));
    [("auto".to_owned(), context.clone())].into_iter().chain(pinned).collect()
}

/// The same rows, held in this process.
pub async fn in_memory(context: &Context, table: &str) -> Frame {
    let frame = context.table(&format!("pg.{table}")).await.unwrap();
    let empty = kelir::arrow::array::RecordBatch::new_empty(frame.schema().unwrap());
    context.batches(table, [vec![empty], frame.collect().await.unwrap()].concat()).unwrap()
}

pub async fn rows(frame: &Frame) -> kelir::Result<Vec<Vec<String>>> {
    let mut all = Vec::new();
    for batch in frame.collect().await? {
        let first = all.len();
        all.resize(first + batch.num_rows(), Vec::new());
        for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
            let formatter = CellFormatter::new(field, column)?;
            for (row, cells) in all[first..].iter_mut().enumerate() {
                let mut text = if formatter.is_null(row) { "NULL".to_owned() } else { String::new() };
                formatter.write(row, &mut text)?;
                cells.push(text);
            }
        }
    }
    Ok(all)
}

pub async fn query(context: &Context, sql: &str) -> kelir::Result<Vec<Vec<String>>> {
    rows(&context.sql(sql).await?).await
}

/// Each row as one line, sorted.
pub async fn lines(frame: &Frame) -> Vec<String> {
    let mut lines: Vec<_> = rows(frame).await.unwrap().iter().map(|row| row.join(" ")).collect();
    lines.sort();
    lines
}

/// The platform of each operator of that name.
pub fn platforms_of<'a>(plan: &'a Explanation, name: &str) -> Vec<&'a str> {
    plan.operators
        .iter()
        .filter(|operator| operator.name == name)
        .map(|operator| operator.platform.as_str())
        .collect()
}

/// Whether two texts are the same but for numbers that agree to 1e-9, also within WKT.
pub fn agree(a: &str, b: &str) -> bool {
    let words = |text| -> Vec<&str> { str::split(text, [' ', ',', '(', ')']).collect() };
    let close = |(a, b): (&&str, &&str)| {
        a == b
            || a.parse::<f64>()
                .ok()
                .zip(b.parse::<f64>().ok())
                .is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs().max(1.0))
    };
    words(a).len() == words(b).len() && words(a).iter().zip(&words(b)).all(close)
}

pub fn rows_agree(a: &[Vec<String>], b: &[Vec<String>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(&a.join(" "), &b.join(" ")))
}

#[track_caller]
pub fn assert_fails<T>(outcome: kelir::Result<T>, parts: &[&str]) {
    let message = outcome.map(drop).expect_err("it should have failed").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}

/// The operator of that name, of which there must be one.
#[track_caller]
pub fn only<'a>(plan: &'a Explanation, name: &str) -> &'a kelir::OperatorReport {
    let mut all = plan.operators.iter().filter(|operator| operator.name == name);
    all.next().filter(|_| all.next().is_none()).unwrap_or_else(|| panic!("not one {name} in\n{plan}"))
}

pub fn has_transfer(plan: &Explanation, name: &str) -> bool {
    plan.transfers.iter().any(|transfer| transfer.name == name)
}

/// Registers the first `points` of a lattice that is 500 wide, as a file.
pub async fn lattice(context: &Context, name: &str, points: usize) {
    let rows: String = (0..points).map(|i| format!("{i},{},{}\n", i % 500, i / 500)).collect();
    context
        .register(name, context.read_bytes(&format!("{name}.csv"), format!("id,x,y\n{rows}")).await.unwrap());
}

/// The same lattice as the table `events`, with a second from each point to the next.
pub fn events(points: usize) -> String {
    format!(
        "CREATE TABLE events AS SELECT i::int8 AS id, timestamp '2026-01-01' + i * interval '1 second' AS at,
           ST_Point(i % 500, i / 500, 4326)::geometry(Point, 4326) AS geom FROM generate_series(0, {points} - 1) i;
         CREATE INDEX ON events USING gist (geom);
         CREATE INDEX ON events (at)"
    )
}

/// A context, and what it warns of.
pub fn with_warnings() -> (Context, Receiver<String>) {
    let (sender, warnings) = std::sync::mpsc::channel();
    (kelir::context().with_warnings(move |warning| sender.send(warning.to_owned()).unwrap()), warnings)
}

/// From `name=value` pairs with spaces between them.
pub fn read_options(pairs: &str) -> kelir::Result<ReadOptions> {
    let mut pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
    pairs.try_fold(ReadOptions::default(), |options, (name, value)| options.with(name, value))
}

async fn rows_and_warnings(
    frame: Frame,
    warnings: Receiver<String>,
    sql: &str,
) -> kelir::Result<(Vec<String>, String)> {
    frame.context().register("t", frame.clone());
    let rows = query(frame.context(), sql).await?.iter().map(|row| row.join("|")).collect();
    Ok((rows, warnings.try_iter().collect::<Vec<_>>().join("\n")))
}

/// The rows of `sql` over a file with these contents as the table `t`, and the warnings.
pub async fn read_with(
    name: &str,
    contents: impl AsRef<[u8]>,
    options: &str,
    sql: &str,
) -> kelir::Result<(Vec<String>, String)> {
    let (context, warnings) = with_warnings();
    rows_and_warnings(
        context.read_bytes_with(name, contents.as_ref().to_vec(), read_options(options)?).await?,
        warnings,
        sql,
    )
    .await
}

pub async fn read(name: &str, contents: impl AsRef<[u8]>, sql: &str) -> kelir::Result<Vec<String>> {
    Ok(read_with(name, contents, "", sql).await?.0)
}

/// The same for what is at a path.
pub async fn read_path(
    path: impl AsRef<Path>,
    options: &str,
    sql: &str,
) -> kelir::Result<(Vec<String>, String)> {
    let (context, warnings) = with_warnings();
    rows_and_warnings(context.read_with(path, read_options(options)?).await?, warnings, sql).await
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, contents) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Runs a command line with one of GDAL's programs in `folder`, and returns what it prints.
pub fn gdal(folder: &Path, command: &str) -> String {
    let output = std::process::Command::new("sh").args(["-c", command]).current_dir(folder).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !error.contains("ERROR"),
        "{command}: {error}; scripts/test installs GDAL"
    );
    String::from_utf8(output.stdout).unwrap()
}
