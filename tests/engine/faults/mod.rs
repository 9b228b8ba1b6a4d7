//! What goes wrong around a query. Each fault ends in a clear error, and leaves nothing behind.

mod changing_files;
mod connections;
mod panics;
mod quotes;
mod workers;

use std::time::{Duration, Instant};

/// Far longer than anything here takes on a loaded machine, and shorter than the work that is to be stopped.
const DEADLINE: Duration = Duration::from_secs(120);

async fn wait_for(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < DEADLINE, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, work).await.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

/// Drops `work` when `moment` has come.
async fn abandon<T>(work: impl Future<Output = kelir::Result<T>>, moment: impl Future<Output = ()>) {
    tokio::select! {
        outcome = work => panic!("it ended by itself, with {:?}", outcome.map(drop)),
        () = moment => {}
    }
}
