//! Distances in space, which prune by boxes, against those of all pairs of single segments.

use kelir_geometry::three_d::{Extreme, distance};
use kelir_geometry::{Body, Bounds, Dims, Geometry, Kind, Vertex};

use crate::shapes::Shapes;

fn with_z(body: Body) -> Geometry {
    Geometry { dims: Dims { z: true, m: false }, body }
}

fn random_walk(shapes: &mut Shapes, start: f64, vertices: usize) -> Vec<Vertex> {
    let steps = Bounds::new(-1.0, -1.0, 1.0, 1.0);
    let mut at = Vertex { x: start, ..Vertex::default() };
    Vec::from_iter((0..vertices).map(|_| {
        let step = shapes.point_in(&steps);
        at = Vertex { x: at.x + step.x, y: at.y + step.y, z: at.z + shapes.point_in(&steps).x, m: 0.0 };
        at
    }))
}

fn segments(path: &[Vertex]) -> Vec<Body> {
    path.windows(2).map(|ends| Body::Line(ends.to_vec())).collect()
}

#[test]
fn lines_and_multi_lines_give_the_extremes_of_their_segments() {
    let mut shapes = Shapes::seeded(33);
    for start in [0.0, 3.0, 10.0, 1000.0] {
        let a = random_walk(&mut shapes, 0.0, 90);
        let b = random_walk(&mut shapes, start, 150);
        for extreme in [Extreme::Nearest, Extreme::Farthest] {
            let between = |a: Body, b: Body| distance(&with_z(a), &with_z(b), extreme).unwrap();
            let targets = segments(&b);
            let mut all = Vec::new();
            for from in segments(&a) {
                all.extend(targets.iter().map(|to| between(from.clone(), to.clone())));
            }
            all.sort_by(f64::total_cmp);
            let expected = if extreme == Extreme::Nearest { all[0] } else { all[all.len() - 1] };
            assert_eq!(between(Body::Line(a.clone()), Body::Line(b.clone())), expected);
            let multi = |path: &[Vertex]| Body::Multi(Kind::MultiLineString, segments(path));
            assert_eq!(between(multi(&a), multi(&b)), expected);
        }
    }
}
