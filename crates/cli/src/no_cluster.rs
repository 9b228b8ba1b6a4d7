//! In place of `cluster.rs`, in a build without that feature.

use kelir::{Context, DataFusion, PlatformId};

use crate::Failure;
use crate::arguments::{Node, OnCluster};

pub async fn attach(context: Context, options: &OnCluster) -> Result<(Context, PlatformId), Failure> {
    match options.scheduler.as_deref() {
        None | Some("") => Ok((context, DataFusion::ID)),
        Some(_) => Err(Failure::Usage(crate::lacking("cluster"))),
    }
}

pub async fn flush() {}

pub async fn run(_: Node) -> Result<(), Failure> {
    Err(Failure::Usage(crate::lacking("cluster")))
}
