//! The relate operation: computing the DE-9IM matrix from orientation tests on the input vertices alone.
//!
//! Each shape's edges are traced through the other shape. *Nodes*, the points where the shapes meet, cut an
//! edge into *stretches*, each of which lies wholly in the other's interior, boundary or exterior. Every node
//! and stretch fills cells of the matrix:
//!
//! - At a node that is a vertex, the edges around it determine where the next stretch lies.
//! - At a proper crossing of an area's edge, one stretch is in the interior and the other in the exterior.
//! - A path without nodes lies where its first vertex does.
//!
//! No intersection point is ever constructed, so nothing is rounded.

use std::cell::RefCell;
use std::ops::ControlFlow::{self, Continue};

use super::matrix::{CellMask, Matrix};
use super::mixed::relate_mixed;
use super::star::{EdgeLocation, departure};
use crate::primitives::segment::{Contact, Segment};
use crate::shape::Location::{Boundary, Exterior, Interior};
use crate::shape::{Edge, Form, Location, stop_if};
use crate::{Shape, Xy};

#[derive(Default)]
struct Scratch {
    /// The other shape's edges that meet the edge being traced.
    met: Vec<(Edge, Contact)>,
    /// The vertices of either that lie on both.
    nodes: Vec<Xy>,
    overlaps: Vec<(Xy, Xy)>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The matrix from `a` to `b`. It is left incomplete once any cell of `stop_at` is filled.
pub(super) fn relate(a: &Shape, b: &Shape, stop_at: CellMask) -> Matrix {
    if a.form == Form::Mixed || b.form == Form::Mixed {
        return relate_mixed(a, b, stop_at);
    }
    let mut matrix = Matrix::default();
    matrix.raise(Exterior, Exterior, 2);
    // The smaller shape is cheaper to trace, and usually settles the question.
    let mut order = [(a, b, false), (b, a, true)];
    if a.vertex_count() > b.vertex_count() {
        order.reverse();
    }
    SCRATCH.with_borrow_mut(|scratch| {
        let _ = order.into_iter().try_for_each(|(own, other, swapped)| {
            EdgeTracer { own, other, swapped, stop_at, matrix: &mut matrix, shared_boundary: None }
                .run(scratch)
        });
    });
    matrix
}

struct EdgeTracer<'a> {
    own: &'a Shape,
    other: &'a Shape,
    swapped: bool,
    stop_at: CellMask,
    matrix: &'a mut Matrix,
    shared_boundary: Option<SharedBoundary>,
}

/// The position in both rings after an edge that two areas share, from which a shared boundary is followed
/// without searching.
#[derive(Clone, Copy)]
struct SharedBoundary {
    own_vertex: u32,
    path: u32,
    vertex: u32,
    /// 1 if the other ring runs the same way, and -1 if not.
    step: i32,
}

