//! Executors read a table themselves, with the same readers as the client, each task some of its parts.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt};
use kelir_core::arrow::array::{AsArray, RecordBatch};
use kelir_core::arrow::datatypes::UInt64Type;
use kelir_core::plugin::{BatchStream, Batches, Recipe, Source, Task, lazily, scanned_source};
use kelir_core::{Context, Error, Result};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::fragment::cluster_of;
use super::{Call, Cluster, Fragment, StepBody};

/// Opening a CSV file scans it, so an executor caches open sources for the other tasks of the same scan.
const MAX_CACHED_SOURCES: usize = 8;

pub(super) const SCAN: StepBody = StepBody::new("scan", |call| scan(call).boxed());

/// Opens the source of a [`Source::recipe`].
pub type Open = fn(Context, Recipe) -> BoxFuture<'static, Result<Arc<dyn Source>>>;

type LazySource = Arc<OnceCell<Arc<dyn Source>>>;

/// How an executor opens sources, and those that it has open, each with the id of its step.
pub(super) struct Sources {
    pub open: Open,
    pub cache: Mutex<VecDeque<(u64, LazySource)>>,
}

impl Sources {
    fn of_step(&self, id: u64) -> LazySource {
        let mut cache = self.cache.lock();
        if let Some((_, opening)) = cache.iter().find(|(own, _)| *own == id) {
            return opening.clone();
        }
        cache.truncate(MAX_CACHED_SOURCES - 1);
        cache.push_front((id, LazySource::default()));
        cache[0].1.clone()
    }
}

impl Cluster {
    /// How the executors can open `source`, if they can.
    pub(super) fn recipe(&self, source: &dyn Source) -> Option<Recipe> {
        let is_shared = |location: &str| {
            location.contains("://")
                || self.shared_folder.as_ref().is_none_or(|folder| Path::new(location).starts_with(folder))
        };
        source.recipe().filter(|recipe| is_shared(&recipe.location) && !source.parts().is_empty())
    }
}

/// A hash of the source's schema and parts, to detect an executor that sees other files than the client.
fn fingerprint(source: &dyn Source) -> String {
    let mut hasher = DefaultHasher::new();
    source
        .schema()
        .fields()
        .iter()
        .for_each(|field| (field.name(), field.data_type().to_string()).hash(&mut hasher));
    for part in source.parts() {
        part.rows.to_bits().hash(&mut hasher);
        part.ranges
            .iter()
            .flatten()
            .for_each(|range| [range.min, range.max].map(f64::to_bits).hash(&mut hasher));
    }
    hasher.finish().to_string()
}

/// Assigns `parts` round-robin to at most `tasks` tasks.
pub(super) fn round_robin(parts: impl ExactSizeIterator<Item = usize>, tasks: usize) -> Vec<Vec<usize>> {
    let mut assigned = vec![Vec::new(); tasks.min(parts.len())];
    for (i, part) in parts.enumerate() {
        assigned[i % tasks].push(part);
    }
    assigned
}

pub(super) fn fragment(task: &Task) -> Result<Fragment> {
    let cluster = cluster_of(task)?;
    let scanned = scanned_source(task.plan());
    let found = scanned.and_then(|(source, columns)| Some((cluster.recipe(&**source)?, source, columns)));
    let (recipe, source, columns) =
        found.ok_or_else(|| Error::internal("a cluster was given a scan that it cannot run"))?;
    let options = recipe.options.into_iter().flat_map(<[String; 2]>::from);
    let step = SCAN
        .step_with_schema(task.schema())
        .with_strings([recipe.location, fingerprint(&**source)].into_iter().chain(options))
        .with_numbers(columns.into_iter().map(|column| column as f64));
    Fragment::from_numbers(round_robin(task.parts_to_scan()?.into_iter(), cluster.tasks()))?.then(step, task)
}

async fn scan(mut call: Call) -> Result<BatchStream> {
    let context = call.context.clone();
    let sources = call.context.clone();
    let ([location, expected, options @ ..], Some(sources)) =
        (&call.strings[..], sources.registry().extensions::<Sources>().next())
    else {
        return Err(call.invalid_arguments());
    };
    let options =
        options.as_chunks().0.iter().map(|[name, value]: &[String; 2]| (name.clone(), value.clone()));
    let recipe = Recipe::new(location.clone(), options.collect());
    let opening = sources.of_step(call.id);
    let location = location.clone();
    let expected = expected.clone();
    let unseen = |cause: &dyn std::fmt::Display| {
        Error::Data(format!(
            "an executor does not see {location} as the client does: {cause}; name the folder that all nodes share, and other inputs are staged there"
        ))
    };
    let source =
        opening.get_or_try_init(|| (sources.open)(context, recipe)).await.map_err(|error| unseen(&error))?;
    if fingerprint(&**source) != expected {
        return Err(unseen(&"it has other rows or columns, or has changed during the query"));
    }
    let columns: Vec<_> = call.numbers.iter().map(|column| *column as usize).collect();
    let parts = Mutex::new(source.read(&columns)?.into_iter().map(Some).collect::<Vec<_>>());
    read_parts(&mut call, move |number| {
        parts
            .lock()
            .get_mut(number)
            .and_then(Option::take)
            .ok_or_else(|| Error::internal("a part was read twice"))
    })
}

/// The rows of each part whose number is a row of the step's input, read on the workers.
pub(super) fn read_parts(
    call: &mut Call,
    part: impl Fn(usize) -> Result<Batches> + Send + Sync + 'static,
) -> Result<BatchStream> {
    let (_, numbers) = call.only_input()?;
    let workers = call.context.workers().clone();
    let part = Arc::new(part);
    let read_each = move |numbers: RecordBatch| {
        let numbers = numbers.column(0).as_primitive::<UInt64Type>().values().to_vec();
        let part = part.clone();
        let each = numbers.into_iter().flat_map(move |number| {
            let part = part.clone();
            lazily(move || part(number as usize))
        });
        workers.stream(Box::new(each))
    };
    Ok(numbers.map_ok(read_each).try_flatten().boxed())
}
