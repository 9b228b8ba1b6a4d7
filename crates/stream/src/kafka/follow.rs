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
use super::client::{Consumer, PATIENCE, POLL, on_thread};
use super::dead_letters::DeadLetterBox;
use super::decoder::{Decoder, is_dead_letter};
use super::topic::Start;
use crate::units::{micros, now};
use crate::{LiveLayer, Message, Sink};

const MOST_AT_ONCE: usize = 4096;

struct Follower {
    topic: Topic,
    consumer: Consumer,
    decoder: Decoder,
    dead_letters: DeadLetterBox,
    /// Messages that were sent before this millisecond are passed over.
    since: i64,
    /// For each partition whose old messages are not all read yet, where they end.
    behind: BTreeMap<i32, i64>,
    last_progress: Instant,
}

impl Follower {
    fn new(topic: &Topic, context: &Context, runtime: &Handle) -> Result<Self> {
        let (consumer, failed) = (topic.consumer("kelir-follower")?, |error| topic.fault(error));
        let partitions = topic.partitions(consumer.client(), || drop(consumer.poll(Duration::ZERO)))?;
        let since =
            if let Start::Ago(age) = topic.start { (now() - micros(age)).max(0) / 1000 } else { i64::MIN };
        let (mut starts, mut behind) = (TopicPartitionList::new(), BTreeMap::new());
        for partition in 0..partitions {
            let (first, end) = consumer.fetch_watermarks(&topic.name, partition, PATIENCE).map_err(failed)?;
            let start = match topic.start {
                Start::Beginning => first,
                Start::End => end,
                // Not every broker can seek by time. Reading all and passing over the old always works.
                Start::Ago(_) => offset_at(&consumer, topic, partition, since).unwrap_or(first),
            };
            starts.add_partition_offset(&topic.name, partition, Offset::Offset(start)).map_err(failed)?;
            behind.extend((start < end).then_some((partition, end)));
        }
        consumer.assign(&starts).map_err(failed)?;
        let (decoder, dead_letters) = (Decoder::new(topic, runtime)?, DeadLetterBox::open(topic, context)?);
        Ok(Self {
            topic: topic.clone(),
            consumer,
            decoder,
            dead_letters,
            since,
            behind,
            last_progress: Instant::now(),
        })
    }

    /// Gives `take` the messages that are there, or that come soon. Its errors of data make dead letters too.
    fn poll(&mut self, mut take: impl FnMut(Message) -> Result<()>) -> Result<()> {
        let dead_before = self.dead_letters.count;
        for wait in std::iter::once(POLL).chain([Duration::ZERO; MOST_AT_ONCE]) {
            let (partition, next) = match self.consumer.poll(wait) {
                None => break,
                Some(Err(KafkaError::PartitionEOF(partition))) => (partition, i64::MAX),
                Some(Err(error)) => self.topic.check(error).map(|()| (-1, 0))?,
                Some(Ok(record)) => {
                    let is_wanted = record.timestamp().to_millis().is_none_or(|sent| sent >= self.since);
                    match is_wanted.then(|| self.decoder.decode(&record).and_then(&mut take)) {
                        Some(Err(error)) if is_dead_letter(&error) => {
                            self.dead_letters.put(&record, &error)?
                        }
                        other => other.unwrap_or(Ok(()))?,
                    }
                    self.last_progress = Instant::now();
                    (record.partition(), record.offset() + 1)
                }
            };
            self.behind.retain(|own, end| *own != partition || next < *end);
        }
        if !self.behind.is_empty() && self.last_progress.elapsed() > 2 * PATIENCE {
            return Err(self.topic.fault("the brokers have stopped giving its messages"));
        }
        if self.dead_letters.count > dead_before { self.dead_letters.flush() } else { Ok(()) }
    }
}

fn offset_at(consumer: &Consumer, topic: &Topic, partition: i32, milliseconds: i64) -> Option<i64> {
    let mut wanted = TopicPartitionList::new();
    wanted.add_partition_offset(&topic.name, partition, Offset::Offset(milliseconds)).ok()?;
    match consumer.offsets_for_times(wanted, PATIENCE).ok()?.elements().first()?.offset() {
        Offset::Offset(offset) => Some(offset),
        _ => None,
    }
}

impl Topic {
    /// A layer that has all its messages so far, and takes each later one until the last clone is dropped.
    pub async fn layer(&self, context: &Context) -> Result<LiveLayer> {
        let (topic, context) = (self.clone(), context.clone());
        on_thread(move |caller| {
            let mut follower = Follower::new(&topic, &context, &caller.runtime)?;
            let layer = LiveLayer::new(topic.layer.clone().with_columns(follower.decoder.columns()))?;
            while !follower.behind.is_empty() && !caller.has_gone() {
                follower.poll(|message| layer.apply([message]))?;
            }
            let shared = Arc::downgrade(&layer.0);
            let follow = move || {
                while let Some(layer) = shared.upgrade().map(LiveLayer) {
                    layer.expire();
                    if let Err(error) = follower.poll(|message| layer.apply([message])) {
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
        let (topic, context) = (self.clone(), context.clone());
        on_thread(move |caller| {
            let mut follower = Follower::new(&topic, &context, &caller.runtime)?;
            let mut columns = follower.decoder.columns();
            while (follows || !follower.behind.is_empty()) && !caller.has_gone() {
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
