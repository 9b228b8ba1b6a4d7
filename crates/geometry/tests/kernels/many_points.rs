//! The ways of probing that only many points take, against one point at a time.

use kelir_geometry::join::{Condition, Matcher, Reach};
use kelir_geometry::{Body, Bounds, Geometry, Kind, Metric, PairTester, Predicate, Xy};
use rand::Rng;

use crate::joins::{all_pairs, all_pairs_where, joined, side};
use crate::shapes::{Shapes, layer};

/// Enough points for each polygon to build its cells, many of them on its edges and vertices.
#[test]
fn many_points_in_areas_as_one_at_a_time() {
    let mut shapes = Shapes::seeded(15);
    let areas: Vec<_> =
        shapes.column(120).into_iter().chain([Some(shapes.star(Xy::new(5.0, 5.0), 4.0, 900))]).collect();
    let points: Vec<_> =
        (0..6400).map(|i| Some(Geometry::point(f64::from(i % 80) / 8.0, f64::from(i / 80) / 8.0))).collect();
    let probe = side(&points);
    let mut tester = PairTester::default();
    for predicate in [Predicate::Within, Predicate::Intersects, Predicate::Touches] {
        // A new layer for each point never prepares anything.
        let mut holds =
            |i, j: usize| tester.holds(predicate, (&probe.layer, i), (&layer(&areas[j..=j]), 0)).unwrap();
        let expected = all_pairs_where(&probe, &side(&areas), |i, j| i % 7 == 0 && holds(i, j));
        let mut found = joined(&probe, side(&areas), Condition::Holds(predicate));
        found.retain(|(i, _)| i % 7 == 0);
        assert_eq!(found, expected, "{predicate:?}");
    }
}

/// Lines of one to many blocks of edges, and points that lie on them or at the very limit.
#[test]
fn many_points_near_lines_as_one_at_a_time() {
    let mut shapes = Shapes::seeded(17);
    let mut walk = |vertices: usize, sideways: i32| {
        let [mut x, mut y] = [0; 2].map(|_| shapes.0.random_range(0..20));
        let step = |_| {
            x += shapes.0.random_range(-sideways..=sideways);
            y += shapes.0.random_range(-2..=2);
            Xy::new(f64::from(x) / 2.0, f64::from(y) / 2.0).into()
        };
        Body::Line((0..vertices).map(step).collect())
    };
    let mut lines = Vec::from([2, 6, 16, 17, 18, 33, 96, 500, 600].map(|vertices| walk(vertices, 3)));
    let members = vec![walk(15, 2), walk(2, 1), walk(20, 2)];
    lines.extend([walk(40, 0), Body::Multi(Kind::MultiLineString, members)]);
    let lines: Vec<_> = lines.into_iter().map(Geometry::flat).map(Some).chain(shapes.column(20)).collect();
    let points: Vec<_> =
        (0..1600).map(|i| Some(Geometry::point(f64::from(i % 40) / 4.0, f64::from(i / 40) / 4.0))).collect();
    let limits = [0.25, 0.0, 1e-300, 0.5, 1.25, f64::INFINITY, f64::NAN];
    let mut probe = side(&points);
    let mut tester = PairTester::default();
    probe.reach = Reach::PerRow(limits.into_iter().cycle().take(points.len()).collect());
    for strict in [false, true] {
        let plain = side(&lines);
        let expected = all_pairs_where(&probe, &plain, |i, j| {
            let distance = tester.distance(Metric::Planar, (&probe.layer, i), (&plain.layer, j)).unwrap();
            let limit = limits[i % limits.len()];
            distance.is_some_and(|distance| distance < limit || (!strict && distance == limit))
        });
        let found = joined(&probe, side(&lines), Condition::Near { metric: Metric::Planar, strict });
        assert!(found == expected, "strict: {strict}");
    }
}

/// Small shapes far apart, and points on them, at the very limit from them, or nowhere near.
#[test]
fn many_points_among_few_small_shapes_as_one_at_a_time() {
    let mut shapes = Shapes::seeded(18);
    for offset in [0.0, -1e12] {
        let mut place = || [0; 2].map(|_| offset + f64::from(shapes.0.random_range(0..4000)));
        let places: Vec<_> = (0..60).map(|_| place()).collect();
        let shape = |(i, &[x, y]): (usize, &[f64; 2])| match i % 5 {
            0 => Some(Geometry::point(x, y)),
            1 => {
                Some(Geometry::flat(Body::Line(vec![Xy::new(x, y).into(), Xy::new(x + 2.0, y + 2.0).into()])))
            }
            2 if i < 20 => (i < 10).then(|| Geometry::flat(Body::Point(None))),
            _ => Some(Geometry::rectangle(&Bounds::new(x, y, x + 2.0, y + 1.0))),
        };
        let small: Vec<_> = places.iter().enumerate().map(shape).collect();
        let steps = [-40.0, -3.0, -2.0, 0.0, 0.5, 1.0, 2.0, 4.0, 5.0];
        let around =
            |&[x, y]: &[f64; 2]| steps.into_iter().flat_map(move |dx| steps.map(|dy| [x + dx, y + dy]));
        let all = places.iter().flat_map(around).chain((0..500).map(|_| place()));
        let points: Vec<_> =
            all.enumerate().map(|(i, [x, y])| (i % 50 > 0).then(|| Geometry::point(x, y))).collect();
        let mut probe = side(&points);
        let plain = side(&small);
        let mut tester = PairTester::default();
        for &predicate in
            Predicate::ALL.iter().filter(|it| !matches!(it, Predicate::Crosses | Predicate::Overlaps))
        {
            let expected = all_pairs_where(&probe, &plain, |i, j| {
                tester.holds(predicate, (&probe.layer, i), (&plain.layer, j)).unwrap()
            });
            assert!(joined(&probe, side(&small), Condition::Holds(predicate)) == expected, "{predicate:?}");
        }

        // One index serves probes that reach less far than the first, and further.
        let near = Condition::Near { metric: Metric::Planar, strict: false };
        let matcher = Matcher::new(side(&small), near, 3.0).unwrap();
        for reach in [3.0, 2.0, 5.0, 60.0] {
            probe.reach = Reach::Constant(reach);
            let expected = all_pairs_where(&probe, &plain, |i, j| {
                tester.within(Metric::Planar, (&probe.layer, i), (&plain.layer, j), reach).unwrap()
            });
            assert!(all_pairs(&matcher, &probe) == expected, "within {reach}");
        }
    }
}

#[test]
fn many_points_on_a_few_crowded_places_are_paired_once_across_chunks() {
    let at = |rows: usize, places: usize| {
        side(&Vec::from_iter((0..rows).map(|i| Some(Geometry::point((i % places) as f64, (i % 2) as f64)))))
    };
    let probe = at(1500, 6);
    let indexed = at(300, 2);
    let expected = all_pairs_where(&probe, &indexed, |i, j| i % 6 == j % 2);
    assert!(joined(&probe, indexed, Condition::Holds(Predicate::Intersects)) == expected);
}
