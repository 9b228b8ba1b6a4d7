//! What a scheduler says of itself. Ballista has no call for that, so it is plain HTTP on the same port.

use std::time::Duration;

use kelir_core::{Error, Result};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const ROUTE: &str = "/kelir/status";

/// A node that has not answered after this long is taken for lost.
pub(super) const NODE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub version: String,
    /// Of all live executors.
    #[serde(default)]
    pub threads: usize,
    /// How many executors it has lost since it started.
    #[serde(default)]
    pub losses: u64,
}

pub(super) fn host_and_port(address: &str) -> Result<(&str, u16)> {
    let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    parts.filter(|(host, _)| !host.is_empty() && !host.contains(['/', '@', '?', '#'])).ok_or_else(|| {
        Error::Query(format!("{address} is no address; write HOST:PORT, such as 127.0.0.1:50050"))
    })
}

pub(super) fn unreachable(address: &str, cause: &dyn std::error::Error) -> Error {
    let root = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
    Error::Engine(format!(
        "cannot reach the cluster's scheduler at {address}: {root}; `kelir cluster scheduler` starts one"
    ))
}

pub(super) fn check_version(other: &str, whose: &str) -> Result<()> {
    if other == VERSION {
        Ok(())
    } else {
        Err(Error::Engine(format!(
            "{whose} is Kelir {other}, and this is Kelir {VERSION}; all nodes of a cluster and its clients need one version"
        )))
    }
}

/// Fails unless it is a scheduler of this version.
pub(super) async fn of_scheduler(address: &str) -> Result<Status> {
    host_and_port(address)?;
    let lost = |error: reqwest::Error| unreachable(address, &error);
    let client =
        reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(NODE_TIMEOUT).build();
    let answer = client.map_err(lost)?.get(format!("http://{address}{ROUTE}")).send().await.map_err(lost)?;
    let status: Status = serde_json::from_slice(&answer.bytes().await.map_err(lost)?)
        .map_err(|_| Error::Engine(format!("what answers at {address} is not a Kelir scheduler")))?;
    check_version(&status.version, &format!("the scheduler at {address}")).map(|()| status)
}

pub(super) fn no_executor(address: &str) -> Error {
    Error::Engine(format!(
        "the cluster at {address} has no executor; `kelir cluster executor --scheduler {address}` starts one"
    ))
}
