//! Fitting the cost weights to this machine and to a server.
//!
//! Small queries run pinned to each platform. Each gives the quantities of its plan and its time,
//! and the weights are those that explain all the times best.

mod fit;
mod link;
mod workloads;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::TryStreamExt;

use self::fit::Observation;
use self::link::Link;
use crate::{Context, DataFusion, Local, PlatformId, PostGis, PostGisOptions, Profile, Result};

/// A query is repeated until it has run so often or so long, and its best time counts.
const MAX_RUNS: usize = 5;
const TIME_PER_QUERY: Duration = Duration::from_millis(600);

/// The server's tables are kept so small that fetching one takes at most this long.
const MAX_FETCH_MS: f64 = 1500.0;

/// A memory limit of this many bytes for each row makes the large tables spill.
const SPILLING_BYTES_PER_ROW: usize = 48;

/// Measures the weights of a [`Profile`], which takes about a minute with a server.
///
/// ```no_run
/// # async fn example() -> kelir::Result<()> {
/// let profile = kelir::Calibration::default().with_postgis("postgres://localhost/gis").run().await?;
/// let kelir = kelir::context().with_profile(profile);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Calibration {
    url: Option<String>,
    rows: usize,
    threads: Option<usize>,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { url: None, rows: 1_000_000, threads: None }
    }
}

impl Calibration {
    /// Also measures this server and the link to it. Its work is measured on temporary tables, so
    /// for a role that may create none, only the link is. These weights are the [server's own](Profile::server),
    /// under its [address](PostGis::address).
    pub fn with_postgis(self, url: &str) -> Self {
        Self { url: Some(url.to_owned()), ..self }
    }

    /// The size of the largest table, a million by default. Fewer rows are quicker and less exact.
    pub fn with_rows(self, rows: usize) -> Self {
        Self { rows: rows.clamp(1000, 100_000_000), ..self }
    }

    /// Measures with so many threads, and not with one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Runs the measurements. The machine and the server should be otherwise idle.
    pub async fn run(&self) -> Result<Profile> {
        let mut context =
            self.threads.map_or(Ok(crate::context()), |threads| crate::context().with_threads(threads))?;
        let mut queries = workloads::in_process();
        let mut link_weights = Profile::default();
        let mut address = None;
        if let Some(url) = &self.url {
            let link = Link::measure(url).await?;
            let rows = (self.rows / 5).min((MAX_FETCH_MS / link.ms_per_byte / 50.0) as usize).max(500);
            link_weights = link.weights();
            address = Some(link.address);
            if link.allows_scratch_tables {
                let options = PostGisOptions::default()
                    .with_round_trip(Duration::ZERO)
                    .with_temporary_tables(workloads::server_tables(rows));
                context = context.with_plugin(PostGis::connect_with(url, options).await?);
                queries.extend(workloads::with_server(rows));
            }
        }
        workloads::register_files(&context, self.rows).await?;

        // The plans must not change with the link, or some quantities would never be seen.
        let mut observations = Vec::new();
        for (platform, sql) in queries {
            observations.push(observe(&context, platform, &sql).await?);
        }
        let spilling =
            context.clone().with_memory_limit((self.rows * SPILLING_BYTES_PER_ROW).max(1 << 20))?;
        for sql in workloads::spilling() {
            observations.push(observe(&spilling, Local::ID, &sql).await?);
        }
        let initial = context.profile().weights().chain(link_weights.weights());
        let weights: BTreeMap<&str, f64> = initial.collect();
        let fitted = fit::fit(&weights, &observations).into_iter();
        let is_measured = |quantity: &str| {
            link_weights.weight(quantity).is_some()
                || observations.iter().any(|one| one.amounts.contains_key(quantity))
        };
        let mut shared = Profile::default();
        let mut own = Profile::default();
        for (quantity, weight) in fitted.filter(|(quantity, _)| is_measured(quantity)) {
            if quantity.split('.').any(|part| part == "postgis") {
                own = own.with_weight(quantity, weight);
            } else {
                shared = shared.with_weight(quantity, weight);
            }
        }
        Ok(match address {
            Some(address) => shared.with_server(&address, own),
            None => shared,
        })
    }
}

const IN_PROCESS: [PlatformId; 2] = [Local::ID, DataFusion::ID];

async fn observe(context: &Context, platform: PlatformId, sql: &str) -> Result<Observation> {
    let frame = context.clone().with_platform(platform).sql(sql).await?;
    // The first plan draws the samples, which later ones find in the cache.
    frame.explain().await?;
    let plan = frame.explain().await?;
    let begun = Instant::now();
    let mut best = f64::INFINITY;
    for _ in (0..MAX_RUNS).take_while(|&run| run == 0 || begun.elapsed() < TIME_PER_QUERY) {
        let start = Instant::now();
        frame.stream().await?.try_for_each(|_| async { Ok(()) }).await?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(Observation { amounts: plan.quantities, ms: (best - plan.planning_ms).max(best / 10.0) })
}
