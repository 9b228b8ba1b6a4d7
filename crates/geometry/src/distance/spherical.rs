//! Shapes on the sphere, whose edges are great-circle arcs.
//!
//! The arcs are indexed by a ball tree in three dimensions. A distance is found by branch and bound on two
//! such trees, comparing chord lengths, which are ordered as the angles are.

use super::vector::{Arc, TOUCHING_ANGLE, Vector};
use super::{Cutoffs, check_lon_lat};
use crate::shape::Form;
use crate::{Bounds, Result, Shape};

const ARCS_PER_LEAF: usize = 4;

/// A node of the ball tree, bounding a range of arcs. Its children, if any, are the next ball and `second`.
#[derive(Debug)]
struct Ball {
    centre: Vector,
    radius: f64,
    arcs: std::ops::Range<usize>,
    second: Option<usize>,
}

/// The arcs of points, of lines or of an area, with their ball tree.
#[derive(Debug, Default)]
struct Part {
    arcs: Vec<Arc>,
    balls: Vec<Ball>,
    starts: Vec<Vector>,
    /// The first arc of each polygon.
    polygons: Vec<usize>,
    /// For an area, a point that is taken to be outside it: the antipode of its centre.
    outside: Option<Vector>,
}

#[derive(Debug)]
pub(crate) struct SphericalShape {
    parts: Vec<Part>,
    /// The bounding box in degrees, including the bulge of the arcs and any enclosed pole.
    pub bounds: Bounds,
}

/// The state of a search: the nearest pair so far, and the chord length to beat.
struct Nearest {
    chord: f64,
    near_enough: f64,
    pair: Option<(Vector, Vector)>,
}

impl SphericalShape {
    pub fn new(shape: &Shape) -> Result<Self> {
        let shapes = if shape.form == Form::Mixed { &shape.members[..] } else { std::slice::from_ref(shape) };
        let parts =
            shapes.iter().filter(|shape| !shape.is_empty()).map(Part::new).collect::<Result<Vec<_>>>()?;
        let mut bounds = shape.bounds;
        let mut wraps = bounds.min.x < -180.0 || bounds.max.x > 180.0;
        wraps |= shape
            .paths()
            .flat_map(|(_, path)| path.windows(2))
            .any(|ends| (ends[1].x - ends[0].x).abs() >= 180.0);
        for pole in [Vector::NORTH, Vector::NORTH * -1.0] {
            let inside = parts.iter().any(|part| part.encloses(pole));
            let tops = parts.iter().flat_map(|part| &part.arcs).map(|arc| arc.nearest_to(pole));
            let top = tops
                .chain(inside.then_some(pole))
                .min_by(|a, b| (*a - pole).length().total_cmp(&(*b - pole).length()));
            if let Some(latitude) = top.map(|top| top.lon_lat().y) {
                bounds.min.y = bounds.min.y.min(latitude);
                bounds.max.y = bounds.max.y.max(latitude);
            }
            wraps |= inside;
        }
        if wraps && !parts.is_empty() {
            bounds.min.x = -180.0;
            bounds.max.x = 180.0;
        }
        Ok(Self { parts, bounds })
    }

    /// The nearest pair of points on the two shapes, or `None` if they are beyond `angles.too_far`.
    pub fn nearest(&self, other: &Self, angles: Cutoffs) -> Option<(Vector, Vector)> {
        let chord = |angle: f64| 2.0 * (angle.min(std::f64::consts::PI) / 2.0).sin();
        let mut nearest = Nearest {
            chord: chord(angles.too_far) + 1e-12,
            near_enough: chord(angles.near_enough),
            pair: None,
        };
        for (a, b) in self.parts.iter().flat_map(|a| other.parts.iter().map(move |b| (a, b))) {
            let enclosed = |inner: &Part, outer: &Part| {
                inner.starts.iter().copied().find(|&start| outer.encloses(start))
            };
            if let Some(shared) = enclosed(a, b).or_else(|| enclosed(b, a)) {
                return Some((shared, shared));
            }
            nearest.search((a, 0), (b, 0));
        }
        nearest.pair
    }

    /// Whether `p` lies on an arc or in an area.
    pub fn covers_point(&self, p: Vector) -> bool {
        let mut point = Part { arcs: vec![Arc { a: p, b: p }], ..Part::default() };
        point.split(0..1);
        self.parts.iter().any(|part| part.encloses(p) || part.any_close_arcs(&point, Arc::touches))
    }

    /// Whether `test` holds for an arc of each shape. Only arcs that may touch are tested.
    pub fn any_close_arcs(&self, other: &Self, test: fn(&Arc, &Arc) -> bool) -> bool {
        self.parts.iter().any(|a| other.parts.iter().any(|b| a.any_close_arcs(b, test)))
    }
}

impl Part {
    fn new(shape: &Shape) -> Result<Self> {
        let mut part = Self::default();
        for (ring, path) in shape.paths() {
            if shape.form == Form::Area && !ring.is_hole {
                part.polygons.push(part.arcs.len());
            }
            let vertices =
                path.iter().map(|&p| check_lon_lat(p).map(Vector::at)).collect::<Result<Vec<_>>>()?;
            part.starts.push(vertices[0]);
            part.arcs.extend(vertices.windows(2).map(|ends| Arc { a: ends[0], b: ends[1] }));
        }
        if shape.form == Form::Area {
            let middle = part
                .arcs
                .iter()
                .fold(Vector::default(), |sum, arc| sum + (arc.a + arc.b) * (arc.a - arc.b).length());
            let direction = (middle * middle.length().recip()).unit().unwrap_or(part.starts[0]);
            part.outside = Some(direction * -1.0);
        }
        part.split(0..part.arcs.len());
        Ok(part)
    }

