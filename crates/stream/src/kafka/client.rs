//! librdkafka's clients, with errors that say what happened. They block, so each runs on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kelir_core::{Error, Result};
use parking_lot::Mutex;
use rdkafka::config::{ClientConfig, FromClientConfigAndContext};
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _, ProducerContext};
use rdkafka::{ClientContext, client::Client};
use tokio::runtime::Handle;

use super::Topic;

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
pub(super) const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// How often a reader asks whether partitions were added. librdkafka alone would ask every five minutes.
pub(super) const METADATA_INTERVAL: Duration = Duration::from_secs(2);

/// What librdkafka has reported through its callbacks.
#[derive(Default)]
pub(super) struct Events {
    last_error: Mutex<Option<String>>,
    undelivered: Mutex<Option<KafkaError>>,
    pub rebalances: AtomicU64,
}

impl ClientContext for Events {
    fn error(&self, error: KafkaError, reason: &str) {
        if !matches!(
            error.rdkafka_error_code(),
            Some(RDKafkaErrorCode::AllBrokersDown | RDKafkaErrorCode::PartitionEOF)
        ) {
            *self.last_error.lock() = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Events {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, _: &Rebalance<'_>) {
        self.rebalances.fetch_add(1, Relaxed);
    }
}

impl ProducerContext for Events {
    type DeliveryOpaque = ();

    fn delivery(&self, outcome: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = outcome {
            self.undelivered.lock().get_or_insert_with(|| error.clone());
        }
    }
}

pub(super) type Consumer = BaseConsumer<Events>;

impl Topic {
    /// The user's settings override `defaults`, but not `fixed`.
    fn client<T: FromClientConfigAndContext<Events>>(
        &self,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
    ) -> Result<T> {
        let own = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers).set("client.id", "kelir");
        defaults
            .iter()
            .copied()
            .chain(own)
            .chain(fixed.iter().copied())
            .for_each(|(name, value)| _ = config.set(name, value));
        config.create_with_context(Events::default()).map_err(|error| match error {
            // The error's own text shows the value, which may be a password.
            KafkaError::ClientConfig(_, cause, name, _) => {
                Error::Query(format!("{self}: the setting {name} is refused: {cause}"))
            }
            other => self.fault(other),
        })
    }

    pub(super) fn consumer(&self, group: &str) -> Result<Consumer> {
        let refresh = METADATA_INTERVAL.as_millis().to_string();
        let defaults = [
            ("auto.offset.reset", "earliest"),
            ("topic.metadata.refresh.interval.ms", refresh.as_str()),
            // The usual 15 minutes. Unless it is set, it shrinks with the interval above.
            ("metadata.max.age.ms", "900000"),
            ("fetch.wait.max.ms", "100"),
            ("fetch.queue.backoff.ms", "20"),
            ("queued.max.messages.kbytes", "8192"),
        ];
        let fixed = [
            ("group.id", group),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            // A worker drops all its state at a rebalance, so all partitions must start again from their commits.
            ("partition.assignment.strategy", "roundrobin"),
        ];
        self.client(&defaults, &fixed)
    }

    /// The number of its partitions. `poll` lets the client report why it cannot connect.
    pub(super) fn partitions(&self, client: &Client<Events>, poll: impl Fn()) -> Result<i32> {
        let start = Instant::now();
        loop {
            let metadata = client.fetch_metadata(Some(&self.name), REQUEST_TIMEOUT / 5);
            let cause = match metadata.as_ref().map(|metadata| metadata.topics().first()) {
                Ok(Some(topic)) if !topic.partitions().is_empty() => {
                    return Ok(topic.partitions().len() as i32);
                }
                Ok(topic) => match topic.and_then(|topic| topic.error()).map(RDKafkaErrorCode::from) {
                    None | Some(RDKafkaErrorCode::UnknownTopicOrPartition) => {
                        "there is no such topic; create it".to_owned()
                    }
                    Some(other) => other.to_string(),
                },
                Err(error) => {
                    (0..10).for_each(|_| poll());
                    format!(
                        "cannot reach a broker: {}",
                        client.context().last_error.lock().clone().unwrap_or(error.to_string())
                    )
                }
            };
            // A topic that is created on first use takes a moment to appear.
            if start.elapsed() > REQUEST_TIMEOUT / 3 {
                return Err(self.fault(cause));
            }
            std::thread::sleep(4 * POLL_TIMEOUT);
        }
    }

    /// The number of its partitions, if a broker answers now. Polling reports why none does.
    pub(super) fn partitions_now(&self, consumer: &Consumer) -> Option<i32> {
        let metadata = consumer.client().fetch_metadata(Some(&self.name), REQUEST_TIMEOUT / 5).ok()?;
        let count = metadata.topics().first()?.partitions().len();
        (count > 0).then_some(count as i32)
    }

    /// Ignores transient errors, from which librdkafka recovers by reconnecting, and returns all others.
    pub(super) fn check(&self, error: KafkaError) -> Result<()> {
        use RDKafkaErrorCode::*;
        match error.rdkafka_error_code() {
            Some(
                BrokerTransportFailure
                | AllBrokersDown
                | Resolve
                | OperationTimedOut
                | RequestTimedOut
                | PollExceeded,
            ) => Ok(()),
            _ => Err(self.fault(error)),
        }
    }
}

/// Sends to one topic, in order and without repeats of its own.
pub(super) struct Producer {
    client: BaseProducer<Events>,
    pub topic: Topic,
    pub partitions: i32,
}

/// A message to send.
#[derive(Default)]
pub(super) struct OutgoingRecord<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub partition: Option<i32>,
    pub headers: &'a [(&'a str, String)],
}

