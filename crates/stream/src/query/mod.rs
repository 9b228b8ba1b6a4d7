//! Continuous queries, in event time.
//!
//! A stateful query runs in two steps. The first drops late records, and turns each other into an [`Item`]
//! with some keys. The second holds the [`State`] of a share of the keys. For a file both run in one loop. On
//! Kafka a topic lies between them, so that any number of workers can share each.
//!
//! The *watermark* is the newest event time seen, less the allowed lateness. A record older than the
//! watermark is *late*, and a result is final once the watermark has passed it.

mod cells;
mod geofence;
mod in_process;
mod item;
mod proximity;
mod transform;
mod windows;
mod zones;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use kelir_core::{Error, Frame, Result};

use self::geofence::Geofence;
pub use self::in_process::InProcess;
pub(crate) use self::item::{Clock, Item, Keyed, Origin, Owns, State, key_of};
use self::proximity::Proximity;
pub(crate) use self::transform::Transform;
use self::windows::Windows;
pub use self::zones::Zones;
use crate::units::micros;
use crate::{Authorizations, Columns, Replay, Sink};

#[derive(Clone)]
pub(crate) enum Operator {
    Transform(Arc<Transform>),
    Keyed(Arc<dyn Keyed>),
}

/// What a run has done with its records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All records read.
    pub records: u64,
    /// Records that were dropped for being late.
    pub late: u64,
    /// Records that could not be read or used. Each is among the dead letters, with its reason.
    pub unusable: u64,
    /// Records hidden by their labels.
    pub hidden: u64,
    /// The results emitted.
    pub results: u64,
    /// The most records and open windows that it held at once.
    pub max_held: u64,
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, late, unusable, hidden, results, .. } = self;
        let [records, results] = [(records, "record"), (results, "result")]
            .map(|(count, noun)| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" }));
        write!(f, "{records} ({late} late, {unusable} unusable, {hidden} hidden) gave {results}")
    }
}

/// A query that runs as long as its stream does. Each result is a [`Feature`](crate::Feature). A result that
/// is delivered twice has the same id both times, and its label requires all that its inputs' labels do.
///
/// ```
/// use std::time::Duration;
///
/// use kelir_stream::Continuous;
///
/// // Ships that came within 500 metres and two minutes of each other.
/// let query = Continuous::proximity(500.0, Duration::from_secs(120))?.with_lateness(Duration::from_secs(30));
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Continuous {
    pub(crate) operator: Operator,
    pub(crate) lateness: i64,
    pub(crate) authorizations: Authorizations,
}

impl Continuous {
    fn of(operator: Operator) -> Self {
        Self {
            operator,
            lateness: micros(Duration::from_secs(60)),
            authorizations: Authorizations::default(),
        }
    }

    /// Applies any operators of the builder to the records, a batch at a time: a filter, or a join to a fixed
    /// layer. They come as the table `stream`, with [its columns](Columns) and `origin`, which names the record.
    /// In the result, the first column is the id, and the first geometry is the feature's.
    pub fn transform(operators: impl Fn(Frame) -> Result<Frame> + Send + Sync + 'static) -> Self {
        Self::of(Operator::Transform(Arc::new(Transform(Box::new(operators)))))
    }

    /// Each pair of points of different ids that are at most `metres` apart on the sphere, and at most `window`
    /// apart in time.
    pub fn proximity(metres: f64, window: Duration) -> Result<Self> {
        if metres >= 0.0 && metres.is_finite() {
            Ok(Self::of(Operator::Keyed(Arc::new(Proximity::new(metres, micros(window))))))
        } else {
            Err(Error::Query(format!("a distance must be zero or more, but is {metres}")))
        }
    }

    /// An event whenever an id enters or leaves a zone. An id that is silent for `memory` is forgotten, with no
    /// event.
    pub fn geofence(zones: Zones, memory: Duration) -> Self {
        Self::of(Operator::Keyed(Arc::new(Geofence { zones, memory: micros(memory) })))
    }

    /// For each zone and each `length` of time since 1970, the number of records in it and the `sums` of
    /// some properties.
    pub fn windows(zones: Zones, length: Duration, sums: &[&str]) -> Result<Self> {
        let length = micros(length);
        let sums = sums.iter().map(|name| (*name).to_owned()).collect();
        if length > 0 {
            Ok(Self::of(Operator::Keyed(Arc::new(Windows { zones, length, sums }))))
        } else {
            Err(Error::Query("a window must be longer than zero".into()))
        }
    }

    /// Sets how much older than the newest record of its partition a record may be. The default is a minute.
    /// Results that depend on order are delayed by this long.
    pub fn with_lateness(self, lateness: Duration) -> Self {
        Self { lateness: micros(lateness), ..self }
    }

    /// Lets it see the records whose labels these satisfy.
    pub fn with_authorizations(self, authorizations: Authorizations) -> Self {
        Self { authorizations, ..self }
    }

    /// Runs over a table to its end. A row that it cannot use is an error.
    pub async fn replay(&self, replay: &Replay, mut sink: impl Sink) -> Result<Counts> {
        let (columns, mut batches) = replay.features().await?;
        let mut run = InProcess::new(self, &columns)?;
        let context = replay.context();
        while let Some(features) = batches.try_next().await? {
            run.add(context, features, &mut sink).await?;
        }
        run.finish(&mut sink)
    }

    /// Starts it in this process, for a program that has its own stream of features with these `columns`.
    pub fn start(&self, columns: &Columns) -> Result<InProcess> {
        InProcess::new(self, columns)
    }
}
