//! The geometric median: the position with the least sum of distances to some points.
//!
//! It is found by Weiszfeld's iteration, with Vardi and Zhang's step for an estimate that falls on a point.

use std::array::from_fn;

use crate::error::refuse;
use crate::{Body, Dims, Geometry, Kind, Result, Vertex};

const MAX_ITERATIONS: usize = 1_000_000;
/// The default tolerance, as a share of the shortest side of the bounding box.
const RELATIVE_TOLERANCE: f64 = 1e-6;
const MIN_DEFAULT_TOLERANCE: f64 = 1e-8;

type Position = [f64; 3];

struct Site {
    position: Position,
    weight: f64,
}

impl Geometry {
    /// The median of a multi-point, weighted by M if it has one, and whether it was found within
    /// `max_iterations`. The search ends once a step lowers the sum of distances by less than `tolerance`.
    pub fn geometric_median(
        &self,
        tolerance: Option<f64>,
        max_iterations: usize,
    ) -> Result<(Geometry, bool)> {
        match self.body.kind() {
            Kind::Point => return Ok((self.clone(), true)),
            Kind::MultiPoint if self.body.is_empty() => return Ok((Geometry::flat(Body::Point(None)), true)),
            Kind::MultiPoint => {}
            other => return refuse(format!("it takes points, not a {}", other.name())),
        }
        let mut sites = Vec::from_iter(self.body.paths().into_iter().flatten().map(|vertex| Site {
            position: [vertex.x, vertex.y, vertex.z],
            weight: if self.dims.m { vertex.m } else { 1.0 },
        }));
        let tolerance = tolerance.unwrap_or_else(|| default_tolerance(&sites, self.dims));
        sites.retain(|site| site.weight != 0.0);
        if sites.is_empty() || sites.iter().any(|site| site.weight < 0.0) {
            return refuse("M is the weight of a point: none may be negative, and one must be positive");
        }
        let ([x, y, z], has_converged) = search(&sites, tolerance, max_iterations.min(MAX_ITERATIONS));
        if !has_converged && max_iterations > MAX_ITERATIONS {
            return refuse(format!(
                "the median was not found within the limit of {MAX_ITERATIONS} iterations"
            ));
        }
        let body = Body::Point(Some(Vertex { x, y, z, m: 0.0 }));
        Ok((Geometry { dims: Dims { m: false, ..self.dims }, body }, has_converged))
    }
}

fn default_tolerance(sites: &[Site], dims: Dims) -> f64 {
    let extent = |axis: usize| {
        let ordinates = || sites.iter().map(|site| site.position[axis]);
        ordinates().fold(f64::MIN, f64::max) - ordinates().fold(f64::MAX, f64::min)
    };
    let shortest = (0..2 + usize::from(dims.z)).map(extent).fold(f64::MAX, f64::min);
    (shortest * RELATIVE_TOLERANCE).max(MIN_DEFAULT_TOLERANCE)
}

fn search(sites: &[Site], tolerance: f64, max_iterations: usize) -> (Position, bool) {
    let cost = |at: Position| sites.iter().map(|site| site.weight * distance(site.position, at)).sum::<f64>();
    let mut estimate = mean(sites);
    for _ in 0..max_iterations {
        let next = step(sites, estimate);
        let gain = cost(estimate) - cost(next);
        if gain < tolerance || gain.is_nan() || next == estimate {
            return (estimate, true);
        }
        estimate = next;
    }
    (estimate, false)
}

fn step(sites: &[Site], estimate: Position) -> Position {
    let mut pulls = Vec::with_capacity(sites.len());
    for site in sites {
        let weight = site.weight / distance(site.position, estimate);
        if weight < 1.0 / f64::EPSILON {
            pulls.push(Site { position: site.position, weight });
        }
    }
    if pulls.is_empty() {
        return estimate;
    }
    let target = mean(&pulls);
    let force = distance(target, estimate) * pulls.iter().map(|pull| pull.weight).sum::<f64>();
    if pulls.len() == sites.len() || force <= f64::EPSILON {
        return target;
    }
    let share = (1.0 - 1.0 / force).max(0.0);
    from_fn(|axis| share * target[axis] + (1.0 - share) * estimate[axis])
}

fn mean(sites: &[Site]) -> Position {
    let total: f64 = sites.iter().map(|site| site.weight).sum();
    from_fn(|axis| sites.iter().map(|site| site.position[axis] * site.weight).sum::<f64>() / total)
}

fn distance(a: Position, b: Position) -> f64 {
    a.iter().zip(b).map(|(from, to)| (to - from).powi(2)).sum::<f64>().sqrt()
}
