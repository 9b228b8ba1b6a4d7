//! The DE-9IM matrix for collections that mix dimensions, or whose polygons may overlap.
//!
//! The edges of both shapes form a planar arrangement of nodes, edges and faces. Every edge leaves a node and
//! every face lies beside an edge, so labelling the neighbourhood of each node fills the matrix. GEOS 3.15
//! returns a wrong matrix for some such collections. This method is slower, but exact.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Continue};

use super::matrix::{CellMask, Matrix};
use super::node::Node;
use crate::primitives::segment::{Contact, Segment, orientation};
use crate::shape::Location::{Boundary, Exterior, Interior};
use crate::shape::{Edge, Form, Location, stop_if};
use crate::{Bounds, Shape, Xy};

/// As [`super::relate::relate`].
pub(super) fn relate_mixed(a: &Shape, b: &Shape, stop_at: CellMask) -> Matrix {
    let mut scan = NodeScan { shapes: [a, b], matrix: Matrix::default(), stop_at, seen: HashSet::new() };
    scan.matrix.raise(Exterior, Exterior, 2);
    let _ = scan.run();
    scan.matrix
}

struct NodeScan<'a> {
    shapes: [&'a Shape; 2],
    matrix: Matrix,
    stop_at: CellMask,
    seen: HashSet<[u64; 2]>,
}

