//! The matrix where a collection mixes dimensions or holds polygons that may overlap.
//!
//! The edges of both shapes cut the plane into nodes, stretches and faces. Every stretch leaves a node and
//! every face lies beside a stretch, so it is enough to look around each node. GEOS 3.15 misjudges some
//! such collections, and this is slower but exact.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Continue};

use super::matrix::{Cells, Matrix};
use super::node::Node;
use crate::segment::{Contact, Segment, orientation};
use crate::shape::Location::{Boundary, Exterior, Interior};
use crate::shape::{Edge, Form, Location, stop_if};
use crate::{Bounds, Shape, Xy};

/// As [`super::relate::relate`].
pub(super) fn relate_mixed(a: &Shape, b: &Shape, enough: Cells) -> Matrix {
    let mut survey = Survey { shapes: [a, b], matrix: Matrix::default(), enough, seen: HashSet::new() };
    survey.matrix.raise(Exterior, Exterior, 2);
    let _ = survey.run();
    survey.matrix
}

struct Survey<'a> {
    shapes: [&'a Shape; 2],
    matrix: Matrix,
    enough: Cells,
    seen: HashSet<[u64; 2]>,
}

impl Survey<'_> {
    fn run(&mut self) -> ControlFlow<()> {
        let [a, b] = self.shapes;
        a.edges_in(&b.bounds, |edge| self.nodes_on(0, &edge))?;
        b.edges_in(&a.bounds, |edge| self.nodes_on(1, &edge))?;
        // The other edges can only show what sticks out, which the first few nearly always do.
        for (own, other) in [(0, b), (1, a)] {
            let form = super::dimension(self.shapes[own]);
            let _ = self.shapes[own].edges_once_in(&Bounds::EVERYWHERE, |edge| {
                stop_if(self.sticks_out_fully(own, form))?;
                if edge.segment.bounds().intersects(&other.bounds) {
                    Continue(())
                } else {
                    self.nodes_on(own, &edge)
                }
            });
        }
        Continue(())
    }

    fn sticks_out_fully(&self, own: usize, form: Form) -> bool {
        let outside = [Interior, Boundary].map(|part| {
            if own == 0 { self.matrix.get(part, Exterior) } else { self.matrix.get(Exterior, part) }
        });
        match form {
            Form::Area => outside == [Some(2), Some(1)],
            Form::Lines => outside == [Some(1), Some(0)],
            _ => outside[0].is_some(),
        }
    }

    fn nodes_on(&mut self, own: usize, edge: &Edge) -> ControlFlow<()> {
        let (shapes, segment) = (self.shapes, edge.segment);
        let ends = [(segment.a, edge.is_first), (segment.b, shapes[own].is_last(edge))];
        ends.into_iter().filter(|(_, is_end)| *is_end).try_for_each(|(end, _)| self.vertex(end))?;
        (0..2).try_for_each(|side| {
            shapes[side].edges_in(&segment.bounds(), |met| {
                let steps = (side == own && met.path == edge.path).then(|| met.start.abs_diff(edge.start));
                match (segment.contact(&met.segment), steps) {
                    (Contact::Apart, _) | (_, Some(0)) | (Contact::Touching, Some(1)) => Continue(()),
                    (Contact::Crossing, _) => self.look_around(&Node::crossing(&segment, &met.segment)),
                    _ => [segment.a, segment.b, met.segment.a, met.segment.b]
                        .into_iter()
                        .filter(|&vertex| segment.holds(vertex) && met.segment.holds(vertex))
                        .try_for_each(|vertex| self.vertex(vertex)),
                }
            })
        })
    }

    fn vertex(&mut self, vertex: Xy) -> ControlFlow<()> {
        let is_new = self.seen.insert([vertex.x.to_bits(), vertex.y.to_bits()]);
        if is_new { self.look_around(&Node::at(vertex)) } else { Continue(()) }
    }

    fn look_around(&mut self, node: &Node) -> ControlFlow<()> {
        let views = self.shapes.map(|shape| View::from(node, shape));
        let mut rays: Vec<_> = views.iter().flat_map(|view| view.rays.iter().map(|(ray, _)| *ray)).collect();
        if rays.is_empty() {
            // A lone point, which is always a vertex. Any way leads into the face around it.
            let point = node.bounds.min;
            rays.push(Segment { a: point, b: Xy::new(if point.x == 0.0 { 1.0 } else { 0.0 }, point.y) });
        }
        let mut faces_inside = [0; 2];
        for ray in &rays {
            let beside = [0, 1].map(|i| [1, -1].map(|hand| views[i].covers(ray, hand)));
            for hand in 0..2 {
                let [first, second] = beside.map(|sides| if sides[hand] { Interior } else { Exterior });
                self.matrix.raise(first, second, 2);
            }
            let [first, second] = [0, 1].map(|i| {
                let inside = beside[i].iter().filter(|&&is_inside| is_inside).count();
                faces_inside[i] += inside;
                among_faces(inside, 2).unwrap_or(if views[i].has_line_along(ray) {
                    Interior
                } else {
                    Exterior
                })
            });
            self.matrix.raise(first, second, 1);
        }
        let [first, second] =
            [0, 1].map(|i| among_faces(faces_inside[i], 2 * rays.len()).unwrap_or(views[i].without_areas));
        self.matrix.raise(first, second, 0);
        stop_if(self.matrix.any(self.enough))
    }
}

