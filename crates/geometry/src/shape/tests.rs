//! The cells and the tree against a scan of all edges, on rings that cross, fold and run along cell borders.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::primitives::segment::RayHit;
use crate::{Body, Geometry, Kind, Vertex};

/// Where a lattice starts, and its step. The last two are beyond the range of single floats.
const FRAMES: [(f64, f64); 6] =
    [(0.0, 1.0), (-3.7, 0.1), (5_933_000.7, 0.001), (1e15, 0.125), (0.0, 1e-60), (-1e60, 1e59)];
const SIDE: i32 = 32;

/// A polygon, then a multipolygon whose parts overlap, each with positions on, beside and between its
/// lattice points.
fn each_case(mut check: impl FnMut(&Shape, &[Xy])) {
    let mut random = StdRng::seed_from_u64(1);
    for (case, (start, step)) in FRAMES.into_iter().cycle().take(90).enumerate() {
        let longest = [1, 2, 5, SIDE, 3][case % 5];
        let length = random.random_range(3..250);
        let at = |x: f64, y: f64| Xy::new(start + x * step, start + y * step);
        let ring = |_| {
            let mut place = [0; 2].map(|_| random.random_range(0..=SIDE));
            let walk = |_| {
                place = place.map(|old| (old + random.random_range(-longest..=longest)).clamp(0, SIDE));
                Vertex::from(at(f64::from(place[0]), f64::from(place[1])))
            };
            let mut ring: Vec<_> = (0..length).map(walk).collect();
            ring.push(ring[0]);
            ring
        };
        let mut rings: Vec<Vec<Vertex>> = (0..1 + case % 4).map(ring).collect();
        // A far island crowds all else into one row, one column or one cell.
        if let Some((x, y)) = [(1e5, 0.0), (0.0, -1e5), (-1e9, 1e9)].get(case % 11) {
            rings.push(
                [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]
                    .map(|(dx, dy)| at(x + dx, y + dy + 99.0).into())
                    .into(),
            );
        }
        // With the triangles there are often enough rings for the tree to reorder them.
        let mut more_rings = rings.clone();
        for ring in &rings {
            let triangle = |i: usize| [0, 7, 13, 0].map(|step| ring[(31 * i + step) % ring.len()]).to_vec();
            more_rings.extend((0..6).map(triangle));
        }
        let parts = more_rings.chunks(1 + case % 7 % 3).map(|rings| Body::Polygon(rings.to_vec())).collect();
        let point = |_| {
            let [x, y] = [0; 2].map(|_| f64::from(random.random_range(0..=4 * SIDE)) / 4.0);
            let Xy { x, y } = at(x, y);
            let [x, y] =
                [x, y].map(|one| [one, one, one + step / 1e9, one - step / 1e9][random.random_range(0..4)]);
            Xy::new(x, y)
        };
        let points: Vec<_> = (0..1500).map(point).collect();
        for area in [Body::Polygon(rings), Body::Multi(Kind::MultiPolygon, parts)] {
            check(&Shape::from_wkb(&Geometry::flat(area).to_wkb()).unwrap(), &points);
        }
    }
}

fn all_edges(shape: &Shape) -> impl Iterator<Item = Segment> {
    shape.paths().flat_map(|(_, ring)| ring.windows(2)).map(|ends| Segment { a: ends[0], b: ends[1] })
}

/// The location in the first polygon that `p` is not outside of.
fn by_all_crossings(area: &Shape, p: Xy) -> Location {
    let rings: Vec<_> = area.paths().collect();
    for polygon in rings.chunk_by(|_, (next, _)| next.is_hole) {
        let edges = || {
            polygon
                .iter()
                .flat_map(|(_, ring)| ring.windows(2))
                .map(|ends| Segment { a: ends[0], b: ends[1] })
        };
        if edges().any(|edge| edge.holds(p)) {
            return Location::Boundary;
        }
        if edges().filter(|edge| edge.ray_hit(p) == RayHit::Crosses).count() % 2 == 1 {
            return Location::Interior;
        }
    }
    Location::Exterior
}

#[test]
fn a_ray_locates_a_point_with_and_without_the_tree() {
    each_case(|area, points| {
        for _ in 0..2 {
            for &p in &points[..300] {
                assert_eq!(area.cast_ray(p), by_all_crossings(area, p), "{p:?} in {:?}", area.vertices);
            }
            area.tree();
        }
    });
}

#[test]
fn cells_locate_a_point_as_counting_all_crossings_does() {
    let mut met = [0; 3];
    each_case(|area, points| {
        let mut lookups = LocateBatch::default();
        let mut found = vec![None; points.len()];
        let expected: Vec<_> = points.iter().map(|&p| by_all_crossings(area, p)).collect();
        for (label, (&p, &location)) in points.iter().zip(&expected).enumerate() {
            assert_eq!(area.locate(p), location, "{p:?} in {:?}", area.vertices);
            met[location as usize] += usize::from(lookups.add(area, p, label));
        }
        lookups.finish(|label, location| found[label] = Some(location));
        assert!(
            found.iter().zip(expected).all(|(found, expected)| found.is_none_or(|found| found == expected))
        );
    });
    assert!(met.iter().all(|&count| count > 1000), "the cells were hardly used: {met:?}");
}

#[test]
fn cells_and_trees_miss_no_edge() {
    each_case(|area, points| {
        points.iter().take(400).for_each(|&p| _ = area.locate(p));
        for (ends, share) in points.chunks(2).take(150).zip([1.0, 0.25, 0.0625, 0.0].into_iter().cycle()) {
            let a = ends[0];
            let b = ends[1];
            let line = Segment { a, b: Xy::new(a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share) };
            let window = line.bounds();
            let near: Vec<_> = all_edges(area).filter(|edge| edge.bounds().intersects(&window)).collect();
            let meets = |edge: &Segment| line.contact(edge) != crate::primitives::segment::Contact::Apart;
            assert_eq!(area.any_edge_in(&window, meets), near.iter().any(meets), "{line:?}");

            let mut by_window = 0;
            let mut by_test = 0;
            let count = |counter: &mut usize| {
                *counter += 1;
                ControlFlow::Continue(())
            };
            let _ = area.edges_in(&window, |_| count(&mut by_window));
            let _ = area.edges_where(|bounds| bounds.intersects(&window), |_| count(&mut by_test));
            assert_eq!([by_window, by_test], [near.len(); 2], "{window:?}");
        }
    });
}
