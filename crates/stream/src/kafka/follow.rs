//! Reading all partitions of a topic, with no consumer group: into a live layer, or into any sink.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kelir_core::{Context, Error, Result};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::KafkaError;
use rdkafka::{Message as _, Offset, TopicPartitionList};
use tokio::runtime::Handle;

use super::Topic;
use super::client::{Consumer, METADATA_INTERVAL, POLL_TIMEOUT, REQUEST_TIMEOUT, catch_panic, on_thread};
use super::dead_letters::DeadLetterQueue;
use super::decoder::{Decoder, is_dead_letter};
use super::moved_keys::MovedKeys;
use super::owners::Owners;
use super::topic::Start;
use crate::units::{micros, now};
use crate::{LiveLayer, Message, Sink};

const MAX_POLL_RECORDS: usize = 4096;

struct Follower {
    topic: Topic,
    consumer: Consumer,
    decoder: Decoder,
    dead_letters: DeadLetterQueue,
    /// Messages that were sent before this millisecond are passed over.
    since: i64,
    /// For each partition whose old messages are not all read yet, where they end.
    backlog: BTreeMap<i32, i64>,
    last_progress: Instant,
    partitions: i32,
    last_metadata: Instant,
    /// Only under the option `id`.
    owners: Option<Owners>,
    /// Only while a layer that goes by arrival reads the old messages.
    moved_keys: Option<MovedKeys>,
}

impl Follower {
    fn new(topic: &Topic, context: &Context, runtime: &Handle, is_by_event_time: bool) -> Result<Self> {
        let consumer = topic.consumer("kelir-follower")?;
        let failed = |error| topic.fault(error);
        let partitions = topic.partitions(consumer.client(), || drop(consumer.poll(Duration::ZERO)))?;
        let since =
            if let Start::Ago(age) = topic.start { (now() - micros(age)).max(0) / 1000 } else { i64::MIN };
        let mut starts = TopicPartitionList::new();
        let mut backlog = BTreeMap::new();
        for partition in 0..partitions {
            let (first, end) =
                consumer.fetch_watermarks(&topic.name, partition, REQUEST_TIMEOUT).map_err(failed)?;
            let start = match topic.start {
                Start::Beginning => first,
                Start::End => end,
                // Not every broker can seek by time. Reading all and passing over the old always works.
                Start::Ago(_) => offset_at(&consumer, topic, partition, since).unwrap_or(first),
            };
            starts.add_partition_offset(&topic.name, partition, Offset::Offset(start)).map_err(failed)?;
            if start < end {
                backlog.insert(partition, end);
            }
        }
        consumer.assign(&starts).map_err(failed)?;
        let decoder = Decoder::new(topic, runtime)?;
        let dead_letters = DeadLetterQueue::open(topic, context)?;
        let authorizations = topic.layer.authorizations.clone();
        let owners = topic.id.is_some().then(|| Owners::new(authorizations, is_by_event_time));
        Ok(Self {
            topic: topic.clone(),
            consumer,
            decoder,
            dead_letters,
            since,
            backlog,
            last_progress: Instant::now(),
            partitions,
            last_metadata: Instant::now(),
            owners,
            moved_keys: None,
        })
    }

    /// Starts on the partitions that were added. All that they hold is new, so each is read from its beginning.
    fn add_partitions(&mut self) -> Result<()> {
        if self.last_metadata.elapsed() < METADATA_INTERVAL {
            return Ok(());
        }
        let count = self.topic.partitions_now(&self.consumer).unwrap_or(self.partitions);
        self.last_metadata = Instant::now();
        if count > self.partitions {
            let failed = |error: KafkaError| self.topic.fault(error);
            let mut added = TopicPartitionList::new();
            for partition in self.partitions..count {
                added.add_partition_offset(&self.topic.name, partition, Offset::Beginning).map_err(failed)?;
            }
            self.consumer.incremental_assign(&added).map_err(failed)?;
            self.partitions = count;
        }
        Ok(())
    }

    fn update(&mut self, layer: &LiveLayer) -> Result<()> {
        layer.expire();
        self.poll(|message| layer.apply([message]))?;
        if let Some(owners) = &mut self.owners {
            owners.prune(|id| layer.knows(id));
        }
        Ok(())
    }

