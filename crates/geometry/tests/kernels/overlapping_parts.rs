//! Multipolygons whose parts overlap, against asking each part by itself.

use kelir_geometry::join::Condition;
use kelir_geometry::{Body, Bounds, Geometry, Kind, Metric, PairTester, Predicate, Vertex, Xy};
use rand::Rng;

use crate::joins::{all_pairs_where, joined, side};
use crate::shapes::{Shapes, layer};

/// The step of the lattice, in degrees: exact, and so small that great circles are nearly straight.
const STEP: f64 = 1.0 / 64.0;

/// A rectangle with at most one rectangular hole.
struct Part {
    shell: Bounds,
    hole: Option<Bounds>,
}

fn is_strictly_in(bounds: &Bounds, p: Xy) -> bool {
    bounds.min.x < p.x && p.x < bounds.max.x && bounds.min.y < p.y && p.y < bounds.max.y
}

impl Part {
    fn random(shapes: &mut Shapes) -> Self {
        let mut steps = |from: i32, to: i32| f64::from(shapes.0.random_range(from..to)) * STEP;
        let corner = Xy::new(steps(0, 12), steps(0, 12));
        let shell = Bounds::new(corner.x, corner.y, corner.x + steps(3, 12), corner.y + steps(3, 12));
        let hole = Bounds::new(corner.x + STEP, corner.y + STEP, shell.max.x - STEP, shell.max.y - STEP);
        Self { shell, hole: shapes.0.random_bool(0.5).then_some(hole) }
    }

    fn covers(&self, p: Xy) -> bool {
        self.shell.covers(&Bounds::at(p)) && !self.hole.is_some_and(|hole| is_strictly_in(&hole, p))
    }

    fn contains(&self, p: Xy) -> bool {
        is_strictly_in(&self.shell, p) && !self.hole.is_some_and(|hole| hole.covers(&Bounds::at(p)))
    }

    /// Each ring runs either way.
    fn polygon(&self, shapes: &mut Shapes) -> Body {
        let ring = |bounds: Bounds| {
            let mut ring = bounds.ring().map(Vertex::from).to_vec();
            if shapes.0.random_bool(0.5) {
                ring.reverse();
            }
            ring
        };
        Body::Polygon(std::iter::once(self.shell).chain(self.hole).map(ring).collect())
    }
}

fn multipolygons(seed: u64) -> (Vec<Vec<Part>>, Vec<Option<Geometry>>) {
    let mut shapes = Shapes::seeded(seed);
    let parts: Vec<Vec<Part>> =
        (2..26).map(|count| (0..count).map(|_| Part::random(&mut shapes)).collect()).collect();
    let mut areas = Vec::new();
    for parts in &parts {
        let polygons = parts.iter().map(|part| part.polygon(&mut shapes)).collect();
        areas.push(Some(Geometry::flat(Body::Multi(Kind::MultiPolygon, polygons))));
    }
    (parts, areas)
}

#[test]
fn a_point_lies_where_the_first_part_that_covers_it_says() {
    let (parts, areas) = multipolygons(40);
    let at = |i: usize| Xy::new((i % 96) as f64 * STEP / 4.0, (i / 96) as f64 * STEP / 4.0);
    let points: Vec<_> = (0..96 * 96).map(|i| Some(Geometry::point(at(i).x, at(i).y))).collect();
    let probe = side(&points);
    let mut tester = PairTester::default();
    for predicate in [Predicate::Intersects, Predicate::CoveredBy, Predicate::Within, Predicate::Touches] {
        let holds = |i: usize, j: usize| {
            parts[j].iter().find(|part| part.covers(at(i))).is_some_and(|part| match predicate {
                Predicate::Within => part.contains(at(i)),
                Predicate::Touches => !part.contains(at(i)),
                _ => true,
            })
        };
        let expected = all_pairs_where(&probe, &side(&areas), holds);
        assert!(joined(&probe, side(&areas), Condition::Holds(predicate)) == expected, "{predicate:?}");

        // A new layer for each point never prepares anything.
        for i in (0..points.len()).step_by(23) {
            let plain = layer(&areas);
            for j in 0..areas.len() {
                let found = tester.holds(predicate, (&probe.layer, i), (&plain, j)).unwrap();
                assert_eq!(found, holds(i, j), "{predicate:?} of {:?} and area {j}", at(i));
            }
        }
    }
}

#[test]
fn a_small_shape_in_any_part_is_within_the_whole_and_at_no_distance() {
    let (parts, areas) = multipolygons(41);
    let areas = layer(&areas);
    let mut tester = PairTester::default();
    let mut in_two_parts = 0;
    for square in 0..24 * 24 {
        // Each lies inside one square of the lattice, and so meets no edge.
        let corner = Xy::new((f64::from(square % 24) + 0.25) * STEP, (f64::from(square / 24) + 0.25) * STEP);
        let ring = [(0.0, 0.0), (0.5, 0.0), (0.0, 0.5), (0.0, 0.0)]
            .map(|(dx, dy)| Vertex::from(Xy::new(corner.x + dx * STEP, corner.y + dy * STEP)));
        let small =
            [Body::Point(Some(ring[0])), Body::Line(ring[..3].to_vec()), Body::Polygon(vec![ring.to_vec()])];
        let small = layer(&small.map(|body| Some(Geometry::flat(body))));
        for (j, parts) in parts.iter().enumerate() {
            let covering = parts.iter().filter(|part| part.covers(corner)).count();
            in_two_parts += usize::from(covering == 2);
            for i in 0..small.len() {
                for predicate in [Predicate::Intersects, Predicate::Within, Predicate::CoveredBy] {
                    let found = tester.holds(predicate, (&small, i), (&areas, j)).unwrap();
                    assert_eq!(found, covering > 0, "{predicate:?} of shape {i} at {corner:?} and area {j}");
                }
                for metric in [Metric::Planar, Metric::Sphere] {
                    let found = tester.distance(metric, (&small, i), (&areas, j)).unwrap() == Some(0.0);
                    assert_eq!(found, covering > 0, "{metric:?} from shape {i} at {corner:?} to area {j}");
                }
            }
        }
    }
    assert!(in_two_parts > 500, "the parts hardly overlap: {in_two_parts}");
}
