//! The indexes against a loop over all pairs.

use kelir_geometry::join::{Band, Condition, Matcher, Reach, Side};
use kelir_geometry::{Body, Bounds, Geometry, Kind, Metric, PairTester, Predicate, Xy};
use rand::Rng;

use crate::shapes::{Shapes, layer};

fn joined(probe: &Side, indexed: Side, condition: Condition) -> Vec<(usize, usize)> {
    let matcher = Matcher::new(indexed, condition, 0.0).unwrap();
    let (mut rows, mut all) = (0..probe.layer.len(), Vec::new());
    while !rows.is_empty() {
        let pairs = matcher.next_pairs(probe, &mut rows).unwrap();
        all.extend(pairs.probes.iter().zip(&pairs.matches).map(|(&i, &j)| (i as usize, j as usize)));
    }
    all.sort_unstable();
    all
}

fn all_pairs_where(a: &Side, b: &Side, mut holds: impl FnMut(usize, usize) -> bool) -> Vec<(usize, usize)> {
    let pairs = (0..a.layer.len()).flat_map(|i| (0..b.layer.len()).map(move |j| (i, j)));
    let pairs: Vec<_> =
        pairs.filter(|&(i, j)| !a.layer.is_null(i) && !b.layer.is_null(j) && holds(i, j)).collect();
    assert!(!pairs.is_empty(), "the case is too sparse to show anything");
    pairs
}

fn side(column: &[Option<Geometry>]) -> Side {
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
    let (a, b) = (shapes.column(200), shapes.column(300));
    let (probe, indexed, mut tester) = (side(&a), side(&b), PairTester::default());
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
    let (a, b) = ([scattered(30, 3), scattered(60, 1)].concat(), scattered(50, 4));
    let (probe, indexed, mut tester) =
        (side(&[a, b[..2].to_vec()].concat()), side(&b), PairTester::default());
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
                let (at, size) = (
                    shapes.point_in(&Bounds::new(0., 0., 1., 1.)),
                    if i.is_multiple_of(500) { 0.5 } else { 0.01 },
                );
                Bounds::new(spread(at.x), spread(at.y), spread(at.x + size), spread(at.y + size))
            };
            (0..rows).map(one).collect()
        };
        let (a, b) = (boxes(150), boxes(rows));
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
            let (own, others) = (reaches(a.len(), per_row[0]), reaches(b.len(), per_row[1]));
            let (mut probe, mut indexed, mut tester) = (side(&a), side(&b), PairTester::default());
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
    let (a, b) = (shapes.column(150), shapes.column(3000));
    let usual = [(1, 5), (1, 2000), (3, 100), (400, 5000)].map(|(keys, longest)| (keys, longest, false));
    for (keys, longest, has_extremes) in usual.into_iter().chain([(1, 700, true), (2, 5, true)]) {
        let mut bands = |rows: usize| -> Vec<Band> {
            let one = |i: usize| {
                let (key, low) = (shapes.0.random_range(0..keys), shapes.0.random_range(-1000..1000));
                let high = low + shapes.0.random_range(-2..longest);
                let extremes =
                    [(i64::MIN, high), (low, i64::MAX), (i64::MIN, i64::MIN), (i64::MAX, i64::MAX)];
                let (low, high) = *extremes.get(i % 40).filter(|_| has_extremes).unwrap_or(&(low, high));
                Band::new(0, low, high).with_key((!i.is_multiple_of(31)).then_some(key))
            };
            (0..rows).map(one).collect()
        };
        let (own, others) = (bands(a.len()), bands(b.len()));
        for predicate in [Predicate::Intersects, Predicate::Disjoint] {
            let (mut probe, mut indexed, mut tester) = (side(&a), side(&b), PairTester::default());
            (probe.bands, indexed.bands) = (Some(own.clone()), Some(others.clone()));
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
    let (mut shapes, near) = (Shapes::seeded(16), Condition::Near { metric: Metric::Planar, strict: false });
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
                    let (key, low) = (shapes.0.random_range(0..keys), shapes.0.random_range(0..last));
                    let high = low + shapes.0.random_range(0..longest);
                    let odd = [(i64::MIN, high), (low, i64::MAX), (i64::MAX, i64::MAX), (high, low - 1)];
                    let (low, high) = *odd.get(i % 97).filter(|_| has_oddities).unwrap_or(&(low, high));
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
            let ((a, own), (b, others)) = (table(400, longest[0], false), table(rows, longest[1], true));
            let (mut probe, mut indexed, mut tester) = (side(&a), side(&b), PairTester::default());
            let expected = all_pairs_where(&probe, &indexed, |i, j| {
                own[i].overlaps(&others[j])
                    && tester.within(Metric::Planar, (&probe.layer, i), (&indexed.layer, j), 2.5).unwrap()
            });
            (probe.bands, indexed.bands, indexed.reach) = (Some(own), Some(others), Reach::Constant(2.5));
            assert!(joined(&probe, indexed, near) == expected, "case {case}, oddities: {has_oddities}");
        }
    }
}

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
            let (probe, indexed, mut tester) = (grouped(&a), grouped(&b), PairTester::default());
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

/// Enough points for each polygon to build its cells, many of them on its edges and vertices.
#[test]
fn many_points_in_areas_as_one_at_a_time() {
    let mut shapes = Shapes::seeded(15);
    let areas: Vec<_> =
        shapes.column(120).into_iter().chain([Some(shapes.star(Xy::new(5.0, 5.0), 4.0, 900))]).collect();
    let points: Vec<_> =
        (0..6400).map(|i| Some(Geometry::point(f64::from(i % 80) / 8.0, f64::from(i / 80) / 8.0))).collect();
    let (probe, mut tester) = (side(&points), PairTester::default());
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
            (x, y) = (x + shapes.0.random_range(-sideways..=sideways), y + shapes.0.random_range(-2..=2));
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
    let (mut probe, mut tester) = (side(&points), PairTester::default());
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
