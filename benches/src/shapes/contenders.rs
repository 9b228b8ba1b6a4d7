//! One timed run of a query by one contender, from a new connection and on an idle machine.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use kelir::arrow::array::RecordBatch;
use kelir::prelude::*;
use kelir::{CellFormatter, Explanation, PlatformId};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::generator::Query;
use super::layers::Layer;
use super::link::Link;
use super::load::{self, FILE_COLUMNS};
use crate::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_TIME_TO_STOP: Duration = Duration::from_secs(60);

pub enum Contender {
    /// Kelir, with a pin or on `auto`.
    Kelir(Option<PlatformId>),
    /// A plain client that sends the query's text to the server.
    Server,
}

/// The rows as text, in sorted order. NULL is empty.
pub type Answer = Vec<Vec<String>>;

pub enum Run {
    Finished(Duration, Answer),
    Stopped,
    Failed(String),
}

/// The columns of a file that a query reads, ready for a plain client to send.
struct Upload<'a> {
    file: &'a Layer,
    columns: String,
    /// In the binary format of `COPY`.
    rows: Bytes,
}

pub struct Runner {
    /// A direct connection, which is never timed.
    supervisor: Client,
    /// What the contenders connect to.
    url: String,
    /// Marks the contenders' connections, so that no others are ended.
    application_name: String,
    folder: PathBuf,
}

impl Runner {
    pub async fn new(url: &str, link: Link, folder: &Path) -> Result<Self> {
        let application_name = format!("kelir_bench_{}", std::process::id());
        let separator = if url.contains('?') { '&' } else { '?' };
        let linked = link.open(url)?;
        Ok(Self {
            supervisor: load::connect(url).await?,
            url: format!("{linked}{separator}application_name={application_name}"),
            application_name,
            folder: folder.to_owned(),
        })
    }

    /// Runs a query for at most `limit`, and returns once nothing of it is running any more.
    pub async fn run(&self, contender: &Contender, query: &Query<'_>, limit: Duration) -> Result<Run> {
        let upload = match (contender, query.outer) {
            (Contender::Server, Some(file)) if file.is_file() => Some(self.upload_of(file, query).await?),
            _ => None,
        };
        let start = Instant::now();
        let work = async {
            match contender {
                Contender::Kelir(pin) => Box::pin(self.on_kelir(query, pin.clone())).await,
                Contender::Server => self.on_server(query, upload).await,
            }
        };
        let run = match tokio::time::timeout(limit, work).await {
            Ok(Ok(mut answer)) => {
                let time = start.elapsed();
                answer.sort();
                Run::Finished(time, answer)
            }
            // The client's error has the server's message only as its source.
            Ok(Err(error)) => Run::Failed(match error.source() {
                Some(source) => format!("{error}: {source}"),
                None => error.to_string(),
            }),
            Err(_) => Run::Stopped,
        };
        self.wait_until_idle().await?;
        Ok(run)
    }

    /// The plan that `auto` starts with, if planning succeeds within `limit`.
    pub async fn explain(&self, query: &Query<'_>, limit: Duration) -> Result<Option<Explanation>> {
        let work = async { self.frame(query, None).await?.explain().await };
        let plan = tokio::time::timeout(limit, work).await;
        self.wait_until_idle().await?;
        Ok(plan.ok().and_then(|plan| plan.ok()))
    }

    /// The text of `explain --analyze` on `auto`, or of `explain` if that takes too long.
    pub async fn analyze(&self, query: &Query<'_>, timeout: Duration) -> Result<String> {
        let frame = self.frame(query, None).await?;
        // Counting the rows inside a statement takes further statements.
        let analyzed = tokio::time::timeout(3 * timeout, frame.analyze()).await;
        let text = match analyzed {
            Ok(plan) => plan?.to_string(),
            Err(_) => format!("Timed out, with this plan:\n{}", frame.explain().await?),
        };
        self.wait_until_idle().await?;
        Ok(text)
    }

