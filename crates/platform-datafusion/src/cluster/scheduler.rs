//! The scheduler process of a cluster.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::routing::get;
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_scheduler::cluster::{BallistaCluster, ClusterStateEvent, ClusterStateEventStream};
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use futures::{FutureExt, StreamExt};
use kelir_core::{Error, Result};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tonic::service::Routes;

use super::client::MAX_MESSAGE_BYTES;
use super::exec::StepCodec;
use super::status::{ROUTE, Status, VERSION, host_and_port};

/// The node that hands a cluster's tasks to its executors. Its port has no authentication.
#[derive(Debug)]
pub struct Scheduler {
    listener: TcpListener,
    address: SocketAddr,
    executor_timeout: Duration,
}

pub(super) async fn listen(address: &str) -> Result<(TcpListener, SocketAddr)> {
    host_and_port(address)?;
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (own, listener) =
        bound.map_err(|error| Error::Engine(format!("cannot listen on {address}: {error}")))?;
    Ok((listener, own))
}

impl Scheduler {
    /// Takes `HOST:PORT`. Port 0 stands for any free one.
    pub async fn bind(address: &str) -> Result<Self> {
        let (listener, address) = listen(address).await?;
        Ok(Self { listener, address, executor_timeout: Duration::from_secs(20) })
    }

    /// Sets how long an executor may be silent before it counts as lost. The default is 20 seconds, and a
    /// busy executor sends a heartbeat every 5.
    pub fn with_executor_timeout(self, executor_timeout: Duration) -> Self {
        Self { executor_timeout, ..self }
    }

    /// The address that the scheduler listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the future is dropped.
    pub async fn run(self) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| Error::Engine(format!("the scheduler failed: {error}"));
        let config = SchedulerConfig {
            external_host: self.address.ip().to_string(),
            bind_host: self.address.ip().to_string(),
            bind_port: self.address.port(),
            // An executor that asks for its tasks is given none once it is dead.
            scheduling_policy: TaskSchedulingPolicy::PullStaged,
            executor_timeout_seconds: self.executor_timeout.as_secs().max(1),
            expire_dead_executor_interval_seconds: 1,
            // A client runs such a job again itself, which is the only way that gives no row twice.
            stage_max_failures: 1,
            finished_job_data_clean_up_interval_seconds: 3600,
            override_physical_codec: Some(Arc::new(StepCodec::default())),
            ..SchedulerConfig::default()
        };
        let nodes = BallistaCluster::new_from_config(&config).await.map_err(|error| failed(&error))?;
        let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(nodes, Arc::new(config));
        let scheduler = scheduler.await.map_err(|error| failed(&error))?;
        let executors = scheduler.state.executor_manager.clone();
        let events = executors.cluster_state_events().await.map_err(|error| failed(&error))?;
        let losses = Arc::new(Mutex::new(Losses { events, count: 0 }));
        let counting = losses.clone();
        // Events that nobody takes are soon overwritten.
        let count = async move {
            loop {
                counting.lock().count();
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let status = async move || {
            let all = executors.get_executors_state().await.unwrap_or_default();
            let live = all.iter().filter(|(_, heartbeat, _)| heartbeat.is_some());
            let threads = live.map(|(executor, ..)| executor.specification.vcores as usize).sum();
            Json(Status { version: VERSION.into(), threads, losses: losses.lock().count() })
        };
        let service = SchedulerGrpcServer::new(scheduler)
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let routes = Routes::new(service).into_axum_router().route(ROUTE, get(status));
        let listener = axum::serve::ListenerExt::tap_io(self.listener, |stream| _ = stream.set_nodelay(true));
        tokio::select! {
            served = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()) => {
                served.map_err(|error| failed(&error))
            }
            never = count => never,
        }
    }
}

struct Losses {
    events: ClusterStateEventStream,
    count: u64,
}

impl Losses {
    /// The number of executors lost so far. Ballista emits the event before it updates any job, so the count
    /// includes every loss that has affected one.
    fn count(&mut self) -> u64 {
        while let Some(event) = self.events.next().now_or_never().flatten() {
            self.count += u64::from(matches!(event, ClusterStateEvent::RemovedExecutor { .. }));
        }
        self.count
    }
}
