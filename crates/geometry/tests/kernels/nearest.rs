//! Nearest neighbours against sorting all distances.

use kelir_geometry::join::{Band, Condition};
use kelir_geometry::{Body, Geometry, Metric, PairTester, Xy, point_distances};
use rand::Rng;

use crate::joins::{joined, on_globe, side};
use crate::shapes::Shapes;

#[test]
fn nearest_neighbours_are_the_k_least_distances() {
    let mut shapes = Shapes::seeded(14);
    for (metric, unit, only_points) in
        [(Metric::Planar, 1.0, false), (Metric::Planar, 1.0, true), (Metric::Sphere, 1e5, false)]
    {
        let [a, mut b] = [80, 600].map(|rows| {
            if metric == Metric::Planar { shapes.column(rows) } else { on_globe(&mut shapes, rows) }
        });
        // Points have an index of their own. On a lattice many are equally near, or at the very limit.
        for (i, row) in b.iter_mut().enumerate().filter(|(i, _)| only_points && i % 50 > 0) {
            *row = Some(Geometry::point((i * 7 % 23) as f64 / 2.0, (i * 11 % 19) as f64 / 2.0));
        }
        b.retain(|row| !only_points || row.as_ref().is_none_or(|one| matches!(one.body, Body::Point(_))));
        for (k, limit, groups) in
            [(1, f64::INFINITY, 1), (7, f64::INFINITY, 3), (50, unit, 1), (1000, f64::INFINITY, 2)]
        {
            let grouped = |column: &[Option<Geometry>]| {
                let mut side = side(column);
                side.bands =
                    Some((0..column.len()).map(|row| Band::new((row % groups) as u32, 0, 0)).collect());
                side
            };
            let probe = grouped(&a);
            let indexed = grouped(&b);
            let mut tester = PairTester::default();
            let found = joined(&probe, grouped(&b), Condition::Nearest { metric, k, limit });
            for i in (0..a.len()).filter(|&i| a[i].is_some()) {
                let mut sorted_distances = |rows: Vec<usize>| {
                    let mut all: Vec<f64> = rows
                        .into_iter()
                        .filter_map(|j| {
                            tester.distance(metric, (&probe.layer, i), (&indexed.layer, j)).unwrap()
                        })
                        .collect();
                    all.sort_by(f64::total_cmp);
                    all
                };
                let all = sorted_distances(
                    (0..b.len()).filter(|&j| b[j].is_some() && j % groups == i % groups).collect(),
                );
                let expected: Vec<_> =
                    all.into_iter().filter(|distance| *distance <= limit).take(k).collect();
                assert_eq!(
                    sorted_distances(found.iter().filter(|pair| pair.0 == i).map(|pair| pair.1).collect()),
                    expected,
                    "{metric:?} k={k} row {i}"
                );
            }
            assert!(found.iter().all(|&(i, j)| {
                [&a[i], &b[j]].iter().all(|it| it.as_ref().is_some_and(|it| !it.body.is_empty()))
            }));
        }
    }
}

/// With leaves that are full, half full or nearly empty, many ties, and squares that overflow.
#[test]
fn the_nearest_points_for_each_size_of_list() {
    let mut shapes = Shapes::seeded(20);
    for (rows, steps, unit) in
        [(3, 9, 1.0), (9, 9, 1.0), (33, 4, 1.0), (512, 9, 0.1), (1025, 1 << 20, 1e-3), (200, 9, 1e154)]
    {
        let [a, b] = [60, rows].map(|rows| {
            let mut ordinate = || f64::from(shapes.0.random_range(0..steps)) * unit;
            Vec::from_iter((0..rows).map(|_| Xy::new(ordinate(), ordinate())))
        });
        let points =
            |all: &[Xy]| side(&Vec::from_iter(all.iter().map(|at| Some(Geometry::point(at.x, at.y)))));
        for k in [1, 2, 3, 4, 5, 6, 20, 32] {
            for limit in [f64::INFINITY, 5.0 * unit, 0.0] {
                let found =
                    joined(&points(&a), points(&b), Condition::Nearest { metric: Metric::Planar, k, limit });
                assert!(found.windows(2).all(|pairs| pairs[0] != pairs[1]));
                for (i, from) in a.iter().enumerate() {
                    let sorted = |rows: Vec<usize>| {
                        let mut all: Vec<_> = rows.into_iter().map(|j| from.distance(b[j])).collect();
                        all.sort_by(f64::total_cmp);
                        all
                    };
                    let all = sorted((0..rows).collect()).into_iter();
                    assert_eq!(
                        sorted(found.iter().filter(|pair| pair.0 == i).map(|pair| pair.1).collect()),
                        Vec::from_iter(all.filter(|distance| *distance <= limit).take(k)),
                        "{rows} rows, k={k}, within {limit}"
                    );
                }
            }
        }
    }
}

#[test]
fn distances_of_points_are_given_row_by_row_or_not_at_all() {
    for rows in [0, 1, 15, 16, 17, 50] {
        let along = |x: f64, y: f64| -> Vec<_> {
            (0..rows).map(f64::from).map(|i| Some(Geometry::point(x * i, y * i).to_wkb())).collect()
        };
        let a = along(3.0, 0.0);
        let b = along(0.0, 4.0);
        assert_eq!(point_distances(&a, &b), Some((0..rows).map(|i| f64::from(5 * i)).collect()));
        let others =
            [Body::Point(None), Body::Line(Vec::new())].map(|body| Some(Geometry::flat(body).to_wkb()));
        for (row, other) in (0..b.len()).zip(others.into_iter().chain([None]).cycle()) {
            let mut b = b.clone();
            b[row] = other;
            assert_eq!(point_distances(&a, &b), None, "row {row} of {rows}");
        }
    }
}
