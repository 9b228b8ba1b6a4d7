//! DataFusion on an Apache Ballista cluster, as a platform of its own.
//!
//! Ballista schedules the tasks and shuffles their rows. What runs in a task is a chain of [`Step`]s, which
//! plugins add.

mod client;
mod exec;
mod executor;
mod fragment;
mod functions;
mod relational;
mod remote_error;
mod scan;
mod scheduler;
mod shuffle;
mod staging;
mod status;
mod step;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kelir_core::plugin::{Channel, Conversion, Cost, Data, Metrics, Node, Platform, Plugin, Registry, later};
use kelir_core::{PlatformId, Result};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

pub use self::executor::Executor;
pub use self::fragment::Fragment;
pub use self::functions::{PortableFunctions, is_portable};
pub use self::scan::Open;
pub use self::scheduler::Scheduler;
pub use self::step::{Call, Step, StepBody};
use crate::DataFusion;

/// Enough tasks that the last ones even out the executors, few enough that each is worth starting.
const TASKS_PER_THREAD: usize = 2;

/// The plugin that adds a cluster to the platforms that the optimizer chooses among.
///
/// ```no_run
/// use kelir_core::Context;
/// use kelir_platform_datafusion::DataFusion;
/// use kelir_platform_datafusion::cluster::Cluster;
///
/// # async fn example() -> kelir_core::Result<()> {
/// let cluster = Cluster::connect("localhost:50050").await?.with_shared_folder("/data");
/// let context = Context::new().with_plugin(DataFusion::default()).with_plugin(cluster);
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Cluster {
    address: String,
    threads: usize,
    shared_folder: Option<PathBuf>,
    timeout: Duration,
    /// The requests that cancel jobs and free their files.
    cleanup_tasks: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

impl Cluster {
    /// Asks the scheduler at `HOST:PORT` for its version and its executors.
    pub async fn connect(address: &str) -> Result<Self> {
        let threads = Some(status::of_scheduler(address).await?.threads).filter(|threads| *threads > 0);
        let threads = threads.ok_or_else(|| status::no_executor(address))?;
        Ok(Self {
            address: address.to_owned(),
            threads,
            shared_folder: None,
            timeout: Duration::from_secs(3600),
            cleanup_tasks: Arc::default(),
        })
    }

    /// Names the folder that all executors see under the same path. They read the files in it
    /// themselves, and other inputs are staged there. Without one, they must be on this machine.
    pub fn with_shared_folder(self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        Self {
            shared_folder: Some(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned())),
            ..self
        }
    }

    /// Sets how long a job may run. The default is an hour.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Waits, for at most a second, until the scheduler has heard of each job that was dropped. Call it before
    /// the process ends, or such a job runs on.
    pub async fn flush(&self) {
        let requests = std::mem::take(&mut *self.cleanup_tasks.lock());
        _ = tokio::time::timeout(Duration::from_secs(1), futures::future::join_all(requests)).await;
    }

    /// The platform's name, for pins. [`DataFusion::ID`] includes it.
    pub fn platform() -> PlatformId {
        DataFusion::ID.instance("cluster")
    }

    /// The platform's channel, whose data is a [`Fragment`].
    pub fn channel() -> Channel {
        Channel::new(Self::platform(), "fragment")
    }

    /// The cluster of a context.
    pub fn of(registry: &Registry) -> Option<&Self> {
        registry.extensions().next()
    }

    /// The total number of executor threads at the time of connecting.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many tasks a stage should have.
    pub fn tasks(&self) -> usize {
        TASKS_PER_THREAD * self.threads
    }

    /// What it costs to send a node's output from each task to others, as a stage of its own.
    pub fn shuffle_cost(&self, node: &Node<'_>) -> Cost {
        Cost::of("cluster.shuffle.byte", node.estimate().bytes())
            .shared_by(self.threads)
            .and("cluster.stage", 1.0)
    }
}

impl Platform for Cluster {
    fn id(&self) -> PlatformId {
        Self::platform()
    }

    fn startup(&self) -> Cost {
        Cost::of("cluster.startup", 1.0)
    }

    fn measure(&self, _: &Channel, data: Data, metrics: Arc<Metrics>) -> Result<Data> {
        metrics.rows().add(0);
        Ok(Data::new(data.into_inner::<Fragment>()?.measured(metrics)))
    }
}

impl Plugin for Cluster {
    fn register(self, registry: &mut Registry) {
        registry.add_extension(self.clone());
        registry.add_platform(self.clone());
        registry.add_weights(include_str!("weights.json"));
        registry.add_mapping(relational::Relational(self));
        registry.add_conversion(
            Conversion::new(
                "stage for the cluster",
                (Channel::STREAM, Self::channel()),
                |node| Some(Cost::of("cluster.upload.byte", node.estimate().bytes())),
                |mut task| async move {
                    Fragment::staged(task.input()?, task.schema().clone(), &task).await.map(Data::new)
                },
            )
            .remote()
            .unordered(),
        );
        registry.add_conversion(
            Conversion::new(
                "run on the cluster",
                (Self::channel(), Channel::STREAM),
                |node| {
                    Some(Cost::of("cluster.fetch.byte", node.estimate().bytes()).and("cluster.stage", 1.0))
                },
                |mut task| async move {
                    let rows = task.input::<Fragment>()?.run(&task);
                    let workers = task.workers().clone();
                    Ok(Data::new(later(async move { Ok(rows.await?.into_stream(&workers)) })))
                },
            )
            .remote(),
        );
    }
}
