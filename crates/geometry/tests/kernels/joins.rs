//! The indexes against a loop over all pairs.

use kelir_geometry::join::{Band, Condition, Matcher, Reach, Side};
use kelir_geometry::{Body, Bounds, Geometry, Kind, Metric, PairTester, Predicate, Xy};
use rand::Rng;

use crate::shapes::{Shapes, layer};

pub fn joined(probe: &Side, indexed: Side, condition: Condition) -> Vec<(usize, usize)> {
    all_pairs(&Matcher::new(indexed, condition, 0.0).unwrap(), probe)
}

pub fn all_pairs(matcher: &Matcher, probe: &Side) -> Vec<(usize, usize)> {
    let mut rows = 0..probe.layer.len();
    let mut all = Vec::new();
    while !rows.is_empty() {
        let pairs = matcher.next_pairs(probe, &mut rows).unwrap();
        all.extend(pairs.probes.iter().zip(&pairs.matches).map(|(&i, &j)| (i as usize, j as usize)));
    }
    all.sort_unstable();
    all
}

pub fn all_pairs_where(
    a: &Side,
    b: &Side,
    mut holds: impl FnMut(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let pairs = (0..a.layer.len()).flat_map(|i| (0..b.layer.len()).map(move |j| (i, j)));
    let pairs: Vec<_> =
        pairs.filter(|&(i, j)| !a.layer.is_null(i) && !b.layer.is_null(j) && holds(i, j)).collect();
    assert!(!pairs.is_empty(), "the case is too sparse to show anything");
    pairs
}

pub fn side(column: &[Option<Geometry>]) -> Side {
    Side::concat(column.chunks(97).map(|part| Side::new(layer(part))).collect())
}

/// Points and short lines around the poles, the antimeridian and anywhere.
pub fn on_globe(shapes: &mut Shapes, rows: usize) -> Vec<Option<Geometry>> {
    let areas = [
        Bounds::new(-180., 87., 180., 90.),
        Bounds::new(177., -3., 183., 3.),
        Bounds::new(-180., -90., 180., 90.),
    ];
    let one = |i: usize| {
        let mut vertex = || {
            let Xy { x, y } = shapes.point_in(&areas[i % 3]);
            Xy::new(if x > 180.0 { x - 360.0 } else { x }, y).into()
        };
        let [a, b, c] = [vertex(), vertex(), vertex()];
        Some(Geometry::flat(match i % 13 {
            0 => Body::Line(vec![a, b]),
            1 if i % 3 < 2 => Body::Polygon(vec![vec![a, b, c, a]]),
            _ => Body::Point(Some(a)),
        }))
    };
    (0..rows).map(one).collect()
}

#[test]
fn each_predicate_gives_each_pair_once() {
    let mut shapes = Shapes::seeded(10);
    let a = shapes.column(200);
    let b = shapes.column(300);
    let probe = side(&a);
    let indexed = side(&b);
    let mut tester = PairTester::default();
    for &predicate in Predicate::ALL {
        let expected = all_pairs_where(&probe, &indexed, |i, j| {
            tester.holds(predicate, (&probe.layer, i), (&indexed.layer, j)).unwrap()
        });
        assert_eq!(joined(&probe, side(&b), Condition::Holds(predicate)), expected, "{predicate:?}");
    }
}

#[test]
fn collections_whose_members_lie_far_apart_are_found_once() {
    let mut shapes = Shapes::seeded(19);
    let mut scattered = |rows: usize, members: usize| -> Vec<_> {
        let mut member = |place: usize| {
            let at = shapes.point_in(&Bounds::new(0., 0., 60., 8.));
            let star = shapes.star(Xy::new(at.x, at.y + 20.0 * place as f64), 3.0, 9);
            if members == 1 { Body::Point(Some(at.into())) } else { star.body }
        };
        let kind = if members == 1 { Kind::MultiPoint } else { Kind::MultiPolygon };
        (0..rows)
            .map(|_| Some(Geometry::flat(Body::Multi(kind, (0..members).map(&mut member).collect()))))
            .collect()
    };
    let a = [scattered(30, 3), scattered(60, 1)].concat();
    let b = scattered(50, 4);
    let probe = side(&[a, b[..2].to_vec()].concat());
    let indexed = side(&b);
    let mut tester = PairTester::default();
    for predicate in [Predicate::Intersects, Predicate::Within, Predicate::Disjoint, Predicate::Equals] {
        let expected = all_pairs_where(&probe, &indexed, |i, j| {
            tester.holds(predicate, (&probe.layer, i), (&indexed.layer, j)).unwrap()
        });
        assert_eq!(joined(&probe, side(&b), Condition::Holds(predicate)), expected, "{predicate:?}");
    }
    let expected = all_pairs_where(&probe, &indexed, |i, j| {
        tester.within(Metric::Planar, (&probe.layer, i), (&indexed.layer, j), 2.0).unwrap()
    });
    let mut reaching = side(&b);
    reaching.reach = Reach::Constant(2.0);
    assert_eq!(joined(&probe, reaching, Condition::Near { metric: Metric::Planar, strict: false }), expected);
}

#[test]
fn boxes_that_are_even_crowded_huge_or_closer_than_an_f32() {
    let mut shapes = Shapes::seeded(11);
    let spreads: [fn(f64) -> f64; 4] =
        [|at| at, |at| at.powi(40), |at| 1e7 + at * 1e-3, |at| (at - 0.5) * 1e300];
    for (spread, rows) in spreads.into_iter().zip([70_000, 3000, 3000, 3000]) {
        let mut boxes = |rows: usize| -> Vec<Bounds> {
            let one = |i: usize| {
                let at = shapes.point_in(&Bounds::new(0., 0., 1., 1.));
                let size = if i.is_multiple_of(500) { 0.5 } else { 0.01 };
                Bounds::new(spread(at.x), spread(at.y), spread(at.x + size), spread(at.y + size))
            };
            (0..rows).map(one).collect()
        };
        let a = boxes(150);
        let b = boxes(rows);
        let [probe, indexed, again] =
            [&a, &b, &b].map(|all| side(&all.iter().map(Geometry::rectangle).map(Some).collect::<Vec<_>>()));
        assert_eq!(
            joined(&probe, again, Condition::Holds(Predicate::Intersects)),
            all_pairs_where(&probe, &indexed, |i, j| a[i].intersects(&b[j]))
        );
    }
}

#[test]
fn distances_in_each_metric_from_either_side() {
    let mut shapes = Shapes::seeded(12);
    for (metric, unit) in [(Metric::Planar, 1.0), (Metric::Sphere, 6e4), (Metric::Spheroid, 6e4)] {
        let [a, b] = [120, 200].map(|rows| {
            if metric == Metric::Planar { shapes.column(rows) } else { on_globe(&mut shapes, rows) }
        });
        for (per_row, strict) in
            [([false, false], false), ([true, false], true), ([false, true], false), ([true, true], true)]
        {
            let mut reaches = |rows: usize, varies| -> Vec<f64> {
                (0..rows)
                    .map(|_| {
                        if varies {
                            [f64::NAN, -1.0, 0.0, 1.0, 2.0, 4.0][shapes.0.random_range(0..6)] * unit
                        } else {
                            unit
                        }
                    })
                    .collect()
            };
            let own = reaches(a.len(), per_row[0]);
            let others = reaches(b.len(), per_row[1]);
            let mut probe = side(&a);
            let mut indexed = side(&b);
            let mut tester = PairTester::default();
            probe.reach = if per_row[0] { Reach::PerRow(own.clone()) } else { Reach::Constant(unit) };
            indexed.reach = if per_row[1] { Reach::PerRow(others.clone()) } else { Reach::Constant(unit) };
            let expected = all_pairs_where(&probe, &indexed, |i, j| {
                let distance = tester.distance(metric, (&probe.layer, i), (&indexed.layer, j)).unwrap();
                distance.is_some_and(|distance| {
                    if strict { distance < own[i] + others[j] } else { distance <= own[i] + others[j] }
                })
            });
            assert_eq!(
                joined(&probe, indexed, Condition::Near { metric, strict }),
                expected,
                "{metric:?} {per_row:?}"
            );
        }
    }
}

#[test]
fn bands_of_any_width_prune_exactly() {
    let mut shapes = Shapes::seeded(13);
    let a = shapes.column(150);
    let b = shapes.column(3000);
    let usual = [(1, 5), (1, 2000), (3, 100), (400, 5000)].map(|(keys, longest)| (keys, longest, false));
    for (keys, longest, has_extremes) in usual.into_iter().chain([(1, 700, true), (2, 5, true)]) {
        let mut bands = |rows: usize| -> Vec<Band> {
            let one = |i: usize| {
                let key = shapes.0.random_range(0..keys);
                let low = shapes.0.random_range(-1000..1000);
                let high = low + shapes.0.random_range(-2..longest);
                let extremes =
                    [(i64::MIN, high), (low, i64::MAX), (i64::MIN, i64::MIN), (i64::MAX, i64::MAX)];
                let (low, high) = match extremes.get(i % 40) {
                    Some(&extreme) if has_extremes => extreme,
                    _ => (low, high),
                };
                Band::new(0, low, high).with_key((!i.is_multiple_of(31)).then_some(key))
            };
            (0..rows).map(one).collect()
        };
        let own = bands(a.len());
        let others = bands(b.len());
        for predicate in [Predicate::Intersects, Predicate::Disjoint] {
            let mut probe = side(&a);
            let mut indexed = side(&b);
            let mut tester = PairTester::default();
            probe.bands = Some(own.clone());
            indexed.bands = Some(others.clone());
            let expected = all_pairs_where(&probe, &indexed, |i, j| {
                own[i].overlaps(&others[j])
                    && tester.holds(predicate, (&probe.layer, i), (&indexed.layer, j)).unwrap()
            });
            assert_eq!(
                joined(&probe, indexed, Condition::Holds(predicate)),
                expected,
                "{keys} keys, up to {longest}"
            );
        }
    }
}

#[test]
fn many_probes_with_bands_find_the_same_pairs_however_dense() {
    let mut shapes = Shapes::seeded(15);
    let square = Bounds::new(0.0, 0.0, 1.0, 1.0);
    for (rows, longest) in [([9000, 400], 100), ([700, 700], 100_000)] {
        let [own, others] = rows.map(|rows| {
            let one = |i: usize| {
                let low = shapes.0.random_range(-1000..1000);
                let band = Band::new(0, low, low + shapes.0.random_range(0..longest));
                (shapes.point_in(&square), band.with_key((i % 31 != 1).then_some(0)))
            };
            (0..rows).map(one).collect::<Vec<_>>()
        });
        let [mut probe, indexed] = [&own, &others].map(|rows| {
            let mut points =
                side(&Vec::from_iter(rows.iter().map(|(at, _)| Some(Geometry::point(at.x, at.y)))));
            points.bands = Some(rows.iter().map(|(_, band)| *band).collect());
            points
        });
        probe.reach = Reach::Constant(0.5);
        let expected = all_pairs_where(&probe, &indexed, |i, j| {
            own[i].1.overlaps(&others[j].1) && own[i].0.distance(others[j].0) <= 0.5
        });
        let found = joined(&probe, indexed, Condition::Near { metric: Metric::Planar, strict: false });
        assert!(found == expected, "{rows:?} rows");
    }
}

/// On a lattice of places and times, so that many pairs lie at the very limit of either.
#[test]
fn points_near_in_space_and_time_are_found_once() {
    let mut shapes = Shapes::seeded(16);
    let near = Condition::Near { metric: Metric::Planar, strict: false };
    // The indexed rows, the side of their square, their keys, their last time, and each side's longest band.
    let cases = [
        (70_000, 400, 1, 1000, [100, 1]),
        (3000, 40, 1, 1 << 50, [1 << 48, 1 << 44]),
        (3000, 1, 1, 300, [3, 3]),
        (3000, 20, 5, 1, [1, 1]),
        (3000, 10, 300, 50, [40, 9]),
        (3000, 12, 1, 1000, [2000, 1]),
        (9, 3, 2, 2, [2, 2]),
    ];
    for (case, (rows, length, keys, last, longest)) in cases.into_iter().enumerate() {
        for has_oddities in [false, true].into_iter().take(if case == 0 { 1 } else { 2 }) {
            let mut table = |rows: usize, longest: i64, are_points: bool| -> (Vec<_>, Vec<_>) {
                let one = |i: usize| {
                    let [x, y] = [0; 2].map(|_| f64::from(shapes.0.random_range(0..length)) / 2.0);
                    let key = shapes.0.random_range(0..keys);
                    let low = shapes.0.random_range(0..last);
                    let high = low + shapes.0.random_range(0..longest);
                    let odd = [(i64::MIN, high), (low, i64::MAX), (i64::MAX, i64::MAX), (high, low - 1)];
                    let (low, high) = match odd.get(i % 97) {
                        Some(&oddity) if has_oddities => oddity,
                        _ => (low, high),
                    };
                    let geometry = match i % 23 {
                        5 => None,
                        6 if !are_points => Some(shapes.star(Xy::new(x, y), 5.0, 7)),
                        7 if has_oddities => Some(Geometry::point(x - 1e9, y)),
                        _ => Some(Geometry::point(x, y)),
                    };
                    (geometry, Band::new(0, low, high).with_key((i % 31 != 8).then_some(key)))
                };
                (0..rows).map(one).unzip()
            };
            let (a, own) = table(400, longest[0], false);
            let (b, others) = table(rows, longest[1], true);
            let mut probe = side(&a);
            let mut indexed = side(&b);
            let mut tester = PairTester::default();
            let expected = all_pairs_where(&probe, &indexed, |i, j| {
                own[i].overlaps(&others[j])
                    && tester.within(Metric::Planar, (&probe.layer, i), (&indexed.layer, j), 2.5).unwrap()
            });
            probe.bands = Some(own);
            indexed.bands = Some(others);
            indexed.reach = Reach::Constant(2.5);
            assert!(joined(&probe, indexed, near) == expected, "case {case}, oddities: {has_oddities}");
        }
    }
}

#[test]
fn invalid_and_non_finite_geometry_ends_without_a_panic() {
    let mut shapes = Shapes::seeded(15);
    let odd = [0.0, -0.0, 1.0, 2.0, 3.0, 1e308, -1e308, 5e-324, f64::INFINITY, f64::NAN];
    let one = |i: usize| {
        let mut ring: Vec<_> = (0..[3, 6, 40][i % 3])
            .map(|_| [0; 2].map(|_| odd[shapes.0.random_range(0..if i.is_multiple_of(2) { 5 } else { 10 })]))
            .collect();
        ring.insert(0, [1.0, 1.0]);
        ring.push([1.0, 1.0]);
        let ring: Vec<_> = ring.into_iter().map(|[x, y]| Xy::new(x, y).into()).collect();
        Some(Geometry::flat(match i % 5 {
            0 => Body::Line(ring),
            1 => Body::Point(Some(ring[1])),
            _ => Body::Polygon(vec![ring]),
        }))
    };
    let column: Vec<_> = (0..90).map(one).collect();
    let [meeting, apart] = [Predicate::Intersects, Predicate::Disjoint]
        .map(|predicate| joined(&side(&column), side(&column), Condition::Holds(predicate)));
    assert_eq!(meeting.len() + apart.len(), 90 * 90);
    for &predicate in Predicate::ALL {
        joined(&side(&column), side(&column), Condition::Holds(predicate));
    }
    joined(
        &side(&column),
        side(&column),
        Condition::Nearest { metric: Metric::Planar, k: 3, limit: f64::INFINITY },
    );
}
