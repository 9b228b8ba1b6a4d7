//! Running one job: submitting it, watching it, and fetching its rows.
//!
//! If an executor is lost, the whole job is retried. Ballista's own retry reruns single stages but keeps the
//! output of their first attempt too, which duplicates rows or hangs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::client::BallistaClient;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::operator_metric::Metric;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelJobParams, CleanJobDataParams, ExecuteQueryParams, GetJobMetricsParams, GetJobStatusParams,
    KeyValuePair, PartitionLocation, execute_query_result, job_status,
};
use datafusion_proto::physical_plan::AsExecutionPlan;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::plugin::{BatchStream, Metrics, Spill, Stored, later};
use kelir_core::{Error, Result};
use parking_lot::Mutex;
use prost::Message;
use tokio::time::{sleep, timeout};
use tonic::transport::{Channel, Endpoint};

use super::exec::{NANOSECONDS, ROWS, StepCodec};
use super::status::{self, NODE_TIMEOUT};
use super::{Cluster, Fragment, remote_error};

pub(super) const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_ATTEMPTS: usize = 6;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);

/// The plan is final, and must not be rearranged.
const SETTINGS: [(&str, &str); 7] = [
    ("ballista.planner.adaptive.enabled", "false"),
    ("ballista.scheduler.max_partitions_per_task", "1"),
    ("ballista.client.io_retries_times", "1"),
    ("ballista.client.io_retry_wait_time_ms", "200"),
    ("datafusion.optimizer.enable_round_robin_repartition", "false"),
    ("datafusion.optimizer.repartition_file_scans", "false"),
    ("datafusion.execution.time_zone", "+00:00"),
];

enum Failure {
    /// The job may succeed if it is retried.
    ExecutorLost(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Final(error)
    }
}

/// Runs `fragment` and materializes its result. No row is returned before all are fetched, so the job can
/// still be retried if an executor is lost during the fetch.
pub(super) async fn run(
    cluster: &Cluster,
    fragment: &Fragment,
    spill: &Spill,
    metrics: &Metrics,
) -> Result<Stored> {
    let start = Instant::now();
    let mut cause = String::new();
    for _ in 0..MAX_ATTEMPTS {
        metrics.counter("jobs").add(1);
        let attempt = async {
            let mut job = Job::submit(cluster, fragment).await?;
            let rows = fetch(job.outcome().await?, spill).await?;
            job.report(fragment).await?;
            Ok(rows)
        };
        match timeout(cluster.timeout, attempt).await {
            Ok(Ok(rows)) => {
                metrics.add_time(start.elapsed());
                return Ok(rows);
            }
            Ok(Err(Failure::ExecutorLost(how))) => cause = how,
            Ok(Err(Failure::Final(error))) => return Err(error),
            Err(_) => {
                return Err(Error::Engine(format!(
                    "a job on the cluster at {} has not ended after {:?}; allow it more time",
                    cluster.address, cluster.timeout
                )));
            }
        }
    }
    Err(Error::Engine(format!(
        "a job failed {MAX_ATTEMPTS} times on the cluster at {}: {cause}",
        cluster.address
    )))
}

/// A submitted job. Dropping it cancels the job, and deletes its files on the executors.
struct Job<'a> {
    cluster: &'a Cluster,
    scheduler: SchedulerGrpcClient<Channel>,
    id: String,
    has_ended: bool,
    /// The scheduler's count of lost executors before the job.
    losses: u64,
}

impl<'a> Job<'a> {
    async fn submit(cluster: &'a Cluster, fragment: &Fragment) -> Result<Self> {
        let lost = |error: tonic::transport::Error| status::unreachable(&cluster.address, &error);
        let endpoint = Endpoint::from_shared(format!("http://{}", cluster.address)).map_err(lost)?;
        let channel =
            endpoint.connect_timeout(NODE_TIMEOUT).timeout(NODE_TIMEOUT).connect().await.map_err(lost)?;
        let mut scheduler = SchedulerGrpcClient::new(channel)
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);