impl EdgeTracer<'_> {
    #[inline]
    fn record(&mut self, own: Location, other: Location, dimension: u8) -> ControlFlow<()> {
        let (first, second) = if self.swapped { (other, own) } else { (own, other) };
        self.matrix.raise(first, second, dimension);
        stop_if(self.matrix.any(self.stop_at))
    }

    fn run(&mut self, scratch: &mut Scratch) -> ControlFlow<()> {
        let own = self.own;
        let other = self.other;
        if own.form <= Form::Points {
            return own.starts().try_for_each(|point| self.record(Interior, other.locate(point), 0));
        }
        for &end in own.line_ends() {
            self.record(Boundary, other.locate(end), 0)?;
        }
        if other.form <= Form::Points {
            return self.record_edge_at(Exterior);
        }
        if let Some(location) = other.locate_box(&own.bounds) {
            return self.record_edge_at(location);
        }
        if own.form == Form::Area && other.form == Form::Lines {
            self.record(Interior, Exterior, 2)?;
        }
        if !other.bounds.covers(&own.bounds) {
            self.record_edge_at(Exterior)?;
        }
        own.edges_in(&other.bounds, |edge| self.edge(&edge, scratch))
    }

    /// Records that a stretch of an own edge lies in the other's interior or exterior.
    fn record_edge_at(&mut self, location: Location) -> ControlFlow<()> {
        if self.own.form == Form::Lines {
            return self.record(Interior, location, 1);
        }
        self.record(Boundary, location, 1)?;
        if location == Exterior || self.other.form == Form::Area {
            // A ring has its area on one side and the exterior on the other.
            self.record(Interior, location, 2)?;
            self.record(Exterior, location, 2)?;
        }
        Continue(())
    }

    fn edge(&mut self, edge: &Edge, scratch: &mut Scratch) -> ControlFlow<()> {
        let segment = edge.segment;
        if segment.a == segment.b {
            return Continue(());
        }
        // Adjacent polygons share long runs of edges. Only the first edge of a run adds to the matrix.
        if let Some(last) = self.shared_boundary.take().filter(|last| last.own_vertex == edge.start)
            && let vertex = last.vertex.wrapping_add_signed(last.step)
            && self.other.vertex_on(last.path, vertex) == Some(segment.b)
        {
            self.shared_boundary = Some(SharedBoundary { own_vertex: edge.start + 1, vertex, ..last });
            return Continue(());
        }
        self.find_contacts(&segment, scratch);
        let areas = self.own.form == Form::Area && self.other.form == Form::Area;
        if areas {
            self.shared_boundary = scratch.met.iter().find_map(|(met, _)| {
                let (vertex, step) = match (met.segment.a, met.segment.b) {
                    ends if ends == (segment.a, segment.b) => (met.start + 1, 1),
                    ends if ends == (segment.b, segment.a) => (met.start, -1),
                    _ => return None,
                };
                Some(SharedBoundary { own_vertex: edge.start + 1, path: met.path, vertex, step })
            });
        }
        if scratch.met.is_empty() {
            // A later edge continues a stretch that a node or the path's start has located.
            return match self.other.form {
                Form::Area if edge.is_first => self.record_edge_at(self.other.locate(segment.a)),
                Form::Area => Continue(()),
                _ => self.record_edge_at(Exterior),
            };
        }
        for &node in &scratch.nodes {
            self.record(self.own.location_on_edge(node), self.other.location_on_edge(node), 0)?;
        }
        for (crossed, _) in scratch.met.iter().filter(|(_, contact)| *contact == Contact::Crossing) {
            if !scratch.nodes.iter().any(|&node| crossed.segment.holds(node)) {
                self.crossing(&segment, &crossed.segment)?;
            }
        }
        match self.other.form {
            Form::Area => self.leave_nodes(edge, scratch),
            _ => self.follow_lines(&segment, scratch),
        }
    }

    fn find_contacts(&self, segment: &Segment, Scratch { met, nodes, .. }: &mut Scratch) {
        met.clear();
        nodes.clear();
        let _ = self.other.edges_in(&segment.bounds(), |other| {
            let contact = segment.contact(&other.segment);
            if contact != Contact::Apart {
                met.push((other, contact));
            }
            if matches!(contact, Contact::Touching | Contact::Collinear) {
                nodes.extend([other.segment.a, other.segment.b].into_iter().filter(|&p| segment.holds(p)));
                nodes.extend([segment.a, segment.b].into_iter().filter(|&p| other.segment.holds(p)));
            }
            Continue(())
        });
        nodes.sort_unstable_by(Xy::order);
        nodes.dedup();
    }

    /// Two edges cross where the other shape has no vertex.
    fn crossing(&mut self, own: &Segment, other: &Segment) -> ControlFlow<()> {
        let edge_location = |shape: &Shape| if shape.form == Form::Area { Boundary } else { Interior };
        // A different line of the own shape may end exactly there.
        let ends = self.own.line_ends();
        let window = own.bounds();
        let ends = &ends[ends.partition_point(|end| end.x < window.min.x)..];
        if !ends.iter().take_while(|end| end.x <= window.max.x).any(|&end| own.holds(end) && other.holds(end))
        {
            self.record(edge_location(self.own), edge_location(self.other), 0)?;
        }
        if self.other.form == Form::Area {
            self.record_edge_at(Interior)?;
            self.record_edge_at(Exterior)?;
        }
        Continue(())
    }

    /// Locates the stretches on both sides of each node in the other shape, an area.
    fn leave_nodes(&mut self, edge: &Edge, scratch: &Scratch) -> ControlFlow<()> {
        let other = self.other;
        for &node in &scratch.nodes {
            for (towards, forwards) in [(edge.segment.b, true), (edge.segment.a, false)] {
                if towards == node {
                    continue;
                }
                let through = scratch.met.iter().filter(|(met, _)| met.segment.holds(node));
                match departure(
                    node,
                    towards,
                    through.map(|(met, _)| (met.segment, other.interior_on_left(met.path))),
                ) {
                    EdgeLocation::Inside => self.record_edge_at(Interior)?,
                    EdgeLocation::Outside => self.record_edge_at(Exterior)?,
                    EdgeLocation::Along { .. } if self.own.form == Form::Lines => {
                        self.record(Interior, Boundary, 1)?
                    }
                    EdgeLocation::Along { interior_on_left } => {
                        self.record(Boundary, Boundary, 1)?;
                        if interior_on_left == (self.own.interior_on_left(edge.path) == forwards) {
                            self.record(Interior, Interior, 2)?;
                        } else {
                            self.record(Interior, Exterior, 2)?;
                            self.record(Exterior, Interior, 2)?;
                        }
                    }
                }
            }
        }
        Continue(())
    }

    /// Finds whether some, and whether all, of an edge lies on the other shape's lines.
    fn follow_lines(
        &mut self,
        segment: &Segment,
        Scratch { met, overlaps, .. }: &mut Scratch,
    ) -> ControlFlow<()> {
        let sorted = |s: &Segment| if s.a.order(&s.b).is_le() { (s.a, s.b) } else { (s.b, s.a) };
        let (start, end) = sorted(segment);
        overlaps.clear();
        overlaps.extend(
            met.iter()
                .filter(|(_, contact)| *contact == Contact::Collinear)
                .map(|(met, _)| sorted(&met.segment)),
        );
        overlaps.retain(|(from, to)| from != to && from.order(&end).is_lt() && to.order(&start).is_gt());
        overlaps.sort_unstable_by(|a, b| a.0.order(&b.0));
        if !overlaps.is_empty() {
            self.record_edge_at(Interior)?;
        }
        let mut covered_to = start;
        for (from, to) in overlaps.iter() {
            if from.order(&covered_to).is_le() && to.order(&covered_to).is_gt() {
                covered_to = *to;
            }
        }
        if covered_to.order(&end).is_lt() { self.record_edge_at(Exterior) } else { Continue(()) }
    }
}
