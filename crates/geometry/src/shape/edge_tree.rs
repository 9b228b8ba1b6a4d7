//! A bounding volume hierarchy over runs of consecutive edges. Consecutive edges are adjacent in space, so
//! the edges of a path need no sorting.

use std::array::from_fn;
use std::ops::ControlFlow;

use super::{Path, Shape};
use crate::index::HilbertCurve;
use crate::{Bounds, Xy};

const FAN_OUT: usize = 8;
/// More paths than this are sorted along a Hilbert curve, since their stored order may be arbitrary.
const UNSORTED_PATHS: usize = 16;

/// The vertices from `start` to before `end`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    pub path: u32,
    pub start: u32,
    pub end: u32,
}

/// A box's left, bottom, negated right and negated top, each from the tree's origin and rounded down.
type Sides = [f32; 4];

/// The boxes of a node's children, in two cache lines. A place without a child holds NaN.
#[derive(Debug)]
#[repr(align(64))]
struct Node([Sides; FAN_OUT]);

impl Node {
    #[inline]
    fn of(mut children: impl Iterator<Item = Sides>) -> Self {
        Self(from_fn(|_| children.next().unwrap_or([f32::NAN; 4])))
    }

    fn around(&self) -> Sides {
        let lower = |low: Sides, one: &Sides| from_fn(|i| if one[i] < low[i] { one[i] } else { low[i] });
        self.0.iter().fold([f32::INFINITY; 4], lower)
    }

    /// A bit for each child that has no side above its limit.
    #[inline(always)]
    fn within(&self, limits: Sides) -> u32 {
        let passes =
            |sides: &Sides| sides.iter().zip(limits).fold(true, |all, (side, limit)| all & (*side <= limit));
        self.0.iter().rev().fold(0, |bits, sides| 2 * bits + u32::from(passes(sides)))
    }
}

#[derive(Debug)]
pub(super) struct EdgeTree {
    /// Boxes are relative to this point, so that `f32` is precise enough for a small shape at large
    /// coordinates.
    origin: Xy,
    runs: Vec<Run>,
    /// The nodes over the runs, then each level above them, up to one node.
    levels: Vec<Vec<Node>>,
}

impl EdgeTree {
    pub fn new(shape: &Shape) -> Self {
        let mut paths: Vec<_> = shape.paths.iter().zip(0..).collect();
        if paths.len() > UNSORTED_PATHS {
            let curve = HilbertCurve::over(&shape.bounds);
            let position = |path: &Path| curve.position(shape.vertices[path.start as usize]);
            // The rings of a polygon stay together, because a ray counts its crossings polygon by polygon.
            paths.sort_by_cached_key(|(path, _)| {
                (position(&shape.paths[path.shell as usize]), path.shell, position(path))
            });
        }
        let mut runs = Vec::with_capacity(shape.vertices.len() / FAN_OUT + paths.len());
        for (whole, path) in paths {
            let run = |start| Run { path, start, end: whole.end.min(start + FAN_OUT as u32 + 1) };
            runs.extend((whole.start..whole.end - 1).step_by(FAN_OUT).map(run));
        }
        // The median of three vertices, since an outlier as origin would cost all the others their precision.
        let usual = |ordinate: fn(Xy) -> f64| {
            let mut three =
                [1, 2, 3].map(|quarter| ordinate(shape.vertices[shape.vertices.len() / 4 * quarter]));
            three.sort_unstable_by(f64::total_cmp);
            if three[1].is_finite() { three[1] } else { 0.0 }
        };
        let origin = Xy::new(usual(|p| p.x), usual(|p| p.y));
        let around = |run: &Run| {
            let vertices = &shape.vertices[run.start as usize..run.end as usize];
            let Bounds { min, max } = Bounds::around(vertices.iter().copied());
            sides_from(origin, min, max).map(f32::next_down)
        };
        let leaves = runs.chunks(FAN_OUT).map(|runs| Node::of(runs.iter().map(around)));
        let mut levels = vec![leaves.collect::<Vec<_>>()];
        while let Some(top) = levels.last().filter(|top| top.len() > 1) {
            levels.push(top.chunks(FAN_OUT).map(|nodes| Node::of(nodes.iter().map(Node::around))).collect());
        }
        Self { origin, runs, levels }
    }

    /// Calls `visit` for each run whose box meets `window`, and for a few that just miss it.
    #[inline]
    pub fn runs_in(
        &self,
        window: &Bounds,
        visit: &mut impl FnMut(Run) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let limits = sides_from(self.origin, window.max, window.min);
        self.descend(self.levels.len() - 1, 0, limits, &|_| true, visit)
    }

    /// Calls `visit` for each run whose slightly enlarged box `wanted` accepts. `wanted` is evaluated lazily,
    /// so its bound may tighten during the search.
    #[inline]
    pub fn runs_where(
        &self,
        wanted: &impl Fn(&Bounds) -> bool,
        visit: &mut impl FnMut(Run) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Xy { x, y } = self.origin;
        let is_wanted = |sides: Sides| {
            let [left, bottom, right, top] = sides.map(f64::from);
            wanted(&Bounds::new(x + left, y + bottom, x - right, y - top))
        };
        self.descend(self.levels.len() - 1, 0, [f32::INFINITY; 4], &is_wanted, visit)
    }

    fn descend(
        &self,
        level: usize,
        at: usize,
        limits: Sides,
        is_wanted: &impl Fn(Sides) -> bool,
        visit: &mut impl FnMut(Run) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let node = &self.levels[level][at];
        let mut children = node.within(limits);
        while children != 0 {
            let i = children.trailing_zeros() as usize;
            children &= children - 1;
            if !is_wanted(node.0[i]) {
                continue;
            }
            match level {
                0 => visit(self.runs[at * FAN_OUT + i])?,
                _ => self.descend(level - 1, at * FAN_OUT + i, limits, is_wanted, visit)?,
            }
        }
        ControlFlow::Continue(())
    }
}

/// Rounding keeps the order of the coordinates, so boxes that meet still do.
#[inline]
fn sides_from(origin: Xy, first: Xy, second: Xy) -> Sides {
    [first.x - origin.x, first.y - origin.y, origin.x - second.x, origin.y - second.y].map(|side| side as f32)
}
