//! The link to a server: what a connection, a round trip and a byte take.

use std::time::{Duration, Instant};

use crate::{Context, Frame, PostGis, PostGisOptions, Profile, Result};

/// The payload grows until it takes this long, so that latency is negligible.
const MIN_PAYLOAD_MS: f64 = 200.0;
const MAX_PAYLOAD_ROWS: usize = 1 << 14;
const ROW_BYTES: usize = 4000;

pub(super) struct Link {
    pub address: String,
    connect_ms: f64,
    round_trip_ms: f64,
    pub ms_per_byte: f64,
    pub allows_scratch_tables: bool,
}

fn since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

async fn best_ms(frame: &Frame, runs: usize) -> Result<f64> {
    let mut planning = f64::INFINITY;
    let mut best = f64::INFINITY;
    for _ in 0..runs {
        planning = planning.min(frame.explain().await?.planning_ms);
        let start = Instant::now();
        frame.collect().await?;
        best = best.min(since(start));
    }
    Ok((best - planning).max(best / 10.0))
}

impl Link {
    pub async fn measure(url: &str) -> Result<Self> {
        let start = Instant::now();
        let postgis =
            PostGis::connect_with(url, PostGisOptions::default().with_round_trip(Duration::ZERO)).await?;
        // A new connection also has to load PostGIS.
        postgis.query("SELECT 'POINT(0 0)'::geometry::text AS loaded").await?;
        let connect_ms = since(start);
        let context = Context::new().with_plugin(postgis.clone());
        let fetching = async |rows: usize| {
            let sql = format!("SELECT repeat('x', {ROW_BYTES}) AS payload FROM generate_series(1, {rows})");
            context.source("link", postgis.query(&sql).await?)
        };
        let round_trip_ms = best_ms(&fetching(0).await?, 7).await?;
        let mut rows = 16;
        let payload_ms = loop {
            let ms = best_ms(&fetching(rows).await?, 2).await? - round_trip_ms;
            if ms >= MIN_PAYLOAD_MS || rows >= MAX_PAYLOAD_ROWS {
                break ms.max(1.0);
            }
            rows *= 4;
        };
        let ms_per_byte = payload_ms / (rows * ROW_BYTES) as f64;
        Ok(Self {
            address: postgis.address(),
            connect_ms,
            round_trip_ms,
            ms_per_byte,
            allows_scratch_tables: postgis.allows_scratch_tables(),
        })
    }

    /// Sending is taken to be as quick as receiving, until the fit says otherwise.
    pub fn weights(&self) -> Profile {
        let fixed = Profile::default()
            .with_weight("postgis.connect", self.connect_ms)
            .with_weight("postgis.round_trip", self.round_trip_ms);
        let per_byte = ["postgis.fetch.byte", "postgis.upload.byte", "postgis.parameter.byte"];
        per_byte.into_iter().fold(fixed, |all, quantity| all.with_weight(quantity, self.ms_per_byte))
    }
}
