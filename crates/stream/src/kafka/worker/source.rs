//! The step that reads the source.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use kelir_core::{Context, Error, Result};
use rdkafka::Message as _;
use rdkafka::message::OwnedMessage;

use super::Worker;
use super::member::Member;
use super::note::{self, Mark, Note};
use crate::kafka::Topic;
use crate::kafka::client::{Caller, Letter, Producer};
use crate::kafka::dead_letters::DeadLetterBox;
use crate::kafka::decoder::{Decoder, is_dead_letter};
use crate::query::{Clock, Keyed, Origin, Transform};
use crate::units::time_text;
use crate::{Feature, Message, Sink};

/// Each watermark goes to every partition of the keyed topic, so they are sent no more often than this.
const WATERMARK_EVERY: Duration = Duration::from_millis(100);

const MAX_AHEAD: i64 = 3_600_000_000;

struct Source<'a> {
    worker: &'a Worker,
    decoder: Decoder,
    dead_letters: DeadLetterBox,
}

impl<'a> Source<'a> {
    fn new(worker: &'a Worker, context: &Context, caller: &Caller) -> Result<Self> {
        let decoder = Decoder::new(&worker.source, &caller.runtime)?;
        let dead_letters = DeadLetterBox::open(&worker.source, context)?;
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

/// All of a query that has no state.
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
        let has_ended = worker.has_ended(0, records.is_empty() && member.is_at_end()) || caller.has_gone();
        if has_ended || member.is_due_to_commit() {
            sink.flush().and_then(|()| source.dead_letters.flush())?;
            member.commit(|(), next| (next, Mark::default()))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}

/// A wrong clock on one device would make all the rest of its partition late.
fn check_clock(feature: &Feature) -> Result<()> {
    match feature.time.zip(feature.sent) {
        Some((time, sent)) if time.saturating_sub(sent) > MAX_AHEAD => {
            Err(Error::Data(format!("its time, {}, is over an hour after it was sent", time_text(time))))
        }
        _ => Ok(()),
    }
}

struct Timekeeper {
    clock: Clock,
    /// The last watermark that was sent, whether as idle, and when.
    told: Option<(i64, bool, Instant)>,
}

/// The first step of a query with state.
pub(super) fn send(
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
    // It never joins the group. On the member's connections a request would wait behind a fetch.
    let metadata = worker.source.consumer(&worker.group)?;
    let send = |note: Note, partitions: &mut dyn Iterator<Item = i32>| {
        let value = note::write(note)?;
        for partition in partitions {
            producer.send(Letter {
                value: Some(value.as_bytes()),
                partition: Some(partition),
                ..Letter::default()
            })?;
        }
        Ok::<_, Error>(())
    };
    loop {
        let records = member.poll(|_, mark| Timekeeper { clock: Clock(mark.time), told: None })?;
        for record in &records {
            let item = source.read(record, |feature, origin| {
                check_clock(&feature).and_then(|()| query.item(&feature, origin))
            })?;
            let Some((item, partition)) = item.zip(member.partitions.get_mut(&record.partition())) else {
                continue;
            };
            if !partition.own.clock.admits(item.time, lateness) {
                worker.count_late(context);
                continue;
            }
            let owners: BTreeSet<_> = query
                .keys(&item)
                .into_iter()
                .map(|key| note::partition_of(key, producer.partitions))
                .collect();
            send(Note::Item { item, of: producer.partitions }, &mut owners.into_iter())?;
        }
        let mut due = Vec::new();
        for (&number, partition) in &mut member.partitions {
            let time = partition.own.clock.watermark(lateness);
            let is_idle = partition.at_end_since.is_some_and(|since| since.elapsed() >= worker.idle_time);
            // An idle partition says so again and again, for the workers that start later.
            let is_due = |(old, was_idle, at): (i64, bool, Instant)| {
                at.elapsed()
                    >= if (old, was_idle) == (time, is_idle) {
                        worker.idle_time.max(WATERMARK_EVERY)
                    } else {
                        WATERMARK_EVERY
                    }
            };
            if partition.own.told.is_none_or(is_due) {
                due.push((number, time, is_idle, &mut partition.own));
            }
        }
        // The count is newer than the records behind these watermarks. A partition that was added before those
        // therefore holds time back until it is read, and its records do not become late.
        if !due.is_empty()
            && let Some(of) = worker.source.partitions_now(&metadata)
        {
            for (partition, time, is_idle, timekeeper) in due {
                let note =
                    Note::Watermark { partition, of, time, is_idle, query: worker.fingerprint.clone() };
                send(note, &mut (0..producer.partitions))?;
                timekeeper.told = Some((time, is_idle, Instant::now()));
            }
        }
        // The member reports the same faults of connections. Here they would only pile up.
        drop(metadata.poll(Duration::ZERO));
        producer.wait(Duration::ZERO)?;
        let has_ended = worker.has_ended(0, records.is_empty() && member.is_at_end()) || caller.has_gone();
        if has_ended || member.is_due_to_commit() {
            producer.flush().and_then(|()| source.dead_letters.flush())?;
            member.commit(|own, next| (next, Mark { time: own.clock.0, done: next }))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}
