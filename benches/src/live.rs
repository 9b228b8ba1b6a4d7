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
const SECONDS: Duration = Duration::from_secs(5);
const WINDOW: f64 = 0.5;
const BETWEEN_QUERIES: Duration = Duration::from_micros(500);

fn somewhere(random: &mut StdRng) -> [f64; 2] {
    [random.random_range(-50.0..50.0), random.random_range(-25.0..25.0)]
}

/// The time of each query in milliseconds, in order, and the mean number of features that one finds.
fn ask(layer: &LiveLayer, is_done: &AtomicBool) -> (Vec<f64>, usize) {
    let (mut random, mut times, mut found) = (StdRng::seed_from_u64(2), Vec::new(), 0);
    while !is_done.load(Relaxed) {
        let ([x, y], start) = (somewhere(&mut random), Instant::now());
        found += layer.within(&Bounds::new(x, y, x + WINDOW, y + WINDOW)).len();
        times.push(start.elapsed().as_secs_f64() * 1e3);
        std::thread::sleep(BETWEEN_QUERIES);
    }
    times.sort_by(f64::total_cmp);
    let mean = found / times.len().max(1);
    (times, mean)
}

pub fn updates() -> Result<String> {
    let mut table = String::from(
        "| Index | Updates a second | Queries | Features in a window | Median, ms | 99th percentile, ms |\n|---|--:|--:|--:|--:|--:|\n",
    );
    for (name, index) in [("grid", SpatialIndex::Grid(0.25)), ("R*-tree", SpatialIndex::Tree)] {
        let (layer, mut random) =
            (LiveLayer::new(LayerOptions::default().with_index(index))?, StdRng::seed_from_u64(1));
        let (mut places, speed) =
            (Vec::from_iter((0..FEATURES).map(|_| somewhere(&mut random))), Arc::<str>::from("speed"));
        let mut moved = |i: usize, step: f64| {
            places[i] = [places[i][0] + step, places[i][1] - step];
            Message::Upsert(
                Feature::new(i.to_string()).at(places[i][0], places[i][1]).with(speed.clone(), step),
            )
        };
        layer.apply((0..FEATURES).map(|i| moved(i, 0.0)))?;
        let (is_done, start, mut updates) = (AtomicBool::new(false), Instant::now(), 0);
        let (updated, asked) = std::thread::scope(|scope| {
            let (asking, mut updated) = (scope.spawn(|| ask(&layer, &is_done)), Ok(()));
            while start.elapsed() < SECONDS && updated.is_ok() {
                updated = layer.apply(
                    (0..1000)
                        .map(|_| moved(random.random_range(0..FEATURES), random.random_range(-0.02..0.02))),
                );
                updates += 1000;
            }
            is_done.store(true, Relaxed);
            (updated, asking.join())
        });
        let (rate, (times, found)) =
            (f64::from(updates) / start.elapsed().as_secs_f64(), asked.map_err(|_| "a query panicked")?);
        updated?;
        let (median, slow) = (times[times.len() / 2], times[times.len() * 99 / 100]);
        writeln!(table, "| {name} | {rate:.0} | {} | {found} | {median:.3} | {slow:.3} |", times.len())?;
    }
    Ok(table)
}