    fn split(&mut self, arcs: std::ops::Range<usize>) {
        let held = &self.arcs[arcs.clone()];
        let centre =
            held.iter().fold(Vector::default(), |sum, arc| sum + arc.a + arc.b) * (0.5 / held.len() as f64);
        // An arc bulges from its chord by less than a quarter of the chord's square.
        let reach = |arc: &Arc| {
            (arc.a - centre).length().max((arc.b - centre).length())
                + (arc.a - arc.b).dot(arc.a - arc.b) / 4.0
        };
        let radius = held.iter().map(reach).fold(0.0, f64::max) + 1e-14;
        let at = self.balls.len();
        self.balls.push(Ball { centre, radius, arcs: arcs.clone(), second: None });
        if arcs.len() > ARCS_PER_LEAF {
            let middle = arcs.start + arcs.len() / 2;
            self.split(arcs.start..middle);
            self.balls[at].second = Some(self.balls.len());
            self.split(middle..arcs.end);
        }
    }

    fn any_close_arcs(&self, other: &Part, test: fn(&Arc, &Arc) -> bool) -> bool {
        let mut open = vec![(0, 0)];
        while let Some((i, j)) = open.pop() {
            let a = &self.balls[i];
            let b = &other.balls[j];
            match (a.second, b.second) {
                _ if (a.centre - b.centre).length() > a.radius + b.radius + TOUCHING_ANGLE => {}
                (Some(second), split) if split.is_none() || a.radius > b.radius => {
                    open.extend([(i + 1, j), (second, j)]);
                }
                (_, Some(second)) => open.extend([(i, j + 1), (i, second)]),
                _ => {
                    let others = &other.arcs[b.arcs.clone()];
                    if self.arcs[a.arcs.clone()].iter().any(|own| others.iter().any(|arc| test(own, arc))) {
                        return true;
                    }
                }
            }
        }
        false
    }

    /// The even-odd rule: whether the arc from `p` to the outside point crosses any one polygon's rings an
    /// odd number of times.
    fn encloses(&self, p: Vector) -> bool {
        let Some(outside) = self.outside.filter(|&outside| (outside - p).length() > 1e-9) else {
            return false;
        };
        let planes = [outside, Vector::NORTH, Vector(1.0, 0.0, 0.0)].map(|towards| p.cross(towards));
        let normal = planes
            .into_iter()
            .find(|normal| normal.length() > 1e-9)
            .and_then(Vector::unit)
            .unwrap_or(Vector::NORTH);
        let ahead = normal.cross(p);
        let whole_way = p.angle_to(outside);
        let on_the_way =
            |crossing: &Vector| (0.0..whole_way).contains(&crossing.dot(ahead).atan2(crossing.dot(p)));
        let mut polygon = 0;
        let mut is_inside = false;
        let mut open = vec![0];
        while let Some(at) = open.pop() {
            let ball = &self.balls[at];
            match ball.second {
                _ if normal.dot(ball.centre).abs() > ball.radius => {}
                // The first child is popped next, so the arcs are visited polygon by polygon.
                Some(second) => open.extend([second, at + 1]),
                None => {
                    let is_crossed =
                        |arc: &usize| self.arcs[*arc].through_plane(normal).as_ref().is_some_and(on_the_way);
                    for arc in ball.arcs.clone().filter(is_crossed) {
                        let owner = self.polygons.partition_point(|&first| first <= arc);
                        if is_inside && owner != polygon {
                            return true;
                        }
                        polygon = owner;
                        is_inside = !is_inside;
                    }
                }
            }
        }
        is_inside
    }
}

impl Nearest {
    fn search(&mut self, (a, i): (&Part, usize), (b, j): (&Part, usize)) {
        let gap = |i: usize, j: usize| {
            (a.balls[i].centre - b.balls[j].centre).length() - a.balls[i].radius - b.balls[j].radius
        };
        if gap(i, j) > self.chord || (self.pair.is_some() && self.chord <= self.near_enough) {
            return;
        }
        let own = &a.balls[i];
        let other = &b.balls[j];
        let mut halves = match (own.second, other.second) {
            (Some(second), split) if split.is_none() || own.radius > other.radius => {
                [(i + 1, j), (second, j)]
            }
            (_, Some(second)) => [(i, j + 1), (i, second)],
            _ => return self.compare(&a.arcs[own.arcs.clone()], &b.arcs[other.arcs.clone()]),
        };
        if gap(halves[1].0, halves[1].1) < gap(halves[0].0, halves[0].1) {
            halves.reverse();
        }
        halves.into_iter().for_each(|(i, j)| self.search((a, i), (b, j)));
    }

    fn compare(&mut self, own: &[Arc], others: &[Arc]) {
        for (a, b) in own.iter().flat_map(|a| others.iter().map(move |b| (a, b))) {
            let ends = [
                (a.a, b.nearest_to(a.a)),
                (a.b, b.nearest_to(a.b)),
                (a.nearest_to(b.a), b.a),
                (a.nearest_to(b.b), b.b),
            ];
            for (from, to) in ends.into_iter().chain(a.crossing(b).map(|at| (at, at))) {
                // A gap below the rounding error counts as touching.
                let to = if (from - to).length() < 1e-15 { from } else { to };
                if (from - to).length() <= self.chord {
                    self.chord = (from - to).length();
                    self.pair = Some((from, to));
                }
            }
        }
    }
}
