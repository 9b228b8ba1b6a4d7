//! Many searches at once. Each step is taken for all of them before the next, so that while one
//! waits for memory, the loads of the others are already under way.

use super::grid::Run;
use super::scan::{LANES, Output, scan};
use super::{BoxIndex, Hits};
use crate::Bounds;

/// How many cells may wait to be searched. This keeps their entries in the cache until they are read,
/// and the hits that are not yet counted few.
const MOST_WAITING: usize = 192;

/// Room for so many is taken at once, which spares copying them as they grow.
const USUAL_PAIRS: usize = 20_480;

/// Pairs of a probe and a position, in the order in which their searches were added.
#[derive(Default)]
pub(crate) struct Searches<'a> {
    runs: Vec<Run<'a>>,
    waiting: usize,
    from_tree: Hits,
    probes: Vec<u32>,
    matches: Vec<u32>,
    len: usize,
}

impl<'a> Searches<'a> {
    /// Pairs `probe` with `base` plus the position of each box in `index` that meets `window`.
    #[inline(always)]
    pub fn add(&mut self, index: &'a BoxIndex, window: &Bounds, base: u32, probe: u32) {
        match index {
            BoxIndex::Grid(grid) => {
                self.waiting += grid.add_runs(window, base, probe, &mut self.runs);
                if self.waiting >= MOST_WAITING {
                    self.finish();
                }
            }
            BoxIndex::Plain(boxes) => self.extend_where(
                probe,
                boxes
                    .iter()
                    .enumerate()
                    .map(|(at, one)| (base + at as u32, one.intersects(window) && !one.is_empty())),
            ),
            BoxIndex::Packed(tree, bytes) => {
                tree.search(&|range| bytes.get(range), window, &mut |position| {
                    self.extend_where(probe, std::iter::once((base + position, true)));
                    true
                });
            }
            BoxIndex::Tree(tree) => {
                let mut hits = std::mem::take(&mut self.from_tree);
                hits.clear();
                tree.search(window, &mut hits);
                self.extend_where(probe, hits.items().iter().map(|position| (base + position, true)));
                self.from_tree = hits;
            }
        }
    }

    /// Pairs `probe` with the items that come with `true`.
    pub fn extend_where(&mut self, probe: u32, items: impl ExactSizeIterator<Item = (u32, bool)>) {
        self.finish();
        self.make_room(items.len());
        for (item, keep) in items {
            (self.probes[self.len], self.matches[self.len]) = (probe, item);
            self.len += usize::from(keep);
        }
    }

    fn make_room(&mut self, more: usize) {
        if self.matches.len() < self.len + more {
            let room = (self.len + more).next_multiple_of(2048);
            [&mut self.matches, &mut self.probes]
                .into_iter()
                .for_each(|list| list.reserve(USUAL_PAIRS.saturating_sub(list.len())));
            self.matches.resize(room, 0);
            self.probes.resize(room, 0);
        }
    }

    /// Runs the searches that wait, and returns the number of all pairs.
    pub fn finish(&mut self) -> usize {
        if !self.runs.is_empty() {
            let entries = Run::resolve_all(&mut self.runs);
            self.make_room(entries + LANES);
            self.len += scan(
                &self.runs,
                Output { matches: &mut self.matches[self.len..], probes: &mut self.probes[self.len..] },
            );
            self.runs.clear();
        }
        self.waiting = 0;
        self.len
    }

    /// The pairs so far, without those of the searches that wait.
    #[inline]
    pub fn found(&self) -> usize {
        self.len
    }

    /// Replaces the position of each pair from `start` on by what `change` makes of it, or drops it.
    #[inline]
    pub fn rewrite_from(&mut self, start: usize, mut change: impl FnMut(u32, u32) -> (u32, bool)) {
        let (end, mut len) = (self.finish(), start);
        for at in start..end {
            let (probe, (item, keep)) = (self.probes[at], change(self.probes[at], self.matches[at]));
            (self.probes[len], self.matches[len]) = (probe, item);
            len += usize::from(keep);
        }
        self.len = len;
    }

    /// For pairs from `start` on that all have one probe.
    pub fn dedup_from(&mut self, start: usize) {
        let (end, mut last) = (self.finish(), None);
        self.matches[start..end].sort_unstable();
        self.rewrite_from(start, |_, item| (item, last.replace(item) != Some(item)));
    }

    /// The probes and the positions.
    pub fn into_pairs(mut self) -> (Vec<u32>, Vec<u32>) {
        let len = self.finish();
        self.probes.truncate(len);
        self.matches.truncate(len);
        (self.probes, self.matches)
    }
}
