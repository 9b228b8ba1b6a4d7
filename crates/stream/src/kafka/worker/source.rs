//! The source step: reads the source topic, and transforms or repartitions its records.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use kelir_core::{Context, Error, Result};
use rdkafka::Message as _;
use rdkafka::message::OwnedMessage;

use super::Worker;
use super::member::Member;
use super::protocol::{self, Checkpoint, KeyedMessage};
use crate::kafka::Topic;
use crate::kafka::client::{Caller, OutgoingRecord, Producer};
use crate::kafka::dead_letters::DeadLetterQueue;
use crate::kafka::decoder::{Decoder, is_dead_letter};
use crate::query::{Clock, Keyed, Origin, Transform};
use crate::units::time_text;
use crate::{Feature, Message, Sink};

/// Each watermark goes to every partition of the keyed topic, so they are sent no more often than this.
const WATERMARK_INTERVAL: Duration = Duration::from_millis(100);

const MAX_CLOCK_SKEW: i64 = 3_600_000_000;

struct Source<'a> {
    worker: &'a Worker,
    decoder: Decoder,
    dead_letters: DeadLetterQueue,
}

impl<'a> Source<'a> {
    fn new(worker: &'a Worker, context: &Context, caller: &Caller) -> Result<Self> {
        let decoder = Decoder::new(&worker.source, &caller.runtime)?;
        let dead_letters = DeadLetterQueue::open(&worker.source, context)?;
        Ok(Self { worker, decoder, dead_letters })
    }

    /// What `make` makes of a record, unless that is no visible feature, or is of no use.
    fn read<T>(
        &mut self,
        record: &OwnedMessage,
        make: impl FnOnce(Feature, Origin) -> Result<T>,
    ) -> Result<Option<T>> {
        self.worker.count(|counts| counts.records += 1);
        let origin = Origin { partition: record.partition(), offset: record.offset() };
        let made = self.decoder.decode(record).and_then(|(_, message)| match message {
            Message::Upsert(feature) if self.worker.may_see(feature.visibility()) => {
                make(feature, origin).map(Some)
            }
            Message::Upsert(_) => {
                self.worker.count(|counts| counts.hidden += 1);
                Ok(None)
            }
            _ => Ok(None),
        });
        match made {
            Err(error) if is_dead_letter(&error) => {
                self.worker.count(|counts| counts.unusable += 1);
                self.dead_letters.put(record, &error).map(|()| None)
            }
            other => other,
        }
    }
}

