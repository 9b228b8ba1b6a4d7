//! A member of a consumer group, with a state for each partition assigned to it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use kelir_core::Result;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::protocol::{self, Checkpoint, Commit};
use crate::kafka::Topic;
use crate::kafka::client::{Consumer, POLL_TIMEOUT, REQUEST_TIMEOUT};

const MAX_POLL_RECORDS: usize = 4096;
const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Partition<T> {
    pub state: T,
    /// The offset after the last one read, if any has been.
    pub next: Option<i64>,
    /// Since when it has had no more to give.
    pub at_end_since: Option<Instant>,
    has_caught_up: bool,
    committed: Option<(i64, Checkpoint)>,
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
    pub fn poll(&mut self, resume: impl Fn(i32, Checkpoint) -> T) -> Result<Vec<OwnedMessage>> {
        let mut records = Vec::new();
        for wait in std::iter::once(POLL_TIMEOUT).chain([Duration::ZERO; MAX_POLL_RECORDS]) {
            let polled = self.consumer.poll(wait).map(|record| record.map(|record| record.detach()));
            let rebalances = self.consumer.context().rebalances.load(Relaxed);
            if std::mem::replace(&mut self.rebalances, rebalances) != rebalances {
                records.clear();
                self.restart(&resume)?;
            }
            match polled {
                None => break,
                Some(Err(KafkaError::PartitionEOF(number))) => {
                    self.partitions.entry(number).and_modify(|partition| {
                        partition.at_end_since = Some(Instant::now());
                        partition.has_caught_up = true;
                    });
                }
                Some(Err(error)) => self.topic.check(error)?,
                Some(Ok(record)) => {
                    if let Some(partition) = self.partitions.get_mut(&record.partition()) {
                        partition.next = Some(record.offset() + 1);
                        partition.at_end_since = None;
                        records.push(record);
                    }
                }
            }
        }
        Ok(records)
    }

    fn restart(&mut self, resume: &impl Fn(i32, Checkpoint) -> T) -> Result<()> {
        self.partitions.clear();
        let assigned = self.consumer.assignment().map_err(|error| self.topic.fault(error))?;
        if assigned.count() == 0 {
            return Ok(());
        }
        for commit in self
            .consumer
            .committed_offsets(assigned, 4 * REQUEST_TIMEOUT)
            .map_err(|error| self.topic.fault(error))?
            .elements()
        {
            // An operator who moves the offsets by hand leaves no mark.
            let checkpoint = match commit.metadata() {
                json if json.starts_with('{') => protocol::read(json.as_bytes())
                    .and_then(|Commit { checkpoint, query }| {
                        protocol::check_query(&query, &self.fingerprint).map(|()| checkpoint)
                    })
                    .map_err(|cause| self.topic.fault(format!("the group's commit: {cause}")))?,
                _ => Checkpoint::default(),
            };
            let partition = Partition {
                state: resume(commit.partition(), checkpoint),
                next: None,
                at_end_since: None,
                has_caught_up: false,
                committed: None,
            };
            self.partitions.insert(commit.partition(), partition);
        }
        Ok(())
    }

    /// Whether the member has an assignment, and has since reached the end of each assigned partition.
    pub fn is_at_end(&self) -> bool {
        // With the eager protocol, each assignment but the first follows a revocation.
        self.rebalances % 2 == 1 && self.partitions.values().all(|partition| partition.has_caught_up)
    }

    pub fn is_due_to_commit(&self) -> bool {
        self.last_commit.elapsed() >= COMMIT_INTERVAL
    }

    /// Commits what `commit_point` gives for each partition that has been read from, given its next offset. All results
    /// up to there must be safe.
    pub fn commit(&mut self, commit_point: impl Fn(&T, i64) -> (i64, Checkpoint)) -> Result<()> {
        let mut offsets = TopicPartitionList::new();
        let mut commit_points = Vec::new();
        for (number, partition) in &self.partitions {
            let Some((offset, checkpoint)) = partition
                .next
                .map(|next| commit_point(&partition.state, next))
                .filter(|new| partition.committed != Some(*new))
            else {
                continue;
            };
            let mut entry = offsets.add_partition(&self.topic.name, *number);
            entry.set_offset(Offset::Offset(offset)).map_err(|error| self.topic.fault(error))?;
            entry.set_metadata(protocol::write(Commit { checkpoint, query: self.fingerprint.clone() })?);
            commit_points.push((*number, (offset, checkpoint)));
        }
        self.last_commit = Instant::now();
        use RDKafkaErrorCode::*;
        match (!commit_points.is_empty()).then(|| self.consumer.commit(&offsets, CommitMode::Sync)) {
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
                for (number, commit_point) in commit_points {
                    if let Some(partition) = self.partitions.get_mut(&number) {
                        partition.committed = Some(commit_point);
                    }
                }
                Ok(())
            }
        }
    }
}
