//! The step that holds the state.
//!
//! It commits the offset of the oldest item that its state still needs. Whoever has the partition next
//! rebuilds the state from there, in silence up to where the results are known to be out.

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::{Context, Result};
use rdkafka::Message as _;

use super::Worker;
use super::member::Member;
use super::note::{self, Mark, Note};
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
    const UNHEARD: Self = Self { last_offset: -1, watermark: i64::MIN, is_idle: false };
}

struct Holder {
    number: i32,
    /// With the number of partitions that it shares the keys with.
    state: Option<(Box<dyn State>, i32)>,
    upstream: HashMap<i32, Upstream>,
    /// The most partitions that any worker has seen in the source.
    source_partitions: i32,
    watermark: i64,
    /// Until it has caught up with the last commit, that commit's mark.
    rebuilding: Option<Mark>,
}

enum Outcome {
    Taken,
    Late,
}

impl Holder {
    fn resume(number: i32, mark: Mark) -> Self {
        Self {
            number,
            state: None,
            upstream: HashMap::new(),
            source_partitions: 0,
            watermark: i64::MIN,
            rebuilding: Some(mark),
        }
    }

    fn advance(&mut self, watermark: i64, results: &mut Vec<Feature>) {
        let cap = self.rebuilding.map_or(i64::MAX, |mark| mark.time.unwrap_or(i64::MIN));
        self.watermark = self.watermark.max(watermark.min(cap));
        self.state.iter_mut().for_each(|(state, _)| state.advance(self.watermark, results));
    }

    fn take(
        &mut self,
        note: Note,
        offset: i64,
        worker: &Worker,
        query: &Arc<dyn Keyed>,
        results: &mut Vec<Feature>,
    ) -> Result<Outcome, String> {
        let mut given_before = Vec::new();
        if self.rebuilding.is_some_and(|mark| offset >= mark.done) {
            self.advance(i64::MAX, &mut given_before);
            self.rebuilding = None;
        }
        let results = if self.rebuilding.is_some() { &mut given_before } else { results };
        // After a silence of all, the first to wake must not run ahead of the others.
        if self.upstream.values().all(|upstream| upstream.is_idle)
            && !matches!(note, Note::Watermark { is_idle: true, .. })
        {
            self.upstream.values_mut().for_each(|upstream| upstream.is_idle = false);
        }
        match note {
            Note::Item { item, of } => {
                let upstream = self.upstream.entry(item.origin.partition).or_insert(Upstream::UNHEARD);
                if item.origin.offset <= upstream.last_offset || !worker.may_see(item.label.as_deref()) {
                    return Ok(Outcome::Taken);
                }
                (upstream.last_offset, upstream.is_idle) = (item.origin.offset, false);
                if item.time < self.watermark {
                    return Ok(if self.rebuilding.is_some() { Outcome::Taken } else { Outcome::Late });
                }
                let number = self.number;
                let owns = Box::new(move |key| note::partition_of(key, of) == number);
                match self.state.get_or_insert_with(|| (query.clone().state(owns), of)) {
                    (state, partitions) if *partitions == of => state.add(item, offset, results),
                    _ => {
                        return Err(
                            "the topic's partitions have changed; start a new group with a new keyed topic"
                                .into(),
                        );
                    }
                }
            }
            Note::Watermark { partition, of, time, is_idle, query } => {
                note::check_query(&query, &worker.fingerprint)?;
                let upstream = self.upstream.entry(partition).or_insert(Upstream::UNHEARD);
                (upstream.watermark, upstream.is_idle) = (upstream.watermark.max(time), is_idle);
                self.source_partitions = self.source_partitions.max(of);
                let all = (0..self.source_partitions)
                    .map(|partition| self.upstream.get(&partition).unwrap_or(&Upstream::UNHEARD));
                let time = |upstream: &Upstream| upstream.watermark;
                let slowest = all.clone().filter(|upstream| !upstream.is_idle).map(time).min();
                self.advance(slowest.or(all.map(time).max()).unwrap_or(i64::MIN), results);
            }
        }
        Ok(Outcome::Taken)
    }

    fn place(&self, next: i64) -> (i64, Mark) {
        let oldest = self.state.as_ref().and_then(|(state, _)| state.oldest_position());
        (oldest.unwrap_or(next), self.rebuilding.unwrap_or(Mark { time: Some(self.watermark), done: next }))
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
        for record in member.poll(Holder::resume)? {
            let Some(partition) = member.partitions.get_mut(&record.partition()) else { continue };
            let taken = note::read(record.payload().unwrap_or_default()).and_then(|note| {
                has_items |= matches!(note, Note::Item { .. });
                partition.own.take(note, record.offset(), worker, &query, &mut results)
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
            .filter_map(|partition| Some(partition.own.state.as_ref()?.0.held()))
            .sum();
        worker.count(|counts| {
            (counts.results, counts.most_held) =
                (counts.results + results.len() as u64, counts.most_held.max(held as u64))
        });
        if !results.is_empty() {
            sink.write(&columns, &results.into_iter().map(Message::Upsert).collect::<Vec<_>>())?;
        }
        let has_ended = worker.has_ended(1, !has_items && member.is_at_end()) || caller.has_gone();
        if has_ended || member.is_due_to_commit() {
            sink.flush()?;
            member.commit(Holder::place)?;
        }
        if has_ended {
            return Ok(());
        }
    }
}