/// Runs a stateless query, which needs no second step.
pub(super) fn transform(
    worker: &Worker,
    context: &Context,
    caller: &Caller,
    query: &Transform,
    mut sink: impl Sink,
) -> Result<()> {
    let mut source = Source::new(worker, context, caller)?;
    let mut member = Member::join(&worker.source, &worker.group, &worker.fingerprint)?;
    let mut columns = source.decoder.columns();
    loop {
        let mut features = Vec::new();
        let records = member.poll(|_, _| ())?;
        for record in &records {
            features.extend(source.read(record, |mut feature, origin| {
                columns.learn(&mut feature).map(|()| (feature, origin))
            })?);
        }
        if !features.is_empty() {
            let (output, results) = caller.runtime.block_on(query.apply(context, &mut columns, features))?;
            worker.count(|counts| counts.results += results.len() as u64);
            sink.write(&output, &results.into_iter().map(Message::Upsert).collect::<Vec<_>>())?;
        }
        let has_ended =
            worker.has_ended(0, records.is_empty() && member.is_at_end()) || caller.is_cancelled();
        if has_ended || member.is_due_to_commit() {
            sink.flush().and_then(|()| source.dead_letters.flush())?;
            member.commit(|(), next| (next, Checkpoint::default()))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}

/// A wrong clock on one device would make all the rest of its partition late.
fn check_clock(feature: &Feature) -> Result<()> {
    match feature.time.zip(feature.sent) {
        Some((time, sent)) if time.saturating_sub(sent) > MAX_CLOCK_SKEW => {
            Err(Error::Data(format!("its time, {}, is over an hour after it was sent", time_text(time))))
        }
        _ => Ok(()),
    }
}

struct SourceClock {
    clock: Clock,
    last_sent: Option<SentWatermark>,
}

#[derive(Clone, Copy)]
struct SentWatermark {
    time: i64,
    is_idle: bool,
    at: Instant,
}

/// Sends the items and watermarks of a stateful query to the keyed topic.
pub(super) fn repartition(
    worker: &Worker,
    context: &Context,
    caller: &Caller,
    query: &dyn Keyed,
    keyed: &Topic,
) -> Result<()> {
    let mut source = Source::new(worker, context, caller)?;
    let producer = Producer::new(keyed)?;
    let lateness = worker.query.lateness;
    query.check(&source.decoder.columns())?;
    let mut member = Member::join(&worker.source, &worker.group, &worker.fingerprint)?;
    // A separate client for metadata, outside the group. On the member's connections a request would wait
    // behind a fetch.
    let metadata = worker.source.consumer(&worker.group)?;
    let send = |message: KeyedMessage, partitions: &mut dyn Iterator<Item = i32>| {
        let value = protocol::write(message)?;
        for partition in partitions {
            producer.send(OutgoingRecord {
                value: Some(value.as_bytes()),
                partition: Some(partition),
                ..OutgoingRecord::default()
            })?;
        }
        Ok::<_, Error>(())
    };
    loop {
        let records =
            member.poll(|_, checkpoint| SourceClock { clock: Clock(checkpoint.time), last_sent: None })?;
        for record in &records {
            let item = source.read(record, |feature, origin| {
                check_clock(&feature).and_then(|()| query.item(&feature, origin))
            })?;
            let Some((item, partition)) = item.zip(member.partitions.get_mut(&record.partition())) else {
                continue;
            };
            if !partition.state.clock.admits(item.time, lateness) {
                worker.count_late(context);
                continue;
            }
            let owners: BTreeSet<_> = query
                .keys(&item)
                .into_iter()
                .map(|key| protocol::partition_of(key, producer.partitions))
                .collect();
            send(KeyedMessage::Item { item, of: producer.partitions }, &mut owners.into_iter())?;
        }
        let mut due = Vec::new();
        for (&number, partition) in &mut member.partitions {
            let time = partition.state.clock.watermark(lateness);
            let is_idle = partition.at_end_since.is_some_and(|since| since.elapsed() >= worker.idle_time);
            // An idle partition says so again and again, for the workers that start later.
            let is_due = |sent: SentWatermark| {
                let is_unchanged = sent.time == time && sent.is_idle == is_idle;
                let interval =
                    if is_unchanged { worker.idle_time.max(WATERMARK_INTERVAL) } else { WATERMARK_INTERVAL };
                sent.at.elapsed() >= interval
            };
            if partition.state.last_sent.is_none_or(is_due) {
                due.push((number, time, is_idle, &mut partition.state));
            }
        }
        // The partition count is read after the records behind these watermarks. A partition added earlier
        // therefore holds the watermark back until it is read, and its records do not become late.
        if !due.is_empty()
            && let Some(of) = worker.source.partitions_now(&metadata)
        {
            for (partition, time, is_idle, clock) in due {
                let message = KeyedMessage::Watermark {
                    partition,
                    of,
                    time,
                    is_idle,
                    query: worker.fingerprint.clone(),
                };
                send(message, &mut (0..producer.partitions))?;
                clock.last_sent = Some(SentWatermark { time, is_idle, at: Instant::now() });
            }
        }
        // The member reports the same faults of connections. Here they would only pile up.
        drop(metadata.poll(Duration::ZERO));
        producer.wait(Duration::ZERO)?;
        let has_ended =
            worker.has_ended(0, records.is_empty() && member.is_at_end()) || caller.is_cancelled();
        if has_ended || member.is_due_to_commit() {
            producer.flush().and_then(|()| source.dead_letters.flush())?;
            member.commit(|own, next| (next, Checkpoint { time: own.clock.0, done: next }))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}