impl NodeScan<'_> {
    fn run(&mut self) -> ControlFlow<()> {
        let [a, b] = self.shapes;
        a.edges_in(&b.bounds, |edge| self.nodes_on(0, &edge))?;
        b.edges_in(&a.bounds, |edge| self.nodes_on(1, &edge))?;
        // The remaining edges can only fill the cells of the other shape's exterior, which the first few
        // nearly always do.
        for (own, other) in [(0, b), (1, a)] {
            let form = super::dimension(self.shapes[own]);
            let _ = self.shapes[own].edges_once_in(&Bounds::EVERYWHERE, |edge| {
                stop_if(self.is_exterior_complete(own, form))?;
                if edge.segment.bounds().intersects(&other.bounds) {
                    Continue(())
                } else {
                    self.nodes_on(own, &edge)
                }
            });
        }
        Continue(())
    }

    fn is_exterior_complete(&self, own: usize, form: Form) -> bool {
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
        let shapes = self.shapes;
        let segment = edge.segment;
        let ends = [(segment.a, edge.is_first), (segment.b, shapes[own].is_last(edge))];
        ends.into_iter().filter(|(_, is_end)| *is_end).try_for_each(|(end, _)| self.vertex(end))?;
        (0..2).try_for_each(|side| {
            shapes[side].edges_in(&segment.bounds(), |met| {
                let steps = (side == own && met.path == edge.path).then(|| met.start.abs_diff(edge.start));
                match (segment.contact(&met.segment), steps) {
                    (Contact::Apart, _) | (_, Some(0)) | (Contact::Touching, Some(1)) => Continue(()),
                    (Contact::Crossing, _) => self.label_node(&Node::crossing(&segment, &met.segment)),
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
        if is_new { self.label_node(&Node::at(vertex)) } else { Continue(()) }
    }

    fn label_node(&mut self, node: &Node) -> ControlFlow<()> {
        let neighbourhoods = self.shapes.map(|shape| Neighbourhood::from(node, shape));
        let mut rays: Vec<_> =
            neighbourhoods.iter().flat_map(|around| around.rays.iter().map(|(ray, _)| *ray)).collect();
        if rays.is_empty() {
            // An isolated point, which is always a vertex. Any direction leads into the face around it.
            let point = node.bounds.min;
            rays.push(Segment { a: point, b: Xy::new(if point.x == 0.0 { 1.0 } else { 0.0 }, point.y) });
        }
        let mut faces_inside = [0; 2];
        for ray in &rays {
            let beside = [0, 1].map(|i| [1, -1].map(|flank| neighbourhoods[i].covers(ray, flank)));
            for flank in 0..2 {
                let [first, second] = beside.map(|sides| if sides[flank] { Interior } else { Exterior });
                self.matrix.raise(first, second, 2);
            }
            let [first, second] = [0, 1].map(|i| {
                let inside = beside[i].iter().filter(|&&is_inside| is_inside).count();
                faces_inside[i] += inside;
                among_faces(inside, 2).unwrap_or(if neighbourhoods[i].has_line_along(ray) {
                    Interior
                } else {
                    Exterior
                })
            });
            self.matrix.raise(first, second, 1);
        }
        let [first, second] = [0, 1]
            .map(|i| among_faces(faces_inside[i], 2 * rays.len()).unwrap_or(neighbourhoods[i].without_areas));
        self.matrix.raise(first, second, 0);
        stop_if(self.matrix.any(self.stop_at))
    }
}

/// The location of a node or edge, given that `inside` of `all` its adjacent faces lie in an area. `None` if
/// none does.
fn among_faces(inside: usize, all: usize) -> Option<Location> {
    (inside > 0).then_some(if inside == all { Interior } else { Boundary })
}

fn same_direction(a: &Segment, b: &Segment) -> bool {
    a.a.order(&a.b) == b.a.order(&b.b)
}

/// An edge of a polygon, and the position of a node relative to it.
struct RingEdge {
    segment: Segment,
    /// The path of its polygon's shell.
    polygon: u32,
    side: i32,
    /// How the node's y compares with that of each end.
    heights: [Ordering; 2],
}

/// The edges of one shape that determine the locations around a node.
struct Neighbourhood {
    /// The edges that leave the node, each turned to lead away from it.
    rays: Vec<(Segment, Form)>,
    /// By polygon, all edges that a ray towards greater x could cross.
    ring_edges: Vec<RingEdge>,
    /// Where the node lies in its points and lines.
    without_areas: Location,
}

impl Neighbourhood {
    fn from(node: &Node, shape: &Shape) -> Self {
        let mut around = Self { rays: Vec::new(), ring_edges: Vec::new(), without_areas: Exterior };
        let strip = Bounds::new(node.bounds.min.x, node.bounds.min.y, f64::INFINITY, node.bounds.max.y);
        let mut at_boundary = false;
        let _ = shape.edges_in(&strip, |edge| {
            let segment = edge.segment;
            let form = shape.form_of(edge.path);
            let side = node.side_of(&segment);
            let [to_a, to_b] = [segment.a, segment.b].map(|end| node.compare(end));
            if form == Form::Area {
                around.ring_edges.push(RingEdge {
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
                    _ => around.rays.push((ray, form)),
                }
            }
            if form != Form::Area || segment.a == segment.b {
                around.without_areas = Interior;
            }
            Continue(())
        });
        around.ring_edges.sort_by_key(|ring_edge| ring_edge.polygon);
        Self { without_areas: if at_boundary { Boundary } else { around.without_areas }, ..around }
    }

    fn has_line_along(&self, ray: &Segment) -> bool {
        let is_along = |line: &Segment| orientation(line.a, line.b, ray.b) == 0 && same_direction(line, ray);
        self.rays.iter().any(|(line, form)| *form == Form::Lines && is_along(line))
    }

    /// Whether a polygon covers the face to the left (`flank` 1) or the right (-1) of the start of `ray`. The
    /// test point is perturbed symbolically, along the ray and then far less to the side, so it lies on no
    /// edge.
    fn covers(&self, ray: &Segment, flank: i32) -> bool {
        let aside = if (ray.b.x > ray.a.x) == (flank > 0) { Greater } else { Less };
        let crosses = |ring_edge: &&RingEdge| {
            let [a_above, b_above] =
                ring_edge.heights.map(|height| height.then(ray.b.y.total_cmp(&ray.a.y)).then(aside) == Less);
            let side = || match (ring_edge.side, orientation(ring_edge.segment.a, ring_edge.segment.b, ray.b))
            {
                (0, 0) if same_direction(&ring_edge.segment, ray) => flank,
                (0, 0) => -flank,
                (0, side) | (side, _) => side,
            };
            a_above != b_above && (side() > 0) == b_above
        };
        self.ring_edges
            .chunk_by(|a, b| a.polygon == b.polygon)
            .any(|ring_edges| ring_edges.iter().filter(crosses).count() % 2 == 1)
    }
}
