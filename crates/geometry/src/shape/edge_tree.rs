//! Boxes over runs of neighbouring edges. Edges follow each other in space, so nothing is sorted.

use std::ops::ControlFlow;

use super::Shape;
use crate::Bounds;
use crate::index::Curve;

const FAN_OUT: usize = 8;
/// Beyond this many paths their order in the geometry says little about where they lie.
const UNSORTED_PATHS: usize = 16;

#[derive(Debug)]
struct Run {
    path: u32,
    start: u32,
    end: u32,
}

#[derive(Debug)]
pub(super) struct EdgeTree {
    runs: Vec<Run>,
    /// The boxes of the runs, then of each level above them.
    levels: Vec<Vec<Bounds>>,
}

impl EdgeTree {
    pub fn new(shape: &Shape) -> Self {
        let mut paths: Vec<_> = shape.paths.iter().zip(0..).collect();
        if paths.len() > UNSORTED_PATHS {
            let curve = Curve::over(&shape.bounds);
            paths.sort_by_cached_key(|(path, _)| curve.position(shape.vertices[path.start as usize]));
        }
        let mut runs = Vec::with_capacity(shape.vertices.len() / FAN_OUT + paths.len());
        for (whole, path) in paths {
            let run = |start| Run { path, start, end: whole.end.min(start + FAN_OUT as u32 + 1) };
            runs.extend((whole.start..whole.end - 1).step_by(FAN_OUT).map(run));
        }
        let around =
            |run: &Run| Bounds::around(shape.vertices[run.start as usize..run.end as usize].iter().copied());
        let mut levels = vec![runs.iter().map(around).collect::<Vec<_>>()];
        while let Some(top) = levels.last().filter(|top| top.len() > FAN_OUT) {
            let parents = top
                .chunks(FAN_OUT)
                .map(|children| children.iter().fold(Bounds::EMPTY, |all, one| all.union(one)));
            levels.push(parents.collect());
        }
        Self { runs, levels }
    }

    /// Calls `visit(path, start, end)` for each run whose box is wanted.
    #[inline]
    pub fn runs_where(
        &self,
        wanted: &impl Fn(&Bounds) -> bool,
        visit: &mut impl FnMut(u32, u32, u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.descend(self.levels.len() - 1, 0, wanted, visit)
    }

    fn descend(
        &self,
        level: usize,
        first: usize,
        wanted: &impl Fn(&Bounds) -> bool,
        visit: &mut impl FnMut(u32, u32, u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for (bounds, i) in self.levels[level][first..].iter().take(FAN_OUT).zip(first..) {
            if !wanted(bounds) {
                continue;
            }
            match level {
                0 => visit(self.runs[i].path, self.runs[i].start, self.runs[i].end)?,
                _ => self.descend(level - 1, i * FAN_OUT, wanted, visit)?,
            }
        }
        ControlFlow::Continue(())
    }
}