/// Where something lies of whose faces so many are inside an area; `None` if no area decides it.
fn among_faces(inside: usize, all: usize) -> Option<Location> {
    (inside > 0).then_some(if inside == all { Interior } else { Boundary })
}

fn run_alike(a: &Segment, b: &Segment) -> bool {
    a.a.order(&a.b) == b.a.order(&b.b)
}

/// An edge of a polygon, and how a node lies to it.
struct Wall {
    segment: Segment,
    /// The path of its polygon's shell.
    polygon: u32,
    side: i32,
    /// How the node's y compares with that of each end.
    heights: [Ordering; 2],
}

/// One shape as seen from a node.
struct View {
    /// The edges that leave the node, each turned to lead away from it.
    rays: Vec<(Segment, Form)>,
    /// By polygon, all edges that a ray towards greater x could cross.
    walls: Vec<Wall>,
    /// Where the node lies in its points and lines.
    without_areas: Location,
}

impl View {
    fn from(node: &Node, shape: &Shape) -> Self {
        let mut view = Self { rays: Vec::new(), walls: Vec::new(), without_areas: Exterior };
        let strip = Bounds::new(node.bounds.min.x, node.bounds.min.y, f64::INFINITY, node.bounds.max.y);
        let mut at_boundary = false;
        let _ = shape.edges_in(&strip, |edge| {
            let (segment, form) = (edge.segment, shape.form_of(edge.path));
            let (side, [to_a, to_b]) =
                (node.side_of(&segment), [segment.a, segment.b].map(|end| node.compare(end)));
            if form == Form::Area {
                view.walls.push(Wall {
                    segment,
                    polygon: shape.shell_of(edge.path),
                    side,
                    heights: [to_a[1], to_b[1]],
                });
            }
            if side != 0 || (0..2).any(|axis| to_a[axis] == to_b[axis] && to_a[axis] != Equal) {
                return Continue(());
            }
            let back = Segment { a: segment.b, b: segment.a };
            for (ray, to_tip, is_end) in [(segment, to_b, shape.is_last(&edge)), (back, to_a, edge.is_first)]
            {
                match to_tip {
                    [Equal, Equal] => at_boundary ^= is_end && form == Form::Lines,
                    _ => view.rays.push((ray, form)),
                }
            }
            if form != Form::Area || segment.a == segment.b {
                view.without_areas = Interior;
            }
            Continue(())
        });
        view.walls.sort_by_key(|wall| wall.polygon);
        Self { without_areas: if at_boundary { Boundary } else { view.without_areas }, ..view }
    }

    fn has_line_along(&self, ray: &Segment) -> bool {
        let is_along = |line: &Segment| orientation(line.a, line.b, ray.b) == 0 && run_alike(line, ray);
        self.rays.iter().any(|(line, form)| *form == Form::Lines && is_along(line))
    }

    /// Whether a polygon covers the face to the left (1) or the right (-1) of where `ray` starts. It
    /// tests a spot that is a tiny step along the ray and a far tinier one aside, and so on no edge.
    fn covers(&self, ray: &Segment, hand: i32) -> bool {
        let aside = if (ray.b.x > ray.a.x) == (hand > 0) { Greater } else { Less };
        let crosses = |wall: &&Wall| {
            let [a_above, b_above] =
                wall.heights.map(|height| height.then(ray.b.y.total_cmp(&ray.a.y)).then(aside) == Less);
            let side = || match (wall.side, orientation(wall.segment.a, wall.segment.b, ray.b)) {
                (0, 0) if run_alike(&wall.segment, ray) => hand,
                (0, 0) => -hand,
                (0, side) | (side, _) => side,
            };
            a_above != b_above && (side() > 0) == b_above
        };
        self.walls
            .chunk_by(|a, b| a.polygon == b.polygon)
            .any(|walls| walls.iter().filter(crosses).count() % 2 == 1)
    }
}
