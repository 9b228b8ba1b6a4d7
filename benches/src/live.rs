//! A live layer of a million points, which one thread moves while another asks for small windows.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kelir::stream::{Bounds, Feature, LayerOptions, LiveLayer, Message, SpatialIndex};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::Result;

const FEATURES: usize = 1_000_000;
const DURATION: Duration = Duration::from_secs(5);
const WINDOW: f64 = 0.5;
const BETWEEN_QUERIES: Duration = Duration::from_micros(500);

fn random_position(random: &mut StdRng) -> [f64; 2] {
    [random.random_range(-50.0..50.0), random.random_range(-25.0..25.0)]
}

struct Queries {
    /// The time of each in milliseconds, shortest first.
    times: Vec<f64>,
    mean_features: usize,
}

fn query_windows(layer: &LiveLayer, is_done: &AtomicBool) -> Queries {
    let mut random = StdRng::seed_from_u64(2);
    let mut times = Vec::new();
    let mut found = 0;
    while !is_done.load(Relaxed) {
        let [x, y] = random_position(&mut random);
        let start = Instant::now();
        found += layer.within(&Bounds::new(x, y, x + WINDOW, y + WINDOW)).len();
        times.push(start.elapsed().as_secs_f64() * 1e3);
        std::thread::sleep(BETWEEN_QUERIES);
    }
    times.sort_by(f64::total_cmp);
    let mean_features = found / times.len().max(1);
    Queries { times, mean_features }
}

pub fn updates() -> Result<String> {
    let mut table = String::from(
        "| Index | Updates a second | Queries | Features in a window | Median, ms | 99th percentile, ms |\n|---|--:|--:|--:|--:|--:|\n",
    );
    for (name, index) in [("grid", SpatialIndex::Grid(0.25)), ("R*-tree", SpatialIndex::Tree)] {
        let layer = LiveLayer::new(LayerOptions::default().with_index(index))?;
        let mut random = StdRng::seed_from_u64(1);
        let mut places = Vec::from_iter((0..FEATURES).map(|_| random_position(&mut random)));
        let speed = Arc::<str>::from("speed");
        let mut moved = |i: usize, step: f64| {
            places[i] = [places[i][0] + step, places[i][1] - step];
            Message::Upsert(
                Feature::new(i.to_string()).at(places[i][0], places[i][1]).with(speed.clone(), step),
            )
        };
        layer.apply((0..FEATURES).map(|i| moved(i, 0.0)))?;
        let is_done = AtomicBool::new(false);
        let start = Instant::now();
        let mut updates = 0;
        let (updated, queries) = std::thread::scope(|scope| {
            let reader = scope.spawn(|| query_windows(&layer, &is_done));
            let mut updated = Ok(());
            while start.elapsed() < DURATION && updated.is_ok() {
                updated = layer.apply(
                    (0..1000)
                        .map(|_| moved(random.random_range(0..FEATURES), random.random_range(-0.02..0.02))),
                );
                updates += 1000;
            }
            is_done.store(true, Relaxed);
            (updated, reader.join())
        });
        let rate = f64::from(updates) / start.elapsed().as_secs_f64();
        let Queries { times, mean_features } = queries.map_err(|_| "a query panicked")?;
        updated?;
        let median = times[times.len() / 2];
        let p99 = times[times.len() * 99 / 100];
        writeln!(
            table,
            "| {name} | {rate:.0} | {} | {mean_features} | {median:.3} | {p99:.3} |",
            times.len()
        )?;
    }
    Ok(table)
}
