//! The executor process of a cluster.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use kelir_core::plugin::{Plugin, Registry};
use kelir_core::{Context, Error, Result};

use super::client::MAX_MESSAGE_BYTES;
use super::exec::StepCodec;
use super::scan::{Open, Sources};
use super::{relational, scan, scheduler, shuffle, staging, status};

/// A node that runs a cluster's tasks. Its port has no authentication, and whoever reaches its scheduler
/// can have it read any file that it may read.
pub struct Executor {
    context: Context,
    scheduler: String,
    address: SocketAddr,
    host: Option<String>,
}

struct BuiltInSteps(Open);

impl Plugin for BuiltInSteps {
    fn register(self, registry: &mut Registry) {
        let relational = [relational::FILTER, relational::PROJECT, relational::PASS];
        for body in relational.into_iter().chain([scan::SCAN, staging::READ, shuffle::KEY, shuffle::CHECK]) {
            registry.add_extension(body);
        }
        registry.add_extension(Sources { open: self.0, cache: Default::default() });
    }
}

impl Executor {
    /// Checks the `scheduler`, and picks its own `address`, where port 0 stands for any free one. It computes
    /// with the plugins, threads and memory of `context`, and opens tables with `open`.
    pub async fn new(context: Context, open: Open, scheduler: &str, address: &str) -> Result<Self> {
        status::of_scheduler(scheduler).await?;
        let (_, address) = scheduler::listen(address).await?;
        Ok(Self {
            context: context.with_plugin(BuiltInSteps(open)),
            scheduler: scheduler.to_owned(),
            address,
            host: None,
        })
    }

    /// The name by which other nodes and clients reach it, if that is not the address that it binds.
    pub fn with_host(self, host: &str) -> Self {
        Self { host: Some(host.to_owned()), ..self }
    }

    /// The address that the executor listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process is told to end, and then finishes its tasks.
    pub async fn run(self) -> Result<()> {
        let memory = self.context.memory();
        let ip = self.address.ip();
        let folder = tempfile::Builder::new().prefix("kelir-shuffle-").tempdir_in(memory.folder());
        let folder = folder.map_err(|error| {
            Error::Engine(format!("cannot write in {}: {}", memory.folder().display(), error.kind()))
        })?;
        let (scheduler_host, scheduler_port) = status::host_and_port(&self.scheduler)?;
        let bind_host = if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() };
        let config = ExecutorProcessConfig {
            // With none, the scheduler takes the address that it is called from.
            external_host: self.host.or((!ip.is_unspecified()).then(|| bind_host.clone())),
            bind_host,
            port: self.address.port(),
            scheduler_host: scheduler_host.to_owned(),
            scheduler_port,
            vcores: self.context.workers().threads(),
            task_scheduling_policy: TaskSchedulingPolicy::PullStaged,
            work_dir: Some(folder.path().display().to_string()),
            // Shuffles and aggregates get this much, beside what the steps hold.
            memory_pool_size: Some(memory.limit() as u64 / 2),
            grpc_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
            grpc_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
            override_physical_codec: Some(Arc::new(StepCodec::for_executor(self.context.clone()))),
            ..ExecutorProcessConfig::default()
        };
        start_executor_process(Arc::new(config))
            .await
            .map_err(|error| Error::Engine(format!("the executor failed: {error}")))
    }
}