    async fn frame(&self, query: &Query<'_>, pin: Option<PlatformId>) -> kelir::Result<Frame> {
        let mut context = kelir::context().with_plugin(PostGis::connect(&self.url).await?);
        if let Some(platform) = pin {
            context = context.with_platform(platform);
        }
        let layers = std::iter::once(query.inner).chain(query.outer);
        futures::future::try_join_all(layers.map(|layer| self.register(&context, layer))).await?;
        context.sql(&query.sql).await
    }

    async fn register(&self, context: &Context, layer: &Layer) -> kelir::Result<()> {
        let frame = if layer.is_file() {
            context.read(load::path_of(layer, &self.folder)).await?
        } else {
            context.table(&format!("pg.{}", layer.table())).await?
        };
        context.register(&layer.name, frame);
        Ok(())
    }

    async fn on_kelir(&self, query: &Query<'_>, pin: Option<PlatformId>) -> Result<Answer> {
        let batches = self.frame(query, pin).await?.collect().await?;
        let mut answer = Vec::new();
        for batch in &batches {
            answer.extend(rows_of(batch)?);
        }
        Ok(answer)
    }

    async fn upload_of<'a>(&self, file: &'a Layer, query: &Query<'_>) -> Result<Upload<'a>> {
        let needed = FILE_COLUMNS.into_iter().filter(|column| query.sql.contains(&format!("a.{column}")));
        let columns = needed.collect::<Vec<_>>().join(", ");
        let copy = format!("COPY {} ({columns}) TO STDOUT (FORMAT binary)", file.table());
        let chunks: Vec<Bytes> = self.supervisor.copy_out(&copy).await?.try_collect().await?;
        let rows: Vec<u8> = chunks.concat();
        Ok(Upload { file, columns, rows: rows.into() })
    }

    async fn on_server(&self, query: &Query<'_>, upload: Option<Upload<'_>>) -> Result<Answer> {
        let client = load::connect(&self.url).await?;
        let mut script = query.sql.clone();
        if let Some(Upload { file, columns, rows }) = upload {
            let name = &file.name;
            let create =
                format!("CREATE TEMP TABLE {name} AS SELECT {columns} FROM {} WITH NO DATA", file.table());
            client.batch_execute(&create).await?;
            let copy = format!("COPY {name} FROM STDIN (FORMAT binary)");
            let mut sink = pin!(client.copy_in::<_, Bytes>(&copy).await?);
            sink.send(rows).await?;
            sink.finish().await?;
            script = format!("ANALYZE {name}; {script}");
        }
        let mut answer = Vec::new();
        for message in client.simple_query(&script).await? {
            if let SimpleQueryMessage::Row(row) = message {
                answer.push((0..row.len()).map(|i| row.get(i).unwrap_or_default().to_owned()).collect());
            }
        }
        Ok(answer)
    }

    /// Ends the contenders' sessions on the server, and waits for them and for this process's threads.
    async fn wait_until_idle(&self) -> Result<()> {
        const TERMINATE: &str =
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1";
        let start = Instant::now();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let sessions = self.supervisor.query(TERMINATE, &[&self.application_name]).await?;
            if sessions.is_empty() && running_threads() <= 1 {
                return Ok(());
            }
            if start.elapsed() > MAX_TIME_TO_STOP {
                return Err(
                    format!("a contender still runs {MAX_TIME_TO_STOP:?} after it was stopped").into()
                );
            }
        }
    }
}

/// How many threads of this process are running, the caller included. Zero where there is no `/proc`.
fn running_threads() -> usize {
    let Ok(threads) = std::fs::read_dir("/proc/self/task") else {
        return 0;
    };
    let states =
        threads.flatten().filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
    states.filter(|state| state.contains(") R ")).count()
}

fn rows_of(batch: &RecordBatch) -> kelir::Result<Answer> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let formatter = CellFormatter::new(field, column)?;
        for (i, row) in rows.iter_mut().enumerate() {
            let mut cell = String::new();
            formatter.write(i, &mut cell)?;
            row.push(cell);
        }
    }
    Ok(rows)
}