impl Producer {
    pub fn new(topic: &Topic) -> Result<Self> {
        let defaults = [
            ("enable.idempotence", "true"),
            ("compression.type", "lz4"),
            // As Java's clients do, so that both send an id to the same partition.
            ("partitioner", "murmur2_random"),
            ("message.timeout.ms", "60000"),
            ("queue.buffering.max.kbytes", "16384"),
        ];
        let client: BaseProducer<Events> = topic.client(&defaults, &[])?;
        let partitions = topic.partitions(client.client(), || client.poll(Duration::ZERO))?;
        Ok(Self { client, topic: topic.clone(), partitions })
    }

    pub fn send(&self, OutgoingRecord { key, value, partition, headers }: OutgoingRecord<'_>) -> Result<()> {
        let with_header =
            |all: OwnedHeaders, (key, value): &(&str, String)| all.insert(Header { key, value: Some(value) });
        let mut record = BaseRecord::<[u8], [u8]>::to(&self.topic.name);
        record.key = key;
        record.payload = value;
        record.partition = partition;
        record.headers = (!headers.is_empty()).then(|| headers.iter().fold(OwnedHeaders::new(), with_header));
        loop {
            match self.client.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), back)) => record = back,
                Err((error, _)) => return Err(self.topic.fault(format!("cannot send a message: {error}"))),
            }
            self.wait(Duration::from_millis(1))?;
        }
    }

    /// Takes the acknowledgements that come within `time`.
    pub fn wait(&self, time: Duration) -> Result<()> {
        self.client.poll(time);
        let events = self.client.context();
        events.undelivered.lock().as_ref().map_or(Ok(()), |error| {
            let cause =
                events.last_error.lock().as_ref().map(|cause| format!("; {cause}")).unwrap_or_default();
            Err(self.topic.fault(format!("a message was not delivered: {error}{cause}")))
        })
    }

    /// Returns once the brokers have acknowledged all that was sent.
    pub fn flush(&self) -> Result<()> {
        loop {
            self.wait(Duration::from_millis(1))?;
            if self.client.in_flight_count() == 0 {
                return Ok(());
            }
        }
    }
}

/// What a thread that reads a topic needs from the async code that started it.
#[derive(Clone)]
pub(super) struct Caller {
    pub runtime: Handle,
    is_cancelled: Arc<AtomicBool>,
}

impl Caller {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Sinks and listeners are the user's code, and run on the thread that reads the topic.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|panic| Err(Error::from_panic("the reader of a topic", &*panic)))
}

/// Runs `work` on a thread, which is told when this future has been dropped or has ended.
pub(super) async fn on_thread<T: Send + 'static>(
    work: impl FnOnce(Caller) -> Result<T> + Send + 'static,
) -> Result<T> {
    let runtime = Handle::try_current()
        .map_err(|_| Error::Query("Kafka needs a tokio runtime; use `.wait()`".into()))?;
    let guard = CancelOnDrop(Arc::default());
    let (sender, outcome) = futures::channel::oneshot::channel();
    let caller = Caller { runtime, is_cancelled: guard.0.clone() };
    let thread = std::thread::Builder::new()
        .name("kelir-kafka".into())
        .spawn(move || sender.send(catch_panic(|| work(caller))).is_ok());
    thread.map_err(|error| Error::Engine(format!("cannot start a thread: {error}")))?;
    outcome.await.map_err(|_| Error::internal("a thread that read a topic was lost"))?
}
