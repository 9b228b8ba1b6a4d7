//! Running one job: submitting it, watching it, and fetching its rows.
//!
//! A job during which an executor is lost runs again as a whole. Ballista would run only some stages again, but it
//! then keeps what their first tasks gave as well, and so repeats rows, or it hangs.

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
use super::status::{self, PATIENCE};
use super::{Cluster, Fragment, fault};

pub(super) const MESSAGE_BYTES: usize = 256 << 20;
const ATTEMPTS: usize = 6;
const POLL: Duration = Duration::from_millis(10);
const STATUS_EVERY: Duration = Duration::from_secs(1);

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
    /// Another attempt may do.
    ExecutorLost(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Final(error)
    }
}

/// All rows are fetched before any is given. They lie on the executors, and if one is lost meanwhile,
/// the job can then simply run again.
pub(super) async fn run(
    cluster: &Cluster,
    fragment: &Fragment,
    spill: &Spill,
    metrics: &Metrics,
) -> Result<Stored> {
    let start = Instant::now();
    let mut cause = String::new();
    for _ in 0..ATTEMPTS {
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
        "a job failed {ATTEMPTS} times on the cluster at {}: {cause}",
        cluster.address
    )))
}

/// Dropping it cancels the job, and frees its files on the executors.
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
        let channel = endpoint.connect_timeout(PATIENCE).timeout(PATIENCE).connect().await.map_err(lost)?;
        let mut scheduler = SchedulerGrpcClient::new(channel)
            .max_encoding_message_size(MESSAGE_BYTES)
            .max_decoding_message_size(MESSAGE_BYTES);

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
            .map_err(|error| silent(cluster, &error))?
            .into_inner()
            .result
        {
            Some(execute_query_result::Result::Success(job)) => {
                Ok(Self { cluster, scheduler, id: job.job_id, has_ended: false, losses })
            }
            other => {
                let refusal = format!("the scheduler at {} refused a job: {other:?}", cluster.address);
                Err(fault::unpacked(&refusal).unwrap_or(Error::Engine(refusal)))
            }
        }
    }

    async fn outcome(&mut self) -> Result<Vec<PartitionLocation>, Failure> {
        let mut asked = Instant::now();
        let mut staffed = Instant::now();
        loop {
            let answer = self.scheduler.get_job_status(GetJobStatusParams { job_id: self.id.clone() }).await;
            match answer
                .map_err(|error| silent(self.cluster, &error))?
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
                    return Err(match fault::unpacked(&job.error) {
                        Some(own) => Failure::Final(own),
                        None if fault::would_recur(&job.error) => {
                            Failure::Final(Error::Engine(format!("on the cluster: {}", job.error)))
                        }
                        None => Failure::ExecutorLost(job.error),
                    });
                }
                None if staffed.elapsed() > PATIENCE => {
                    let address = &self.cluster.address;
                    return Err(Error::Engine(format!(
                        "the scheduler at {address} has forgotten a job; was it restarted?"
                    ))
                    .into());
                }
                None => {}
                Some(_) if asked.elapsed() > STATUS_EVERY => {
                    // An executor that is being restarted is worth a short wait.
                    if self.threads_left().await? > 0 {
                        staffed = Instant::now();
                    } else if staffed.elapsed() > PATIENCE {
                        return Err(status::no_executor(&self.cluster.address).into());
                    }
                    asked = Instant::now();
                }
                Some(_) => {}
            }
            sleep(POLL).await;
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
        let stages = answer.map_err(|error| silent(self.cluster, &error))?.into_inner().stages;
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
        let tidy = async move {
            if !has_ended {
                _ = scheduler.cancel_job(CancelJobParams { job_id: job_id.clone() }).await;
            }
            _ = scheduler.clean_job_data(CleanJobDataParams { job_id, remove_stage_ids: Vec::new() }).await;
        };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let mut all = self.cluster.tidying.lock();
            all.retain(|earlier| !earlier.is_finished());
            all.push(runtime.spawn(tidy));
        }
    }
}

fn silent(cluster: &Cluster, error: &tonic::Status) -> Error {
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
                BallistaClient::try_new(&executor.host, port, MESSAGE_BYTES, false, None, 1, 200, 0, 0)
                    .await?;
            client.fetch_partition(&executor.id, &partition.into(), location.file_id, layout, false).await
        };
        let rows =
            timeout(PATIENCE, opening).await.map_err(|error| lost(&error))?.map_err(|error| lost(&error))?;
        let next = move |mut rows: datafusion::execution::SendableRecordBatchStream| {
            let lost = lost.clone();
            async move {
                let batch = timeout(PATIENCE, rows.try_next()).await.map_err(|error| lost(&error))?;
                Ok(batch.map_err(|error| lost(&error))?.map(|batch| (batch, rows)))
            }
        };
        Ok(stream::try_unfold(rows, next).boxed())
    })
}
