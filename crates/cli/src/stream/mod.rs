//! `kelir stream`.

#[cfg_attr(not(feature = "kafka"), allow(dead_code, reason = "the options are there to be refused"))]
mod arguments;
#[cfg_attr(not(feature = "kafka"), path = "no_kafka.rs")]
pub mod kafka;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use kelir::stream::{Authorizations, Continuous, Replay, Sink, TextSink, Zones};
use kelir::{Draft, Format};

pub use self::arguments::Task;
use self::arguments::{Flow, Lines, Roles, ZoneTable};
use crate::output::StandardOutput;
use crate::session::Workspace;
use crate::{Failure, progress};

pub fn is_topic(source: &str) -> bool {
    source.starts_with("kafka:")
}

impl Roles {
    async fn replay(&self, workspace: &mut Workspace, source: &str) -> kelir::Result<Replay> {
        let mut replay = Replay::of(workspace.table(source, "the stream").await?);
        if let Some(speed) = self.speed {
            replay = replay.with_speed(speed);
        }
        if let Some(column) = &self.id {
            replay = replay.with_id(column);
        }
        if let Some(column) = &self.time {
            replay = replay.with_time(column);
        }
        if let Some(column) = &self.visibility {
            replay = replay.with_visibility(column);
        }
        Ok(replay)
    }
}

impl ZoneTable {
    async fn open(&self, workspace: &mut Workspace) -> kelir::Result<Zones> {
        Zones::of(&workspace.table(&self.zones, "the zones").await?, &self.zone_name).await
    }
}

impl Lines {
    fn sink(self, out: impl Write + Send + 'static, with_header: bool) -> Box<dyn Sink> {
        Box::new(if self == Lines::Csv { TextSink::csv(out, with_header) } else { TextSink::geojson(out) })
    }
}

/// A file whose `flush` syncs it, since a worker commits its offsets right after flushing.
struct Durable(File);

impl Write for Durable {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.sync_data()
    }
}

pub async fn run(task: Task) -> Result<(), Failure> {
    match task {
        Task::Produce { source, to, columns, session } => {
            let replay = columns.replay(&mut Workspace::open(session).await?, &source).await?;
            let sent = replay.send(kafka::sink(&to, columns.time.as_deref()).await?).await?;
            progress::tell(&format!("Sent {sent} features"));
            Ok(())
        }
        Task::Listen { topic, format, until_end } => {
            let out = StandardOutput::default();
            out.checked(kafka::listen(&topic, format.sink(out.clone(), true), !until_end).await)
        }
        Task::Schema { registry, action } => {
            let registry = registry
                .ok_or_else(|| Failure::Usage("give --registry URL, or set KELIR_REGISTRY".into()))?;
            kafka::schema(&registry, action).await
        }
        Task::Proximity { within, window, flow } => {
            flow.run(async |_| Continuous::proximity(within, window)).await
        }
        Task::Geofence { zones, forget, flow } => {
            flow.run(async |workspace| Ok(Continuous::geofence(zones.open(workspace).await?, forget))).await
        }
        Task::Windows { zones, every, sum, flow } => {
            let sums: Vec<_> = sum.iter().map(String::as_str).collect();
            flow.run(async |workspace| Continuous::windows(zones.open(workspace).await?, every, &sums)).await
        }
    }
}

impl Flow {
    /// Opens the sink. A replay into a file also gets the draft to publish at the end; a Kafka worker appends
    /// to the file instead.
    async fn sink(&self, out: &StandardOutput) -> Result<(Box<dyn Sink>, Option<Draft>), Failure> {
        let path = match self.to.as_deref() {
            None | Some("-") => {
                return Ok((self.format.unwrap_or(Lines::Geojson).sink(out.clone(), true), None));
            }
            Some(topic) if is_topic(topic) => return Ok((kafka::sink(topic, None).await?, None)),
            // The address is left out of the message, since it may hold a password.
            Some(address) if address.contains("://") => {
                return Err(Failure::Usage("--to takes a file or a kafka:// topic".into()));
            }
            Some(path) => Path::new(path),
        };
        let format = self.format.map(Ok).unwrap_or_else(|| match Format::of_path(path) {
            Some(Format::Csv) => Ok(Lines::Csv),
            Some(Format::GeoJsonSeq) => Ok(Lines::Geojson),
            _ => Err(Failure::Usage(format!(
                "{} must end in .csv or .geojsonl, or come with --format",
                path.display()
            ))),
        })?;
        if !is_topic(&self.from) {
            let draft = Draft::of(path)?;
            return Ok((format.sink(BufWriter::new(draft.file()?), true), Some(draft)));
        }
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) =
            file.map_err(|error| Failure::Query(format!("cannot write {}: {error}", path.display())))?;
        Ok((format.sink(Durable(file), length == 0), None))
    }

    async fn run(
        self,
        query: impl AsyncFnOnce(&mut Workspace) -> kelir::Result<Continuous>,
    ) -> Result<(), Failure> {
        let is_live = is_topic(&self.from);
        let out = StandardOutput::default();
        match (is_live, &self.columns) {
            (false, Roles { id: None, .. } | Roles { time: None, .. }) => {
                return Err(Failure::Usage("a table needs --id and --time".into()));
            }
            (true, Roles { speed: Some(_), .. } | Roles { visibility: Some(_), .. }) => {
                return Err(Failure::Usage(
                    "--speed and --visibility are for a table, and not for a topic".into(),
                ));
            }
            _ => {}
        }
        let (sink, draft) = self.sink(&out).await?;
        let mut workspace = Workspace::open(self.session).await?;
        let query = query(&mut workspace)
            .await?
            .with_lateness(self.lateness)
            .with_authorizations(Authorizations::new(self.auths));
        if is_live {
            return out.checked(
                kafka::work(&workspace.context, query, (&self.from, self.columns), self.group, sink).await,
            );
        }
        let counts =
            out.checked(query.replay(&self.columns.replay(&mut workspace, &self.from).await?, sink).await)?;
        draft.map(Draft::publish).transpose()?;
        progress::tell(&counts.to_string());
        Ok(())
    }
}