    /// Passes the available messages to `take`, waiting briefly for the first. A data error from `take` also
    /// makes a dead letter.
    fn poll(&mut self, mut take: impl FnMut(Message) -> Result<()>) -> Result<()> {
        self.add_partitions()?;
        let dead_before = self.dead_letters.count;
        for wait in std::iter::once(POLL_TIMEOUT).chain([Duration::ZERO; MAX_POLL_RECORDS]) {
            let (partition, next) = match self.consumer.poll(wait) {
                None => break,
                Some(Err(KafkaError::PartitionEOF(partition))) => (partition, i64::MAX),
                Some(Err(error)) => self.topic.check(error).map(|()| (-1, 0))?,
                Some(Ok(record)) => {
                    let sent = record.timestamp().to_millis();
                    let is_wanted = sent.is_none_or(|sent| sent >= self.since);
                    let deliver = |(key, message): (Option<Arc<str>>, Message)| {
                        if let (Some(moved_keys), Some(key), Some(sent)) = (&mut self.moved_keys, &key, sent)
                            && moved_keys.is_superseded(key, &message, record.partition(), sent)
                        {
                            return Ok(());
                        }
                        match &mut self.owners {
                            Some(owners) => owners.apply(key, message, &mut take),
                            None => take(message),
                        }
                    };
                    match is_wanted.then(|| self.decoder.decode(&record).and_then(deliver)) {
                        Some(Err(error)) if is_dead_letter(&error) => {
                            self.dead_letters.put(&record, &error)?
                        }
                        other => other.unwrap_or(Ok(()))?,
                    }
                    self.last_progress = Instant::now();
                    (record.partition(), record.offset() + 1)
                }
            };
            self.backlog.retain(|own, end| *own != partition || next < *end);
        }
        if !self.backlog.is_empty() && self.last_progress.elapsed() > 2 * REQUEST_TIMEOUT {
            return Err(self.topic.fault("the brokers have stopped giving its messages"));
        }
        if self.dead_letters.count > dead_before { self.dead_letters.flush() } else { Ok(()) }
    }
}

fn offset_at(consumer: &Consumer, topic: &Topic, partition: i32, milliseconds: i64) -> Option<i64> {
    let mut wanted = TopicPartitionList::new();
    wanted.add_partition_offset(&topic.name, partition, Offset::Offset(milliseconds)).ok()?;
    match consumer.offsets_for_times(wanted, REQUEST_TIMEOUT).ok()?.elements().first()?.offset() {
        Offset::Offset(offset) => Some(offset),
        _ => None,
    }
}

impl Topic {
    /// A layer that has all its messages so far, and takes each later one until the last clone is dropped.
    pub async fn layer(&self, context: &Context) -> Result<LiveLayer> {
        let topic = self.clone();
        let context = context.clone();
        on_thread(move |caller| {
            let mut follower =
                Follower::new(&topic, &context, &caller.runtime, topic.layer.is_by_event_time)?;
            let layer = LiveLayer::new(topic.layer.clone().with_columns(follower.decoder.columns()))?;
            if follower.backlog.len() > 1 && !topic.layer.is_by_event_time {
                follower.moved_keys = Some(MovedKeys::default());
            }
            while !follower.backlog.is_empty() && !caller.is_cancelled() {
                follower.update(&layer)?;
            }
            follower.moved_keys = None;
            let shared = Arc::downgrade(&layer.0);
            let follow = move || {
                while let Some(layer) = shared.upgrade().map(LiveLayer) {
                    if let Err(error) = catch_panic(|| follower.update(&layer)) {
                        return layer.fail(error);
                    }
                }
            };
            let thread = std::thread::Builder::new().name("kelir-layer".into()).spawn(follow);
            thread.map(|_| layer).map_err(|error| Error::Engine(format!("cannot start a thread: {error}")))
        })
        .await
    }

    /// Writes to `sink` each message that its authorizations allow. Unless it `follows`, it ends once it has
    /// read those that were there at the start.
    pub async fn listen(&self, context: &Context, mut sink: impl Sink, follows: bool) -> Result<()> {
        let topic = self.clone();
        let context = context.clone();
        on_thread(move |caller| {
            let mut follower = Follower::new(&topic, &context, &caller.runtime, false)?;
            let mut columns = follower.decoder.columns();
            while (follows || !follower.backlog.is_empty()) && !caller.is_cancelled() {
                let mut messages = Vec::new();
                follower.poll(|mut message| {
                    match &mut message {
                        Message::Upsert(feature)
                            if !topic.layer.authorizations.allow_any(feature.visibility()) =>
                        {
                            return Ok(());
                        }
                        Message::Upsert(feature) => columns.learn(feature)?,
                        _ => {}
                    }
                    messages.push(message);
                    Ok(())
                })?;
                if !messages.is_empty() {
                    sink.write(&columns, &messages).and_then(|()| sink.flush())?;
                }
            }
            Ok(())
        })
        .await
    }
}
