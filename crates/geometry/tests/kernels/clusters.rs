//! DBSCAN against its definition.

use kelir_geometry::join::{Band, Side};
use kelir_geometry::{Bounds, Dbscan, Geometry, GeometryError, Metric, PairTester};

use crate::joins::on_globe;
use crate::shapes::{Shapes, layer};

fn check(column: &[Option<Geometry>], (eps, min_points, metric): (f64, usize, Metric), groups: usize) {
    let mut side = Side::new(layer(column));
    side.bands =
        (groups > 1).then(|| (0..column.len()).map(|row| Band::new((row % groups) as u32, 0, 0)).collect());
    let labels = Dbscan::new(eps, min_points, metric).unwrap().run(side, &|| false).unwrap();

    let all = layer(column);
    let mut tester = PairTester::default();
    let mut near = |i: usize, j: usize| {
        column[i].is_some()
            && column[j].is_some()
            && i % groups == j % groups
            && (i == j || tester.within(metric, (&all, i), (&all, j), eps).unwrap())
    };
    let neighbours: Vec<Vec<usize>> =
        (0..column.len()).map(|i| (0..column.len()).filter(|&j| near(i, j)).collect()).collect();
    let is_core = |i: usize| neighbours[i].len() >= min_points;
    let mut reached = vec![false; column.len()];
    let mut used = std::collections::HashSet::new();
    for start in (0..column.len()).filter(|&i| is_core(i)) {
        let mut open = vec![start];
        assert!(
            reached[start] || used.insert((start % groups, labels[start].unwrap())),
            "two clusters share the label of row {start}"
        );
        while let Some(i) = open.pop() {
            assert_eq!(labels[i], labels[start], "rows {start} and {i} are linked");
            if !std::mem::replace(&mut reached[i], true) {
                open.extend(neighbours[i].iter().filter(|&&j| is_core(j)));
            }
        }
    }
    for i in (0..column.len()).filter(|&i| !is_core(i)) {
        let allowed: Vec<_> = neighbours[i].iter().filter(|&&j| is_core(j)).map(|&j| labels[j]).collect();
        assert!(
            if allowed.is_empty() { labels[i].is_none() } else { allowed.contains(&labels[i]) },
            "row {i} has {:?} of {allowed:?}",
            labels[i]
        );
    }
    assert!(used.len() > 1, "the case has too few clusters to show anything");
}

#[test]
fn points_at_exactly_eps_with_duplicates_and_nulls() {
    let mut shapes = Shapes::seeded(20);
    let point = |i: usize| {
        let p = shapes.point_in(&Bounds::new(0., 0., 110., 110.));
        if i.is_multiple_of(50) { None } else { Some(Geometry::point(p.x.round(), p.y.round())) }
    };
    let column: Vec<_> = (0..2600).map(point).collect();
    for (eps, min_points, groups) in [(2.0, 4, 1), (5.0, 21, 1), (3.0, 3, 3), (0.0, 2, 1), (1.0, 1, 1)] {
        check(&column, (eps, min_points, Metric::Planar), groups);
    }
}

#[test]
fn other_geometries_and_metres() {
    let mut shapes = Shapes::seeded(21);
    check(&shapes.column(150), (0.0, 3, Metric::Planar), 9);
    check(&on_globe(&mut shapes, 400), (5e4, 4, Metric::Spheroid), 2);
}

#[test]
fn it_can_be_cancelled_by_cells_and_by_pairs() {
    for shape in [Geometry::point(0.0, 0.0), Geometry::rectangle(&Bounds::new(0.0, 0.0, 1.0, 1.0))] {
        let dbscan = Dbscan::new(1.0, 1, Metric::Planar).unwrap();
        let side = Side::new(layer(&[Some(shape)]));
        assert_eq!(dbscan.run(side, &|| true), Err(GeometryError::Cancelled));
    }
}
