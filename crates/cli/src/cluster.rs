//! `kelir cluster`, and the cluster that `--cluster` names.

use std::sync::OnceLock;

use kelir::cluster::{Cluster, Scheduler};
use kelir::{Context, DataFusion, PlatformId};

use crate::arguments::{Node, OnCluster};
use crate::output::print;
use crate::{Failure, progress, session};

static ATTACHED: OnceLock<Cluster> = OnceLock::new();

/// Adds the cluster to `context` if the options name one. Also returns the platform that `--platform
/// datafusion` then means.
pub async fn attach(context: Context, options: &OnCluster) -> Result<(Context, PlatformId), Failure> {
    let Some(address) = options.scheduler.as_deref().filter(|address| !address.is_empty()) else {
        return Ok((context, DataFusion::ID));
    };
    let mut cluster = Cluster::connect(address).await?.with_timeout(options.cluster_timeout);
    if let Some(folder) = &options.shared_folder {
        cluster = cluster.with_shared_folder(folder);
    }
    Ok((context.with_plugin(ATTACHED.get_or_init(|| cluster).clone()), Cluster::platform()))
}

pub async fn flush() {
    if let Some(cluster) = ATTACHED.get() {
        cluster.flush().await;
    }
}

fn announce(node: &str, address: std::net::SocketAddr) -> Result<(), Failure> {
    if !address.ip().is_loopback() {
        progress::tell(
            "warning: this port has no authentication; whoever reaches it can read the executors' files",
        );
    }
    print(&format!("The {node} listens on {address}\n"))
}

pub async fn run(node: Node) -> Result<(), Failure> {
    match node {
        Node::Scheduler { bind, executor_timeout } => {
            let scheduler = Scheduler::bind(&bind).await?.with_executor_timeout(executor_timeout);
            announce("scheduler", scheduler.address())?;
            crate::until_interrupted(async { Ok(scheduler.run().await?) }).await
        }
        Node::Executor { scheduler, bind, host, resources } => {
            let mut executor =
                kelir::cluster::executor(resources.applied_to(session::context())?, &scheduler, &bind)
                    .await?;
            announce("executor", executor.address())?;
            if let Some(host) = &host {
                executor = executor.with_host(host);
            }
            Ok(executor.run().await?)
        }
    }
}
