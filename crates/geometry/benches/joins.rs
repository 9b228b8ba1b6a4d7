//! The join kernels, without files or plans.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use kelir_geometry::join::{Condition, Matcher, Side};
use kelir_geometry::{Bounds, Geometry, Metric, Predicate};

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/kernels/shapes.rs"]
mod shapes;

const PROBES: usize = 100_000;

fn joins(criterion: &mut Criterion) {
    let mut shapes = shapes::Shapes::seeded(1);
    let square = Bounds::new(0.0, 0.0, 1.0, 1.0);
    let mut column = |rows: usize, make: fn(&mut shapes::Shapes, kelir_geometry::Xy) -> Geometry| -> Vec<_> {
        (0..rows).map(|_| Some(shapes.point_in(&square)).map(|at| make(&mut shapes, at))).collect()
    };
    let points = column(PROBES, |_, at| Geometry::point(at.x, at.y));
    let boxes = column(PROBES, |_, at| Geometry::rectangle(&Bounds::at(at).expanded(0.001, 0.001)));
    let islands = column(PROBES, |shapes, at| shapes.star(at, 0.001, 8));
    let regions = column(100, |shapes, at| shapes.star(at, 0.07, 1000));
    let cases = [
        ("boxes meet boxes", &boxes, &boxes, Condition::Holds(Predicate::Intersects)),
        ("points in regions", &points, &regions, Condition::Holds(Predicate::Within)),
        ("islands in regions", &islands, &regions, Condition::Holds(Predicate::Within)),
        (
            "five nearest points",
            &points,
            &points,
            Condition::Nearest { metric: Metric::Planar, k: 5, limit: f64::INFINITY },
        ),
    ];
    let mut group = criterion.benchmark_group("probe");
    group.throughput(Throughput::Elements(PROBES as u64)).sample_size(10);
    for (name, probes, indexed, condition) in cases {
        let probes = Side::new(shapes::layer(probes));
        let matcher =
            Matcher::new(Side::new(shapes::layer(indexed)), condition, 0.0).expect("valid geometry");
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let mut rows = 0..PROBES;
                while !rows.is_empty() {
                    std::hint::black_box(matcher.next_pairs(&probes, &mut rows).expect("valid geometry"));
                }
            })
        });
    }
}

criterion_group!(benches, joins);
criterion_main!(benches);
