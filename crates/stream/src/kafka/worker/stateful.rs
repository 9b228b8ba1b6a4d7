//! The stateful step: reads the keyed topic, and emits results as the watermark advances.
//!
//! This step commits the offset of the oldest item that its state still needs. The partition's next owner
//! rebuilds the state from there, and suppresses the results that the checkpoint shows were already emitted.

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::{Context, Result};
use rdkafka::Message as _;

use super::Worker;
use super::member::Member;
use super::protocol::{self, Checkpoint, KeyedMessage};
use crate::kafka::Topic;
use crate::kafka::client::{Caller, Producer};
use crate::query::{Keyed, State};
use crate::{Feature, Message, Sink};

/// What one partition of the keyed topic has heard from one of the source.
#[derive(Clone, Copy)]
struct Upstream {
    /// Items come in the order of their offsets, so one that is not beyond this is a repeat.
    last_offset: i64,
    watermark: i64,
    is_idle: bool,
}

impl Upstream {
    const INITIAL: Self = Self { last_offset: -1, watermark: i64::MIN, is_idle: false };
}

struct PartitionState {
    number: i32,
    /// The operator's state, and the number of partitions among which the keys were shared.
    operator: Option<(Box<dyn State>, i32)>,
    upstream: HashMap<i32, Upstream>,
    /// The most partitions that any worker has seen in the source.
    source_partitions: i32,
    watermark: i64,
    /// Until it has caught up with the last commit, that commit's mark.
    rebuilding: Option<Checkpoint>,
}

enum Outcome {
    Taken,
    Late,
}

impl PartitionState {
    fn resume(number: i32, checkpoint: Checkpoint) -> Self {
        Self {
            number,
            operator: None,
            upstream: HashMap::new(),
            source_partitions: 0,
            watermark: i64::MIN,
            rebuilding: Some(checkpoint),
        }
    }

    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>) {
        let cap = self.rebuilding.map_or(i64::MAX, |checkpoint| checkpoint.time.unwrap_or(i64::MIN));
        self.watermark = self.watermark.max(watermark.min(cap));
        if let Some((state, _)) = &mut self.operator {
            state.advance(self.watermark, results);
        }
    }

    fn take(
        &mut self,
        message: KeyedMessage,
        offset: i64,
        worker: &Worker,
        query: &Arc<dyn Keyed>,
        results: &mut Vec<Feature>,
    ) -> Result<Outcome, String> {
        let mut already_emitted = Vec::new();
        if self.rebuilding.is_some_and(|checkpoint| offset >= checkpoint.done) {
            self.advance(i64::MAX, &mut already_emitted);
            self.rebuilding = None;
        }
        let results = if self.rebuilding.is_some() { &mut already_emitted } else { results };
        // After a silence of all, the first to wake must not run ahead of the others.
        if self.upstream.values().all(|upstream| upstream.is_idle)
            && !matches!(message, KeyedMessage::Watermark { is_idle: true, .. })
        {
            self.upstream.values_mut().for_each(|upstream| upstream.is_idle = false);
        }
        match message {
            KeyedMessage::Item { item, of } => {
                let upstream = self.upstream.entry(item.origin.partition).or_insert(Upstream::INITIAL);
                if item.origin.offset <= upstream.last_offset || !worker.may_see(item.label.as_deref()) {
                    return Ok(Outcome::Taken);
                }
                upstream.last_offset = item.origin.offset;
                upstream.is_idle = false;
                if item.time < self.watermark {
                    return Ok(if self.rebuilding.is_some() { Outcome::Taken } else { Outcome::Late });
                }
                let number = self.number;
                let owns = Box::new(move |key| protocol::partition_of(key, of) == number);
                match self.operator.get_or_insert_with(|| (query.clone().state(owns), of)) {
                    (state, partitions) if *partitions == of => state.add(item, offset, results),
                    _ => {
                        return Err(
                            "the topic's partitions have changed; start a new group with a new keyed topic"
                                .into(),
                        );
                    }
                }
            }
            KeyedMessage::Watermark { partition, of, time, is_idle, query } => {
                protocol::check_query(&query, &worker.fingerprint)?;
                let upstream = self.upstream.entry(partition).or_insert(Upstream::INITIAL);
                upstream.watermark = upstream.watermark.max(time);
                upstream.is_idle = is_idle;
                self.source_partitions = self.source_partitions.max(of);
                let all = (0..self.source_partitions)
                    .map(|partition| self.upstream.get(&partition).unwrap_or(&Upstream::INITIAL));
                let time = |upstream: &Upstream| upstream.watermark;
                let slowest = all.clone().filter(|upstream| !upstream.is_idle).map(time).min();
                self.advance(slowest.or(all.map(time).max()).unwrap_or(i64::MIN), results);
            }
        }
        Ok(Outcome::Taken)
    }

    fn commit_point(&self, next: i64) -> (i64, Checkpoint) {
        let oldest = self.operator.as_ref().and_then(|(state, _)| state.oldest_position());
        (
            oldest.unwrap_or(next),
            self.rebuilding.unwrap_or(Checkpoint { time: Some(self.watermark), done: next }),
        )
    }
}

pub(super) fn run(
    worker: &Worker,
    context: &Context,
    caller: &Caller,
    query: Arc<dyn Keyed>,
    topic: &Topic,
    mut sink: impl Sink,
) -> Result<()> {
    // A producer, unlike a consumer, has a broker create a topic on first use.
    Producer::new(topic)?;
    let mut member = Member::join(topic, &format!("{}-keyed", worker.group), &worker.fingerprint)?;
    let columns = query.columns();
    sink.write(&columns, &[])?;
    loop {
        let mut results = Vec::new();
        let mut has_items = false;
        for record in member.poll(PartitionState::resume)? {
            let Some(partition) = member.partitions.get_mut(&record.partition()) else { continue };
            let taken = protocol::read(record.payload().unwrap_or_default()).and_then(|message| {
                has_items |= matches!(message, KeyedMessage::Item { .. });
                partition.state.take(message, record.offset(), worker, &query, &mut results)
            });
            let placed = |cause| {
                topic.fault(format!("partition {}, offset {}: {cause}", record.partition(), record.offset()))
            };
            if let Outcome::Late = taken.map_err(placed)? {
                worker.count_late(context);
            }
        }
        let held: usize = member
            .partitions
            .values()
            .filter_map(|partition| Some(partition.state.operator.as_ref()?.0.held()))
            .sum();
        worker.count(|counts| {
            counts.results += results.len() as u64;
            counts.max_held = counts.max_held.max(held as u64);
        });
        if !results.is_empty() {
            sink.write(&columns, &results.into_iter().map(Message::Upsert).collect::<Vec<_>>())?;
        }
        let has_ended = worker.has_ended(1, !has_items && member.is_at_end()) || caller.is_cancelled();
        if has_ended || member.is_due_to_commit() {
            sink.flush()?;
            member.commit(PartitionState::commit_point)?;
        }
        if has_ended {
            return Ok(());
        }
    }
}
