//! A table as a stream.

use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::plugin::common::tree_node::TreeNode;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::scanned_source;
use kelir_core::{Context, Error, Expr, Frame, PlatformId, Result};

use crate::rows::{RowReader, column_named, values};
use crate::{Columns, Feature, Message, Sink, Value};

/// At a set speed, rows that are due within this time go together.
const TICK: Duration = Duration::from_millis(20);

/// A scan reads ahead by a share of its memory limit, which a replay, being slower, would only fill.
const SCAN_MEMORY: usize = 16 << 20;

/// The rows of a table as features, in the order of their time if they have one.
///
/// ```
/// use std::sync::Arc;
///
/// use kelir_core::Context;
/// use kelir_core::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
/// use kelir_stream::{Kind, Replay};
///
/// let ships: ArrayRef = Arc::new(StringArray::from(vec!["a", "b"]));
/// let knots: ArrayRef = Arc::new(Int64Array::from(vec![9, 12]));
/// let batch = RecordBatch::try_from_iter([("ship", ships), ("knots", knots)])?;
///
/// let replay = Replay::of(Context::new().batches("reports", vec![batch])?).with_id("ship");
/// assert!(replay.columns()?.properties().any(|property| property == ("knots", Kind::Integer)));
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Replay {
    table: Frame,
    id: Option<String>,
    time: Option<String>,
    visibility: Option<String>,
    speed: Option<f64>,
}

impl Replay {
    /// Replays `table`. By default a feature's id is its row number, and it has no time.
    pub fn of(table: Frame) -> Self {
        Self { table, id: None, time: None, visibility: None, speed: None }
    }

    /// Takes each feature's id from a column.
    pub fn with_id(self, column: &str) -> Self {
        Self { id: Some(column.to_owned()), ..self }
    }

    /// Takes its event time from a column.
    pub fn with_time(self, column: &str) -> Self {
        Self { time: Some(column.to_owned()), ..self }
    }

    /// Takes its label from a column.
    pub fn with_visibility(self, column: &str) -> Self {
        Self { visibility: Some(column.to_owned()), ..self }
    }

    /// Paces the replay at this multiple of real time. By default all rows are sent at once.
    pub fn with_speed(self, multiple: f64) -> Self {
        Self { speed: Some(multiple), ..self }
    }

    pub(crate) fn context(&self) -> &Context {
        self.table.context()
    }

    /// Sends each feature to `sink`, and returns how many there were.
    pub async fn send(&self, mut sink: impl Sink) -> Result<u64> {
        let (columns, mut batches) = self.features().await?;
        let mut count = 0;
        sink.write(&columns, &[])?;
        while let Some(features) = batches.try_next().await? {
            if let Some(row) = features.iter().position(|feature| feature.id.is_empty()) {
                return Err(Error::Data(format!(
                    "record {} has no id; filter such rows out",
                    count + row as u64 + 1
                )));
            }
            count += features.len() as u64;
            sink.write(&columns, &features.into_iter().map(Message::Upsert).collect::<Vec<_>>())?;
        }
        sink.flush().map(|()| count)
    }

    /// The columns of its features.
    pub fn columns(&self) -> Result<Columns> {
        Ok(self.reader()?.columns())
    }

    fn reader(&self) -> Result<RowReader> {
        let schema = self.table.schema()?;
        let position =
            |name: &Option<String>| name.as_deref().map(|name| column_named(&schema, name)).transpose();
        let mut reader = RowReader::new(&schema);
        reader.id = position(&self.id)?;
        reader.time = position(&self.time)?;
        reader.visibility = position(&self.visibility)?;
        reader.hidden.extend(reader.id.filter(|&i| schema.field(i).name() == "id"));
        if let Some(field) = reader
            .time
            .map(|i| schema.field(i))
            .filter(|field| !field.data_type().is_temporal() && !field.data_type().is_integer())
        {
            return Err(Error::Query(format!(
                "the column {} is {}, and not a time",
                field.name(),
                field.data_type()
            )));
        }
        Ok(reader)
    }

    pub(crate) async fn features(&self) -> Result<(Columns, BoxStream<'static, Result<Vec<Feature>>>)> {
        let reader = self.reader()?;
        let columns = reader.columns();
        let rows = self.in_order(&reader).await?.stream().await?;
        let mut next = 1;
        let features = rows.map(move |batch| {
            let features = reader.features(&batch?, next)?;
            next += features.len() as u64;
            Ok(features)
        });
        match self.speed {
            None => Ok((columns, features.boxed())),
            Some(speed) if speed > 0.0 && self.time.is_some() => {
                Ok((columns, paced(features.boxed(), speed)))
            }
            Some(_) => Err(Error::Query("a speed must be above 0, and needs a column of times".into())),
        }
    }

    /// A file that is in order already is not sorted, so that its length costs no memory. Otherwise ties go
    /// by id and geometry, so that each run numbers the records alike.
    async fn in_order(&self, reader: &RowReader) -> Result<Frame> {
        let column = |i: usize| Expr::Column(self.table.plan().schema().qualified_field(i).into());
        let is_no_file = |plan: &LogicalPlan| {
            Ok(!matches!(plan, LogicalPlan::SubqueryAlias(_))
                && scanned_source(plan).is_none_or(|(source, _)| !source.is_readable()))
        };
        // Only the local platform gives a file's rows in the file's order.
        let local =
            self.context().clone().with_platform(PlatformId::new("local")).with_memory_limit(SCAN_MEMORY)?;
        let file =
            (!self.table.plan().exists(is_no_file)?).then(|| Frame::new(&local, self.table.plan().clone()));
        let Some(time) = reader.time else {
            return Ok(file.unwrap_or_else(|| self.table.clone()));
        };
        match file {
            Some(file) if is_sorted(&file.clone().select([column(time)])?).await? => Ok(file),
            _ => self.table.clone().sort(
                [Some(time), reader.id, reader.geometry]
                    .into_iter()
                    .flatten()
                    .map(|i| column(i).sort(true, true)),
            ),
        }
    }
}

async fn is_sorted(times: &Frame) -> Result<bool> {
    let mut batches = times.stream().await?;
    let mut last = None;
    while let Some(batch) = batches.try_next().await? {
        let times = values(batch.column(0), batch.schema_ref().field(0))?;
        if !times.iter().map(Value::as_time).all(|time| std::mem::replace(&mut last, time) <= time) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn paced(
    batches: BoxStream<'static, Result<Vec<Feature>>>,
    speed: f64,
) -> BoxStream<'static, Result<Vec<Feature>>> {
    let start = tokio::time::Instant::now();
    let mut first = None;
    let mut tick_of = move |feature: &Feature| {
        let since = feature.time.map_or(0, |time| time.saturating_sub(*first.get_or_insert(time)));
        (since as f64 / speed / TICK.as_micros() as f64) as u32
    };
    let in_ticks = batches.map_ok(move |features| {
        let mut ticks: Vec<(u32, Vec<Feature>)> = Vec::new();
        for feature in features {
            match (tick_of(&feature), ticks.last_mut()) {
                (tick, Some((last, together))) if tick == *last => together.push(feature),
                (tick, _) => ticks.push((tick, vec![feature])),
            }
        }
        stream::iter(ticks).then(move |(tick, features)| async move {
            tokio::time::sleep_until(start + TICK * tick).await;
            Ok(features)
        })
    });
    in_ticks.try_flatten().boxed()
}
