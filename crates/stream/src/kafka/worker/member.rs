//! A member of a consumer group, with something of its own for each partition that it has been given.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use kelir_core::Result;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::note::{self, Commit, Mark};
use crate::kafka::Topic;
use crate::kafka::client::{Consumer, PATIENCE, POLL};

const MAX_AT_ONCE: usize = 4096;
const COMMIT_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Partition<T> {
    pub own: T,
    /// The offset after the last one read, if any has been.
    pub next: Option<i64>,
    /// Since when it has had no more to give.
    pub at_end_since: Option<Instant>,
    has_caught_up: bool,
    committed: Option<(i64, Mark)>,
}

pub(super) struct Member<T> {
    topic: Topic,
    consumer: Consumer,
    fingerprint: String,
    pub partitions: BTreeMap<i32, Partition<T>>,
    rebalances: u64,
    last_commit: Instant,
}

impl<T> Member<T> {
    pub fn join(topic: &Topic, group: &str, fingerprint: &str) -> Result<Self> {
        let consumer = topic.consumer(group)?;
        topic.partitions(consumer.client(), || drop(consumer.poll(Duration::ZERO)))?;
        consumer.subscribe(&[&topic.name]).map_err(|error| topic.fault(error))?;
        Ok(Self {
            topic: topic.clone(),
            consumer,
            fingerprint: fingerprint.to_owned(),
            partitions: BTreeMap::new(),
            rebalances: 0,
            last_commit: Instant::now(),
        })
    }

    /// The next messages. After a rebalance each partition starts again from its commit, with what `resume` makes
    /// of the mark there.
    pub fn poll(&mut self, resume: impl Fn(i32, Mark) -> T) -> Result<Vec<OwnedMessage>> {
        let mut records = Vec::new();
        for wait in std::iter::once(POLL).chain([Duration::ZERO; MAX_AT_ONCE]) {
            let polled = self.consumer.poll(wait).map(|record| record.map(|record| record.detach()));
            let rebalances = self.consumer.context().rebalances.load(Relaxed);
            if std::mem::replace(&mut self.rebalances, rebalances) != rebalances {
                records.clear();
                self.start_again(&resume)?;
            }
            match polled {
                None => break,
                Some(Err(KafkaError::PartitionEOF(number))) => {
                    self.partitions.entry(number).and_modify(|partition| {
                        (partition.at_end_since, partition.has_caught_up) = (Some(Instant::now()), true)
                    });
                }
                Some(Err(error)) => self.topic.check(error)?,
                Some(Ok(record)) => {
                    if let Some(partition) = self.partitions.get_mut(&record.partition()) {
                        (partition.next, partition.at_end_since) = (Some(record.offset() + 1), None);
                        records.push(record);
                    }
                }
            }
        }
        Ok(records)
    }

    fn start_again(&mut self, resume: &impl Fn(i32, Mark) -> T) -> Result<()> {
        self.partitions.clear();
        let assigned = self.consumer.assignment().map_err(|error| self.topic.fault(error))?;
        if assigned.count() == 0 {
            return Ok(());
        }
        for commit in self
            .consumer
            .committed_offsets(assigned, 4 * PATIENCE)
            .map_err(|error| self.topic.fault(error))?
            .elements()
        {
            // An operator who moves the offsets by hand leaves no mark.
            let mark = match commit.metadata() {
                json if json.starts_with('{') => note::read(json.as_bytes())
                    .and_then(|Commit { mark, query }| {
                        note::check_query(&query, &self.fingerprint).map(|()| mark)
                    })
                    .map_err(|cause| self.topic.fault(format!("the group's commit: {cause}")))?,
                _ => Mark::default(),
            };
            let partition = Partition {
                own: resume(commit.partition(), mark),
                next: None,
                at_end_since: None,
                has_caught_up: false,
                committed: None,
            };
            self.partitions.insert(commit.partition(), partition);
        }
        Ok(())
    }

    /// Whether it has its share, and has reached the end of all of that since it got it.
    pub fn is_at_end(&self) -> bool {
        // With the eager protocol, each assignment but the first follows a revocation.
        self.rebalances % 2 == 1 && self.partitions.values().all(|partition| partition.has_caught_up)
    }

    pub fn is_due_to_commit(&self) -> bool {
        self.last_commit.elapsed() >= COMMIT_EVERY
    }

    /// Commits what `place` gives for each partition that has been read from, given its next offset. All results
    /// up to there must be safe.
    pub fn commit(&mut self, place: impl Fn(&T, i64) -> (i64, Mark)) -> Result<()> {
        let mut offsets = TopicPartitionList::new();
        let mut places = Vec::new();
        for (number, partition) in &self.partitions {
            let Some((offset, mark)) = partition
                .next
                .map(|next| place(&partition.own, next))
                .filter(|new| partition.committed != Some(*new))
            else {
                continue;
            };
            let mut entry = offsets.add_partition(&self.topic.name, *number);
            entry.set_offset(Offset::Offset(offset)).map_err(|error| self.topic.fault(error))?;
            entry.set_metadata(note::write(Commit { mark, query: self.fingerprint.clone() })?);
            places.push((*number, (offset, mark)));
        }
        self.last_commit = Instant::now();
        use RDKafkaErrorCode::*;
        match (!places.is_empty()).then(|| self.consumer.commit(&offsets, CommitMode::Sync)) {
            // Whoever has the partition next gives those results again.
            Some(Err(KafkaError::ConsumerCommit(
                RebalanceInProgress
                | IllegalGeneration
                | UnknownMemberId
                | AssignmentLost
                | WaitingForCoordinator
                | NotCoordinator
                | CoordinatorNotAvailable,
            ))) => Ok(()),
            Some(Err(error)) => self.topic.check(error),
            _ => {
                places.into_iter().for_each(|(number, place)| {
                    _ = self
                        .partitions
                        .entry(number)
                        .and_modify(|partition| partition.committed = Some(place))
                });
                Ok(())
            }
        }
    }
}
