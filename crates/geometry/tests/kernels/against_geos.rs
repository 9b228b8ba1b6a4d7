use geos::Geom;
use kelir_geometry::geo::{self, Relate};
use kelir_geometry::{Body, Bounds, Geometry, Kind, Metric, PairTester, Predicate, Shape, Xy};
use rand::Rng;

use crate::shapes::{Shapes, layer};

fn in_geos(geometry: &Geometry) -> geos::Geometry {
    geos::Geometry::new_from_wkb(&geometry.to_wkb()).unwrap()
}

fn expected(predicate: Predicate, a: &geos::Geometry, b: &geos::Geometry) -> bool {
    match predicate {
        Predicate::Intersects => a.intersects(b),
        Predicate::Disjoint => a.disjoint(b),
        Predicate::Contains => a.contains(b),
        Predicate::Within => a.within(b),
        Predicate::Covers => a.covers(b),
        Predicate::CoveredBy => a.covered_by(b),
        Predicate::Touches => a.touches(b),
        Predicate::Crosses => a.crosses(b),
        Predicate::Overlaps => a.overlaps(b),
        _ => a.equals(b),
    }
    .unwrap()
}

/// GEOS 3.14 errs where one ring touches another in the middle of a shared edge, and can miss the ends of
/// a line beside a closed one. So where it differs, `geo` must agree with the whole of our matrix.
fn is_misjudged_by_geos(a: &Geometry, b: &Geometry) -> bool {
    let ours = matrix(a, b);
    ours != in_geos(a).relate(&in_geos(b)).unwrap()
        && geo::Geometry::from(&a.body).relate(&geo::Geometry::from(&b.body)).matches(&ours).unwrap()
}

fn matrix(a: &Geometry, b: &Geometry) -> String {
    Shape::from_wkb(&a.to_wkb()).unwrap().relate(&Shape::from_wkb(&b.to_wkb()).unwrap()).to_string()
}

/// One layer for each side, so that each shape is asked often enough to build its tree and cells.
fn compare_all_pairs(first: &[Geometry], second: &[Geometry]) {
    let [a, b] = [first, second].map(|side| layer(&side.iter().cloned().map(Some).collect::<Vec<_>>()));
    let mut tester = PairTester::default();
    let second_in_geos = second.iter().map(in_geos).collect::<Vec<_>>();
    for (i, own) in first.iter().enumerate() {
        let own_in_geos = in_geos(own);
        for (j, (other, other_in_geos)) in second.iter().zip(&second_in_geos).enumerate() {
            for &predicate in Predicate::ALL {
                let holds = tester.holds(predicate, (&a, i), (&b, j)).unwrap();
                assert!(
                    holds == expected(predicate, &own_in_geos, other_in_geos)
                        || is_misjudged_by_geos(own, other),
                    "{predicate:?} from {own} to {other}"
                );
            }
            let ours = tester.distance(Metric::Planar, (&a, i), (&b, j)).unwrap().unwrap();
            let theirs = own_in_geos.distance(other_in_geos).unwrap();
            assert!(
                (ours - theirs).abs() <= 1e-9 * theirs.max(1.0),
                "{ours} for {theirs} from {own} to {other}"
            );
        }
    }
}

#[test]
fn predicates_and_distances_of_shapes_that_mostly_touch() {
    let mut shapes = Shapes::seeded(1);
    let all: Vec<_> = (0..200).map(|_| shapes.on_lattice()).collect();
    compare_all_pairs(&all, &all);
}

#[test]
fn whole_matrices() {
    let mut shapes = Shapes::seeded(2);
    for _ in 0..30_000 {
        let a = shapes.on_lattice();
        let b = shapes.on_lattice();
        // GEOS's own matrix is unreliable where a line runs back over itself.
        if [&a, &b].iter().all(|geometry| in_geos(geometry).is_simple().unwrap()) {
            let ours = matrix(&a, &b);
            let theirs = in_geos(&a).relate(&in_geos(&b)).unwrap();
            assert!(ours == theirs || is_misjudged_by_geos(&a, &b), "{ours} for {theirs}: {a} and {b}");
        }
    }
}

