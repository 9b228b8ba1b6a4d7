//! A continuous query on Kafka, shared among the processes of a consumer group.
//!
//! A stateful query runs in two steps. The `source` step reads the source topic and repartitions it: each
//! item goes to the partitions of the *keyed topic* that own its keys, and each source partition's watermark
//! goes to all. The `stateful` step reads the keyed topic, and holds one state for each of its partitions.

mod member;
mod protocol;
mod source;
mod stateful;

use std::sync::Arc;
use std::time::{Duration, Instant};

use kelir_core::{Context, Result};
use parking_lot::Mutex;

use super::Topic;
use super::client::on_thread;
use crate::query::{Operator, key_of};
use crate::{Continuous, Counts, Sink};

/// One process's part in a query. Delivery is at least once.
///
/// ```no_run
/// use std::time::Duration;
///
/// use kelir_stream::{Continuous, TextSink, Topic, Worker};
///
/// # async fn example(context: &kelir_core::Context) -> kelir_core::Result<()> {
/// let ships: Topic = "kafka://localhost:9092/ships".parse()?;
/// let query = Continuous::proximity(500.0, Duration::from_secs(120))?;
/// Worker::new(query, ships).run(context, TextSink::geojson(std::io::stdout())).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Worker {
    query: Continuous,
    source: Topic,
    group: String,
    /// Differs between two workers that would make different things of the same records.
    fingerprint: String,
    keyed_topic: Option<String>,
    idle_time: Duration,
    quiet_time: Option<Duration>,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    counts: Counts,
    /// For each step that has read all there is, since when.
    quiet_since: [Option<Instant>; 2],
    has_ended: bool,
}

impl Worker {
    /// Workers of the same query, parameters and authorizations are one group: they share the work, and take
    /// over from each other. A new group starts at the beginning of `source`.
    pub fn new(query: Continuous, mut source: Topic) -> Self {
        source.layer.authorizations.0.extend(query.authorizations.0.iter().cloned());
        let name = match &query.operator {
            Operator::Keyed(keyed) => keyed.name(),
            Operator::Transform(_) => "transform".to_owned(),
        };
        let roles = [&source.id, &source.time].map(|column| column.as_deref().unwrap_or_default());
        let readers = source.layer.authorizations.0.iter().map(String::as_str);
        let mut all: Vec<_> = [name.as_str()].into_iter().chain(roles).chain(readers).collect();
        // The format of the keys decides the ids in the state.
        let key_format = source.key_format.map(|format| format!("key={}", format.name()));
        all.extend(key_format.as_deref());
        let fingerprint = format!("{:016x}", key_of(all.join("\n")));
        let kind = name.split(' ').next().unwrap_or_default();
        Self {
            group: format!("kelir-{kind}-{}-{fingerprint}", source.name),
            query,
            source,
            fingerprint,
            keyed_topic: None,
            idle_time: Duration::from_secs(30),
            quiet_time: None,
            progress: Arc::default(),
        }
    }

    /// Names its group. Two [transforms](Continuous::transform) of one topic need this, since they look alike.
    pub fn with_group(self, name: &str) -> Self {
        Self { group: name.to_owned(), ..self }
    }

    /// Names the topic between the two steps of a query with state, in place of `GROUP-keyed`.
    pub fn with_keyed_topic(self, name: &str) -> Self {
        Self { keyed_topic: Some(name.to_owned()), ..self }
    }

    /// Sets how long a source partition may be silent before it stops holding back the watermark. The default
    /// is 30 seconds.
    pub fn with_idle_time(self, idle_time: Duration) -> Self {
        Self { idle_time, ..self }
    }

    /// Ends once it has had nothing to read for this long.
    pub fn until_quiet_for(self, time: Duration) -> Self {
        Self { quiet_time: Some(time), ..self }
    }

    /// What it and its clones have done so far. A record that is read again counts again.
    pub fn counts(&self) -> Counts {
        self.progress.lock().counts
    }

    /// Runs until it fails, falls quiet, or the future is dropped.
    pub async fn run(&self, context: &Context, sink: impl Sink) -> Result<()> {
        let counts = self.counts();
        *self.progress.lock() = Progress { counts, ..Progress::default() };
        let worker = self.clone();
        let stateful_worker = self.clone();
        let context = context.clone();
        match self.query.operator.clone() {
            Operator::Transform(transform) => {
                on_thread(move |caller| source::transform(&worker, &context, &caller, &transform, sink)).await
            }
            Operator::Keyed(keyed) => {
                let topic = self
                    .source
                    .sibling(&self.keyed_topic.clone().unwrap_or_else(|| format!("{}-keyed", self.group)))?;
                let keyed_topic = topic.clone();
                let query = keyed.clone();
                let stateful_context = context.clone();
                let source_step = on_thread(move |caller| {
                    source::repartition(&worker, &context, &caller, &*query, &keyed_topic)
                });
                let stateful_step = on_thread(move |caller| {
                    stateful::run(&stateful_worker, &stateful_context, &caller, keyed, &topic, sink)
                });
                futures::try_join!(source_step, stateful_step).map(drop)
            }
        }
    }

    fn may_see(&self, label: Option<&str>) -> bool {
        self.source.layer.authorizations.allow_any(label)
    }

    fn count_late(&self, context: &Context) {
        self.count(|counts| counts.late += 1);
        let late = self.counts().late;
        if late.is_power_of_two() {
            context.warn(&format!(
                "{}: late records left out so far: {late}; a greater lateness admits them",
                self.source
            ));
        }
    }

    fn count(&self, add: impl FnOnce(&mut Counts)) {
        add(&mut self.progress.lock().counts);
    }

    /// Notes whether a step has anything to read, and returns whether the worker should end.
    fn has_ended(&self, step: usize, is_quiet: bool) -> bool {
        let steps = if matches!(self.query.operator, Operator::Keyed(_)) { 2 } else { 1 };
        let Progress { quiet_since, has_ended, .. } = &mut *self.progress.lock();
        let since = &mut quiet_since[..steps];
        since[step] = is_quiet.then(|| since[step].unwrap_or_else(Instant::now));
        *has_ended |= self
            .quiet_time
            .is_some_and(|time| since.iter().all(|since| since.is_some_and(|since| since.elapsed() >= time)));
        *has_ended
    }
}