        let losses = status::of_scheduler(&cluster.address).await?.losses;
        let plan = PhysicalPlanNode::try_from_physical_plan(fragment.plan.clone(), &StepCodec::default())?;
        let tasks = cluster.tasks().to_string();
        let settings =
            SETTINGS.into_iter().chain([("datafusion.execution.target_partitions", tasks.as_str())]);
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query: Some(Query::PhysicalPlan(plan.encode_to_vec())),
            settings: settings
                .map(|(key, value)| KeyValuePair { key: key.into(), value: Some(value.into()) })
                .collect(),
            session_id: "kelir".into(),
            operation_id: String::new(),
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        match scheduler
            .execute_query(request)
            .await
            .map_err(|error| scheduler_lost(cluster, &error))?
            .into_inner()
            .result
        {
            Some(execute_query_result::Result::Success(job)) => {
                Ok(Self { cluster, scheduler, id: job.job_id, has_ended: false, losses })
            }
            other => {
                let refusal = format!("the scheduler at {} refused a job: {other:?}", cluster.address);
                Err(remote_error::decode(&refusal).unwrap_or(Error::Engine(refusal)))
            }
        }
    }

    async fn outcome(&mut self) -> Result<Vec<PartitionLocation>, Failure> {
        let mut last_status_check = Instant::now();
        let mut last_seen_executor = Instant::now();
        loop {
            let answer = self.scheduler.get_job_status(GetJobStatusParams { job_id: self.id.clone() }).await;
            match answer
                .map_err(|error| scheduler_lost(self.cluster, &error))?
                .into_inner()
                .status
                .and_then(|job| job.status)
            {
                Some(job_status::Status::Successful(job)) => {
                    self.has_ended = true;
                    return self.threads_left().await.map(|_| job.partition_location);
                }
                Some(job_status::Status::Failed(job)) => {
                    self.has_ended = true;
                    return Err(match remote_error::decode(&job.error) {
                        Some(own) => Failure::Final(own),
                        None if remote_error::is_permanent(&job.error) => {
                            Failure::Final(Error::Engine(format!("on the cluster: {}", job.error)))
                        }
                        None => Failure::ExecutorLost(job.error),
                    });
                }
                None if last_seen_executor.elapsed() > NODE_TIMEOUT => {
                    let address = &self.cluster.address;
                    return Err(Error::Engine(format!(
                        "the scheduler at {address} has forgotten a job; was it restarted?"
                    ))
                    .into());
                }
                None => {}
                Some(_) if last_status_check.elapsed() > STATUS_INTERVAL => {
                    // An executor that is being restarted is worth a short wait.
                    if self.threads_left().await? > 0 {
                        last_seen_executor = Instant::now();
                    } else if last_seen_executor.elapsed() > NODE_TIMEOUT {
                        return Err(status::no_executor(&self.cluster.address).into());
                    }
                    last_status_check = Instant::now();
                }
                Some(_) => {}
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Fails if an executor has been lost since the job began.
    async fn threads_left(&self) -> Result<usize, Failure> {
        let status = status::of_scheduler(&self.cluster.address).await?;
        if status.losses == self.losses {
            Ok(status.threads)
        } else {
            Err(Failure::ExecutorLost("an executor was lost".into()))
        }
    }

    async fn report(&mut self, fragment: &Fragment) -> Result<()> {
        if fragment.reports.is_empty() {
            return Ok(());
        }
        let answer = self.scheduler.get_job_metrics(GetJobMetricsParams { job_id: self.id.clone() }).await;
        let stages = answer.map_err(|error| scheduler_lost(self.cluster, &error))?.into_inner().stages;
        // A part of a plan that is read twice runs in two stages, and counts once.
        let mut unreported = fragment.reports.clone();
        for operator in stages.into_iter().flat_map(|stage| stage.operators) {
            let mut reported = None;
            for metric in operator.metrics {
                let Some(Metric::Count(count)) = metric.metric else { continue };
                let Some((Ok(id), name)) = count.name.split_once(' ').map(|(id, name)| (id.parse(), name))
                else {
                    continue;
                };
                let Some(metrics) = unreported.get(&id) else { continue };
                reported = Some(id);
                match name {
                    ROWS => metrics.rows().add(count.value as usize),
                    NANOSECONDS => metrics.add_task(Duration::from_nanos(count.value)),
                    other => metrics.counter(other).add(count.value as usize),
                }
            }
            reported.and_then(|id| unreported.remove(&id));
        }
        Ok(())
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let mut scheduler = self.scheduler.clone();
        let job_id = self.id.clone();
        let has_ended = self.has_ended;
        // If this does not get through, the scheduler frees the files by itself after a while.
        let clean_up = async move {
            if !has_ended {
                _ = scheduler.cancel_job(CancelJobParams { job_id: job_id.clone() }).await;
            }
            _ = scheduler.clean_job_data(CleanJobDataParams { job_id, remove_stage_ids: Vec::new() }).await;
        };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let mut all = self.cluster.cleanup_tasks.lock();
            all.retain(|earlier| !earlier.is_finished());
            all.push(runtime.spawn(clean_up));
        }
    }
}

fn scheduler_lost(cluster: &Cluster, error: &tonic::Status) -> Error {
    Error::Engine(format!("lost the cluster's scheduler at {}: {}", cluster.address, error.message()))
}

async fn fetch(locations: Vec<PartitionLocation>, spill: &Spill) -> Result<Stored, Failure> {
    let lost = Arc::new(Mutex::new(None));
    let noting = lost.clone();
    let rows = stream::iter(locations)
        .flat_map(rows_at)
        .inspect_err(move |error| *noting.lock() = Some(error.to_string()));
    let stored = spill.store(rows.boxed(), spill.memory().room() / 2).await;
    stored.map_err(|error| lost.lock().take().map_or(Failure::Final(error), Failure::ExecutorLost))
}

fn rows_at(location: PartitionLocation) -> BatchStream {
    later(async move {
        let layout = location.layout();
        let (executor, partition) = location
            .executor_meta
            .zip(location.partition_id)
            .ok_or_else(|| Error::internal("a job's result has no place"))?;
        let address = format!("{}:{}", executor.host, executor.port);
        let lost = move |cause: &dyn std::fmt::Display| {
            Error::Engine(format!("lost the executor at {address}: {cause}"))
        };
        let opening = async {
            let port = executor.port as u16;
            let mut client =
                BallistaClient::try_new(&executor.host, port, MAX_MESSAGE_BYTES, false, None, 1, 200, 0, 0)
                    .await?;
            client.fetch_partition(&executor.id, &partition.into(), location.file_id, layout, false).await
        };
        let rows = timeout(NODE_TIMEOUT, opening)
            .await
            .map_err(|error| lost(&error))?
            .map_err(|error| lost(&error))?;
        let next = move |mut rows: datafusion::execution::SendableRecordBatchStream| {
            let lost = lost.clone();
            async move {
                let batch = timeout(NODE_TIMEOUT, rows.try_next()).await.map_err(|error| lost(&error))?;
                Ok(batch.map_err(|error| lost(&error))?.map(|batch| (batch, rows)))
            }
        };
        Ok(stream::try_unfold(rows, next).boxed())
    })
}