#[test]
fn points_on_and_one_float_off_the_edges_of_prepared_polygons() {
    let mut shapes = Shapes::seeded(3);
    for (centre, radius) in [(Xy::new(0.0, 0.0), 1.0), (Xy::new(565_000.3, 5_933_000.7), 0.01)] {
        let star = shapes.star(centre, radius, 60);
        let mut points: Vec<Xy> = (0..1500).map(|_| shapes.point_in(&star.body.bounds())).collect();
        for ends in star.body.paths().into_iter().flat_map(|ring| ring.windows(2)) {
            let a = ends[0].xy();
            let middle = Bounds::between(ends[0].xy(), ends[1].xy()).centre();
            points.extend(
                [a, middle]
                    .into_iter()
                    .flat_map(|p| [p, Xy::new(p.x.next_up(), p.y), Xy::new(p.x, p.y.next_down())]),
            );
            points.push(Xy::new(a.x - radius / 3.0, a.y));
        }
        compare_all_pairs(&[star], &points.iter().map(|p| Geometry::point(p.x, p.y)).collect::<Vec<_>>());
    }
}

#[test]
fn a_point_is_within_exactly_its_distance_of_a_shape_of_any_size() {
    let mut shapes = Shapes::seeded(6);
    let mut tester = PairTester::default();
    for (centre, radius) in [(Xy::new(0.0, 0.0), 1.0), (Xy::new(565_000.3, 5_933_000.7), 0.01)] {
        for vertices in [3, 7, 8, 15, 40, 200, 300] {
            let area = shapes.star(centre, radius, vertices);
            let rings = area.body.paths().into_iter().map(|ring| Body::Line(ring.to_vec()));
            let lines = Geometry::flat(Body::Multi(Kind::MultiLineString, rings.collect()));
            let level = (0..vertices)
                .map(|i| Xy::new(centre.x + radius * i as f64 / vertices as f64, centre.y).into());
            let around = area.body.bounds().expanded(radius / 4.0, radius / 4.0);
            for shape in [area, lines, Geometry::flat(Body::Line(level.collect()))] {
                let prepared = layer(&[Some(shape.clone())]);
                let theirs = in_geos(&shape);
                for point in (0..150).map(|_| shapes.point_in(&around)).map(|at| Geometry::point(at.x, at.y))
                {
                    let expected = theirs.distance(&in_geos(&point)).unwrap();
                    let point = layer(&[Some(point)]);
                    let a = (&point, 0);
                    let b = (&prepared, 0);
                    let distance = tester.distance(Metric::Planar, a, b).unwrap().unwrap();
                    assert!((distance - expected).abs() < 1e-8, "{distance} for {expected}");
                    assert!(tester.within(Metric::Planar, a, b, distance).unwrap());
                    assert!(!tester.within(Metric::Planar, a, b, distance.next_down()).unwrap());
                }
            }
        }
    }
}

#[test]
fn small_shapes_against_large_prepared_ones() {
    let mut shapes = Shapes::seeded(4);
    let large: Vec<_> = (0..3).map(|_| shapes.star(Xy::new(0.0, 0.0), 10.0, 200)).collect();
    let small = |_| {
        let centre = shapes.point_in(&Bounds::new(-11.0, -11.0, 11.0, 11.0));
        let radius = shapes.0.random_range(0.01..2.0);
        let star = shapes.star(centre, radius, 8);
        if shapes.0.random() { Geometry::flat(Body::Line(star.body.paths()[0][..5].to_vec())) } else { star }
    };
    let small: Vec<_> = (0..400).map(small).chain(large.clone()).collect();
    compare_all_pairs(&large, &small);
}

/// GEOS misjudges other predicates of some collections, so those are checked by their definition.
#[test]
fn collections_meet_and_lie_apart() {
    let mut shapes = Shapes::seeded(5);
    let collection = |_| {
        let members = (0..shapes.0.random_range(1..4)).map(|_| shapes.on_lattice().body).collect();
        Some(Geometry::flat(Body::Multi(Kind::GeometryCollection, members)))
    };
    let all: Vec<_> = (0..60).map(collection).collect();
    let own = layer(&all);
    let mut tester = PairTester::default();
    let theirs: Vec<_> = all.iter().flatten().map(in_geos).collect();
    for (i, j) in (0..all.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let a = (&own, i);
        let b = (&own, j);
        assert_eq!(
            tester.holds(Predicate::Intersects, a, b).unwrap(),
            theirs[i].intersects(&theirs[j]).unwrap()
        );
        let distance = tester.distance(Metric::Planar, a, b).unwrap().unwrap();
        assert!(
            (distance - theirs[i].distance(&theirs[j]).unwrap()).abs() < 1e-9,
            "{:?} and {:?}",
            all[i],
            all[j]
        );
    }
}
