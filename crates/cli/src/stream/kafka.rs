//! All that needs the `kafka` feature.

use kelir::stream::{Continuous, LiveLayer, Replay, Schemas, Sink, Topic, Worker};
use kelir::{Context, Error, ReadFiles, Result};

use super::arguments::{Group, Roles, SchemaAction};
use crate::output::print;
use crate::{Failure, progress, session};

fn topic(address: &str, options: [(&str, Option<&str>); 2]) -> Result<Topic> {
    let mut given = options.into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.try_fold(address.parse::<Topic>()?, |topic, (name, value)| topic.with(name, value))
}

pub async fn layer(context: &Context, address: &str) -> Result<LiveLayer> {
    address.parse::<Topic>()?.layer(context).await
}

pub async fn sink(address: &str, time: Option<&str>) -> Result<Box<dyn Sink>> {
    topic(address, [("id", None), ("time", time)])?.sink().await
}

pub async fn listen(address: &str, sink: Box<dyn Sink>, follows: bool) -> Result<()> {
    address.parse::<Topic>()?.listen(&session::context(), sink, follows).await
}

/// Prints the worker's counts when dropped, so that they also appear after Ctrl-C.
struct ReportOnDrop(Worker);

impl Drop for ReportOnDrop {
    fn drop(&mut self) {
        progress::tell(&self.0.counts().to_string());
    }
}

pub async fn work(
    context: &Context,
    query: Continuous,
    (address, columns): (&str, Roles),
    group: Group,
    sink: Box<dyn Sink>,
) -> Result<()> {
    let source = topic(address, [("id", columns.id.as_deref()), ("time", columns.time.as_deref())])?;
    let mut worker = Worker::new(query, source).with_idle_time(group.idle);
    if let Some(name) = &group.name {
        worker = worker.with_group(name);
    }
    if let Some(name) = &group.keyed_topic {
        worker = worker.with_keyed_topic(name);
    }
    if let Some(time) = group.until_quiet {
        worker = worker.until_quiet_for(time);
    }
    let reporting = ReportOnDrop(worker);
    reporting.0.run(context, sink).await
}

pub async fn schema(registry: &str, action: SchemaAction) -> Result<(), Failure> {
    let schemas = Schemas::at(registry)?;
    let none =
        |topic: &str| Error::Query(format!("the registry at {schemas} has no schema for the topic {topic}"));
    match action {
        SchemaAction::Create { topic, file, like, time } => {
            let schema = match (file, like) {
                (Some(file), _) => std::fs::read_to_string(&file)
                    .map_err(|error| Error::Query(format!("cannot read {}: {error}", file.display())))?,
                (None, like) => {
                    let table = session::context().read(like.unwrap_or_default()).await?;
                    Schemas::schema_for(&Replay::of(table).columns()?, time.as_deref())
                }
            };
            print(&format!(
                "The topic {topic} has the schema {}\n",
                schemas.create(&topic, schema.trim_start_matches('\u{feff}')).await?
            ))
        }
        SchemaAction::List => {
            print(&schemas.topics().await?.into_iter().map(|topic| topic + "\n").collect::<String>())
        }
        SchemaAction::Describe { topic } => {
            let (id, schema) = schemas.latest(&topic).await?.ok_or_else(|| none(&topic))?;
            let columns = Schemas::columns_of(&schema)?;
            let lines: String =
                columns.properties().map(|(name, kind)| format!("{name:20} {kind:?}\n")).collect();
            print(&format!("schema {id}\n\n{lines}\n{schema}\n"))
        }
        SchemaAction::Remove { topic } => {
            if schemas.remove(&topic).await? {
                print(&format!("Removed the schemas of {topic}\n"))
            } else {
                Err(none(&topic).into())
            }
        }
    }
}
